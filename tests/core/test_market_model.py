"""Whether `market` tells apart who buys, reach and chance, on Leicester's output areas."""

import io

import numpy as np
import pytest
from real_layers import ROOT
from scipy import ndimage

from geodemo_cluster import AreaClassifier, KMeans, uses
from geodemo_cluster.geometry.blocks import compact_blocks
from geodemo_cluster.report.map_figures import market_maps
from geodemo_cluster.report.maps import INK
from geodemo_cluster.report.uses import market_report
from geodemo_cluster.uses.markets.regression import Clumps, Regression, scaled_term
from geodemo_cluster.uses.markets.trade_area import infer_trade_area

geopandas, Image = pytest.importorskip("geopandas"), pytest.importorskip("PIL.Image")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
RATES = np.array([1.5, 0.7, 1.0, 1.2, 0.6])


class City:
    def __init__(self):
        areas = geopandas.read_file(ROOT / "resources/sample/leicester_oa_2011.gpkg")
        fields = [field for field in areas if field.startswith("u0")][2:40:3]
        areas[fields] = areas[fields].div(areas.population, axis=0)
        self.xy, self.bases = (
            areas.centroid.get_coordinates().to_numpy(),
            areas.population.to_numpy(),
        )
        areas = areas[["id", "population", *fields]].assign(ward=compact_blocks(self.xy, 20))
        areas = geopandas.GeoDataFrame(areas, geometry=geopandas.points_from_xy(*self.xy.T))
        fit = AreaClassifier(fields, population="population", n_clusters=5, method=KMeans()).fit(
            areas
        )
        self.areas, self.fields = areas.join(fit.result_), fields
        self.result, self.labels = (
            uses.Classified(self.areas, fit),
            fit.result_.cluster.to_numpy(int) - 1,
        )
        self.shops = self.areas.iloc[[100, 480, 700]]
        distances = np.array([self.areas.distance(shop) for shop in self.shops.geometry])
        self.reach = np.exp(-distances / 1200).sum(axis=0)

    def draw(self, rates, rng, total=6000):
        return rng.poisson(total * rates * self.bases / np.sum(rates * self.bases))

    def market(self, counts, spend=None, **options):
        customers = {"id": np.repeat(self.areas.id.to_numpy(), counts), "spend": spend}
        if spend is None:
            del customers["spend"]
        value = None if spend is None else "spend"
        return uses.market(self.result, customers, None, value, "id", **options)


@pytest.fixture(scope="module")
def city():
    return City()


def error_of(found, column, truth):
    return np.exp(abs(np.log(found.table().sort_values("cluster")[column] / truth)).max())


def test_nearness_to_the_shops_is_not_taken_for_a_liking(city):
    truth = 100 * RATES / np.average(RATES[city.labels], weights=city.bases)
    counts = city.draw(RATES[city.labels] * city.reach, np.random.default_rng(0))
    with_sites, without = city.market(counts, sites=city.shops), city.market(counts)
    assert error_of(with_sites, "index", truth) > 1.3
    assert (
        error_of(with_sites, "adjusted", truth) < 1.2
        and error_of(without, "adjusted", truth) < 1.25
    )
    for found in (with_sites, without):
        frame = found.to_frame()
        assert np.corrcoef(frame.demand_ix, RATES[city.labels])[0, 1] > 0.95
        assert np.corrcoef(frame.expected / frame.demand, city.reach)[0, 1] > 0.95
        assert frame.demand.sum() == pytest.approx(counts.sum())


def test_by_distance_alone_no_cluster_leads(city):
    counts = city.draw(city.reach, np.random.default_rng(0))
    for sites in (city.shops, None):
        found = city.market(counts, sites=sites)
        table = found.table()
        assert ((table.lower > 100) | (table.upper < 100)).sum() >= 2
        assert ((table.adj_lo < 100) & (table.adj_hi > 100)).all()
    assert "No cluster is shown to buy more" in market_report(found)


@pytest.mark.parametrize("kind", ["random", "distance", "uneven", "clumped", "spend"])
def test_even_markets_have_no_shortfall(city, kind):
    rng, marked = np.random.default_rng(0), 0
    for _ in range(4):
        rates = {"distance": city.reach, "uneven": rng.lognormal(0, 0.6, len(city.xy))}.get(
            kind, 1.0
        )
        counts = city.draw(rates, rng) if kind != "clumped" else 5 * city.draw(rates, rng, 1200)
        spend = rng.lognormal(3, 1.2, counts.sum()) if kind == "spend" else None
        found = city.market(counts, spend, summary_field="ward", sites=city.shops)
        marked += found.to_frame().short.any() or found.summary().short.any()
    assert marked <= (kind == "distance")


