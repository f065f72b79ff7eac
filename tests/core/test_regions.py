import doctest
import itertools
import struct

import numpy as np
import pytest
from real_layers import ROOT, SHARED, needs_shared
from samples import agreement, quadrants
from scipy import sparse, spatial
from scipy.sparse import csgraph

from geodemo_cluster import Cancelled, InputError, find_regions, weights
from geodemo_cluster.compute import progress
from geodemo_cluster.uses.regions import api, search


@pytest.fixture(autouse=True)
def short_search(request, monkeypatch):
    """What must hold of any search is tested on a short one."""
    if "full_search" not in request.fixturenames:
        monkeypatch.setattr(search, "STARTS", 2)
        monkeypatch.setattr(search, "CYCLES", 2)


@pytest.fixture
def full_search():
    pass


def grid(rows, columns=None):
    xy = np.mgrid[:rows, : columns or rows].reshape(2, -1).T.astype(float)
    return xy, weights.within(xy, 1)


def linked(n, pairs):
    i, j = np.reshape(pairs, (-1, 2)).T.astype(int)
    return weights.from_sparse(sparse.csr_matrix((np.ones(len(i)), (i, j)), (n, n)))


def triangulated(xy):
    corners = spatial.Delaunay(xy).simplices
    return linked(len(xy), np.stack([corners, np.roll(corners, 1, axis=1)], axis=-1))


def box(x0, y0, x1, y1):
    return struct.pack("<BIII10d", 1, 3, 1, 5, x0, y0, x1, y0, x1, y1, x0, y1, x0, y0)


def notes(found):
    return {note.code: note for note in found.notes}


def cut_links(found, w):
    i, j = w.outline(6).nonzero()
    return np.count_nonzero(found.labels[i] != found.labels[j]) / 2


def check(found, w, amounts=None, balance=None, least=None):
    """Regions are connected, colours differ, and the figures and any misses are truly told."""
    labels, n = found.labels, w.n_areas
    joins = np.array([(join.first, join.second) for join in found.joins], int).reshape(-1, 2)
    i, j = np.hstack([w.outline(6).nonzero(), joins.T])
    same = labels[i] == labels[j]
    inner = sparse.csr_matrix((np.ones(same.sum()), (i[same], j[same])), (n, n))
    assert csgraph.connected_components(inner, directed=False)[0] == found.n_regions
    assert list(dict.fromkeys(labels)) == list(range(found.n_regions))
    assert (found.colours[labels[i]] != found.colours[labels[j]])[~same].all()

    totals = np.bincount(labels, amounts)
    leeway = np.inf if balance is None else totals.mean() * balance / 100
    allowed = totals.clip(max(totals.mean() - leeway, least or 0), totals.mean() + leeway)
    np.testing.assert_allclose(found.totals, totals)
    np.testing.assert_allclose(found.misses, totals - allowed, atol=1e-9 * totals.max())
    assert found.limits_met == ("limits_missed" not in notes(found))


@pytest.mark.parametrize("seed", range(12))
def test_regions_are_connected_and_keep_their_limits(seed):
    rng = np.random.default_rng(seed)
    n, count = int(rng.integers(120, 300)), int(rng.integers(2, 9))
    xy = rng.normal(size=(n, 2)) + 8 * rng.integers(0, 2, (n, 1))
    w = triangulated(xy) if seed % 3 else weights.nearest(xy, 5)
    X = rng.normal(size=(n, 3)) + np.sin(xy[:, :1])
    X[rng.random(X.shape) < 0.03] = np.nan
    people = rng.lognormal(6, 0.5, n).round() * (rng.random(n) > 0.05)
    least = 0.8 * people.sum() / count
    limits = [{}, {"balance": 5}, {"least": least}, {"balance": 25, "least": least}][seed % 4]
    place = {"coords": xy} if seed % 5 else {}
    found = find_regions(X if seed % 7 else None, w, count, amounts=people, **limits, **place)
    check(found, w, people, **limits)
    assert found.n_regions == count
    assert found.limits_met


