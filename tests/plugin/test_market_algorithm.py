"""Whole jobs with Find my market, against geopandas."""

from pathlib import Path

import geopandas
import numpy as np
import pandas
import pytest
import shapely
from helpers import ON_GEORGIA, grid, make_layer, on_grid, run
from qgis.core import (
    QgsExpressionContextUtils,
    QgsProcessingException,
    QgsRenderContext,
)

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
def test_market_from_points_in_another_crs(georgia, customers, level, field, tmp_path):
    (path, areas), (file, joined) = georgia, customers
    given = {"INPUT": path, "CUSTOMERS": file, "VALUE": "spend", "LEVEL": level}
    outcome = run("market", given, TABLE=TEMPORARY, REPORT=str(tmp_path / "r.html"))
    actual = joined.groupby("index_right").spend.sum().reindex(areas.index, fill_value=0)
    found, expected, gap, rank = outcome.numbers("actual", "expected", "gap", "rank").T
    np.testing.assert_allclose([found, gap], [actual, expected - actual])
    assert list(rank) == list(pandas.Series(-gap).rank(method="min"))
    assert expected.sum() == pytest.approx(actual.sum())
    sums = areas.assign(actual=actual).groupby(field)[["actual", "TotPop90"]].sum()
    index = (100 * sums.actual / sums.TotPop90 * sums.TotPop90.sum() / actual.sum()).nlargest(99)
    assert outcome.column("cluster", "TABLE") == list(index.index)
    assert outcome.column("index", "TABLE") == pytest.approx(list(index))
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
    assert found.column("expected") == pytest.approx(clean.column("expected"), rel=1e-4)
    assert found.column("name", "TABLE") == clean.column("name", "TABLE")
    assert "4711" not in found.log.text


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
