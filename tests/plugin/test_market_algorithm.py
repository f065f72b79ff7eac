"""Whole jobs with Find my market, against geopandas."""

import re
from pathlib import Path

import geopandas
import numpy as np
import pandas
import pytest
import shapely
from helpers import ON_GEORGIA, box, grid, make_layer, on_grid, run
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsExpressionContextUtils,
    QgsProcessingException,
    QgsRenderContext,
    QgsVectorLayer,
)
from real_layers import ROOT

TEMPORARY = "TEMPORARY_OUTPUT"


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


def text_of(report):
    """A report without its pictures."""
    return re.sub('<svg.*?</svg>|src="[^"]*"', "", Path(report).read_text("utf-8"), flags=re.DOTALL)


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


@pytest.mark.parametrize(("level", "field"), [(None, "cluster"), (2, "level2")])
def test_market_from_points_in_another_crs(georgia, customers, level, field):
    (path, areas), (file, joined) = georgia, customers
    given = {"INPUT": path, "CUSTOMERS": file, "VALUE": "spend", "LEVEL": level}
    outcome = run("market", given)
    assert not {"TAGGED", "SUMMARY"} & outcome.results.keys()
    actual = joined.groupby("index_right").spend.sum().reindex(areas.index, fill_value=0)
    found, expected, gap, rank = outcome.numbers("actual", "expected", "gap", "rank").T
    np.testing.assert_allclose(found, actual)
    kept = gap / (expected - actual)
    assert (kept > 0).all() and (kept < 1).all()
    assert list(rank) == list(pandas.Series(-gap).rank(method="min"))
    assert expected.sum() == pytest.approx(actual.sum())
    sums = areas.assign(actual=actual).groupby(field)[["actual", "TotPop90"]].sum()
    index = (100 * sums.actual / sums.TotPop90 * sums.TotPop90.sum() / actual.sum()).nlargest(99)
    assert outcome.column("index", "TABLE") == pytest.approx(
        list(index[outcome.column("cluster", "TABLE")])
    )
    adjusted = outcome.column("adjusted", "TABLE")
    assert adjusted == sorted(adjusted, reverse=True)
    assert outcome["UNMATCHED"] == 1500 - len(joined) > 0 and drawn_once(outcome.layer)
    page = Path(outcome["REPORT"]).read_text()
    assert "<svg" in page and "Secret" not in page + outcome.log.text


@pytest.mark.parametrize("ending", ["shp", "csv", "bare.csv"])
def test_results_in_other_formats_and_codes_that_lost_their_zeros(ending, tmp_path):
    columns, shapes = grid()
    columns |= {"cluster": ["theirs"] * 64, "all_the_people": columns["people"]}
    given = on_grid(make_layer(columns, shapes)) | {"POPULATION": "all_the_people"}
    first = run("fgwc", given).layer
    saved = run("fgwc", given, OUTPUT=str(tmp_path / f"result.{ending}"))["OUTPUT"]
    counts = np.random.default_rng(0).poisson(np.array(columns["a"]) / 8)
    rows = [f'{row};"1.200,50 €"' for row in np.repeat(np.arange(64), counts)]
    (tmp_path / "list.csv").write_text("\n".join(["area;spend", *rows, "4711;3", ";3"]), "utf-8")
    given = {"CUSTOMERS": str(tmp_path / "list.csv"), "CUSTOMER_AREA": "area", "ID_FIELD": "id"}
    given |= {"VALUE": "spend"} | ({"BASE": "people"} if "csv" in ending else {})
    if "bare" in ending:
        Path(saved).with_suffix(".qml").unlink(missing_ok=True)
    clean, found = (run("market", given, INPUT=each, TABLE=TEMPORARY) for each in (first, saved))
    assert found.column("actual") == pytest.approx(1200.5 * counts) and found["UNMATCHED"] == 2
    if ending == "shp":
        assert found.column("expected") == pytest.approx(clean.column("expected"), rel=1e-4)
    assert ("reach is not allowed for" in found.log.text) == ("csv" in ending)
    assert set(found.column("name", "TABLE")) == set(clean.column("name", "TABLE"))
    assert "'4711'" in found.log.text and "4711" not in text_of(found["REPORT"])


