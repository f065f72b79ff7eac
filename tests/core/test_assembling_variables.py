"""The proposed variables: each count over its true base, under a readable label."""

import zipfile

import numpy as np
import pytest
from downloads import (
    AGES,
    COUNT,
    HOMES,
    IDS,
    MIDDLE,
    OLD,
    PEOPLE,
    YOUNG,
    assembled,
    measured,
    rows_of,
    said,
    split,
    write,
)
from real_layers import SHARED, needs_shared

from geodemo_cluster import AreaClassifier, assemble

pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
OWNED, SOCIAL, PRIVATE = split(HOMES, 3, seed=2)
OUTRIGHT, MORTGAGE = split(OWNED, 2, seed=3)
TENURE = {
    "Tenure: Total: All households": HOMES,
    "Tenure: Owned": OWNED,
    "Tenure: Owned: Outright": OUTRIGHT,
    "Tenure: Owned: With a mortgage": MORTGAGE,
    "Tenure: Social rented": SOCIAL,
    "Tenure: Private rented": PRIVATE,
}
RNG = np.random.default_rng(5)
BLURS = {
    "exact": lambda counts: counts,
    "rounded": lambda counts: 5 * np.round(counts / 5).astype(int),
    "perturbed": lambda counts: (counts + RNG.integers(-3, 4, COUNT)).clip(0),
    "suppressed": lambda counts: np.where(counts < 60, "x", counts.astype(str)),
}


def proposed(tmp_path, **tables):
    for name, columns in tables.items():
        write(tmp_path / f"{name}.csv", rows_of(columns))
    return assembled(tmp_path)


def formulas(found):
    return {v.label: (v.counted[0][1], v.base and v.base[0][1]) for v in found.variables}


@pytest.mark.parametrize("order", [1, -1], ids=["totals first", "totals last"])
@pytest.mark.parametrize("blur", BLURS)
def test_top_categories_are_found_by_arithmetic_alone(blur, order, tmp_path):
    coded = {f"v{j}": BLURS[blur](counts) for j, counts in enumerate(TENURE.values())}
    found = proposed(tmp_path, t=dict(list(coded.items())[::order]))
    assert sorted(formulas(found).values()) == [("v1", "v0"), ("v4", "v0"), ("v5", "v0")]


def test_labels_domains_and_what_is_left_out(tmp_path):
    rare = RNG.binomial(1, 0.5, COUNT)
    ages = AGES | {"Old": OLD - rare, "Ancient": rare, "Old margin of error": np.sqrt(OLD).round()}
    rents, dense = RNG.integers(400, 900, COUNT), RNG.lognormal(6, 1, COUNT).round(1)
    others = {"Median rent (dollars)": rents, "Density": dense, "Income": rents[::-1] * 70}
    found = proposed(tmp_path, ages=ages, copy=TENURE, others=others, tenure=TENURE)
    assert list(measured(found)) == [
        *("Young", "Middle-aged", "Old", "Owned", "Social rented", "Private rented"),
        *("Median rent", "Density", "Income"),
    ]
    assert found.variables[3].domain == "Tenure" and list(measured(found)["Density"]) == list(dense)
    assert all(words in said(found) for words in ("error: 1", "rare: Ancient", "repeats: Owned"))


def test_a_cross_table_gives_both_its_margins(tmp_path):
    cells = split(PEOPLE, 12).reshape(4, 3, -1)
    cells = np.concatenate([cells, cells.sum(axis=0, keepdims=True)])
    cells = np.concatenate([cells, cells.sum(axis=1, keepdims=True)], axis=1)
    jobs, ways = ["Farm", "Shop", "Mill", "Desk", "Total"], ["Walk", "Ride", "Drive", "Total"]
    names = [f"{job}_{way}" for job in jobs for way in ways]
    found = proposed(tmp_path, t=dict(zip(names, cells.reshape(20, -1), strict=True)))
    assert formulas(found) == {way: (f"Total_{way}", "Total_Total") for way in ways[:3]} | {
        job: (f"{job}_Total", "Total_Total") for job in jobs[:4]
    }