@pytest.mark.parametrize("seed", range(3))
def test_one_amount_is_balanced_while_another_is_held(seed):
    rng = np.random.default_rng(seed)
    xy, count = rng.random((300, 2)), int(rng.integers(3, 7))
    w, people = triangulated(xy), rng.lognormal(6, 0.5, 300).round()
    sales, least = rng.lognormal(size=300) * (1 + 2 * xy[:, 0]), 0.9 * people.sum() / count
    limits = {"amounts": sales, "balance": 5, "least": least, "least_of": people}
    found = find_regions(None, w, count if seed % 3 else None, coords=xy, **limits)
    check(found, w, sales, balance=5)
    assert found.limits_met and found.n_regions == count
    assert np.bincount(found.labels, people).min() >= least


def test_a_shortfall_in_the_second_amount_is_told():
    limits = {"amounts": [1] * 4, "balance": 0, "least": 3, "least_of": [2, 2, 1, 1]}
    found = find_regions(None, grid(4, 1)[1], 2, **limits)
    assert found.shortfalls.tolist() == [0, 1] and not (found.limits_met or found.misses.any())
    assert "region 2 holds 2 (1 too little)" in notes(found)["limits_missed"].text


@pytest.mark.parametrize("seed", range(12))
def test_awkward_graphs_give_connected_regions_and_no_silent_miss(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 25))
    star, chain = [(0, i) for i in range(1, n)], [(i - 1, i) for i in range(1, n)]
    w = linked(n, [star, chain, [], rng.integers(0, n, (n, 2))][seed % 4])
    people, count = rng.integers(0, 4, n) + np.eye(n)[0], int(rng.integers(1, n + 1))
    limits = [{}, {"least": people.sum() / (3 * count)}, {"balance": 100 * count}][seed % 3]
    count = None if seed % 3 == 1 and seed % 2 else min(count, np.count_nonzero(people))
    X = np.append(5, rng.integers(0, 2, n - 1))
    found = find_regions(X, w, count, amounts=people, **limits)
    check(found, w, people, **limits)
    assert found.n_regions == count if count else found.limits_met


@pytest.mark.parametrize("limits", [{}, {"balance": 2}])
def test_a_layer_that_is_searched_in_coarse_form(monkeypatch, limits):
    monkeypatch.setattr(search, "WORKING_NODES", 100)
    X, xy, truth = quadrants(30, strength=4)
    w = weights.within(xy, 1)
    found = find_regions(X, w, 4, coords=xy, **limits)
    check(found, w, **limits)
    assert found.limits_met
    assert agreement(found.labels, truth) > 0.95


def test_it_finds_the_best_of_all_divisions_of_a_small_grid(full_search):
    (_, w), X = grid(3, 4), np.random.default_rng(1).normal(size=(12, 2))
    links, best = w.toarray() > 0, 0
    for rest in itertools.product([False, True], repeat=11):
        side = np.array([False, *rest])
        if csgraph.connected_components(links & (side == side[:, None]))[0] == 2:
            within = sum(len(part) * part.var(axis=0).sum() for part in (X[side], X[~side]))
            best = max(best, 1 - within / (12 * X.var(axis=0).sum()))
    assert find_regions(X, w, 2, compactness=0, scaling=None).explained_variance == pytest.approx(
        best
    )


def test_figures_count_only_known_values():
    X, xy, truth = quadrants(12, strength=5)
    X[::7, 0], X[50] = np.nan, np.nan
    found = find_regions(np.column_stack([X, np.ones(144)]), weights.within(xy, 1), 4)
    assert agreement(found.labels, truth) > 0.95
    means = np.array([np.nanmean(X[found.labels == region], axis=0) for region in range(4)])
    np.testing.assert_allclose(found.means[:, :6], means)
    unexplained = np.nansum(((X - means[found.labels]) / np.nanstd(X, axis=0)) ** 2)
    assert found.explained_variance == pytest.approx(1 - unexplained / np.isfinite(X).sum())
    assert "22 areas" in notes(found)["missing_values"].text
    assert "'x6'" in notes(found)["constant_fields"].text


