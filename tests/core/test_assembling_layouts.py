"""Whatever a table's layout, its numbers reach the right areas, or a message names the cause."""

import zipfile

import numpy as np
import pytest
from downloads import (
    AGES,
    COUNT,
    HOMES,
    IDS,
    OLD,
    PEOPLE,
    YOUNG,
    assembled,
    measured,
    rows_of,
    said,
    write,
)
from published_cases import CASES

from geodemo_cluster import AreaClassifier, Cancelled, InputError, KMeans, assemble
from geodemo_cluster.compute import progress
from geodemo_cluster.data.assembling import files, workbooks

pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
PLAIN = rows_of(AGES)
SUMS = [each.sum() for each in AGES.values()]


def assert_is_the_table_of_ages(found):
    assert found.matched == COUNT and list(found.columns[found.population]) == list(PEOPLE)
    np.testing.assert_allclose(measured(found)["Old"], 100 * OLD / PEOPLE)
    assert list(measured(found)) == ["Young", "Middle-aged", "Old"]


@pytest.mark.parametrize(
    "spelling",
    ["0500000US{}", "{} : Some town", "Some town ({})", "geoId/{}", "2021000{}", "'{}", int, float],
)
def test_ids_as_tables_spell_them(spelling, tmp_path):
    spell = spelling.format if isinstance(spelling, str) else spelling
    header, *rows = rows_of(AGES, map(spell, IDS))
    assert_is_the_table_of_ages(assembled(write(tmp_path / "t.csv", [header, *rows[::-1]])))


@pytest.mark.parametrize("spell", [int, "POA{}".format, lambda id_: f"{id_[:2]}-{id_[2:]}"])
def test_ids_as_boundaries_spell_them(spell, tmp_path):
    assert_is_the_table_of_ages(assembled(write(tmp_path / "t.csv", PLAIN), [*map(spell, IDS)]))


def long_rows(*extra):
    cells = ((id_, *extra, name, v[k]) for name, v in AGES.items() for k, id_ in enumerate(IDS))
    return [*map(list, cells)]