def test_gaps_of_chance_are_shrunk_and_lasting_ones_are_kept(city):
    rng = np.random.default_rng(0)
    for rates in (np.ones(len(city.xy)), rng.gamma(3, 1 / 3, len(city.xy))):
        found, again = city.market(city.draw(rates, rng)), city.draw(rates, rng)
        top = np.argsort(-found.gaps)[:100]
        raw, lasting = (found.expected - each for each in (found.custom.amounts, again))
        assert abs(found.gaps[top].sum() - lasting[top].sum()) < 0.2 * raw[top].sum()


@pytest.mark.parametrize("reach", ["even", "sites", "surface"])
def test_a_ward_with_half_its_due_is_found_alone(city, reach):
    rates = RATES[city.labels] * (1 if reach == "even" else city.reach)
    due = 6000 * np.bincount(city.areas.ward, rates * city.bases) / (rates @ city.bases)
    ward, rng = np.argsort(due)[10], np.random.default_rng(0)
    counts = rng.binomial(city.draw(rates, rng), np.where(city.areas.ward == ward, 0.5, 1))
    found = city.market(
        counts, summary_field="ward", sites=city.shops if reach == "sites" else None
    )
    summary = found.summary()
    assert list(summary.ward[summary.short == 1]) == [ward] and summary["rank"][ward] == 1
    assert summary.gap[ward] == pytest.approx(due[ward] / 2, rel=0.3)
    assert found.gaps[city.areas.ward == ward].sum() == pytest.approx(summary.gap[ward], rel=0.1)


def test_a_ward_with_nobody_is_short_and_not_outside_the_trade_area(city):
    found = city.market(
        city.draw(city.areas.ward != 7, np.random.default_rng(0)), summary_field="ward"
    )
    assert found.in_trade_area.all() and list(np.flatnonzero(found.summary().short)) == [7]


def test_a_large_area_can_be_short_alone_and_is_named(city):
    counts = city.draw(1.0, np.random.default_rng(0), 60_000)
    counts[500] //= 5
    found = city.market(counts)
    assert list(np.flatnonzero(found.to_frame().short)) == [500]
    assert city.areas.id[500] in market_report(found)


def test_totals_by_area_give_what_their_customers_would(city):
    counts = city.draw(RATES[city.labels] * city.reach, np.random.default_rng(0), 60_000)
    listed, summed = city.market(counts), city.market(1, counts)
    np.testing.assert_allclose(summed.adjusted, listed.adjusted, rtol=0.02)


def test_demand_follows_the_variables_but_not_beyond_what_was_seen(city):
    values = city.areas[city.fields[0]]
    rates = np.exp(0.6 * ((values - values.mean()) / values.std()).clip(-3, 3)).to_numpy()
    found = city.market(city.draw(rates, np.random.default_rng(0)))
    by_labels = np.corrcoef(found.rates.values[city.labels], rates)[0, 1]
    assert np.corrcoef(found.estimates.demand_indices, rates)[0, 1] > max(by_labels + 0.1, 0.9)
    odd, counts = city.areas.copy(), found.custom.counts.astype(int)
    odd.loc[0, city.fields[0]], counts[0] = 100 * values.max(), 0
    customers = {"id": np.repeat(odd.id.to_numpy(), counts)}
    found = uses.market(
        uses.Classified(odd, city.result.classification), customers, customer_area="id"
    )
    assert found.estimates.demand_indices[0] <= found.estimates.demand_indices[1:].max() + 1e-9


def test_customers_in_one_part_make_that_the_trade_area(city):
    served, rng = (city.areas.ward < 5).to_numpy(), np.random.default_rng(0)
    found = city.market(city.draw(served, rng) + city.draw(1.0, rng, 40), summary_field="ward")
    frame, summary = found.to_frame(), found.summary()
    assert np.mean(found.in_trade_area == served) > 0.98 and not summary.short.any()
    assert list(frame["rank"].notna()) == list(found.in_trade_area)
    assert list(summary.expected.notna()) == list(summary.ward < 5)
    page = market_report(found)
    assert "was inferred from the customers" in page
    best = summary.demand_ix[5:].idxmax()
    assert f"<td><bdi>{best}</bdi>" in page.split("demand outside the trade area")[1]


@pytest.mark.parametrize("total", [30, 600, 60_000])
def test_customers_everywhere_leave_nothing_out(city, total):
    rng = np.random.default_rng(0)
    counts = city.draw(rng.lognormal(0, 0.7, len(city.xy)), rng, total)
    assert infer_trade_area(city.xy, counts, city.bases).all()


