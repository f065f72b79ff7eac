"""What imperfect input gets, case by case."""

import numpy as np
import pytest
from helpers import box, grid, make_layer, on_grid, run
from qgis.core import QgsProcessingException


def clustered(columns, shapes, **changes):
    return run("fgwc", on_grid(make_layer(columns, shapes)), **changes)


def test_null_and_nan_attributes():
    columns, shapes = grid()
    columns["a"][3] = 14.0
    columns["d"][3], columns["b"][3] = None, float("nan")
    columns["a"][4] = columns["b"][4] = columns["c"][4] = None
    outcome = clustered(columns, shapes)
    labels = outcome.column("cluster")
    assert outcome.column("status")[2:5] == ["ok", "missing values", "too few values"]
    assert labels[3] == labels[2] and labels[4] is None and outcome.column("u_1")[4] is None
    assert "'b' (2), 'a' (1), 'c' (1) and 'd' (1)" in outcome.log.warnings[0]
    assert outcome.layer.renderer().categories()[-1].label() == "No cluster (1 area)"


@pytest.mark.parametrize("shape", [None, "MULTIPOLYGON EMPTY"])
def test_area_without_geometry_is_classified_from_its_attributes(shape):
    columns, shapes = grid()
    shapes[9] = shape
    smoothed, plain = (clustered(columns, shapes, COUPLED=False, ALPHA=a) for a in (0.5, 1))
    assert smoothed.column("status")[9] == "no geometry"
    assert smoothed.column("u_max")[9] == pytest.approx(plain.column("u_max")[9])
    assert "no geometry: 1 area" in smoothed.log.text


def test_table_without_geometry_warns_that_geography_is_absent():
    outcome = clustered(grid()[0], None)
    assert set(outcome.column("cluster")) == {1, 2, 3}
    assert "no geometry: 64 areas" in outcome.log.warnings[0]


def test_invalid_geometry_works_where_qgis_would_abort():
    columns, shapes = grid()
    valid = clustered(columns, shapes)
    shapes[0] = "POLYGON((0 0,1000 1000,1000 0,0 1000,0 0))"
    np.testing.assert_allclose(
        clustered(columns, shapes).memberships(3), valid.memberships(3), atol=0.01
    )


def test_zero_and_null_population_are_classified_and_influence_nobody():
    columns, shapes = grid()
    columns["people"][:2] = 0.0, None
    outcome = clustered(columns, shapes)
    shapes[:2] = box(5000, 5000, 300), box(-9000, 0)
    moved = clustered(columns, shapes, COUPLED=False).memberships(3)[2:]
    np.testing.assert_allclose(
        moved, clustered(columns, grid()[1], COUPLED=False).memberships(3)[2:]
    )
    assert None not in outcome.column("cluster") and "is 0 or NULL: 2 areas" in outcome.log.text


def test_no_population_field_means_equal_populations():
    columns, shapes = grid()
    columns["people"] = [7.0] * 64
    equal, absent = clustered(columns, shapes), clustered(columns, shapes, POPULATION=None)
    np.testing.assert_allclose(absent.memberships(3), equal.memberships(3))


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("people", -5.0, "'people' is -5 in feature 7"),
        ("people", float("inf"), "'people' is infinite in feature 7"),
        ("b", float("-inf"), "'b' is infinite in feature 7"),
    ],
)
def test_impossible_values(field, value, message):
    columns, shapes = grid()
    columns[field][6] = value
    with pytest.raises(QgsProcessingException, match=message):
        clustered(columns, shapes)


def test_numbers_as_text():
    columns, shapes = grid()
    columns["a"][5] = None
    expected = clustered(columns, shapes).memberships(3)
    for name in ("a", "people"):
        columns[name] = [" " if value is None else f" {value!r}" for value in columns[name]]
    np.testing.assert_array_equal(clustered(columns, shapes).memberships(3), expected)


