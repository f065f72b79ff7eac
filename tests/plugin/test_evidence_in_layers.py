"""Each table is read by its own evidence and settings, through Processing."""

import numpy as np
import pytest
from helpers import column, grid, make_layer, on_grid, run, save
from published_cases import CASES
from qgis.core import QgsProcessingException, QgsVectorLayer

BY_CODE = {"CUSTOMER_AREA": "area", "ID_FIELD": "id", "VALUE": "spend"}


def classified(**settings):
    columns, shapes = grid()
    return run("classify", on_grid(make_layer(columns, shapes)), REPORT=None, **settings).layer


def delimited(path, options="geomType=none"):
    return QgsVectorLayer(f"{path.as_uri()}?{options}&crs=EPSG:32631", path.stem, "delimitedtext")


@pytest.fixture(params=[delimited, str], ids=["delimited text", "file"])
def total_spend(request, tmp_path):
    def total(cells, areas=None, **settings):
        path = tmp_path / f"customers{len(list(tmp_path.iterdir()))}.csv"
        lines = (f'{k % 64:05d},"{cell}"\n' for k, cell in enumerate(cells))
        path.write_text("area,spend\n" + "".join(lines), "utf-8")
        tables = {"INPUT": areas or classified(), "CUSTOMERS": request.param(path)}
        return sum(run("market", tables | BY_CODE | settings).column("actual"))

    return total


@pytest.mark.parametrize("prices", [[29, 99, 29, 999], [120.5, 80, -99, 45.25, 300]])
def test_spend_has_no_guessed_codes(prices, total_spend):
    assert total_spend(prices * 40) == 40 * sum(prices)


@pytest.mark.parametrize("settings", [{"DECIMAL_MARK": 1}, {"NO_DATA": "99"}])
def test_the_settings_of_a_classification_do_not_read_its_customers(settings, total_spend):
    cells = ["99.000", "12.345", "7.125"] * 30
    assert total_spend(cells, classified(**settings)) == pytest.approx(sum(map(float, cells)))


def test_the_settings_for_the_customers_do_not_read_the_areas(tmp_path):
    areas = classified()
    code = int(column(areas, "people")[0])
    customers = make_layer({"area": ["00000", "00001", "00002"], "spend": [5, code, 7]})
    tables = {"INPUT": areas, "CUSTOMERS": customers, "TABLE": "TEMPORARY_OUTPUT"}
    found = run("market", tables | BY_CODE, NO_DATA=str(code))
    assert sum(found.column("actual")) == 12
    assert sum(found.column("base", "TABLE")) == sum(column(areas, "people"))


def test_refunds_are_subtracted_and_pence_are_refused(total_spend):
    assert total_spend(["30.00", "12.00-", "45.50"]) == 63.5
    with pytest.raises(QgsProcessingException, match="'spend' holds '99p' in feature"):
        total_spend(["£1.20", "99p", "£3.00"])


def test_a_real_field_beside_decimal_commas_keeps_its_values(tmp_path):
    rng = np.random.default_rng(0)
    sizes = np.where(rng.random(200) < 0.1, rng.integers(1, 5, 200), rng.uniform(1, 4, 200)).round(
        3
    )
    shares = [f"{share:.1f}".replace(".", ",") for share in rng.uniform(1, 30, 200)]
    layer = save(make_layer({"size": sizes, "share": shares}), tmp_path / "homes.gpkg")
    settings = {"INPUT": layer, "FIELDS": "size;share", "CLUSTERS": 3, "REPORT": None}
    for mark in None, 1:
        found = run("classify", settings, CENTERS="TEMPORARY_OUTPUT", DECIMAL_MARK=mark)
        centres, counts = (found.column(name, "CENTERS") for name in ("size", "n_areas"))
        assert np.average(centres, weights=counts) == pytest.approx(sizes.mean())


@pytest.mark.parametrize("separator", [";", ","])
def test_thousands_that_qgis_misread_are_right_in_the_result(separator, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "areas.csv"
    people, shares = [74, 2000, *rng.integers(300, 9000, 38)], rng.integers(10, 900, 40)
    rows = (
        [f"A{k}", f"{people[k]:,}".replace(",", "."), f'"{shares[k] // 10},{shares[k] % 10}"']
        for k in range(40)
    )
    path.write_text("\n".join(map(separator.join, [["id", "people", "share"], *rows])))
    layer = delimited(path, f"geomType=none&delimiter={separator}")
    settings = {"FIELDS": "share", "POPULATION": "people", "CLUSTERS": 2, "REPORT": None}
    result = run("classify", settings, INPUT=layer, OUTPUT=str(tmp_path / "result.gpkg"))
    assert result.column("people") == people
    tables = {"INPUT": result["OUTPUT"], "CUSTOMERS": layer, "TABLE": "TEMPORARY_OUTPUT"}
    found = run("market", tables, CUSTOMER_AREA="id", ID_FIELD="id")
    assert sum(found.column("base", "TABLE")) == sum(people)


def test_stacked_years_stop_until_they_are_pooled_and_are_never_summed():
    years, sites = (
        delimited(CASES / "rows_years_stacked" / f"{file}.csv", "wktField=wkt")
        for file in ("dirty", "catchments")
    )
    settings = {"INPUT": years, "FIELDS": "a;b;c", "POPULATION": "pop", "CLUSTERS": 3}
    with pytest.raises(QgsProcessingException, match=r"'id'.*'year' \(2021 and 2031\).*ROWS"):
        run("classify", settings)
    pooled = run("classify", settings, ROWS=1, REPORT=None)
    assert None not in pooled.column("cluster") and "They are pooled" in pooled.log.text
    tables = {"INPUT": pooled.layer, "CATCHMENTS": sites}
    with pytest.raises(QgsProcessingException, match=r"one value of 'year'"):
        run("catchments", tables)
    assert run("catchments", tables, ROWS=1).column("pop")[0] > 40_000
    pooled.layer.setSubsetString("year = 2031")
    assert run("catchments", tables).column("pop") == pytest.approx([23277])


@pytest.mark.parametrize(
    ("name", "field", "column_"),
    [("layout_long", "Observation", "category"), ("rows_total_rural_urban", "a;b;c", "part")],
)
@pytest.mark.parametrize("load", [delimited, str])
def test_a_long_table_stops(name, field, column_, load):
    with pytest.raises(QgsProcessingException, match=f"told apart by '{column_}'"):
        run("classify", {"INPUT": load(CASES / name / "dirty.csv"), "FIELDS": field})


def test_change_to_a_layer_that_lost_a_cluster_and_its_style(tmp_path):
    (columns, shapes), earlier = grid(), classified(METHOD=19)
    codes = np.array(column(earlier, "cluster"))
    for name in "abcd":  # the largest cluster's areas come to be like the smallest's
        values = np.array(columns[name])
        columns[name] = np.where(codes == 1, values[codes == 3].mean(), values)
    later = run("applymodel", {"INPUT": make_layer(columns, shapes), "MODEL_LAYER": earlier})
    bare = save(later.layer, tmp_path / "later.gpkg")
    found = run("change", {"INPUT": earlier, "LATER": bare, "ID_FIELD": "id"})
    assert found.column("moved") == list(codes == 1) and found.column("after") == later.column(
        "cluster"
    )