def test_an_island_without_customers_is_outside_too(city):
    points = np.vstack([city.xy, city.xy[:12] + 50_000])
    counts = np.append(city.draw(city.areas.ward < 10, np.random.default_rng(0)), [0] * 12)
    assert not infer_trade_area(points, counts, np.append(city.bases, [300] * 12))[-12:].any()


def test_one_newton_step_foretells_what_a_refit_would():
    rng = np.random.default_rng(0)
    X, cells = rng.normal(size=(60, 5)), rng.integers(0, 8, 60)
    amounts = rng.poisson(30 * np.exp(0.3 * X[:, 0] + 0.1 * cells)).astype(float)
    terms = [scaled_term(X), scaled_term(np.eye(8), cells)]
    fit = Regression(amounts, np.ones(60), terms, Clumps(1, 1))
    refitted = [fit.refitted(np.arange(60) != row).means[row] for row in range(60)]
    own, stepped, true = (
        np.var(m - amounts) for m in (fit.means, fit.means * fit.left_out()[0], refitted)
    )
    assert stepped == pytest.approx(true, rel=0.1) and own < 0.8 * true
    np.testing.assert_allclose(fit.left_out(np.arange(60)), fit.left_out())


def test_empty_areas_in_the_notches_of_the_edge_are_outside_and_not_short(city):
    x, y = (city.xy - city.xy.mean(axis=0)).T
    served = np.hypot(x, y) < 2000 + 900 * np.sin(7 * np.arctan2(y, x))
    found = city.market(city.draw(served, np.random.default_rng(0), 15 * served.sum()))
    assert list(found.in_trade_area) == list(served) and not found.estimates.short.any()


def test_thin_customers_over_a_nation_mark_nothing_and_keep_the_map():
    rng, count = np.random.default_rng(0), 81_000
    people = np.where(np.arange(count) < 50, 3000, 300)  # halls of residence
    columns = {"id": np.arange(count), "people": people, "cluster": rng.integers(1, 4, count)}
    points = geopandas.points_from_xy(*rng.uniform(0, 5e5, (2, count)))
    customers = {"id": rng.choice(count, 20_000, p=people / people.sum())}
    areas = geopandas.GeoDataFrame(columns, geometry=points)
    found = uses.market(areas, customers, "people", customer_area="id")
    assert found.in_trade_area.all() and not found.estimates.short.any() and found.gaps.max() < 0.5
    assert "data:image/png" in market_report(found)


def test_one_outsize_account_hides_no_short_ward(city):
    rng = np.random.default_rng(0)
    counts = city.draw(np.where(city.areas.ward == 7, 0.5, 1), rng, 9000)
    spend = rng.lognormal(4, 1, counts.sum())
    plain = city.market(counts, spend, summary_field="ward")
    spend[0] = 60_000
    found = city.market(counts, spend, summary_field="ward")
    summary, page = found.summary(), market_report(found)
    assert list(summary.ward[summary.short == 1]) == [7]
    np.testing.assert_allclose(summary.expected, plain.summary().expected, rtol=0.05)
    assert summary.actual.sum() == pytest.approx(spend.sum())
    assert "far beyond all the others: 1 customer" in page and f"{spend.sum():,.0f}" not in page
    np.testing.assert_array_equal(plain.custom.capped, plain.custom.amounts)


def test_areas_that_the_lookup_table_lacks_are_not_short(city):
    ids, is_lacking = city.areas.id.to_numpy(), (city.areas.ward == 7).to_numpy()
    counts = city.draw(~is_lacking, np.random.default_rng(0))
    customers = {"zip": np.repeat("P" + ids, counts)}
    for has_row, short in ((~is_lacking, []), (counts > 0, [7])):  # or just the customers' codes
        lookup = {"zip": "P" + ids[has_row], "id": ids[has_row]}
        found = uses.market(
            city.result, customers, customer_area="zip", lookup=lookup, summary_field="ward"
        )
        assert list(np.flatnonzero(found.summary().short)) == short
        assert ("no row in the lookup table" in market_report(found)) == (not short)


def test_the_sites_are_on_both_maps(city):
    counts = city.draw(1.0, np.random.default_rng(0))
    by_area, by_ward = market_maps(city.market(counts, sites=city.shops, summary_field="ward"))
    for figure in (by_area, by_ward):
        picture = Image.open(io.BytesIO(figure.land.png)).convert("RGB")
        is_ink = (np.array(picture) == list(bytes.fromhex(INK[1:]))).all(axis=2)
        assert ndimage.label(is_ink)[1] == len(city.shops)
    assert by_area.legend[-1][1] == by_ward.legend[-1][1] == "Your sites"
