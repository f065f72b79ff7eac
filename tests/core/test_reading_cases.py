"""Each case of tests/cases against its clean twin, and the real tables against false alarms."""

import csv

import numpy as np
import pytest
from real_layers import ROOT, SHARED, needs_shared

from geodemo_cluster import InputError
from geodemo_cluster.data.reading import (
    Reading,
    Role,
    check_not_empty,
    contradicting_distances,
    doubtful_fields,
    find_non_areas,
)

FIELDS = ["pop", "a", "b", "c"]


def as_text(case, file):
    """As GDAL gives a CSV file."""
    lines = (ROOT / "tests/cases" / case / f"{file}.csv").read_text("utf-8").splitlines()
    header, *rows = csv.reader(lines, delimiter=";" if lines[0].startswith("id;") else ",")
    return dict(zip(header, np.array(rows, object).T, strict=True))


def as_typed(case, file):
    """As pandas, or QGIS's delimited text, gives it."""
    columns = as_text(case, file)
    for name, column in columns.items():
        try:
            columns[name] = np.array([float(cell or "nan") for cell in column])
        except ValueError:
            continue
    return columns


def examined(columns, fields=FIELDS):
    cells = Reading().read({name: columns[name] for name in [*fields, "x", "y"]})
    table = np.column_stack(list(cells.values.values()))
    people, values, coords = table[:, 0], table[:, 1:-2], table[:, -2:]
    notes = cells.notes + check_not_empty(values, fields[1:])
    found = find_non_areas(
        values, people, np.isnan(coords[:, 0]), {"id": columns["id"]}, headers=cells.headers
    ).centred(coords)
    notes += found.notes + doubtful_fields(values[found.areas], fields[1:], people[found.areas])
    return table, found, {note.code: note.text for note in notes}


SAME = {
    "code_once": {"data_codes": "'a' (-99999999 in 1 row)"},
    "code_only_warned": {"data_codes": "'a' (-999 in 6 rows)"},
    "code_two_kinds": {"data_codes": "-99997 in 3 rows and -99995 in 3 rows"},
    "code_through_prepare": {"data_codes": "-99997 in 6 rows", "data_counts": "'a', 'b' and 'c'"},
    "code_in_population": {"data_codes": "'pop' (-99999999 in 6 rows)"},
    "text_decimal_comma": {"data_decimal_comma": "'a', 'b' and 'c'"},
    "text_top_coded": {"data_bounds": "'225,000+' in", "data_markers": "'-' in"},
    "text_flags": {"data_flags": "'e' in 4 rows", "data_markers": "':' in 2 rows"},
    "text_markers": {"data_markers": "'(X)' in 1 row"},
    "text_second_header": {"data_headers": "row 0"},
    "rows_empty_as_zero": {"data_empty_areas": "6 areas"},
    "rows_totals": {"data_totals": "row 93 ('Country')"},
    "rows_split_area": {"data_parts": "'Z000' (25 rows)"},
}


@pytest.mark.parametrize("load", [as_text, as_typed])
@pytest.mark.parametrize("case", SAME)
def test_a_case_reads_as_its_clean_twin(case, load):
    table, found, notes = examined(load(case, "dirty"))
    clean, _, clean_notes = examined(as_typed(case, "clean"))
    if case == "rows_empty_as_zero":
        clean = clean[~np.isnan(clean[:, 1])]
    np.testing.assert_array_equal(table[found.areas], clean)
    assert notes.keys() == SAME[case].keys() and clean_notes.keys() <= {"data_counts"}
    assert all(words in notes[code] for code, words in SAME[case].items()), notes


