"""Whole jobs with the four tools of the group Use, against geopandas and scikit-learn."""

import base64
import re
import shutil
from itertools import permutations
from pathlib import Path

import geopandas
import numpy as np
import pandas
import pytest
import shapely
from geodemo.processing_provider.styling.description import Description
from helpers import (
    GEORGIA,
    ON_GEORGIA,
    RATES,
    Log,
    box,
    case_layer,
    column,
    grid,
    make_layer,
    on_grid,
    run,
)
from qgis.core import (
    QgsExpressionContextUtils,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProject,
    QgsRenderContext,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QImage
from real_layers import ROOT
from sklearn.metrics import adjusted_rand_score

ChildSource = QgsProcessingModelChildParameterSource
TEMPORARY = "TEMPORARY_OUTPUT"
NAME = "<b>Rich</b> & [% 1 %]"


@pytest.fixture(scope="module")
def georgia(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("uses") / "georgia.gpkg")
    run("classify", ON_GEORGIA, SUBGROUPS="2", REPORT=None, OUTPUT=path)
    return path, geopandas.read_file(path, layer="georgia")


@pytest.fixture(scope="module")
def customers(georgia):
    path, areas = georgia
    rng, (left, bottom, right, top) = np.random.default_rng(0), areas.total_bounds
    places = shapely.points(rng.uniform((left, bottom), (right, top), (1500, 2)))
    columns = {"who": "Secret Person", "spend": rng.lognormal(3, 1, 1500).round(2)}
    frame = geopandas.GeoDataFrame(columns, geometry=places, crs=areas.crs)
    frame.to_crs(3857).to_file(file := path.replace("georgia.gpkg", "customers.gpkg"))
    return file, frame.sjoin(areas)


def points(*places):
    return make_layer({"n": [1] * len(places)}, places, kind="MultiPoint")


def drawn_colours(layer):
    """The colours that its style gives each feature."""
    renderer, context = layer.renderer(), QgsRenderContext()
    context.expressionContext().appendScope(QgsExpressionContextUtils.layerScope(layer))
    renderer.startRender(context, layer.fields())
    colours = []
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        colours.append([s.color().name() for s in renderer.symbolsForFeature(feature, context)])
    renderer.stopRender(context)
    return colours


def drawn_once(layer):
    return set(map(len, drawn_colours(layer))) == {1}


@pytest.mark.parametrize("algorithm", ["market", "lookalikes", "change"])
def test_a_reports_map_has_the_colours_of_the_layer(algorithm):
    columns, shapes = grid()
    columns["codes"] = ["x'y", "b"] * 31 + [None, "b"]
    later = make_layer(columns | {"codes": ["x'y"] * 20 + columns["codes"][20:]}, shapes)
    marks = points(*(f"POINT({k % 7}500 {k % 4 * 2 + 1}500)" for k in range(50)))
    given = {"INPUT": make_layer(columns, shapes), "CLUSTER_FIELD": "codes", "REPORT": TEMPORARY}
    given |= {"CUSTOMERS": marks, "TARGETS": points("POINT(500 500)"), "LATER": later}
    outcome = run(algorithm, given, FIELDS=["a", "b"], BASE="people")
    png = re.search('base64,([^"]+)', Path(outcome["REPORT"]).read_text("utf-8"))[1]
    image = QImage.fromData(base64.b64decode(png))
    middles = (np.mgrid[:8, :8].reshape(2, -1).T + 0.5) * image.width() / 8
    shown = [[image.pixelColor(int(x), image.height() - int(y)).name()] for x, y in middles]
    assert shown == drawn_colours(outcome.layer) and len(np.unique(shown)) > 2


def test_totals_and_repeated_parts_count_once():
    columns, shapes = grid()
    people = columns["people"][:]
    for name, values in columns.items():
        total = {"id": "Total", "people": sum(people)}.get(name) or np.average(values, None, people)
        values += [values[0], total if name == "id" else float(total)]
    layer = make_layer(columns, [*shapes, box(-3000, 0, 3000, 1000), box(-3000, 0, 11000)])
    given = {"INPUT": run("fgwc", on_grid(layer)).layer}
    zones = make_layer({"n": [1, 2]}, [box(-9000, -9000, 30000), box(0, 0, 1000)])
    found = run("catchments", given, CATCHMENTS=zones).column("pop")
    assert found == pytest.approx([sum(people), people[0] / 4], rel=1e-5)
    listed = points("POINT(-500 500)", "POINT(500 500)", "POINT(-500 5000)")
    outcome = run("market", given, CUSTOMERS=listed, TABLE=TEMPORARY)
    assert [outcome.column("actual")[row] for row in (0, 64, 65)] == [2, 2, None]
    assert sum(outcome.column("base", "TABLE")) == sum(people) and outcome["UNMATCHED"] == 1


def test_catchments_from_sites_and_from_polygons(georgia, tmp_path):
    path, areas = georgia
    flat, files = areas.to_crs(32617), {}
    sites = flat.centroid[[3, 59, 60]].reset_index(drop=True)
    rings = sites.buffer(40_000, 64)
    for name, shapes in (("sites", sites.to_crs(3857)), ("rings", rings.to_crs(4326))):
        shapes.to_file(files.setdefault(name, str(tmp_path / f"{name}.gpkg")))
    people = pandas.DataFrame(
        [flat.intersection(r).area / flat.area * flat.TotPop90 for r in rings]
    )
    shares = 100 * people.T.groupby(areas.cluster).sum().T.div(people.sum(axis=1), axis=0)
    overall = areas.groupby("cluster").TotPop90.sum() / areas.TotPop90.sum()
    for more in ({"CATCHMENTS": files["rings"]}, {"CATCHMENTS": files["sites"], "RADIUS": 40}):
        outcome = run("catchments", {"INPUT": path} | more, REPORT=TEMPORARY)
        assert outcome.column("pop") == pytest.approx(list(people.sum(axis=1)), rel=3e-3)
        for kind, expected in (("share", shares), ("index", shares / overall)):
            found = outcome.numbers(*(f"{kind}_{k}" for k in range(1, 5)))
            np.testing.assert_allclose(found, expected, rtol=0.01, atol=0.1)
        assert drawn_once(outcome.layer) and outcome.layer.geometryType().name == "Polygon"
    with pytest.raises(QgsProcessingException, match="give a radius"):
        run("catchments", {"INPUT": path, "CATCHMENTS": files["sites"]})


def test_invalid_catchments_over_polygons_and_over_points():
    bowtie = "POLYGON((0 0, 4000 4000, 4000 0, 0 4000, 0 0))"
    twice = f"MULTIPOLYGON({box(0, 0, 2000)[7:]}, {box(1000, 1000, 2000)[7:]})"
    zones, columns = make_layer({"n": [1, 2, 3]}, [bowtie, twice, None]), {"zone": ["a"] * 64}
    given = {"CATCHMENTS": zones, "CLUSTER_FIELD": "zone"}
    found = run("catchments", given, INPUT=make_layer(columns, grid()[1]))
    assert found.column("pop") == [pytest.approx(8, rel=1e-5), pytest.approx(7, rel=1e-5), None]
    middles = [f"POINT({x}500 {y}500)" for x in range(8) for y in range(8)]
    found = run("catchments", given, INPUT=make_layer(columns, middles, kind="Point"))
    assert found.column("pop") == [12, 7, None] and found.column("share_a") == [100, 100, None]


def test_sites_are_known_by_their_shapes_and_not_by_the_layers_type(tmp_path):
    given = {"INPUT": make_layer(*grid()), "CLUSTER_FIELD": "id", "RADIUS": 1}
    sites = str(tmp_path / "sites.gpkg")
    geopandas.GeoSeries.from_xy([4000], [4000], crs=3857).to_file(sites, geometry_type="Unknown")
    assert run("catchments", given, CATCHMENTS=sites).column("pop")[0] == pytest.approx(np.pi, 0.01)
    road = make_layer({"n": [1]}, ["LINESTRING(0 0, 900 900)"], kind="LineString")
    with pytest.raises(QgsProcessingException, match="Buffer"):
        run("catchments", given, CATCHMENTS=road)


def test_catchments_say_how_much_of_their_ground_has_known_people():
    given = {"FIELDS": "a;b;c", "POPULATION": "pop", "CLUSTERS": 3, "REPORT": None}
    zones = case_layer("catchment_unknown_people", "catchments")
    dirty, clean = (
        run("classify", given, INPUT=case_layer("catchment_unknown_people", file)).layer
        for file in ("dirty", "clean")
    )
    found = run("catchments", {"INPUT": dirty, "CATCHMENTS": zones}, REPORT=TEMPORARY)
    assert found.column("covered") == [25, 10]
    assert re.search("90% of '.+' and 75% of '", " ".join(found.log.warnings))
    found = run("catchments", {"INPUT": clean, "CATCHMENTS": zones})
    assert found.column("covered") == [100, 10] and found.column("pop")[0] == pytest.approx(6642)
    unknown = [row is None for row in column(dirty, "pop")]
    found = run("catchments", {"INPUT": dirty, "CATCHMENTS": dirty}, REPORT=TEMPORARY)
    assert [people is None for people in found.column("pop_b")] == unknown


@pytest.mark.parametrize("radii", ["20; 40", [40, 20]])
def test_several_radii_give_each_site_a_circle_for_each(georgia, tmp_path, radii):
    path, areas = georgia
    sites = areas.to_crs(32617).iloc[[3, 59]][["name", "geometry"]].assign(radius="far")
    sites.set_geometry(sites.centroid).to_file(file := str(tmp_path / "sites.gpkg"))
    given = {"INPUT": path, "CATCHMENTS": file, "REPORT": TEMPORARY}
    found = run("catchments", given, RADIUS=radii, OUTPUT=str(tmp_path / "out.gpkg"))
    assert found.column("name") == list(sites.name.repeat(2)) and drawn_once(found.layer)
    assert found.column("radius_b") == [20, 40] * 2
    one = run("catchments", given, RADIUS=40.0)
    np.testing.assert_allclose(found.numbers("pop", *RATES)[1::2], one.numbers("pop", *RATES))
    for wrong in ("1;2000", "-1", "1,5"):
        with pytest.raises(QgsProcessingException, match="Radius round"):
            run("catchments", given, RADIUS=wrong)


def test_several_targets_are_averaged_only_on_request(georgia):
    path, areas = georgia
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(path))
    poorest = areas.PctPov.nlargest(30).index
    layer.selectByIds([int(row) + 1 for row in poorest[::3]])
    given = {"INPUT": layer, "TARGETS": QgsProcessingFeatureSourceDefinition(layer.id(), True)}
    apart, average = (
        run("lookalikes", given | more).column("similar") for more in ({}, {"MATCH": 0})
    )
    assert np.median(apart) < 20 and np.median(average) > 55
    assert np.isin(np.argsort(apart)[-15:], poorest).mean() > 0.7
    QgsProject.instance().clear()