@pytest.mark.parametrize("text", ["many", "1,5", "1_0"])
def test_text_that_is_no_number(text):
    columns, shapes = grid()
    columns["a"] = [*map(str, columns["a"][:-1]), text]
    with pytest.raises(QgsProcessingException, match=f"'a'.*'{text}' in feature 64"):
        clustered(columns, shapes)


@pytest.mark.parametrize("declared", ["-999; NA; -99.9", "-999,NA, -99.9"])
def test_declared_no_data_codes_equal_null(declared):
    columns, shapes = grid()
    columns["b"] = list(map(repr, columns["b"]))
    columns["a"][1] = columns["b"][2] = columns["people"][3] = columns["c"][4] = None
    expected = clustered(columns, shapes).memberships(3)
    columns["a"][1], columns["b"][2], columns["people"][3] = -999.0, "NA", -999.0
    columns["c"][4] = float(np.float32(-99.9))
    np.testing.assert_array_equal(
        clustered(columns, shapes, NO_DATA=declared).memberships(3), expected
    )


def test_undeclared_no_data_code_is_missing_and_named():
    columns, shapes = grid()
    columns["c"][:2] = -999.0, -999.0
    outcome = clustered(columns, shapes)
    assert "'c' (-999 in 2 rows)" in outcome.log.warnings[0]
    assert outcome.column("status")[:3] == ["missing values", "missing values", "ok"]


def test_constant_field_is_ignored_and_one_field_works():
    columns, shapes = grid()
    columns["b"] = [3.0] * 64
    both, alone = (clustered(columns, shapes, FIELDS=fields) for fields in (["a", "b"], ["a"]))
    assert both.column("cluster") == alone.column("cluster")
    assert "constant: 'b'" in both.log.text


def test_shared_centroids_islands_and_points():
    columns, shapes = grid()
    shapes[1], shapes[2] = shapes[0], box(9e5, 9e5, 1000)
    polygons = make_layer(columns, shapes)
    points = [feature.geometry().centroid().asWkt() for feature in polygons.getFeatures()]
    from_points = run("fgwc", on_grid(make_layer(columns, points, kind="Point"))).memberships(3)
    np.testing.assert_allclose(from_points, run("fgwc", on_grid(polygons)).memberships(3))
    np.testing.assert_allclose(from_points.sum(axis=1), 1)


def test_rows_in_another_order():
    columns, shapes = grid()
    order = np.random.default_rng(0).permutation(64)
    shuffled = {name: [values[i] for i in order] for name, values in columns.items()}
    labels = clustered(shuffled, [shapes[i] for i in order]).column("cluster")
    assert labels == list(np.array(clustered(columns, shapes).column("cluster"))[order])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"NO_DATA": "-999,9999"}, "semicolons between"),
        ({"CLUSTERS": 65}, "there are 64. Ask for fewer"),
        ({"CLUSTERS": 101}, "at most 100, not 101"),
        ({"FUZZIFIER": 1}, "greater than 1"),
        ({"ALPHA": 1.5}, "alpha.*at most 1"),
        ({"FIELDS": ["a", "nope"]}, "no field 'nope'"),
    ],
)
def test_impossible_parameters(changes, message):
    with pytest.raises(QgsProcessingException, match=message):
        clustered(*grid(), **changes)


def test_empty_layer():
    with pytest.raises(QgsProcessingException, match="no features"):
        clustered({name: [] for name in grid()[0]}, [])


def test_a_field_with_a_few_equal_values_proves_no_repeated_areas():
    columns, shapes = grid(25)
    columns["income"] = [40_000 + 7 * (row % 600) for row in range(625)]
    columns["state"] = [f"State {row // 125}" for row in range(625)]
    columns["id"] = columns.pop("id")  # after them, so that `income` is tried as the id
    columns["census"] = [2010, 2020] * 312 + [2010]
    assert set(clustered(columns, shapes).column("status")) - {"poor fit"} == {"ok"}