def test_each_customer_counts_once_and_the_rest_are_reported():
    columns, shapes = grid()
    for name in "abcd":
        columns[name][63] = None
    result = run("fgwc", on_grid(make_layer(columns, shapes))).layer
    inside = "POINT(1000 1000)", "POINT(0 0)", "POINT(8000 500)", "POINT(7500 7500)"
    several = "MULTIPOINT(-5 -5, 2500 2500, 3500 3500)"
    listed = points(*inside, several, None, "POINT(-1 0)")
    outcome = run("market", {"INPUT": result, "CUSTOMERS": listed})
    actual = outcome.column("actual")
    assert sum(actual) == 5 and actual[18] == actual[63] == 1 and outcome["UNMATCHED"] == 2
    assert outcome.column("expected")[63] is None and drawn_once(outcome.layer)
    for words in ("no geometry: 1 ", "in no area: 1 ", "several points", "no cluster"):
        assert words in outcome.log.text
    with pytest.raises(QgsProcessingException, match="true CRS"):
        run("market", {"INPUT": result, "CUSTOMERS": points("POINT(-9 -9)")})
    with pytest.raises(QgsProcessingException, match="has no clusters"):
        run("market", {"INPUT": make_layer(columns, shapes), "CUSTOMERS": listed})


def case(name, file, shape=""):
    path = (ROOT / "tests" / "cases" / name / f"{file}.csv").as_uri()
    return QgsVectorLayer(
        f"{path}?{shape or 'geomType=none'}&crs=EPSG:32631", file, "delimitedtext"
    )


def classified_case(name):
    given = {"INPUT": case(name, "areas", "wktField=wkt"), "FIELDS": list("abc")}
    return run("classify", given, POPULATION="pop", CLUSTERS=3, REPORT=None).layer


def test_postcodes_match_as_people_type_them():
    name = "market_postcode_forms"
    given = {"INPUT": classified_case(name), "CUSTOMERS": case(name, "dirty"), "REPORT": None}
    clean = run("market", given, CUSTOMERS=case(name, "clean"), CUSTOMER_AREA="zip")
    for code, own in (
        ("zip", "zip"),
        ("sector", "sector"),
        ("postcode", "sector"),
        ("postcode", None),
    ):
        found = run("market", given, CUSTOMER_AREA=code, ID_FIELD=own)
        assert found["UNMATCHED"] == 0 and found.column("actual") == clean.column("actual")
        assert found.column("adjusted", "TABLE") == clean.column("adjusted", "TABLE")


def test_a_geocoders_fallback_point_is_warned_of():
    name = "market_stacked_geocodes"
    given = {"INPUT": classified_case(name)}
    dirty, clean = (
        run("market", given, CUSTOMERS=case(name, file, "xField=x&yField=y"))
        for file in ("dirty", "clean")
    )
    words = "150 customers (25%) share one exact point, while no other two do"
    assert any(words in warning for warning in dirty.log.warnings) and not clean.log.warnings
    assert words in text_of(dirty["REPORT"]) and "504500" not in text_of(dirty["REPORT"])


@pytest.fixture(scope="module")
def town():
    """A result with 16 wards, and customers of a shop in the middle. One ward has a third."""
    columns, shapes = grid(16)
    x, y = np.mgrid[:16, :16].reshape(2, -1)
    wards = [f"<b>{'ABCD'[i // 4]}{j // 4}" for i, j in zip(x, y, strict=True)]
    layer = make_layer(columns | {"ward": wards}, shapes)
    result = run("classify", on_grid(layer), SUBGROUPS="2", REPORT=None).layer
    due = np.array(columns["people"]) / 10 * np.exp(-np.hypot(x - 7.5, y - 7.5) / 8)
    counts = np.random.default_rng(0).poisson(due / np.where(np.array(wards) == "<b>B2", 3, 1))
    codes = np.repeat(columns["id"], counts).tolist()
    listed = make_layer({"who": ["Secret Person"] * (len(codes) + 1), "home": [*codes, "nowhere"]})
    return {"INPUT": result, "CUSTOMERS": listed, "CUSTOMER_AREA": "home"}