def test_lookalikes_of_a_selection_a_polygon_and_a_point(georgia, tmp_path):
    path, areas = georgia
    z = areas[RATES] / areas[RATES].std()
    gaps = z - z.iloc[[20, 59]].mean()
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(path))
    layer.selectByIds([21, 60])
    targets = [QgsProcessingFeatureSourceDefinition(layer.id(), True)]
    for k, shapes in enumerate((areas.geometry, areas.representative_point())):
        targets.append(str(tmp_path / f"{k}.gpkg"))
        shapes[[20, 59]].to_crs(3857).to_file(targets[-1])
    for each, fields in zip(targets, ([], [], RATES), strict=True):
        outcome = run("lookalikes", {"INPUT": layer, "TARGETS": each, "FIELDS": fields})
        assert list(np.flatnonzero(outcome.column("target"))) == [20, 59]
        expected = 100 / (1 + (gaps**2).sum(axis=1) / (2 * z.var(ddof=0).sum()))
        assert outcome.column("similar") == pytest.approx(list(expected))
        assert [t.split()[0] for t in outcome.column("differs")] == list(gaps.abs().idxmax(axis=1))
    assert drawn_once(outcome.layer)
    QgsProject.instance().clear()


def test_change_between_separate_fits_by_id_and_by_overlap(georgia, tmp_path):
    path, areas = georgia
    source, file = str(tmp_path / "in.gpkg"), str(tmp_path / "later.gpkg")
    geopandas.read_file(GEORGIA)[::-1].to_crs(3857).to_file(source)
    run("fgwc", ON_GEORGIA, INPUT=source, CLUSTERS=5, OUTPUT=file)
    later = geopandas.read_file(file, layer="later").cluster[::-1].to_numpy()
    for key in ("id", None):
        outcome = run("change", {"INPUT": path, "LATER": file}, ID_FIELD=key, TABLE=TEMPORARY)
        after = np.array(outcome.column("after"))
        assert adjusted_rand_score(after, later) == 1 and set(after) == {1, 2, 3, 4, 5}
        assert outcome["ARI"] == pytest.approx(adjusted_rand_score(areas.cluster, later))
        table = pandas.crosstab(areas.cluster, later).to_numpy()
        stayed = max(table[range(4), order].sum() for order in permutations(range(5), 4))
        assert outcome["MOVED"] == sum(after != areas.cluster) == 159 - stayed
        cells = zip(*(outcome.column(f, "TABLE") for f in ("before", "after", "pop")), strict=True)
        for old, new, people in cells:
            expected = areas.TotPop90[(areas.cluster == old) & (after == new)].sum()
            assert people == pytest.approx(expected, rel=1e-3, abs=50)
        assert drawn_once(outcome.layer)


