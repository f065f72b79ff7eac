"""Rows that are not areas, fields that are not rates, and distances that are not the map's."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from geodemo_cluster.data.reading import (
    Role,
    check_not_empty,
    contradicting_distances,
    doubtful_fields,
    find_non_areas,
)


class Unread(dict):
    def __iter__(self):
        raise AssertionError("The texts were asked for.")


def census(rng, n=120, d=4):
    """Counts, of which the first is the population."""
    people = rng.lognormal(7.5, rng.uniform(0.2, 1), n).round() + 1
    return np.column_stack([people, (people[:, None] * rng.uniform(0.1, 0.5, (n, d))).round()])


def rates(counts):
    return (100 * counts[:, 1:] / counts[:, :1]).round(1)


def with_totals(layout, rng):
    """Counts, and each row's level: 0 for an area."""
    areas = census(rng)
    districts = np.split(areas, [1, 3, 15, 30, 42, 60, 75, 90, 108])
    sums = [(district.sum(axis=0), 1) for district in districts]
    plain, nation = [(area, 0) for area in areas], [(areas.sum(axis=0), 3)]
    nested = []
    for i, district in enumerate(districts):
        if i % 5 == 0 and layout != "two levels":
            nested.append((np.vstack(districts[i : i + 5]).sum(axis=0), 2))
        nested += [sums[i], *((area, 0) for area in district)]
    rows = {
        "one at the end": plain + nation,
        "one in the middle": plain[:50] + nation + plain[50:],
        "two levels": nested,
        "above": nation + nested,
        "below": nested[::-1] + nation,
        "block on top": nation + sums + plain,
        "block at the end": plain + sums,
    }[layout]
    return np.array([row for row, _ in rows]), np.array([level for _, level in rows])


@pytest.mark.parametrize("given", ["rates", "counts", "counts alone"])
@pytest.mark.parametrize(
    "layout",
    ["one at the end", "one in the middle", "two levels", "above", "below", "block on top",
     "block at the end"],
)  # fmt: skip
def test_totals_are_found_from_the_numbers_alone(layout, given):
    for seed in range(5):
        counts, levels = with_totals(layout, np.random.default_rng(seed))
        values = rates(counts) if given == "rates" else counts[:, 1:]
        found = find_non_areas(values, None if given == "counts alone" else counts[:, 0])
        np.testing.assert_array_equal(found.roles == Role.TOTAL, levels > 0)


def test_totals_that_were_rounded_apart_from_their_rows():
    counts, levels = with_totals("above", np.random.default_rng(0))
    counts = (counts / 5).round() * 5
    assert list(find_non_areas(rates(counts), counts[:, 0]).areas) == list(levels == 0)


def test_shuffled_totals_are_found_by_geometry_or_level_or_else_announced():
    rng = np.random.default_rng(0)
    counts, levels = with_totals("block on top", rng)
    order = rng.permutation(len(counts))
    counts, levels = counts[order], levels[order]
    for clues in {"unplaced": levels > 0}, {"texts": {"level": levels}}:
        assert list(find_non_areas(rates(counts), counts[:, 0], **clues).areas) == list(levels == 0)
    assert "data_hidden_totals" in [
        n.code for n in find_non_areas(rates(counts), counts[:, 0]).notes
    ]


def test_totals_of_rates_with_no_population_are_named_for_their_labels():
    counts, levels = with_totals("above", np.random.default_rng(0))
    names = [f"{'Insgesamt' if level else 'Country Club'} {i}" for i, level in enumerate(levels)]
    found = find_non_areas(rates(counts), texts={"name": names, "sex": ["Total"] * len(names)})
    (note,) = found.notes
    assert found.areas.all() and "'Insgesamt 0'" in note.text and "Club" not in note.text


