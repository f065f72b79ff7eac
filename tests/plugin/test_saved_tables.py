"""Attribute, flow and distance tables, as people save them."""

import numpy as np
import pytest
from geodemo.geodemo_cluster import KFGC, weights
from helpers import grid, make_layer, on_grid, run, save
from qgis.core import QgsProcessingException, QgsVectorLayer
from scipy.spatial.distance import cdist

COLUMNS, SHAPES = grid(5)
IDS, XY = COLUMNS["id"], np.mgrid[:5, :5].reshape(2, -1).T * 1000.0
APART = cdist(XY, XY).round(1)
MOVES = [(IDS[i], IDS[(7 * i + 3) % 25], 10.5 + i) for i in range(25)]
TABLES = {
    "FLOW_TABLE": [("origin", "destination", "movers"), *MOVES],
    "DISTANCE_TABLE": [
        ("origin", "destination", "km"),
        *((IDS[i], IDS[j], APART[i, j].item()) for i in range(25) for j in range(i)),
    ],
    "INPUT": [tuple(COLUMNS), *zip(*COLUMNS.values(), strict=True)],
}


def text_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def clustered(role, path):
    parameters = on_grid(make_layer(COLUMNS, SHAPES, crs="")) | {role: str(path), "ID_FIELD": "id"}
    U = run("kfgc", parameters, BORDER_POWER=0).memberships(3)
    return U[~np.isnan(U[:, 0])]


