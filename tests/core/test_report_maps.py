import base64
import io
import re
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from geodemo_cluster import AreaClassifier, KMeans, uses
from geodemo_cluster.classification.area_names import AreaNames
from geodemo_cluster.data.areas import FrameAreas
from geodemo_cluster.data.observations import Observations
from geodemo_cluster.data.reading import Reading
from geodemo_cluster.geometry.locations import Locations
from geodemo_cluster.report import classification_report
from geodemo_cluster.report.map_classes import TARGET_COLOUR
from geodemo_cluster.report.maps import INK, Atlas
from geodemo_cluster.report.maps.cities import City
from geodemo_cluster.report.maps.place_names import PlaceNames
from geodemo_cluster.report.uses import catchments_report, lookalikes_report

geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
Image = pytest.importorskip("PIL.Image")


def atlas_of(shapes, crs=27700, strata=None, place=None, **fields):
    areas = FrameAreas(geopandas.GeoDataFrame(fields, geometry=list(shapes), crs=crs))
    observed = Observations(areas, [], Reading(every_row=True), "people" * ("people" in fields))
    names = AreaNames(areas, None, "name" if "name" in fields else None, place)
    return Atlas.from_observations(observed, names, strata)


def drawn(shapes, crs=27700):
    return (atlas := atlas_of(shapes, crs)) and atlas.land


@pytest.mark.parametrize("seed", range(2))
def test_each_pixel_has_the_area_that_geos_finds_there(seed):
    rng, frame = np.random.default_rng(seed), shapely.box(0, 0, 1560, 1000)  # a metre to a pixel
    seeds = shapely.multipoints(rng.uniform(0, 1000, (30, 2)))
    cells = shapely.voronoi_polygons(seeds, extend_to=frame)
    holes = shapely.union_all(shapely.buffer(shapely.points(rng.uniform(50, 950, (40, 2))), 20))
    shapes = [None, *shapely.difference(shapely.intersection(cells.geoms, frame), holes)]
    found = drawn(shapes)
    rows, columns = rng.integers(0, 1040, 3000), rng.integers(0, 1600, 3000)
    expected, points = np.full(3000, -1), shapely.points(columns - 19.5, 1019.5 - rows)
    inside, areas = shapely.STRtree(shapes).query(points, "within")
    expected[inside] = areas
    assert (found.owners[rows, columns] == expected).mean() > 0.998
    assert found.km_across == pytest.approx(1.6, rel=0.01)
    assert found.scale_bar() == ("200 m", pytest.approx(1 / 8, rel=0.01))


def test_areas_across_the_antimeridian_lie_together_at_their_true_size():
    found = drawn([shapely.box(179, 60, 180, 61), shapely.box(-180, 60, -179, 61)], 4326)
    west, east = (np.nonzero(found.owners == area)[1] for area in (0, 1))
    assert 0 < east.min() - west.max() < 3
    km2 = len(west) * (found.km_across / found.owners.shape[1]) ** 2
    assert km2 == pytest.approx(111.2**2 * np.cos(np.radians(60.5)), rel=0.01)


@pytest.mark.parametrize("count", [3, 300])
def test_a_png_reader_sees_every_area_in_its_colour(count):
    shapes = [shapely.box(0, 0, 5000, 5000), shapely.box(9000, 0, 9000.1, 0.1)]
    shapes += [shapely.Point(6000 + 9 * k, 4000) for k in range(count - 2)]
    colours = [f"#{1000 * k:06x}" for k in range(count)]
    png = drawn(shapes).picture(np.arange(count), colours).png
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    assert {"#" + bytes(rgb).hex() for _, rgb in picture.getcolors(999)} >= set(colours)


def test_no_shapes_give_no_map_and_one_point_gives_one():
    assert drawn([None, None]) is None
    assert (Atlas.from_points(Locations.from_coords(np.zeros((2, 2)), True)).land.owners >= 0).any()