def test_codes_that_were_reused_are_paired_by_place():
    given = {"FIELDS": "a;b;c", "POPULATION": "pop", "CLUSTERS": 3, "REPORT": None}
    earlier, dirty, clean = (
        run("classify", given, INPUT=case_layer("change_codes_reused", file)).layer
        for file in ("earlier", "dirty", "clean")
    )
    found = run("change", {"INPUT": earlier, "LATER": dirty, "ID_FIELD": "id"})
    assert found["MOVED"] == 0 and re.search("not overlap.*by overlap", found.log.warnings[0])
    found = run("change", {"INPUT": earlier, "LATER": clean, "ID_FIELD": "id"})
    assert found["MOVED"] == 0 and not found.log.warnings


def test_change_tells_chance_and_a_shift_of_the_whole_layer(tmp_path):
    rng, model = np.random.default_rng(0), str(tmp_path / "model.json")
    columns, shapes = grid(16)
    rates = rng.beta(6, 14, (2, 256))

    def census(factor):
        counts = dict(zip("ab", rng.binomial(400, rates * factor).tolist(), strict=True))
        return make_layer({"id": columns["id"], "n": [400] * 256} | counts, shapes)

    table = make_layer({"name": ["A", "B"], "numerator": ["a", "b"], "denominator": ["n", "n"]})
    given = {"VARIABLES": table, "CLUSTERS": 4, "REPORT": None, "MODEL": model}
    given = {"INPUT": run("classify", given, INPUT=census(1)).layer, "ID_FIELD": "id"}
    same, lower = (run("applymodel", {"INPUT": census(f), "MODEL": model}).layer for f in (1, 0.6))
    found = run("change", given, LATER=same, REPORT=TEMPORARY)
    assert found["CHANCE_MOVES"] == pytest.approx(found["MOVED"], rel=0.4) and found["MOVED"] > 20
    assert found["DECISIVE"] == 0 and not found.log.warnings and drawn_once(found.layer)
    found = run("change", given, LATER=lower)
    assert found["DECISIVE"] > 50 and re.search("layer shifted.*RELATIVE", found.log.warnings[0])
    found = run("change", given, LATER=lower, RELATIVE=True, REPORT=TEMPORARY)
    assert found["DECISIVE"] == 0 and not found.log.warnings