def write(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


SAME = {
    "decimal commas": lambda rows: text_of(rows, ";").replace(".", ",").encode(),
    "semicolons": lambda rows: text_of(rows, ";").encode(),
    "tabs": lambda rows: text_of(rows, "\t").encode(),
    "excel": lambda rows: text_of(rows).replace("\n", "\r\n").encode("utf-8-sig"),
    "latin-1": lambda rows: (
        text_of(rows).replace("movers", "déménagés").replace("km", "durée").encode("latin-1")
    ),
    "blank rows": lambda rows: text_of(
        [*rows[:3], (), [""] * len(rows[0]), *rows[3:], ()]
    ).encode(),
    "trailing separator": lambda rows: text_of([(*row, "") for row in rows]).encode(),
    "remarks": lambda rows: text_of([(*row, "see note") for row in rows]).encode(),
    "upper case": lambda rows: text_of(rows).upper().encode(),
    "zeros lost": lambda rows: text_of(
        [[int(v) if v in IDS else v for v in row] for row in rows]
    ).encode(),
    "spaces": lambda rows: (text_of(rows[:1]) + text_of(rows[1:], ", ")).encode(),
}
REFUSED = {
    "title rows": (
        lambda rows: ("Table 1,,\n\n" + text_of(rows)).encode(),
        "first row|above its header",
    ),
    "utf-16": (lambda rows: text_of(rows).encode("utf-16"), "UTF-8|Could not load"),
}


@pytest.mark.parametrize("role", TABLES)
@pytest.mark.parametrize("variant", [*SAME, "xlsx", "ods", "gpkg"])
def test_variant_gives_the_clean_result(role, variant, tmp_path):
    clean = write(tmp_path / "clean.csv", text_of(TABLES[role]))
    if variant in SAME:
        (path := tmp_path / "saved.csv").write_bytes(SAME[variant](TABLES[role]))
    else:
        header, *rows = TABLES[role]
        table = make_layer(dict(zip(header, zip(*rows, strict=True), strict=True)))
        path = save(table, tmp_path / f"saved.{variant}")
    np.testing.assert_allclose(clustered(role, path), clustered(role, clean), atol=1e-9)


@pytest.mark.parametrize("role", TABLES)
@pytest.mark.parametrize("variant", REFUSED)
def test_variant_gets_a_message_that_names_the_cause(role, variant, tmp_path):
    saved, message = REFUSED[variant]
    (tmp_path / "saved.csv").write_bytes(saved(TABLES[role]))
    with pytest.raises(QgsProcessingException, match=message):
        clustered(role, tmp_path / "saved.csv")


@pytest.mark.parametrize(
    ("amounts", "message"),
    [(["about 5", *range(24)], "'about 5' in feature 1"), ([""] * 25, "empty in every row")],
)
def test_flows_that_are_no_numbers(amounts, message, tmp_path):
    header, *moves = TABLES["FLOW_TABLE"]
    rows = [header, *((*move[:2], amount) for move, amount in zip(moves, amounts, strict=True))]
    with pytest.raises(QgsProcessingException, match=message):
        clustered("FLOW_TABLE", write(tmp_path / "flows.csv", text_of(rows)))


def test_tables_give_the_weights_that_python_builds(tmp_path):
    X, people, flows = (
        np.transpose([COLUMNS[name] for name in "abcd"]),
        COLUMNS["people"],
        np.zeros((25, 25)),
    )
    for origin, destination, movers in MOVES:
        flows[int(origin), int(destination)] = movers
    matrix = [("id", *IDS), *((name, *row) for name, row in zip(IDS, APART, strict=True))]
    for role, rows, w in [
        ("FLOW_TABLE", TABLES["FLOW_TABLE"], weights.sim2(XY, people, migration=flows)),
        ("DISTANCE_TABLE", TABLES["DISTANCE_TABLE"], weights.from_distances(APART, people)),
        ("DISTANCE_TABLE", [*matrix, [""] * 26], weights.from_distances(APART, people)),
        ("DISTANCE_TABLE", matrix, weights.from_distances(APART, people)),
    ]:
        found = clustered(role, write(tmp_path / f"{len(rows)}{role}.csv", text_of(rows)))
        np.testing.assert_allclose(found, KFGC(3).fit(X, weights=w).memberships_, atol=1e-9)


def test_unmatched_ids_and_a_model_that_needs_its_table(tmp_path):
    flows = str(write(tmp_path / "flows.csv", text_of([*TABLES["FLOW_TABLE"], ("99", IDS[0], 1)])))
    layer, model = make_layer(COLUMNS, SHAPES), str(tmp_path / "model.json")
    outcome = run("kfgc", on_grid(layer), FLOW_TABLE=flows, ID_FIELD="id", MODEL=model)
    assert "1 id that no area has: 99" in outcome.log.warnings[0]
    with pytest.raises(QgsProcessingException, match="FLOW_TABLE"):
        run("applymodel", {"INPUT": layer, "MODEL": model})
    applied = run(
        "applymodel", {"INPUT": layer, "MODEL": model, "FLOW_TABLE": QgsVectorLayer(flows)}
    )
    assert applied.column("cluster") == outcome.column("cluster")
    with pytest.raises(QgsProcessingException, match="No row of the flow table"):
        run("kfgc", on_grid(layer), FLOW_TABLE=flows, ID_FIELD="a")
    with pytest.raises(QgsProcessingException, match="ID_FIELD"):
        run("kfgc", on_grid(layer), FLOW_TABLE=flows)


def test_customers_in_a_sheet_that_is_all_text(tmp_path):
    """GDAL calls its fields Field1 and Field2, and takes its headings for a customer."""
    spend = range(1000, 1050)
    customers = make_layer({"area": IDS * 2, "spend": [f"£{amount:,.2f}" for amount in spend]})
    path = save(customers, tmp_path / "customers.xlsx")
    assert QgsVectorLayer(path).fields().names() == ["Field1", "Field2"]
    result = run("fgwc", on_grid(make_layer(COLUMNS, SHAPES))).layer
    given = {"INPUT": result, "CUSTOMERS": path, "ID_FIELD": "id"}
    for area, value, unmatched in (("area", "Spend", 0), ("Field1", "Field2", 1)):
        outcome = run("market", given, CUSTOMER_AREA=area, VALUE=value)
        assert sum(outcome.column("actual")) == sum(spend) and outcome["UNMATCHED"] <= unmatched
    with pytest.raises(QgsProcessingException, match="all text"):
        run("market", given, CUSTOMER_AREA="code")