def picture_of(png):
    """The colour of each pixel, as #rrggbb in one number."""
    return np.array(Image.open(io.BytesIO(png)).convert("RGB")) @ (1 << 16, 1 << 8, 1)


def map_in(page):
    return picture_of(base64.b64decode(re.search('base64,([^"]+)', page)[1]))


def test_mercator_is_redrawn_with_equal_areas():
    squares = geopandas.GeoSeries([shapely.box(0, 20, 2, 22), shapely.box(0, 50, 2, 52)], crs=4326)
    south, north = np.bincount(drawn(list(squares.to_crs(3857)), 3857).owners.ravel() + 1)[1:]
    assert north / south == pytest.approx(np.cos(np.radians(51)) / np.cos(np.radians(21)), rel=0.03)


def test_a_line_is_drawn_from_end_to_end():
    owners = drawn([shapely.LineString([(0, 0), (900, 0)])]).owners
    assert (owners == 0).any(axis=0)[20:-20].all()


def test_one_chosen_area_shows_among_a_hundred_thousand():
    x, y = np.random.default_rng(0).uniform(0, 1000, (2, 100_000))
    x[50_000:] += 200_000  # so that each half shares a few pixels
    areas = geopandas.GeoDataFrame({"a": y}, geometry=shapely.points(x, y), crs=27700)
    page = lookalikes_report(uses.lookalikes(areas, np.arange(len(x)) == 5, ["a"]))
    assert int(TARGET_COLOUR[1:], 16) in map_in(page) and "Chosen areas" in page


def test_catchments_are_outlined_and_named_over_the_areas_that_they_reach():
    squares = [shapely.box(x, 0, x + 1000, 1000) for x in (0, 1000, 9000)]
    areas = geopandas.GeoDataFrame({"cluster": [1, 2, 1]}, geometry=squares, crs=32630)
    zones = [shapely.box(500, 250, 1500, 750)] * 2
    sites = geopandas.GeoDataFrame({"name": ["<b>", "Twin"]}, geometry=zones, crs=32630)
    page = catchments_report(uses.catchments(areas, sites.to_crs(4326)))
    rows, columns = np.nonzero(map_in(page) == int(INK[1:], 16))
    box = [columns.min(), columns.max(), rows.min(), rows.max()]
    assert box == pytest.approx([410, 1190, 215, 605], abs=2) and len(rows) > 2 * 2300
    labels = re.findall(r'left:([\d.]+)%;top:([\d.]+)%">([^<]+)', page)
    assert [(x, text) for x, _, text in labels] == [("50.0", "&lt;b&gt;"), ("50.0", "Twin")]
    assert labels[0][1] != labels[1][1]


def test_a_region_is_numbered_inside_and_hatched_if_marked():
    inner = shapely.box(100, 100, 900, 900)
    found = drawn([shapely.box(0, 0, 1000, 1000) - inner, inner])
    height, width = found.owners.shape
    places = {k: (round(y * height), round(x * width)) for k, (x, y) in found.middles().items()}
    assert [found.owners[places[k]] for k in (0, 1)] == [0, 1]
    bordered = found.with_borders(np.array([False, True]))
    png = bordered.picture(np.arange(2), ["#ff0000", "#00ff00"]).png
    is_ink = picture_of(png) == int(INK[1:], 16)
    assert 0 < is_ink[found.owners == 0].mean() < 0.03 < 0.15 < is_ink[found.owners == 1].mean()


def cells(x, y, side, count):
    """A square of `count` by `count` areas, from its lower left corner."""
    left, bottom = np.indices((count, count)).reshape(2, -1) * side + [[x], [y]]
    return list(shapely.box(left, bottom, left + side, bottom + side))