@pytest.mark.parametrize(
    ("case", "doubt", "words"),
    [
        ("rows_totals", "data_suspect_totals", "'Region 3 total'"),
        ("rows_empty_as_zero", "data_suspect_empty", "6 areas"),
        ("rows_split_area", "data_suspect_parts", "'Z000' (25 rows)"),
    ],
)
def test_the_population_is_the_proof_and_without_it_rows_are_only_named(case, doubt, words):
    table, found, _ = examined(columns := as_text(case, "dirty"))
    values, ids = table[:, 1:-2], {"id": columns["id"]}
    assert sorted(find_non_areas(values, table[:, 0], None, ids).roles) == sorted(found.roles)
    for unplaced in np.isnan(table[:, -1]), None:
        unproven = find_non_areas(values, None, unplaced, ids)
        assert unproven.areas.all() and [note.code for note in unproven.notes] == [doubt]
        assert words in unproven.notes[0].text


def test_every_part_points_to_the_row_that_stands_for_it():
    _, found, _ = examined(as_text("rows_split_area", "dirty"))
    (central,) = set(found.stands_for[:25])
    assert found.roles[central] == Role.AREA and (found.roles == Role.PART).sum() == 24


@pytest.mark.parametrize(
    ("case", "more", "code", "words"),
    [
        ("code_year_zero", [], "data_suspect_codes", "'a' (0 in 4 rows and 18 in 2 rows)"),
        ("fields_counts", [], "data_counts", "'a', 'b' and 'c'"),
        ("fields_codes", ["area_code", "district"], "data_area_codes", "'area_code'"),
        ("fields_margins", ["a_moe", "b_moe", "c_moe"], "data_margins", "'b_moe' and 'c_moe'"),
    ],
)
def test_a_case_gets_its_message(case, more, code, words):
    _, found, notes = examined(as_text(case, "dirty"), FIELDS + more)
    assert list(notes) == [code] and words in notes[code] and found.areas.all()
    assert not examined(as_text(case, "clean"))[2]


def test_a_failed_join():
    with pytest.raises(InputError, match=r"empty in every row: 'a', 'b' and 'c'.*leading zeros"):
        examined(as_text("join_all_null", "dirty"))


def test_a_matrix_that_slipped():
    def notes(file):
        _, *columns = as_typed("geo_matrix_shifted", f"{file}_distances").values()
        points = examined(as_text("geo_matrix_shifted", file))[0][:, -2:]
        return contradicting_distances(np.transpose(columns), points, lambda row: f"<{row + 1}>")

    (note,) = notes("dirty")
    named = [id_ for id_ in range(1, 91) if f"<{id_}>" in note.text]
    assert len(named) >= 6 and min(named) >= 31 and max(named) <= 75
    assert not notes("clean")


def real_table(path):
    if path.suffix != ".gpkg":
        return pytest.importorskip("pandas").read_csv(path, dtype={"id": str})
    return pytest.importorskip("geopandas").read_file(path, ignore_geometry=True)


HOLD_COUNTS = ("california", "ew_lsoa", "leicester")


@needs_shared
@pytest.mark.parametrize("path", sorted(SHARED.glob("data/*.[gc]*")), ids=lambda path: path.name)
def test_real_tables_raise_no_false_alarm(path):
    table = real_table(path)
    numbers = table.select_dtypes("number").drop(columns=["origin", "destination"], errors="ignore")
    cells = Reading().read(dict(numbers.items()))
    columns, notes = cells.values, cells.notes
    people = columns.pop("population", None)
    values = np.array(list(columns.values())).T.reshape(len(table), -1)
    for population in people, None:
        notes += find_non_areas(
            values, population, None, table.select_dtypes(exclude="number")
        ).notes
        notes += doubtful_fields(values, list(columns), population)
    expected = {"data_counts"} if path.name.startswith(HOLD_COUNTS) else set()
    assert {note.code for note in notes} <= expected


@needs_shared
def test_real_distances_in_other_units():
    areas = pytest.importorskip("geopandas").read_file(SHARED / "data/indonesia_provinces.gpkg")
    points = areas.to_crs(3857).centroid.get_coordinates().to_numpy()
    miles = real_table(SHARED / "data/indonesia_provinces_distance.csv").to_numpy()[:, 1:]
    assert not contradicting_distances(miles, points)
    slipped = np.roll(np.arange(33), 1)
    assert contradicting_distances(miles[slipped][:, slipped], points)