def test_a_published_percentage_shows_its_base_or_stands_in_for_it(tmp_path):
    workers = (PEOPLE * RNG.uniform(0.4, 0.6, COUNT)).astype(int)
    jobless, lone = split(workers, 9)[:2]
    rate, share = (100 * jobless / workers).round(1), (100 * lone / HOMES).round(1)
    labour = {"Persons": PEOPLE, "Labour force": workers, "Jobless": jobless, "Jobless rate": rate}
    found = proposed(tmp_path, a=labour, b={"Lone parents": lone, "%": share})
    assert formulas(found)["Jobless rate"] == ("Jobless", "Labour force")
    assert (found.variables[-1].label, found.variables[-1].unit) == ("Lone parents", "%")
    assert list(measured(found)["Lone parents"]) == list(share)


def test_homes_are_never_a_share_of_people(tmp_path):
    empty, lodgers = split(HOMES, 6, seed=7)[0], split(PEOPLE, 9, seed=8)[0]
    table = {"Total persons": PEOPLE, "Empty dwellings": empty, "People in boats": lodgers}
    found = proposed(tmp_path, t=table)
    assert list(formulas(found).values()) == [("People in boats", "Total persons")]
    assert "no base: Empty dwellings" in said(found)


def test_unrelated_counts_are_given_no_base(tmp_path):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        counts = {f"kind {k}": rng.poisson(PEOPLE * rng.lognormal(-5, 1)) for k in "abcdefghijkl"}
        found = proposed(tmp_path, t=counts)
        assert not found.variables and "counts with no base" in said(found)


@pytest.mark.parametrize(
    "heading",
    ["All households", "Total dwellings", "Persons aged 16 and over", "Population in households"],
)
def test_only_everyone_is_the_population(heading, tmp_path):
    table = {heading: HOMES, "First": OWNED, "Second": SOCIAL + PRIVATE}
    found = proposed(tmp_path, a=table)
    assert found.population is None and "No column is plainly the whole population" in said(found)
    assert proposed(tmp_path, b=AGES).population == "Total population"


def test_the_table_stays_reviewable_and_every_topic_keeps_its_place(tmp_path):
    tables = {
        f"t{k:02d}": {"Total": PEOPLE}
        | {f"Kind {k} {j}": each for j, each in enumerate(split(PEOPLE, 20 if k else 3, k))}
        for k in range(12)
    }
    found = proposed(tmp_path, **tables)
    sizes = np.unique([v.domain for v in found.variables], return_counts=True)[1]
    assert sizes.sum() == 150 and sizes[0] == 3 and np.ptp(sizes[1:]) <= 1


def test_a_classifier_needs_nothing_else(tmp_path):
    write(tmp_path / "t.csv", rows_of(AGES))
    found = assembled(tmp_path, [*IDS[1:], "99999"])
    fitted = AreaClassifier(n_clusters=3).fit(found)
    assert fitted.groups_["pop_total"].sum() == PEOPLE[1:].sum() and fitted.labels_[-1] == -1
    assert any(f"{PEOPLE[0]:,} people" in note.text for note in fitted.notes_)
    by_hand = AreaClassifier(found.variable_table(), population=found.population, n_clusters=3)
    assert by_hand.fit(found.to_frame()).result_.equals(fitted.result_)
    assert list(fitted.predict(found)) == list(fitted.labels_)