def test_from_a_customer_list_to_the_ward_worth_visiting(town):
    shop = make_layer({"n": [1]}, ["POINT(0.0718652 0.0718652)"], "EPSG:4326", "Point")
    outcome = run("market", town, SITES=shop, SUMMARY_FIELD="ward")
    wards, short = (outcome.column(field, "SUMMARY") for field in ("ward", "short"))
    assert [ward for ward, mark in zip(wards, short, strict=True) if mark] == ["<b>B2"]
    areas = pandas.DataFrame(
        {f: outcome.column(f) for f in ("ward", "actual", "demand", "expected")}
    )
    for field, sums in areas.groupby("ward").sum().items():
        assert outcome.column(field, "SUMMARY") == pytest.approx(list(sums[wards]))
    actual, gap = (outcome.column(f, "SUMMARY")[short.index(1)] for f in ("actual", "gap"))
    assert gap == pytest.approx(2 * actual, rel=0.25)
    summary = outcome.open("SUMMARY")
    assert {feature.geometry().area() for feature in summary.getFeatures()} == {16e6}
    assert drawn_once(summary) and drawn_colours(summary)[short.index(1)] == ["#e66100"]
    page = text_of(outcome["REPORT"])
    assert "&lt;b&gt;B2" in page and "<b>B2" not in page and "distance to the sites" in page
    assert "Secret" not in page and "nowhere" not in page and not re.search(r"\bnan\b", page)


def test_the_customer_list_comes_back_with_its_groups(town):
    outcome = run("market", town, TAGGED=TEMPORARY, REPORT=None)
    assert outcome.column("who", "TAGGED") == ["Secret Person"] * town["CUSTOMERS"].featureCount()
    for field in ("cluster", "cl_name", "level2", "l2_name"):
        own = dict(zip(outcome.column("id"), outcome.column(field), strict=True))
        assert outcome.column(field, "TAGGED") == [*map(own.get, outcome.column("home", "TAGGED"))]


def test_a_trade_area_limits_the_estimates_but_not_the_demand(town):
    south = make_layer({"n": [1]}, [box(-500, -500, 17_000, 8_900)])
    outcome = run("market", town, TRADE_AREA=south, SUMMARY_FIELD="ward")
    demand, expected, gap, actual = outcome.numbers("demand", "expected", "gap", "actual").T
    is_south = np.arange(256) % 16 < 8
    assert list(np.isfinite(expected)) == list(np.isfinite(gap)) == list(is_south)
    assert np.isfinite(demand).all() and demand[is_south].sum() == pytest.approx(
        actual[is_south].sum()
    )
    assert sum(outcome.column("actual", "TABLE")) == actual[is_south].sum()
    assert outcome.column("expected", "SUMMARY").count(None) == 8 and drawn_once(outcome.layer)
    assert "Outside the trade area" in outcome.log.text and "inferred" not in outcome.log.text


def test_postcodes_go_through_a_lookup_table(town):
    ids = [f"{row:05d}" for row in range(256)]
    codes = [f"ZX{1 + row // 10} {row % 10}AB" for row in range(256)]
    lookup = make_layer({"region": ["N"] * 256, "pcds": codes, "oa": ids})
    listed = make_layer({"typed": ["zx10ab", "ZX1  0AB", "ZX11 0AB", "ZX99 9ZZ"]})
    outcome = run("market", town, CUSTOMERS=listed, CUSTOMER_AREA="typed", LOOKUP=lookup)
    assert [outcome.column("actual")[row] for row in (0, 100)] == [2, 1]
    assert outcome["UNMATCHED"] == 1 and "'ZX99 9ZZ'" in outcome.log.text
    assert "ZX99" not in text_of(outcome["REPORT"]) and "AA99 9AA" in text_of(outcome["REPORT"])


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"SITES": "POINT(5000000 5000000)"}, "far from the trade area"),
        ({"TRADE_AREA": "POINT(500 500)"}, "needs polygons"),
        ({"SUMMARY": "memory:wards"}, "Choose 'Sum by'"),
    ],
)
def test_wrong_sites_trade_areas_and_summaries_are_refused(town, given, words):
    given = {name: points(v) if "POINT" in v else v for name, v in given.items()}
    with pytest.raises(QgsProcessingException, match=words):
        run("market", town | given)


def test_the_dialog_grew_only_by_the_sites_the_summary_and_the_title():
    algorithm = QgsApplication.processingRegistry().algorithmById("geodemo:market")
    hidden = Qgis.ProcessingParameterFlag.Hidden
    shown = {each.name() for each in algorithm.parameterDefinitions() if not each.flags() & hidden}
    assert len(shown - {"SITES", "SUMMARY_FIELD", "SUMMARY", "TITLE"}) <= 15
    assert algorithm.parameterDefinition("TITLE").flags() & Qgis.ProcessingParameterFlag.Advanced