@pytest.mark.parametrize(("located", "balance"), [(True, 0), (False, None)])
def test_with_no_fields_a_strip_falls_into_squares(full_search, located, balance):
    xy, w = grid(18, 6)
    found = find_regions(None, w, 3, balance=balance, coords=xy if located else None)
    assert (found.labels == xy[:, 0] // 6).all()
    assert np.isnan(found.explained_variance)


def test_compactness_trades_likeness_for_shape():
    (xy, w), X = grid(16), np.random.default_rng(0).normal(size=(256, 2))
    found = [find_regions(X, w, 4, compactness=c, coords=xy) for c in (0, 0.2, 1)]
    assert cut_links(found[0], w) > cut_links(found[1], w) > cut_links(found[2], w)
    assert found[0].explained_variance > found[1].explained_variance > found[2].explained_variance


def test_a_region_of_almost_nobody_must_be_worth_its_place():
    xy, w = grid(20, 5)
    people, steps = np.where(np.arange(100) == 52, 0, 100), (xy[:, 0] > 4) + 9.0 * (xy[:, 0] > 14)
    for outlier, is_alone in (5, False), (30, True):
        found = find_regions(steps + outlier * (people == 0), w, 3, amounts=people)
        assert (found.totals.min() == 0) == is_alone


@pytest.mark.parametrize("balance", [None, 10])
def test_a_least_amount_gives_as_many_regions_as_fit(balance):
    xy, w = grid(14)
    people = np.random.default_rng(0).integers(50, 150, 196)
    limits = {"least": people.sum() / 12.5, "balance": balance}
    found = find_regions(xy, w, amounts=people, coords=xy, **limits)
    check(found, w, people, **limits)
    assert (found.n_regions, found.limits_met) == (12, True)


def test_the_most_regions_can_also_be_asked_for_by_number():
    (xy, w), people = grid(12), np.random.default_rng(0).lognormal(0, 1.2, 144)
    most = find_regions(xy, w, amounts=people, least=4).n_regions
    assert most >= 0.85 * np.minimum(people / 4, 1).sum()
    assert find_regions(xy, w, most, amounts=people, least=4).limits_met


def test_a_balance_can_lower_the_number_that_fit():
    people = np.tile([10, 30], 6)
    found = find_regions(None, grid(12, 1)[1], amounts=people, least=10, balance=5)
    assert found.totals.tolist() == [40] * 6


def test_parts_join_across_the_shortest_gaps():
    xy = np.random.default_rng(0).random((150, 2))
    w = weights.nearest(xy, 1)
    found = find_regions(None, w, 3, coords=xy)
    check(found, w)
    apart = np.where(w.toarray() + w.toarray().T > 0, 1e-7, spatial.distance.cdist(xy, xy))
    tree = csgraph.minimum_spanning_tree(apart).data
    np.testing.assert_allclose(sorted(j.distance for j in found.joins), np.sort(tree[tree > 1e-6]))
    assert f"{len(found.joins)} nearest gaps" in notes(found)["joined_parts"].text


def test_outlines_decide_the_nearest_gap():
    corners = np.array([(0, 0, 20, 1), (0, 1, 1, 9), (20, 2, 21, 3), (1, 8, 16, 9)])
    shapes, xy = [box(*each) for each in corners], (corners[:, :2] + corners[:, 2:]) / 2
    xy[0] = 1, 0.5
    w = weights.contiguity(weights.shared_borders(shapes))
    (by_point,), (by_outline,) = (
        find_regions(None, w, 2, coords=xy, shapes=given).joins for given in (None, shapes)
    )
    assert (by_point.first, by_point.second) == (2, 3)
    assert (by_outline.first, by_outline.second, by_outline.distance) == (2, 0, 1)


def test_a_geoseries_gives_outlines_and_is_matched_by_its_index():
    geopandas = pytest.importorskip("geopandas")
    corners = [(0, 0, 1, 1), (1, 0, 2, 1), (2, 0, 3, 1), (5, 0, 6, 1)]
    wkb = [box(*1000 * (np.array(each) + 400)) for each in corners]
    shapes = geopandas.GeoSeries.from_wkb(wkb, index=list("abcd"), crs=27700)
    X = geopandas.GeoDataFrame({"rate": [9, 1, 1, 9]}, index=list("dabc"))
    found = find_regions(X, weights.contiguity(weights.shared_borders(shapes)), 2, coords=shapes)
    assert found.labels.tolist() == [0, 1, 1, 0]
    (join,) = found.joins
    assert {join.first, join.second} == {0, 3}
    assert join.distance == pytest.approx(2, rel=0.01)


def test_a_gap_may_span_the_antimeridian():
    xy = [(-179.5, 0), (-170, 0), (179.5, 0)]
    found = find_regions(None, linked(3, [(0, 1)]), 2, coords=xy, lonlat=True)
    assert "row 2 to row 0 (111 km)" in notes(found)["joined_parts"].text


def test_an_area_with_no_location_joins_the_row_before():
    xy = grid(6)[0]
    xy[[0, 20]] = np.nan
    w = weights.within(xy, 1)
    found = find_regions(None, w, 2, balance=10, coords=xy, describe_row="tract {}".format)
    check(found, w, balance=10)
    assert found.labels[20] == found.labels[19]
    assert "tract 20 to tract 19" in notes(found)["joined_by_row"].text


@pytest.mark.parametrize("build", [weights.gravity, lambda xy: weights.within(xy, 9)])
def test_wide_neighbourhoods_are_cut_down_to_near_links(build, full_search):
    xy = grid(24, 4)[0]
    found = find_regions(abs(xy[:, 0] - 11.5) > 3, build(xy), 3, coords=xy)
    assert (found.labels == (xy[:, 0] > 8).astype(int) + (xy[:, 0] > 14)).all()
    assert "strongest_links" in notes(found)


def test_a_miss_names_the_regions_and_the_amounts():
    found = find_regions(None, grid(3, 1)[1], 2, amounts=[30, 40, 31], balance=10)
    assert found.misses == pytest.approx([14.45, -14.45], abs=1.01)
    assert not found.limits_met
    note = notes(found)["limits_missed"]
    assert note.warning
    assert "45.45 to 55.55" in note.text
    assert "region 1 holds 70 (14.45 too much)" in note.text
    assert "region 2 holds 31 (14.45 too little)" in note.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give a number of regions"),
        ({"n_regions": 10}, "10 regions cannot be made from 9 areas"),
        ({"n_regions": 2.5}, "whole number"),
        ({"least": 10}, "hold 9 in all. Lower"),
        ({"n_regions": 4, "least": 3}, "Ask for at most 3"),
        ({"n_regions": 3, "least": 5, "amounts": [92] + [1] * 8}, "pass the least alone"),
        ({"n_regions": 3, "balance": 5, "amounts": [8] + [1] * 8}, "row 0 alone holds 8.*50%"),
        ({"n_regions": 2, "balance": -1}, "balance"),
        ({"n_regions": 2, "amounts": [0] * 9}, "0 or missing in every area"),
        ({"n_regions": 2, "amounts": [-1] * 9}, "not negative"),
        ({"n_regions": 2, "compactness": 2}, "compactness"),
        ({"n_regions": 2, "coords": np.zeros((8, 2))}, "coords has 8 rows"),
        ({"n_regions": 2, "X": np.ones(9)}, "No field differs"),
        ({"n_regions": 2, "weights": np.eye(9)}, "weights must be"),
    ],
)
def test_refusals_say_why(options, message):
    with pytest.raises(InputError, match=message):
        find_regions(**{"X": None, "weights": grid(3)[1]} | options)