# Boundaries, matches, rows left over, people, and known variables as table, key, count and base.
CARS = "Number of cars or vans: "
REAL = {
    "ew2021_manchester_mixed": (
        *("census/ew2021_manchester_centroids.gpkg", 1702, 0, 2_867_871),
        [("ts045", 2, f"{CARS}No cars or vans in household", f"{CARS}Total: All households")],
    ),
    "us_acs2024_counties": (
        *("data/us_counties.gpkg", 3133, 89, 331_288_503),
        [("B25003", 0, "B25003_003E", "B25003_001E"), ("B17001", 0, "B17001_002E", "B17001_001E")],
    ),
    "us_acs2018_profiles": (
        *("data/us_counties.gpkg", 644, 0, 56_804_246),
        [
            ("DP05_data", 0, "DP05_0024E", "DP05_0001E"),
            ("DP03_data", 0, "DP03_0005E", "DP03_0003E"),
        ],
    ),
    "au2016_nsw_poa": (
        *("census/au2016_nsw_poa.gpkg", 621, 0, 7_465_275),
        [
            ("G33", 0, "R_Tot_Total", "Total_Total"),
            ("G30", 0, "Num_MVs_per_dweling_0_MVs", "Num_MVs_per_dweling_Tot"),
        ],
    ),
}


@needs_shared
@pytest.mark.parametrize("name", REAL)
def test_real_downloads(name):
    pandas, (boundaries, *counts, known) = pytest.importorskip("pandas"), REAL[name]
    areas = pytest.importorskip("geopandas").read_file(SHARED / boundaries, ignore_geometry=True)
    path, ids = SHARED / "census" / f"{name}.zip", areas.iloc[:, 0].astype(str)
    found = assemble(areas, path)
    assert [
        found.matched,
        found.unmatched_rows,
        np.nansum(found.columns[found.population]),
    ] == counts
    assert 20 <= len(found.variables) <= 150
    with zipfile.ZipFile(path) as archive:
        for file, key, count, base in known:
            member = next(each for each in archive.namelist() if file in each)
            table = pandas.read_csv(archive.open(member), dtype=str)
            table.index = table.iloc[:, key].str[-len(ids[0]) :]
            numbers = table[[count, base]].reindex(ids).astype(float)
            expected = (100 * numbers[count] / numbers[base]).to_numpy()
            assert any(np.allclose(v, expected, equal_nan=True) for v in measured(found).values())


def test_a_large_unrelated_column_hides_no_categories(tmp_path):
    found = proposed(tmp_path, t={"Land value": RNG.integers(10**6, 10**7, COUNT)} | AGES)
    assert formulas(found)["Old"] == ("Old", "Total population")


def test_the_parts_of_a_small_total_are_named_as_left_out(tmp_path):
    few = PEOPLE // 20
    found = proposed(
        tmp_path, t=AGES | dict(zip(["Few", "a", "b"], [few, *split(few, 2)], strict=True))
    )
    assert "the parts of Few" in said(found) and "A" not in formulas(found)


def test_a_part_of_the_id_is_no_variable(tmp_path):
    found = proposed(tmp_path, t={"COM": [id_[:2] for id_ in IDS]} | AGES)
    assert list(found.columns) == list(AGES)


def test_parts_are_found_around_a_column_of_which(tmp_path):
    homes = {"Homes": HOMES, "a": OWNED, "a1": OUTRIGHT, "b": SOCIAL, "c": PRIVATE}
    bases = dict(formulas(proposed(tmp_path, people=AGES, homes=homes)).values())
    assert [bases[name] for name in "abc"] == ["Homes"] * 3


def test_a_count_of_homes_is_a_share_of_households(tmp_path):
    found = proposed(tmp_path, t=AGES | {"Households": HOMES, "No car": SOCIAL})
    assert formulas(found)["No car"] == ("No car", "Households")


@pytest.mark.parametrize("unasked", [0 * YOUNG, YOUNG], ids=["none", "some"])
def test_those_to_whom_it_does_not_apply_are_in_no_base(unasked, tmp_path):
    kinds = {"Does not apply": unasked, "Graduate": MIDDLE, "No degree": OLD}
    rows = [[IDS[k], kind, counts[k]] for k in range(COUNT) for kind, counts in kinds.items()]
    found = measured(assembled(write(tmp_path / "t.csv", [["code", "kind", "n"], *rows])))
    assert list(found) == ["Graduate", "No degree"]
    assert np.allclose(found["Graduate"], 100 * MIDDLE / (MIDDLE + OLD))