def test_change_divides_people_by_new_boundaries():
    then = make_layer({"cluster": [1, 2], "n": [100, 40]}, [box(0, 0, 1000), box(1000, 0, 1000)])
    now = make_layer({"cluster": [2, 1]}, [box(0, 0, 700, 1000), box(700, 0, 1300, 1000)])
    outcome = run("change", {"INPUT": then, "LATER": now, "POPULATION": "n"}, TABLE=TEMPORARY)
    assert outcome.column("pop", "TABLE") == pytest.approx([30, 70, 40]) and not outcome["MOVED"]


def test_the_layer_of_a_stability_check_gives_the_results_own_clusters(georgia, customers):
    checked = run("stability", {"INPUT": georgia[0], "RUNS": 1, "REPORT": None}).layer
    given = {"CUSTOMERS": customers[0], "TABLE": TEMPORARY, "REPORT": None}
    own, other = (run("market", given, INPUT=each) for each in (georgia[0], checked))
    counts = (
        dict(zip(each.column("cluster", "TABLE"), each.column("customers", "TABLE"), strict=True))
        for each in (own, other)
    )
    assert next(counts) == next(counts)
    assert ["not its classification" in " ".join(each.log.warnings) for each in (own, other)] == [
        0,
        1,
    ]


def test_new_names_reach_every_report_as_text(georgia, customers):
    names = make_layer({"cluster": [1], "name": [NAME], "colour": ["#123456"]})
    only_the_layer = dict.fromkeys(["REPORT", "WORKBOOK", "PDF", "WEB_MAP"])
    layer = run("publish", only_the_layer, INPUT=georgia[0], NAMES=names).layer
    later, first = run("fgwc", ON_GEORGIA).layer, georgia[1].query("cluster == 1").geometry.iloc[0]
    target = make_layer({"n": [1]}, [first.wkt], layer.crs().authid())
    given = {"INPUT": layer, "CUSTOMERS": customers[0], "LATER": later, "REPORT": TEMPORARY}
    for algorithm in ("market", "catchments", "lookalikes", "change"):
        page = Path(run(algorithm, given, CATCHMENTS=later, TARGETS=target)["REPORT"]).read_text()
        assert "&lt;b&gt;Rich" in page and "#123456" in page and NAME not in page
        assert not re.search(r"\bnan\b", re.sub('src="[^"]*"', "", page))