def test_the_seed_alone_decides():
    w, X = grid(12)[1], np.random.default_rng(0).normal(size=(144, 2))
    first, again, other = (find_regions(X, w, 5, random_state=s).labels for s in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("options", [{"n_regions": 4}, {"least": 20}])
def test_progress_and_cancelling(options):
    (xy, w), heard = grid(12), []
    with progress.listening(heard.append):
        find_regions(xy, w, **options)
    assert heard[-1] == pytest.approx(1)
    assert np.diff(heard).max() < 0.35

    def cancel(fraction):
        if fraction > 0.5:
            raise Cancelled

    with progress.listening(cancel), pytest.raises(Cancelled):
        find_regions(xy, w, **options)


def test_the_docstrings_example():
    assert doctest.testmod(api) == (0, 4)


def test_the_manuals_example(monkeypatch):
    pytest.importorskip("geopandas")
    monkeypatch.chdir(ROOT)
    names = {}
    exec((ROOT / "docs/regions.md").read_text("utf-8").split("```python")[1].split("```")[0], names)
    assert names["found"].limits_met
    assert len(names["territories"]) == 8


def real(name, where=None):
    areas = pytest.importorskip("geopandas").read_file(SHARED / f"data/{name}.gpkg", where=where)
    w = weights.contiguity(weights.shared_borders(areas))
    return areas.filter(regex="^pct_"), w, areas["population"], {"coords": areas.geometry}


@needs_shared
@pytest.mark.parametrize("state", ["15", "26", None], ids=["HI", "MI", "ew_lsoa"])
def test_real_layers_balance_within_five_per_cent(state):
    X, w, people, place = real(*("us_tracts_2000", f"id LIKE '{state}%'") if state else ["ew_lsoa"])
    found = find_regions(X, w, 6 if state == "15" else 20, amounts=people, balance=5, **place)
    check(found, w, people, balance=5)
    assert found.limits_met


@needs_shared
def test_illinois_beats_ward_with_connectivity(full_search):
    X, w, people, place = real("us_tracts_2000", "id LIKE '17%'")
    ward = pytest.importorskip("sklearn.cluster").AgglomerativeClustering(
        20, connectivity=w.outline(6)
    )
    Z = ((X - X.mean()) / X.std(ddof=0)).fillna(0)
    ours = find_regions(X, w, 20, amounts=people, **place).labels
    ours, theirs = (
        (Z.groupby(labels).transform("mean") ** 2).mean().mean()
        for labels in (ours, ward.fit_predict(Z))
    )
    assert ours > theirs + 0.02


def test_only_an_areas_main_body_links_it_and_extra_links_count():
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    shapes = [shapely.box(k, 0, k + 1, 1) for k in range(6)]
    shapes[0] = shapely.MultiPolygon([shapes[0], shapely.box(6, 0, 6.1, 0.1)])
    # This one's lesser part touches its greater, and so is not detached.
    shapes[2] = shapely.MultiPolygon([shapely.box(2, 0, 2.9, 1), shapely.box(2.9, 1, 3, 1.1)])
    areas, values = geopandas.GeoSeries(shapes), [[0], [0], [9], [9], [9], [1]]
    touching = weights.contiguity(weights.shared_borders(areas))
    found = find_regions(values, touching, 2, coords=areas)
    assert found.labels.tolist() == [0, 0, 1, 1, 1, 1] and not found.joins
    assert [note.code for note in found.notes] == ["detached_parts"]
    assert "1 area" in found.notes[0].text
    linked = find_regions(values, touching, 2, coords=areas, extra_links=[(5, 0)])
    assert linked.labels.tolist() == [0, 0, 1, 1, 1, 0]
    for wrong in ([(0, 6)], [0, 1], [("a", "b")]):
        with pytest.raises(InputError, match="pairs of rows"):
            find_regions(None, touching, 2, extra_links=wrong)
