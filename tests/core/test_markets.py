"""Markets from data frames."""

import numpy as np
import pytest

from geodemo_cluster import FCM, AreaClassifier, InputError, KMeans, uses
from geodemo_cluster.evaluation.rates import Rates
from geodemo_cluster.report.disclosure import safe_totals
from geodemo_cluster.report.uses import market_report
from geodemo_cluster.uses.markets.codes import match_codes

pandas = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")


def town(count=400, seed=0):
    rng = np.random.default_rng(seed)
    areas = pandas.DataFrame(rng.normal(20, 3, (count, 3)), columns=list("abc"))
    return areas.assign(id=[f"{k:05d}" for k in range(count)], homes=rng.integers(50, 400, count))


def classify(areas, **settings):
    settings = {"method": FCM(), "n_clusters": 4, "population": "homes"} | settings
    fit = AreaClassifier(list("abc"), **settings).fit(areas)
    return uses.Classified(areas.join(fit.result_), fit)


def buyers(areas, rates, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.repeat(areas.id.to_numpy(), rng.poisson(rates * areas.homes))
    return pandas.DataFrame({"code": codes, "spend": rng.lognormal(3, 0.7, len(codes))})


def market(result, customers, value=None):
    return uses.market(result, customers, None, value, "code", "id")


def test_the_model_beats_the_labels_and_held_out_areas_say_so():
    areas = town()
    truth = 0.05 * np.exp((areas.a - 20) / 6)
    found = market(classify(areas), buyers(areas, truth))
    estimates = found.expected / areas.homes, found.rates.values[found.grouping.labels]
    fuzzy, crisp = (1 - np.mean((each - truth) ** 2) / truth.var() for each in estimates)
    assert fuzzy > crisp + 0.1 and found.held_out.gain > found.held_out.margin
    assert found.expected.sum() == pytest.approx(found.custom.listed)


def test_customers_at_random_show_no_gain_and_a_flat_rate():
    areas = town()
    found = market(classify(areas), buyers(areas, 0.05))
    assert abs(found.held_out.gain) < 0.02 and found.held_out.by_model < 0.01
    np.testing.assert_allclose(found.expected / areas.homes, 0.05, rtol=0.1)


@pytest.mark.parametrize("method", [FCM(), KMeans()])
def test_three_customers_do_not_make_or_break_a_cluster(method):
    result = classify(town(), method=method)
    codes = result.areas.id[result.areas.cluster == 1][:3]
    found = market(result, {"code": list(codes)})
    rates = found.expected / result.areas.homes / (3 / result.areas.homes.sum())
    assert 0.3 < rates.min() <= rates.max() < 3
    table = found.table()
    assert (table.upper[1:] > 100).all() and table.lower[0] < 0.6 * table["index"][0]
    assert (table.upper * table.pct_base < 10_000.01).all()  # no more than all the customers
    assert not found.to_frame().short.any() and (table.adj_lo < 100).all()


def test_the_unit_of_money_and_the_order_of_rows_change_nothing():
    result = classify(town())
    customers = buyers(result.areas, 0.02 * np.exp((result.areas.b - 20) / 6))
    pounds = market(result, customers, "spend")
    backwards = uses.Classified(result.areas[::-1], result.classification)
    pence = market(backwards, customers.assign(spend=100 * customers.spend), "spend")
    np.testing.assert_allclose(pence.expected[::-1], 100 * pounds.expected)
    columns = ["index", "lower", "upper"]
    np.testing.assert_allclose(pence.table()[columns], pounds.table()[columns])
    assert pence.held_out.gain == pytest.approx(pounds.held_out.gain)


def test_intervals_of_the_index_cover_95_per_cent():
    rng, labels, hits = np.random.default_rng(0), np.repeat([0, 1, 2], [200, 60, 40]), []
    for _ in range(1000):
        bases = rng.lognormal(0, 1, 300)
        due = bases * np.array([3, 6, 1])[labels]
        spend = rng.gamma(0.8 * rng.poisson(due * rng.gamma(5, 0.2, 300)), 40)
        lower, upper = Rates.of(labels, spend, bases, 3).index_interval()
        truth = Rates.of(labels, due, bases, 3).indices
        hits.append((lower <= truth) & (truth <= upper))
    assert (abs(np.mean(hits, axis=0) - 0.95) <= 0.02).all()


def test_a_lower_group_with_its_own_rate_is_found():
    result = classify(town(), subgroups=[2])
    areas = result.areas
    customers = buyers(areas, np.where(areas.level2 == "2b", 0.15, 0.05))
    for found in (
        market(uses.Classified(areas, result.classification, level=2), customers),
        market(uses.Classified(areas.astype(str), level=2), customers),  # as from a CSV file
    ):
        assert found.table().cluster[0] == "2b"
        assert found.table()["name"][0] == areas.l2_name[areas.level2 == "2b"].iloc[0]
        own = found.expected[areas.level2 == "2b"].sum()
        assert own == pytest.approx(found.table().actual[0], rel=0.05)
    with pytest.raises(InputError, match="no level 3, only 1 and 2"):
        market(uses.Classified(areas, level=3), customers)


def test_the_report_on_three_customers_claims_nothing():
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    shapes = [shapely.box(1000 * k, 0, 1000 * k + 1000, 1000) for k in range(4)]
    columns = {"id": list("wxyz"), "TownName": list("ABCD"), "cluster": [1, 1, 2, 2]}
    columns["level2"] = ["1a", "1b", "2a", "2a"]
    areas = geopandas.GeoDataFrame(columns, geometry=shapes, crs=27700)
    found = uses.market(
        uses.Classified(areas, level=2), {"in": list("wwy")}, None, None, "in", "id"
    )
    assert "No group is shown to buy more" in market_report(found)


@pytest.mark.parametrize(
    ("ids", "typed"),
    [
        (
            ["LS1", "LS11", "W1A"],
            {"LS11AB": 0, "ls1 1": 0, "LS11 1AB": 1, "W1A1AA": 2, "LS2 1AB": -1},
        ),
        (["LS10", "LS11"], {"LS1 1AB": -1, "LS1 1": -1, "LS111AB": 1}),
        (["LS1 1", "LS11 5", "M1 2"], {"LS11AB": 0, "LS11": -1, "m12": 2, "LS115 ": 1}),
        (["LS1 1AB", "LS11 1AB"], {"ls11ab": 0, "LS11  1AB": 1, "LS1": -1}),
        (["LS", "L"], {"LS1 1AB": 0, "L11AB": 1}),
        (
            ["01013", "71013"],
            {"71013-6994": 1, "710136994": 1, "1013-6994": 0, 10136994: 0, "7101": -1},
        ),
        (["K1A", "M5V"], {"k1a 0b1": 0, "M5V3L9": 1}),
        ([1012, 3511], {"1012 AB": 0, "3511zx": 1}),
        (["1", "15", "12-3"], {"-1": -1, "1.5": -1, "1-23": -1, "12 3": 2, "": -1, None: -1}),
    ],
)
def test_a_code_matches_only_the_area_that_it_can_mean(ids, typed):
    assert match_codes(ids, list(typed))[0].tolist() == list(typed.values())


def test_the_areas_field_of_codes_is_found_unless_two_fit():
    areas = {"a": ["x", "y", "z"], "b": ["y", "z", "x"], "cluster": [1, 1, 2]}
    with pytest.raises(InputError, match="fit both 'a' and 'b'"):
        uses.market(areas, {"home": list("xxy")}, customer_area="home")
    found = uses.market(areas, {"B": list("xxy")}, customer_area="B")
    assert list(found.to_frame().actual) == [1, 0, 2]
    with pytest.raises(InputError, match=r"written like 'AA9 9AA'.*lookup table"):
        uses.market(areas, {"home": ["LS1 1AB"]}, customer_area="home")


def test_a_code_that_a_lookup_table_splits_is_warned_of():
    areas = {"id": ["x", "y", "z"], "cluster": [1, 1, 2]}
    lookup = {"zip": ["01001", "01001", "01002"], "tract": ["y", "z", "x"]}
    found = uses.market(areas, {"zip": [1001, 1002, 1001]}, customer_area="zip", lookup=lookup)
    assert found.tags().cluster.tolist() == [1, 1, 1] and list(found.to_frame().actual) == [1, 2, 0]
    assert "several areas for 1 code" in market_report(found)


def test_postcodes_are_not_taken_for_the_areas_row_numbers():
    areas = {"fid": [*range(1, 2001)], "cluster": [1, 2] * 1000}
    with pytest.raises(InputError, match="No code in 'zip'"):
        uses.market(areas, {"zip": [1001, 1002, 1950]}, customer_area="zip")
    assert uses.market(areas, {"fid": [1001, 1002, 1950]}, customer_area="fid").unmatched == 0


def test_the_report_shows_no_single_customers_value():
    areas = {"id": list("xyz"), "cluster": [1, 1, 2]}
    customers = {"id": [*"xy" * 15, "z"], "spend": [*range(20, 50), 99999999]}
    found = uses.market(areas, customers, value="spend", customer_area="id", summary_field="id")
    assert "99999999" in str(found.grouping.observed.notes).replace(",", "")
    assert "99999999" not in market_report(found).replace(",", "")


def report_with(spends, clusters, wards):
    """Make the report on areas that each have one cluster, one ward and a list of spends."""
    ids = [f"a{k}" for k in range(len(spends))]
    areas = {"id": ids, "cluster": clusters, "ward": wards}
    customers = {"id": np.repeat(ids, [*map(len, spends)]), "spend": np.concatenate(spends)}
    return market_report(uses.market(areas, customers, None, "spend", "id", summary_field="ward"))


def test_a_withheld_total_cannot_be_had_by_subtraction():
    many, fewer, lone = [101] * 30, [103] * 20, [0, 0, 0, 0, 377]
    page = report_with([many, fewer, lone], [1, 2, 3], list("ppp"))
    assert "5,467" in page and "3,030" in page and "by the number of customers" in page
    assert not any(f">{text}<" in page for text in ("377", "2,060", "37.7", "6.9"))
    assert page.count("&nbsp;to&nbsp;") == 2  # nor has the lone customer's cluster an index
    # Ward p less cluster 1 is one customer, though no total is of few.
    page = report_with([many, [377], fewer], [1, 2, 2], list("ppq"))
    assert ">3,030<" in page and ">3,407<" not in page and ">2,060<" not in page
    assert ">377<" not in report_with([[377], []], [1, 2], list("pp"))
    assert ">2,060<" in report_with([many, fewer], [1, 2], list("pq"))


def test_no_combination_of_safe_totals_is_one_customer():
    rng = np.random.default_rng(0)
    for _ in range(50):
        members, customers = rng.random((10, 8)) < 0.5, rng.choice([1, 9], 8)
        told = members[safe_totals(members, customers)].astype(float)
        assert (np.diag(np.linalg.pinv(told) @ told)[customers == 1] < 1 - 1e-9).all()


def test_a_table_of_totals_by_area_has_rows_and_not_customers():
    areas = town()
    totals = {"code": areas.id, "n": areas.homes // 10}
    page = market_report(market(classify(areas), totals, "n"))
    assert "400</b>rows, one for each area" in page and "<th>Customers" not in page