def test_areas_that_only_resemble_something_else():
    rng = np.random.default_rng(0)
    counts, coords = census(rng), rng.random((120, 2))
    assert find_non_areas(rates(counts), counts[:, 0], np.isnan(coords[:, 0]), Unread()).areas.all()
    counts[10] = counts[11] + counts[12]
    counts[20:24], coords[20:24] = counts[20], coords[20]
    coords[np.argmax(counts[:, 0])] = np.nan
    texts = {"id": np.arange(120).astype(str), "district": np.arange(120) // 10}
    texts["setting"] = np.where(np.isnan(coords[:, 0]) | (np.arange(120) < 9), "Country", "Town")
    for values in counts[:, 1:], rates(counts):
        for people in counts[:, 0], None:
            assert find_non_areas(values, people, np.isnan(coords[:, 0]), texts).areas.all()


def test_a_district_s_values_joined_to_its_areas_make_no_parts():
    values = np.repeat(rates(census(np.random.default_rng(0), 20)), 6, axis=0)
    assert find_non_areas(values, texts={"district": np.arange(120) // 6}).areas.all()


def test_empty_areas_and_parts_with_missing_values():
    counts, ids = census(np.random.default_rng(0)), np.arange(120)
    values, people = rates(counts), counts[:, 0]
    values[[3, 4, 5]], people[[3, 4, 5]] = 0, [0, 0, np.nan]
    values[50, 1] = np.nan
    values[[7, 99]], people[[7, 99]], ids[[7, 99]] = values[50], people[50], 50
    found = find_non_areas(values, people, texts={"id": ids})
    assert list(np.flatnonzero(found.roles == Role.EMPTY)) == [3, 4]
    assert list(found.stands_for[[7, 50, 99]]) == [7, 7, 7] and found.areas.sum() == 116


def test_random_tables_lose_no_area_and_raise_no_alarm():
    rng = np.random.default_rng(1)
    for _ in range(250):
        n, d = int(10 ** rng.uniform(0.5, 2.7)), rng.integers(1, 6)
        people = rng.lognormal(rng.uniform(2, 9), rng.uniform(0.1, 2), n).round() + 1
        people = np.sort(people)[::-1] if rng.random() < 0.3 else people
        shares = rng.beta(rng.uniform(0.2, 9), 9, (n, d))
        counts = rng.binomial(people.astype(int)[:, None], shares).astype(float)
        measures = rng.lognormal(rng.uniform(0, 11), 0.4, (n, d)).round()
        coords = np.where(rng.random((n, 1)) < 0.02, np.nan, rng.random((n, 2)))
        texts = {"id": np.arange(n), "district": np.arange(n) // 7}
        for values in counts, (100 * shares).round(), measures, (shares > 0.2) * 1.0:
            for population in people, None:
                assert not find_non_areas(values, population, np.isnan(coords[:, 0]), texts).notes
                if values is not counts:
                    assert not doubtful_fields(values, list("abcde")[:d], population)


def doubts(columns, population=None):
    notes = doubtful_fields(np.transpose(list(columns.values())) * 1.0, list(columns), population)
    return {n.code: [name for name in columns if f"'{name}'" in n.text] for n in notes}


def test_fields_are_doubted_by_their_values():
    rng = np.random.default_rng(0)
    counts = census(rng)
    people, shares = counts[:, 0], rates(counts)[:, 0]
    columns = {
        "a": counts[:, 1],
        "b": rng.permutation(120) + 36001,
        "c": np.arange(120),
        "d": 9 * np.sqrt(shares / people),
        "e": rng.permutation(120) + 1,
        "f": (300 * people**0.1).round(),
    }
    expected = {"data_counts": ["a"], "data_area_codes": ["b", "c"], "data_margins": ["d"]}
    assert doubts(columns, people) == expected
    assert doubts(dict(zip("abcde", counts.T, strict=True))) == {"data_counts": list("abcde")}


def test_fields_are_doubted_by_their_names():
    codes = ["GEOID10", "FIPS", "postcode", "STATEFP", "OBJECTID"]
    margins = ["B19013_001M", "S1701_C03_001M", "DP02_0001PM", "MP_POV", "povMOE", "age_se"]
    sound = ["B19013_001E", "EP_POV", "age", "M_65", "vote_margin", "born_se", "covid", "no2_100m"]
    names = codes + margins + sound
    values = np.random.default_rng(0).integers(0, 50, (len(names), 40))
    found = doubts(dict(zip(names, values, strict=True)))
    assert found == {"data_area_codes": codes, "data_margins": margins}


def test_some_empty_fields_point_to_the_join():
    values = np.full((500, 2), np.nan)
    values[1, 0] = 1
    (note,) = check_not_empty(values, ["a", "b"])
    assert "every row: 'b'. If they come from a join" in note.text


def nearest_only(distances, count):
    return sparse.csr_matrix(distances * (distances.argsort().argsort() <= count))


def test_travel_times_raise_no_alarm_and_swapped_ids_do():
    rng = np.random.default_rng(0)
    for _ in range(30):
        n = rng.integers(60, 300)
        towns = rng.uniform(0, 100, (8, 2))
        points = towns[rng.integers(8, size=n)] + rng.normal(size=(n, 2)) * rng.lognormal(
            1, 1, (n, 1)
        )
        apart = cdist(points, points)
        access = rng.exponential(4, n) + 90 * (rng.random(n) < 0.03)  # a few need a ferry
        river = 20 * ((points[:, :1] > 50) != (points[:, 0] > 50))
        minutes = (
            3 * apart**0.75 * rng.lognormal(0, 0.15, (n, n)) + access + access[:, None] + river
        )
        np.fill_diagonal(minutes, 0)
        for table in (
            minutes,
            sparse.csr_matrix(np.triu(minutes)),
            nearest_only(minutes, 5),
            nearest_only(minutes, 20),
        ):
            assert not contradicting_distances(table, points)
    points = rng.random((400, 2))
    west, east = np.argsort(points[:, 0])[[0, -1]]
    apart = cdist(points, points)
    points[[west, east]], points[7] = points[[east, west]], np.nan
    for table in apart, nearest_only(apart, 6):
        (note,) = contradicting_distances(table, points, "<{}>".format)
        assert f"<{west}>" in note.text and f"<{east}>" in note.text


@pytest.mark.parametrize("how", ["withheld", "left out"])
@pytest.mark.parametrize("layout", ["one at the end", "one in the middle", "two levels", "above"])
def test_totals_are_found_although_one_of_their_rows_is_missing(layout, how):
    for seed in range(5):
        counts, levels = with_totals(layout, np.random.default_rng(seed))
        values, people, row = rates(counts), counts[:, 0], np.flatnonzero(levels == 0)[100]
        people[row] = np.nan
        kept = (np.arange(len(levels)) != row) | (how == "withheld")
        found = find_non_areas(values[kept], people[kept])
        np.testing.assert_array_equal(found.roles == Role.TOTAL, levels[kept] > 0)


@pytest.mark.parametrize("has_population", [True, False])
def test_a_total_of_counts_is_found_although_cells_are_withheld(has_population):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        counts, levels = with_totals("one at the end", rng)
        counts[:-1][rng.random(counts[:-1].shape) < 0.04] = np.nan
        found = (
            find_non_areas(counts[:, 1:], counts[:, 0])
            if has_population
            else find_non_areas(counts)
        )
        np.testing.assert_array_equal(found.roles == Role.TOTAL, levels > 0)


def test_a_capital_with_half_of_the_people_stays_an_area():
    rng = np.random.default_rng(0)
    for _ in range(100):
        counts = census(rng, rng.integers(10, 200), rng.integers(2, 7))
        values, people = rates(counts), counts[:, 0]
        people[0] = round(people[1:].sum() * rng.uniform(1.02, 1.3))
        assert not find_non_areas(values, people).notes
        assert not find_non_areas((values * people[:, None] / 100).round(), people).notes


def test_a_class_is_no_id_where_a_large_table_has_only_its_population_to_go_by():
    rng = np.random.default_rng(0)
    people = rng.integers(280, 320, 5000).astype(float)
    classes = np.array([f"kind {k}" for k in rng.integers(6, size=5000)], object)
    assert find_non_areas(people[:, None], people, texts={"class": classes}).areas.all()