LAYOUTS = {
    "titles and a footer": [
        ["Table 1: Age"],
        ["Units:", "Persons"],
        [],
        *PLAIN,
        [],
        ["Source: us"],
    ],
    "a row of labels": [["GEO", "T1", "T2", "T3", "T4"], *PLAIN],
    "a merged header": [["", "Residents by age", "", "", ""], *PLAIN],
    "a total first": [PLAIN[0], ["Nation", *SUMS], *PLAIN[1:]],
    "the header again": [*PLAIN[:30], *PLAIN[:1], *PLAIN[30:]],
    "transposed": [["Ages"], *map(list, zip(*PLAIN, strict=True))],
    "long": [["code", "year", "age", "value"], *long_rows(2021)],
    "the key last": [[*row[1:], row[0]] for row in PLAIN],
    "the key in two columns": [[*row[1:], row[0][:2], row[0][2:]] for row in PLAIN],
    "thousands": [PLAIN[0], *([id_, *(f"{n:,}" for n in rest)] for id_, *rest in PLAIN[1:])],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_ordinary_layout(layout, tmp_path):
    found = assembled(write(tmp_path / "t.csv", LAYOUTS[layout]))
    assert_is_the_table_of_ages(found)
    assert found.unmatched_rows == (layout == "a total first")


@pytest.mark.parametrize("separator", [";", "\t", "|"])
def test_separators_and_decimal_commas(separator, tmp_path):
    rents = [f"{k + 4},5" for k in range(COUNT)]
    path = write(tmp_path / "t.csv", rows_of(AGES | {"Mean rent": rents}), separator, "utf-8-sig")
    assert list(measured(assembled(path))["Mean rent"]) == [k + 4.5 for k in range(COUNT)]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_another_encoding_is_asked_for(encoding, tmp_path):
    path = write(tmp_path / "t.csv", rows_of(AGES | {"Median Größe": HOMES}), encoding=encoding)
    with pytest.raises(InputError, match="ENCODING"):
        assembled(path)
    assert "Median Größe" in measured(assembled(path, encoding=encoding))


@pytest.mark.parametrize("has_gdal", [True, False])
def test_a_workbook_with_a_sheet_of_notes(has_gdal, tmp_path, monkeypatch):
    book = pytest.importorskip("openpyxl").Workbook()
    pytest.importorskip("osgeo" if has_gdal else "pandas")
    monkeypatch.setattr(workbooks, "installed", lambda _: has_gdal)
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Ages")
    for row in [["Table 1"], [], *rows_of(AGES | {"Mean size": np.arange(COUNT) + 2.125})]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    found = assembled(tmp_path)
    assert list(found.columns["Old"]) == list(OLD) and found.columns["Mean size"][0] == 2.125
    assert "Skipped, as notes or other files: t.xlsx [Sheet]" in said(found)


def test_a_folder_of_zips_with_other_levels_notes_and_labels(tmp_path):
    coded = dict(zip(["A_1", "A_2", "A_3", "A_4"], AGES.values(), strict=True))
    write(tmp_path / "in/west.csv", rows_of(coded)[:31])
    write(tmp_path / "in/east.csv", [rows_of(coded)[0], *rows_of(coded)[31:]])
    write(tmp_path / "in/regions.csv", rows_of(coded, [f"R{k}" for k in range(COUNT)]))
    write(tmp_path / "in/labels.csv", [["Short", "Long"], *zip(coded, AGES, strict=True)])
    (tmp_path / "in/readme.txt").write_bytes("Crown copyright © 2021".encode("cp1252"))
    (tmp_path / "downloads").mkdir()
    with zipfile.ZipFile(tmp_path / "downloads/ages.zip", "w") as archive:
        for file in (tmp_path / "in").iterdir():
            archive.write(file, f"../../{file.name}")
    before = sorted(tmp_path.rglob("*"))
    found = assembled(tmp_path / "downloads")
    assert_is_the_table_of_ages(found)
    assert all(name in said(found) for name in ("readme.txt", "regions.csv", "from: labels.csv"))
    assert sorted(tmp_path.rglob("*")) == before


def test_everyone_is_accounted_for(tmp_path):
    path = write(tmp_path / "t.csv", [*PLAIN, ["Nation", *SUMS]])
    found = assembled(path, ["09001", "09003", *IDS[3:], IDS[-1]])
    (account,) = found.accounts
    assert (account.matched, account.areas_left, account.area_examples) == (
        58,
        2,
        ["09001", "09003"],
    )
    assert (account.rows_left, account.total_rows, account.row_examples) == (4, 1, IDS[:3])
    assert (account.people, account.people_in_rows_left) == (PEOPLE[3:].sum(), PEOPLE[:3].sum())
    assert "another year" in said(found) and np.isnan(found.columns["Old"][:2]).all()
    assert "another year" not in said(assembled(path, IDS[3:]))


def test_years_must_be_chosen(tmp_path):
    earlier = [[*row[:-1], 1] for row in long_rows(2011)]
    path = write(tmp_path / "t.csv", [*LAYOUTS["long"], *earlier])
    with pytest.raises(InputError, match=r"'year' \(2021 and 2011\).*KEEP.*year=2021"):
        assembled(path)
    assert_is_the_table_of_ages(assembled(path, keep="Year = 2021"))
    assert list(assembled(path, keep={"year": "*"}).columns["2021: Old"]) == list(OLD)
    for keep, message in (
        ("year=1999", "No row.*2021"),
        ("year=2021; yr=1", "column 'yr'"),
        ("2021", "as year="),
    ):
        with pytest.raises(InputError, match=message):
            assembled(path, keep=keep)


def test_two_keys_that_disagree_are_asked_about(tmp_path):
    areas, path = {"then": IDS, "new": IDS[::-1], "same": IDS}, write(tmp_path / "t.csv", PLAIN)
    with pytest.raises(InputError, match=r"Two keys.*'then'.*'new'.*ID_FIELD"):
        assemble(areas, path)
    assert list(assemble(areas, path, id_field="new").columns["Old"]) == list(OLD[::-1])
    assert_is_the_table_of_ages(assemble({"then": IDS, "same": IDS}, path))


def test_counts_do_not_pass_for_ids(tmp_path):
    rng = np.random.default_rng(0)
    for count in 40, 3000:
        columns = {name: rng.integers(1, 150, count) for name in "abc"}
        path = write(tmp_path / "t.csv", rows_of(columns, [f"X{k}Y" for k in range(count)]))
        with pytest.raises(InputError, match=r"No table has the ids.*'id' \(such as 1\)"):
            assembled(path, list(range(1, 121)))


def test_rows_that_nothing_tells_apart_stop_the_run(tmp_path):
    with pytest.raises(InputError, match="2 rows for '01001' with different values"):
        assembled(write(tmp_path / "t.csv", [*PLAIN, [IDS[0], 9, 2, 3, 4]]))


def test_words_are_missing_but_a_mistyped_number_is_named(tmp_path):
    path = write(tmp_path / "t.csv", rows_of(AGES | {"Young": ["withheld", *YOUNG[1:]]}))
    assert np.isnan(assembled(path).columns["Young"][0]) and "'withheld'" in said(assembled(path))
    with pytest.raises(InputError, match=r"t\.csv.*'12k' in the row of '01001'"):
        assembled(write(path, rows_of(AGES | {"Young": ["12k", *YOUNG[1:]]})))


def test_limits_and_damage_are_refused_by_name(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="over 20,000 columns"):
        assembled(write(tmp_path / "wide.csv", [["x"] * 20_001]))
    with pytest.raises(InputError, match=r"5,001 values for each area.*limit is 5,000"):
        assembled(write(tmp_path / "wide.csv", rows_of({f"c{j}": OLD for j in range(5001)})))
    with zipfile.ZipFile(tmp_path / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", "0" * 2000)
    monkeypatch.setattr(files, "MAX_UNPACKED", 1000)
    with pytest.raises(InputError, match=r"large\.zip unpacks to over"):
        assembled(tmp_path / "large.zip")
    for name in "cut.zip", "cut.xlsx":
        (tmp_path / name).write_bytes(b"PK\x03\x04 and no more")
        with pytest.raises(InputError, match=f"Could not read {name}"):
            assembled(tmp_path / name)


def test_progress_rises_and_can_cancel(tmp_path):
    heard, path = [], write(tmp_path / "t.csv", PLAIN)
    with progress.listening(heard.append):
        assembled(path)
    assert heard == sorted(heard) and heard[-1] > 0.9

    def cancel(fraction):
        raise Cancelled

    with pytest.raises(Cancelled), progress.listening(cancel):
        assembled(path)


ROW_CASES = {
    **dict.fromkeys(["header_title_rows", "header_then_missing", "text_second_header"], None),
    **dict.fromkeys(["layout_transposed", "layout_long", "rows_split_area", "rows_totals"], None),
    **dict.fromkeys(["totals_word_in_footnote", "totals_wider_than_table"], None),
    **dict.fromkeys(["totals_partly_missed", "rows_empty_as_zero"], None),
    "rows_total_rural_urban": "part=Total",
    "rows_years_stacked": "year=2031",
}


@pytest.mark.parametrize("name", ROW_CASES)
def test_a_case_gives_its_clean_twins_labels(name):
    pandas = pytest.importorskip("pandas")
    clean = pandas.read_csv(CASES / name / "clean.csv", dtype={"block": str}, na_values="*")
    areas = clean[["id"] if "id" in clean else ["tract", "block"]]
    table = CASES / name / "variables.csv"
    for dirty in (CASES / name).glob("dirty.*"):
        if keep := ROW_CASES[name]:
            with pytest.raises(InputError, match=f"such as {keep}"):
                assemble(areas, dirty)
        found = assemble(areas, dirty, keep=keep).to_frame().rename(columns={"Total": "pop"})
        classifier = AreaClassifier(
            table if table.exists() else list("abc"),
            population="pop" if "pop" in clean else None,
            n_clusters=3,
            method=KMeans(n_init=2),
        )
        assert list(classifier.fit_predict(found)) == list(classifier.fit_predict(clean))


def test_codes_of_another_country_match_nothing(tmp_path):
    write(tmp_path / "t.csv", rows_of(AGES, [f"W{id_}" for id_ in IDS]))
    with pytest.raises(InputError, match="No table has the ids"):
        assembled(tmp_path, [f"E{id_}" for id_ in IDS])


def test_numbers_in_headings_are_no_ids(tmp_path):
    ids = [str(k) for k in range(COUNT)]
    ages = {f"Aged {k}": PEOPLE // (k + 2) for k in range(100)}
    write(tmp_path / "t.csv", rows_of(ages, ids)[:-5])
    assert np.array_equal(assembled(tmp_path, ids).columns["Aged 0"][:-5], PEOPLE[:-5] // 2)


def test_categories_within_the_cell_of_the_id_stop_the_run(tmp_path):
    rows = [[f"NR,{sex},DE{id_}", n] for sex in "FM" for id_, n in zip(IDS, PEOPLE, strict=True)]
    write(tmp_path / "t.tsv", [["unit,sex,geo", "2022"], *rows], "\t")
    with pytest.raises(InputError, match="within the cell of its id"):
        assembled(tmp_path, [f"DE{id_}" for id_ in IDS])