@pytest.fixture(scope="module")
def country():
    """Half of the people are in the countryside, and half in two cities with 0.1% of the land."""
    shapes = cells(2e5, 1e5, 1e4, 40) + cells(2.8e5, 4e5, 400, 30) + cells(5.2e5, 1.8e5, 400, 20)
    parts = np.repeat([0, 1, 2], [1600, 900, 400])
    rng, places = np.random.default_rng(0), np.array(["Shire", "<b>Norton", "Sutton"])[parts]
    people = rng.uniform(100, 500, len(parts))
    groups = 3 * parts + rng.choice(3, len(parts), p=[0.9, 0.09, 0.01])
    atlas = atlas_of(shapes, 27700, groups, "town", people=people, town=places)
    return SimpleNamespace(**locals())


@pytest.mark.parametrize("halved", [False, True])
def test_each_group_has_ink_in_proportion_to_its_people(country, halved):
    colours = [f"#0000{k:02x}" for k in range(9)]
    figure = country.atlas.figure(country.groups, colours, halved)
    land, ink = (picture_of(view.png).ravel() for view in (figure.land, figure.people))
    assert np.mean(land[land < 9] >= 3) < 0.01
    shares = np.bincount(country.groups, country.people) / country.people.sum()
    assert np.bincount(ink[ink < 9]) / np.sum(ink < 9) == pytest.approx(shares, abs=2e-5)


def test_the_report_shows_the_people_of_each_cluster_and_names_cities_as_text(country):
    rng = np.random.default_rng(0)
    fields = {name: rng.normal(10 + 3 * country.parts) for name in "ab"}
    fields |= {"people": country.people, "town": country.places}
    areas = geopandas.GeoDataFrame(fields, geometry=country.shapes, crs=27700)
    settings = {"population": "people", "place": "town", "method": KMeans()}
    model = AreaClassifier(["a", "b"], n_clusters=[2, 4], **settings).fit(areas)
    page = classification_report(model)
    assert "&lt;b&gt;Norton" in page and "<b>Norton" not in page
    _, *own = re.findall('as a cartogram" src="[^,]+,([^"]+)', page)
    clusters, groups = model.fitted_assignment().scheme.levels
    for cluster, encoded in zip(clusters.groups, own, strict=True):
        ink = picture_of(base64.b64decode(encoded))
        ink = ink[ink != 0xFFFFFF]
        for group in groups.children(cluster.code):
            share = group.population / country.people.sum()
            assert np.mean(ink == int(group.colour[1:], 16)) == pytest.approx(share, abs=2e-5)


def test_the_map_of_people_keeps_places_where_they_are(country):
    owners = country.atlas.people.owners
    rows, columns = np.nonzero(owners >= 0)
    shown = owners[rows, columns]
    x, y = shapely.get_coordinates(shapely.centroid(country.shapes))[shown].T
    for part in range(3):
        own = country.parts[shown] == part
        assert np.corrcoef(x[own], columns[own])[0, 1] > 0.9
        assert np.corrcoef(y[own], -rows[own])[0, 1] > 0.9
    assert ndimage.label(owners >= 0)[1] < 5


@pytest.mark.parametrize("count", [20, 300])
def test_even_density_needs_no_other_view(count):
    people = np.random.default_rng(0).uniform(100, 500, count**2)
    atlas = atlas_of(cells(2e5, 1e5, 1000, count), people=people)
    assert atlas.people is None and not atlas.cities and not atlas.land.far_boxes


def test_the_cities_are_named_and_show_every_area(country):
    cities = country.atlas.cities
    assert [city.caption for city in cities] == ["A. <b>Norton", "B. Sutton"]
    for part, city in enumerate(cities, 1):
        assert city.sizes[np.flatnonzero(country.parts == part)].min() > 20


def test_cities_are_named_by_what_the_fields_allow(country):
    rows = np.arange(len(country.parts))
    city = City(np.zeros(2), 1, rows[country.parts == 2], rows[2690:2700])

    def caption(place=None, **fields):
        names = AreaNames(
            FrameAreas(geopandas.GeoDataFrame(fields)), None, fields.get("name") and "name", place
        )
        return PlaceNames(names, rows, country.people).of_city(city)[0]

    tracts, ohio = [f"Tract {row}" for row in rows], ["Ohio"] * len(rows)
    coded = [f"{place} {row:03}A" for row, place in enumerate(country.places)]
    assert caption(name=tracts) == "" and caption("state", state=ohio, name=tracts) == "In Ohio"
    assert caption(name=coded) == "Sutton"
    assert caption("state", state=ohio, name=coded) == "Sutton, Ohio"
    wards = [f"{place} {'abcde'[row // 100 % 5]}" for row, place in enumerate(country.places)]
    assert caption("ward", ward=wards, state=ohio) == "Around Sutton b"
    assert caption("ward", ward=wards, state=ohio, town=country.places) == "Sutton"


