"""The parameters that several measures take."""

PARAMETERS = """
X : array or data frame of shape (n_areas, n_fields)
    The attributes, with NaN for missing values.
coords : GeoSeries, GeoDataFrame or array of shape (n_areas, 2), optional
    Where the areas lie. Without it the spatial measures are NaN.
lonlat : bool, optional
    Whether an array of `coords` holds degrees. By default shapes follow their CRS.
context : array of shape (n_areas,), optional
    Each area's relevance, from 0 to 1, as in the fit.
ground : Ground
    The areas to fit and score, from `Ground.of`.
weights : Weights or libpysal graph, optional
    For a method that uses geography. Their ids are matched to a data frame's index.
w : Weights or libpysal graph
    The neighbours, usually each area's 6 nearest. Their ids are matched to a pandas index.
labels : array of shape (n_areas,)
    Each area's cluster, from 0.
U : array of shape (n_areas, n_clusters)
    Memberships, with no NaN.
V : array of shape (n_clusters, n_fields)
    The scaled centres.
dask : distributed.Client or str, optional
    A Dask cluster, or its scheduler's address. By default the fits run on local threads.
"""