@pytest.mark.parametrize("name", ["result_v1", "nested_v1", "subdivided"])
def test_version_1_and_subdivided_layers_give_their_own_level(name, tmp_path):
    for file in (ROOT / "tests/plugin/fixtures").glob(f"{name}.*"):
        shutil.copy(file, tmp_path)
    layer = QgsVectorLayer(str(tmp_path / f"{name}.geojson"))
    if name == "subdivided":
        layer = run("subdivide", {"INPUT": run("fgwc", ON_GEORGIA).layer, "CLUSTERS": 2}).layer
    given, groups = {"INPUT": layer, "TABLE": TEMPORARY}, Description.from_layer(layer).clusters
    outcome = run("market", given, CUSTOMERS=layer)
    found = zip(*(outcome.column(f, "TABLE") for f in ("cluster", "name")), strict=True)
    assert set(found) == {(group.code, group.name) for group in groups}
    assert outcome["GAIN"] is not None or name != "subdivided"
    assert run("change", given, LATER=layer)["MOVED"] == 0
    top = run("market", given, CUSTOMERS=layer, LEVEL=1).column("cluster", "TABLE")
    assert set(top) == set(outcome.column("cluster")) - {None}
    assert 1 in run("lookalikes", given, TARGETS=layer).column("rank")


@pytest.mark.parametrize(
    ("algorithm", "second", "field"),
    [
        ("catchments", "CATCHMENTS", "index_3"),
        ("lookalikes", "TARGETS", "similar"),
        ("change", "LATER", "moved"),
    ],
)
def test_a_model_hands_the_classification_on(algorithm, second, field):
    areas, model, source = make_layer(*grid()), QgsProcessingModelAlgorithm(), ChildSource
    result, context = source.fromChildOutput("fgwc", "OUTPUT"), QgsProcessingContext()
    context.temporaryLayerStore().addMapLayer(areas)
    given = {name: source.fromStaticValue(value) for name, value in on_grid(areas.id()).items()}
    for name, sources in (("fgwc", given), (algorithm, {"INPUT": result, second: result})):
        step = QgsProcessingModelChildAlgorithm(f"geodemo:{name}")
        step.setChildId(name)
        for key, each in sources.items():
            step.addParameterSources(key, [each])
        model.addChildAlgorithm(step)
    steps = model.run({}, context, Log(), {}, False)[0]["CHILD_RESULTS"]
    found, first = (context.getMapLayer(steps[name]["OUTPUT"]) for name in (algorithm, "fgwc"))
    direct = run(algorithm, {"INPUT": first, second: first})
    assert column(found, field) == direct.column(field) and drawn_once(found)
