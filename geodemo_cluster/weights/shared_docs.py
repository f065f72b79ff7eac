"""The parameters that several builders take."""

PARAMETERS = """
coords : GeoSeries, GeoDataFrame or array of shape (n_areas, 2)
    Shapes count by their centroids, and their index becomes the weights' ids. An array has
    NaN for an area with no location.
population : array, Series or str, optional
    The people in each area, or the name of that column in a GeoDataFrame. An area pulls in
    proportion to pop^b. By default all pull alike.
distance_decay : float
    The power a in 1 / distance^a, from 0 to 16.
population_power : float
    The power b in pop^b.
lonlat : bool, optional
    Whether distances are chords through the globe, in kilometres. An array then holds
    longitude and latitude in degrees. By default shapes follow their CRS, and arrays are planar.
borders : Borders or sparse matrix, optional
    From `shared_borders`, or a matrix of their lengths p.
migration : array or sparse matrix of shape (n_areas, n_areas), optional
    The flow from the row's area to the column's. IM is the sum of both directions.
border_power : float
    The power c of a shared border's length.
migration_power : float
    The power e of migration.
ids : sequence
    The id of each area.
origins : sequence
    For each row of the table, the id of the area where it starts.
destinations : sequence
    For each row of the table, the id of the area where it ends.
describe_row : callable
    Names a row of the table in messages, from its position.
"""
