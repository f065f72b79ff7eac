"""Nothing is changed or set aside without proof, and no unrelated column is proof of anything."""

import numpy as np
import pytest
from published_cases import CASES
from real_layers import LEICESTER, LEICESTER_VARIABLES, SHARED, needs_shared

from geodemo_cluster import AreaClassifier, InputError, KMeans, uses
from geodemo_cluster.data.areas import as_areas

pandas, geopandas = pytest.importorskip("pandas"), pytest.importorskip("geopandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
ABC = list("abc")
WORDS = ["Total", "Partial", "None", "All", "insgesamt", "in total", "Urban", "Rural", "2021", "x"]


def case(name, file="dirty"):
    path = CASES / name / f"{file}.csv"
    table = pandas.read_csv(path, sep=";" if path.read_text().startswith("id;") else ",")
    if "wkt" not in table:
        return table
    shapes = geopandas.GeoSeries.from_wkt(table.pop("wkt"), crs=32631)
    return geopandas.GeoDataFrame(table, geometry=shapes)


def variables_of(name):
    table = CASES / name / "variables.csv"
    return ["Observation"] if name == "layout_long" else table if table.exists() else ABC


def fit(table, variables=ABC, **settings):
    settings = {"population": "pop" if "pop" in table else None} | settings
    return AreaClassifier(variables, n_clusters=3, method=KMeans(n_init=2), **settings).fit(table)


def unrelated(rng, count):
    """A column that says nothing of the rows, of one of the kinds that tables have."""
    most = int(rng.choice([2, 3, 5, 12, count // 2, count, count**2]))
    numbers = rng.integers(most, size=count)
    kinds = (
        lambda: rng.choice(rng.choice(WORDS, min(most, len(WORDS)), replace=False), count),
        lambda: [f"{rng.choice(WORDS)} {number}" for number in numbers],
        lambda: numbers,
        lambda: numbers % 6 + 2015,
        lambda: rng.permutation(count) + 1,
        lambda: [f"{number % 50},{number % 9 + 1}" for number in numbers],
        lambda: rng.lognormal(1, 1, count).round(3),
        lambda: rng.choice([-999, 0, 99, 999], count),
        lambda: np.where(rng.random(count) < 0.1, rng.choice(WORDS), None),
    )
    return kinds[rng.integers(len(kinds))]()


def with_unrelated(table, rng):
    table = table.copy()
    for j in range(rng.integers(1, 12)):
        table.insert(rng.integers(table.shape[1] + 1), f"other_{j}", unrelated(rng, len(table)))
    return table


def shuffled_totals():
    table = case("totals_word_in_footnote").sample(frac=1, random_state=0, ignore_index=True)
    return table.drop(columns="remark")


TABLES = {
    name: lambda name=name: case(name)
    for name in (
        *("rows_totals", "rows_split_area", "rows_empty_as_zero", "totals_word_in_footnote"),
        *("totals_partly_missed", "text_decimal_comma", "text_second_header", "code_once"),
    )
} | {
    "clean": lambda: case("rows_years_stacked", "clean"),
    "no ids": lambda: case("rows_split_area")[["pop", *ABC]],
    "three decimals": lambda: case("rows_totals", "clean").eval("a = a / 7").round(3),
    "shuffled totals": shuffled_totals,
}


@pytest.mark.parametrize("has_population", [True, False])
@pytest.mark.parametrize("name", TABLES)
def test_unrelated_columns_change_no_label_status_or_centre(name, has_population):
    table, rng = TABLES[name](), np.random.default_rng(len(name))
    settings = {"variables": variables_of(name), "population": "pop" if has_population else None}
    expected = fit(table, **settings)
    for _ in range(8):
        found = fit(with_unrelated(table, rng), **settings)
        assert found.result_.equals(expected.result_) and found.groups_.equals(expected.groups_)


@pytest.mark.parametrize(
    ("name", "totals"), [("totals_word_in_footnote", 7), ("totals_partly_missed", 41)]
)
def test_sums_prove_the_totals_and_words_add_none(name, totals):
    found, clean = (fit(case(name, file), variables_of(name)) for file in ("dirty", "clean"))
    is_total = found.result_["status"] == "total"
    assert is_total.sum() == totals and list(found.labels_[~is_total]) == list(clean.labels_)


def test_a_header_above_areas_with_no_values():
    found, clean = (fit(case("header_then_missing", file)) for file in ("dirty", "clean"))
    assert found.result_["status"][0] == "header" and list(found.labels_[1:]) == list(clean.labels_)


@needs_shared
def test_a_state_with_one_large_county_keeps_it_whatever_its_words():
    counties = geopandas.read_file(SHARED / "data/us_counties.gpkg", ignore_geometry=True)
    state = counties[counties["id"].str.startswith("17")]
    state = state.assign(cover=np.resize(["Total", "Partial", "None"], len(state)))
    found = fit(state, [name for name in state if name.startswith("pct_")], population="population")
    assert len(state) == 102 and set(found.result_["status"]) == {"ok"}
    assert not any("total" in note.code for note in found.notes_)


REPEATED = {
    "layout_long": r"360 rows have only 90 .*'id'.*'category' \(a, b, c and other\)",
    "rows_total_rural_urban": r"270 rows have only 90 .*'id'.*'part' \(Rural, Total and Urban\)",
    "rows_years_stacked": r"180 rows have only 90 .*'year' \(2021 and 2031\)",
}


@pytest.mark.parametrize("name", REPEATED)
def test_repeated_areas_stop_the_run_unless_they_are_pooled(name):
    table, rng = case(name), np.random.default_rng(0)
    more = {f"other_{j}": unrelated(rng, len(table)) for j in range(20)}
    numbered = table.assign(fid=np.arange(len(table)))[["fid", *table]]
    for each in table, table.assign(**more), numbered, table.sample(frac=1, random_state=0):
        with pytest.raises(InputError, match=REPEATED[name]):
            fit(each, variables_of(name))
    pooled = fit(table, variables_of(name), every_row=True)
    assert "data_pooled" in [note.code for note in pooled.notes_]
    assert (pooled.labels_ >= 0).sum() >= len(table) - 2  # two have no people, and so no rates


def test_repeats_are_found_by_shapes_an_index_or_several_columns():
    years = case("rows_years_stacked")
    with pytest.raises(InputError, match=r"90 different shapes.*'year'"):
        fit(years.drop(columns="id"))
    with pytest.raises(InputError, match=r"90 different values in the index.*'year'"):
        fit(years.drop(columns="geometry").set_index("id"))
    redrawn = years.set_geometry(years.translate(1, 1).where(years.year > 2021, years.geometry))
    with pytest.raises(InputError, match=r"values of 'id'.*'year'"):
        fit(redrawn.iloc[:-20])
    long = case("layout_long")
    both = pandas.concat([long.assign(sex=sex) for sex in ("Female", "Male")], ignore_index=True)
    with pytest.raises(InputError, match=r"720 rows.*'category' .* and 'sex'"):
        fit(both, ["Observation"])


@pytest.mark.parametrize("values", [(1, 2), (202101, 202102), ("2011.0", "2021.0"), None])
def test_repeated_polygons_stop_whatever_tells_them_apart(values):
    years = case("rows_years_stacked").iloc[:-55]
    later = years.pop("year") > 2021
    years = years if values is None else years.assign(wave=np.where(later, *values))
    with pytest.raises(InputError, match="by 'wave'" if values else "by no column"):
        fit(years)


def test_numbered_categories_stop_a_table_of_coded_areas():
    long = case("layout_long")
    with pytest.raises(InputError, match=r"'category' \(0, 1, 2 and 3\)"):
        fit(long.assign(category=long["category"].factorize()[0]), ["Observation"])


def test_rows_with_ids_or_names_of_their_own_are_not_repeats():
    table, row = case("rows_years_stacked", "clean"), np.arange(90)
    counties = table[ABC].assign(state=np.repeat(["Ohio", "Iowa"], 45), COUNTYFP=row % 45 * 2 + 1)
    malls = geopandas.points_from_xy(row // 3, row // 3)
    shops = table[ABC].assign(brand=np.resize(list("ABC"), 90), shop_id=row + 1).set_geometry(malls)
    for each in counties.assign(GEOID=row + 39000), counties.assign(name=table["id"]), shops:
        assert set(fit(each).result_["status"]) == {"ok"}


def test_subtotals_are_found_in_any_order_with_no_grand_total():
    table = case("totals_word_in_footnote").iloc[:-1]
    found = fit(table.sample(frac=1, random_state=0))
    assert (found.result_["status"] == "total").sum() == 6


def test_areas_that_only_form_a_cross_are_not_repeats():
    table, row = case("rows_years_stacked", "clean"), np.arange(90)
    crossed = table.assign(ward=[f"W{k}" for k in row // 3], part=np.resize(list("ABC"), 90))
    grid = table[ABC].assign(across=row // 9, down=row % 9)
    for each in crossed.drop(columns="id"), crossed.drop(columns="geometry"), grid:
        assert set(fit(each).result_["status"]) == {"ok"}


def test_no_sum_is_taken_over_pooled_years():
    years = case("rows_years_stacked")
    pooled = fit(years, every_row=True)
    result, sites = years.join(pooled.result_), case("rows_years_stacked", "catchments")
    with pytest.raises(InputError, match=r"'year'.*count each area several times"):
        uses.catchments(uses.Classified(result, pooled), sites)
    latest = uses.catchments(uses.Classified(result[result.year == 2031], pooled), sites)
    assert latest.populations == pytest.approx([23277])


def test_shops_that_share_their_area_s_rates_stay_separate():
    rng, areas = np.random.default_rng(0), case("rows_totals", "clean")[["id", *ABC]]
    shops = areas.iloc[[*range(90), *rng.integers(90, size=30)]].reset_index(drop=True)
    shops = shops.assign(shop=[f"S{k}" for k in range(120)], visits=rng.integers(50, 900, 120))
    fitted = fit(shops)
    assert set(fitted.result_["status"]) == {"ok"}
    result = uses.Classified(shops.join(fitted.result_), fitted)
    found = uses.market(result, shops[["shop"]], "visits", None, "shop", "shop")
    assert found.unmatched == 0 and found.table()["base"].sum() == shops["visits"].sum()


def test_parts_with_amounts_of_their_own_are_all_counted():
    table = case("rows_split_area").assign(homes=np.arange(114) + 100)
    fitted = fit(table)
    result = uses.Classified(table.join(fitted.result_), fitted)
    assert result.read("homes").population.sum() == table["homes"].sum()
    assert result.read().population.sum() == case("rows_split_area", "clean")["pop"].sum()


def test_areas_with_no_sales_are_areas():
    table = case("rows_totals", "clean")
    table.loc[:9, ABC] = 0
    fitted = fit(table, population=None)
    assert set(fitted.result_["status"]) == {"ok"}
    grouping = uses.Classified(table.join(fitted.result_), fitted).read("pop")
    assert grouping.totals(grouping.population).sum() == table["pop"].sum()


def test_a_rural_county_is_not_in_other_units_than_a_city():
    city, rng = geopandas.read_file(LEICESTER, ignore_geometry=True), np.random.default_rng(0)
    fitted = fit(city, LEICESTER_VARIABLES, population="population")
    county = city.assign(
        u141=rng.binomial(city["employed"], 0.15),
        u120=rng.binomial(city["travel_base"], 0.002),
        u006=np.where(rng.random(len(city)) < 0.7, 0.05, city["u006"] / 2),
    )
    estimated = county.assign(**(county.select_dtypes("number") * 1.013))
    for each in county, estimated:
        found = fitted.classify(each)
        assert found["cluster"].notna().all() and (found["status"] == "outside range").mean() > 0.9
    with pytest.raises(InputError, match=r"far smaller: 'density'"):
        fitted.classify(city.assign(u006=city["u006"] / 10_000))


def test_a_model_knows_its_own_codes_after_a_rename():
    table = case("rows_totals", "clean")
    fitted = fit(table)
    before = fitted.result_["cluster"]
    later = table.copy()
    later.loc[before == 1, ABC] = table.loc[before == 3, ABC].mean().to_numpy()
    later = later.join(fitted.classify(later))
    fitted.rename({1: "One", 2: "Two", 3: "Three"})
    found = uses.change(uses.Classified(table.join(fitted.result_), fitted), later, "id")
    assert found.is_one_fit and list(found.to_frame()["moved"]) == list(before == 1)


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("emptied_at", ["later", "earlier"])
def test_the_moves_are_true_where_a_cluster_emptied(emptied_at, renamed):
    codes, names = np.repeat([1, 2, 3], [40, 10, 30]), np.array(["", "Town", "Fringe", "Farms"])
    merged = np.where(codes == 1, 2, codes)
    before, after = (codes, merged) if emptied_at == "later" else (merged, codes)
    then, now = (
        {"id": np.arange(80), "cluster": each, "cl_name": names[each]} for each in (before, after)
    )
    if renamed:
        then["cl_name"] = np.where(before == 3, "Fields", then["cl_name"])
    found = uses.change(then, now, "id")
    assert list(found.to_frame()["moved"]) == list(before != after)
    assert renamed or (found.is_one_fit and list(found.to_frame()["after"]) == list(after))


def test_a_bare_table_in_another_layout_is_told_the_cause_and_pointed_to_assemble():
    titled = case("header_title_rows")
    for fields in ABC, list(titled)[3:]:
        with pytest.raises(InputError, match=r"header seems to be row 5.*Assemble"):
            fit(titled, fields)
    with pytest.raises(InputError, match=r"values of 'Characteristic'.*transposed.*Assemble"):
        fit(case("layout_transposed"))
    found = fit(case("totals_wider_than_table"))
    (doubt,) = (note.text for note in found.notes_ if note.code == "data_suspect_totals")
    assert all(words in doubt for words in ("'Inner Metro'", "'The Union'", "Assemble"))


@needs_shared
@pytest.mark.parametrize("path", sorted(SHARED.glob("data/*.gpkg")), ids=lambda path: path.stem)
def test_no_real_layer_is_taken_to_repeat_its_areas(path):
    layer = geopandas.read_file(path)
    for table in layer, layer.select_dtypes("number"), layer.iloc[:, 1:], layer.iloc[:, 1:-1]:
        assert as_areas(table).repeats((), np.arange(len(table))) is None