@pytest.mark.parametrize(("count", "spread"), [(150, 1.5), (20_000, 0.3)])
def test_dots_that_are_apart_or_even_need_no_other_view(count, spread):
    rng = np.random.default_rng(0)
    located = Locations.from_coords(rng.uniform(0, 1000, (count, 2)), False)
    assert Atlas.from_points(located, rng.lognormal(5, spread, count)).people is None


def test_a_crowd_at_one_point_gets_its_share():
    xy = np.random.default_rng(0).uniform(0, 1000, (3000, 2))
    xy[:2000] = 500
    owners = Atlas.from_points(Locations.from_coords(xy, False)).people.owners
    assert np.mean(owners[owners >= 0] < 2000) == pytest.approx(2 / 3, abs=0.01)


def test_specks_far_apart_give_a_map_of_people_of_an_ordinary_size():
    shapes = cells(0, 0, 1, 10) + cells(100_000, 0, 1, 10) + cells(50_000, 0, 3000, 1)
    assert max(atlas_of(shapes, None).people.owners.shape) < 2200


@pytest.mark.parametrize(
    ("far", "crs"),
    [([(-17, 28)], 4326), ([(-17, 28)], 25830), ([(55, -21), (-61, 16), (179.8, -17)], 4326)],
)
def test_far_parts_are_boxed_and_do_not_shrink_the_mainland(far, crs):
    mainland = cells(-8, 37, 0.7, 10) + cells(0.5, 39, 0.3, 1)  # with a near island
    islands = [shape for x, y in far for shape in cells(x, y, 0.1, 2)]
    shapes = geopandas.GeoSeries(mainland + islands, crs=4326).to_crs(crs)
    places = ["Main"] * 101 + [f"Isle {'ABC'[k // 4]}" for k in range(len(islands))]
    alone, land = drawn(shapes[:101], crs), atlas_of(shapes, crs, None, "at", at=places).land
    assert land.sizes[:101].sum() == pytest.approx(alone.sizes.sum(), rel=0.01)
    assert max(np.divide(land.owners.shape, (1300, 1600))) < 1.05
    assert land.km_across / land.owners.shape[1] == pytest.approx(
        alone.km_across / alone.owners.shape[1]
    )
    assert len(land.sizes) == len(shapes) and land.sizes[101:].min() > 1000
    assert [name for name, _, _ in land.far_names] == sorted(set(places[101:]))


def test_two_halves_of_a_country_stay_on_one_map_and_so_does_a_near_island():
    assert not drawn(cells(0, 0, 1000, 20) + cells(0, 24_000, 1000, 1)).far_boxes
    assert not drawn(cells(0, 0, 1000, 10) + cells(40_000, 0, 1000, 8)).far_boxes


def test_outlines_spare_small_areas():
    land = drawn(cells(0, 0, 1000, 30) + cells(10_000, 10_000, 100, 10))
    picture = picture_of(land.picture(np.zeros(1000, int), ["#000000"]).png)
    assert picture[land.owners == 40].any() and not picture[land.owners >= 900].any()


def test_shapes_too_large_to_keep_are_read_again(country, monkeypatch):
    monkeypatch.setattr("geodemo_cluster.report.maps.source.MAX_KEPT_VERTICES", 1)
    again = atlas_of(country.shapes, people=country.people)
    assert again.cities[1].caption == "City B"
    assert np.array_equal(again.cities[1].owners, country.atlas.cities[1].owners)