@pytest.mark.parametrize("in_files", [True, False])
def test_the_latest_year_gives_the_variables(in_files, tmp_path):
    earlier = dict(zip(AGES, [2 * PEOPLE, *split(2 * PEOPLE, 3, seed=9)], strict=True))
    tables = {"age_2011": earlier, "age_2021": AGES}
    one = {f"{name} {file[-4:]}": v for file, own in tables.items() for name, v in own.items()}
    found = proposed(tmp_path, **(tables if in_files else {"t": one}))
    assert np.array_equal(found.columns[found.population], PEOPLE)
    assert np.allclose(
        list(measured(found).values()), 100 * np.array([YOUNG, MIDDLE, OLD]) / PEOPLE
    )
    assert "of an earlier year" in said(found)


def test_years_that_are_categories_all_stay(tmp_path):
    names = ["Total", "Arrived 2019", "Arrived 2020", "Arrived 2021"]
    assert len(proposed(tmp_path, t=dict(zip(names, AGES.values(), strict=True))).variables) == 3


@pytest.mark.parametrize("hidden", [0, 2], ids=["none", "suppressed"])
def test_a_dash_is_zero_only_if_the_rest_add_up(hidden, tmp_path):
    old = np.where(np.arange(COUNT) % 3, OLD, hidden)
    table = AGES | {"Total population": YOUNG + MIDDLE + old}
    found = proposed(tmp_path, t=table | {"Old": np.where(old > 2, old.astype(str), "-")})
    expected = np.where(old == 2, np.nan, old)
    assert np.array_equal(found.columns["Old"], expected, equal_nan=True)


def test_religion_shapes_the_groups_but_names_none(tmp_path):
    kinds = ["Total", "Christian", "Muslim", "Hindu"]
    faiths = dict(
        zip((f"Religion: {k}" for k in kinds), [PEOPLE, *split(PEOPLE, 3, 7)], strict=True)
    )
    found = proposed(tmp_path, ages=AGES, faiths=faiths)
    assert [v.label for v in found.variables if not v.in_names] == list(faiths)[1:]


def test_a_shortened_label_keeps_what_is_measured(tmp_path):
    rates = "Percentage of families and people whose income is below the poverty level"
    jobs = ["Total", "Never worked and long-term unemployed", "Routine occupations", "Managers"]
    found = proposed(
        tmp_path,
        jobs=dict(zip((f"Class: {k}" for k in jobs), [PEOPLE, *split(PEOPLE, 3, 7)], strict=True)),
        poverty={f"{rates}: All people": RNG.uniform(5, 30, COUNT).round(1)},
        density={"Density: Persons per hectare": RNG.uniform(5, 300, COUNT).round(1)},
    )
    units = {variable.label: variable.unit for variable in found.variables}
    assert jobs[1] in units and units["Density"] == "per hectare"
    assert units["Income is below the poverty level: All people"] == "%"


def test_a_codebook_gives_labels_and_margins_are_not_read(tmp_path):
    (tmp_path / "book.txt").write_text(
        "Codes\n  AQSPE001:  Total\n  AQSPE002:  Owned\n  AQSPE003: Let"
    )
    table = {"AQSPE001": HOMES, "AQSPE002": OWNED, "AQSPE003": HOMES - OWNED, "AQSPM002": OLD // 9}
    assert list(formulas(proposed(tmp_path, t=table))) == ["Owned", "Let"]


def test_a_list_of_variables_that_also_lists_the_areas_is_no_table(tmp_path):
    coded = {f"v{j}": counts for j, counts in enumerate(AGES.values())}
    rows = [["code", "The area", id_, 5] for id_ in IDS]
    rows += [[code, label, "", 8] for code, label in zip(coded, AGES, strict=True)]
    write(tmp_path / "meta.csv", [["variable", "label", "value", "width"], *rows])
    assert list(formulas(proposed(tmp_path, t=coded))) == list(AGES)[1:]
