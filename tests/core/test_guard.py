import re

import numpy as np
import pytest
from samples import codes, quadrants
from scipy.spatial.distance import pdist

from geodemo_cluster import FCM, FGWC, CollapseError, GeoDemoWarning, weights
from geodemo_cluster.engine import estimator, loop, solver
from geodemo_cluster.engine.trajectory import CAREFUL, Trajectory

NOISE = np.random.default_rng(0).normal(size=(300, 20))


def test_automatic_fuzzifier_follows_its_definition():
    X = quadrants()[0] * [1, 2, 3, 4, 5, 6]
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    Y = Z / np.linalg.norm(Z, axis=1, keepdims=True)
    assert FCM(4).fit(X).fuzzifier_ == pytest.approx(1 + np.linalg.eigvalsh(Y.T @ Y / len(Y))[-1])


def test_collapse_names_a_fuzzifier_that_works():
    with pytest.raises(CollapseError) as caught:
        FCM(4, fuzzifier=2).fit(NOISE)
    suggested = float(re.search(r"fuzzifier of (\d\.\d+)", str(caught.value))[1])
    assert pdist(FCM(4, fuzzifier=suggested).fit(NOISE).centers_).min() > 0.05 * 20**0.5


def test_partial_merge_warns_and_keeps_the_users_fuzzifier():
    X = NOISE + 3 * (np.arange(300) % 2)[:, None]
    with pytest.warns(GeoDemoWarning) as caught:
        model = FCM(3, fuzzifier=2).fit(X)
    first, second = re.search(r"(\d) with (\d).*fuzzifier of", str(caught[0].message)).groups()
    assert model.fuzzifier_ == 2
    np.testing.assert_allclose(*model.centers_[[int(first) - 1, int(second) - 1]], atol=0.05)


def test_automatic_fuzzifier_is_halved_until_centres_part(monkeypatch):
    monkeypatch.setattr(estimator, "automatic_fuzzifier", lambda *_: 1.4)
    model = FCM(4).fit(NOISE)
    halvings = codes(model).count("fuzzifier_lowered")
    assert halvings and "merged" not in codes(model)
    assert model.fuzzifier_ == pytest.approx(1 + 0.4 / 2**halvings)


def test_merging_through_geography_falls_back_to_the_uncoupled_fit():
    X, xy, _ = quadrants()
    w = weights.gravity(np.random.default_rng(0).permutation(xy), distance_decay=0.5)
    model = FGWC(4, alpha=0.3).fit(X, weights=w)
    assert codes(model) == ["uncoupled"]
    asked = FGWC(4, alpha=0.3, coupled=False).fit(X, weights=w)
    np.testing.assert_allclose(model.memberships_, asked.memberships_)


def test_iteration_limit_is_reported():
    X, xy, _ = quadrants()
    with pytest.warns(GeoDemoWarning, match="not converged after 2 iterations.*MAX_ITERATIONS"):
        model = FGWC(4, init=X[:4], max_iter=2).fit(X, weights=weights.gravity(xy))
    assert codes(model)[:2] == ["uncoupled", "not_converged"] and not model.converged_


def test_wandering_centres_are_given_up_early_with_the_same_result(monkeypatch):
    rng, runs = np.random.default_rng(0), []
    X, w = rng.lognormal(size=(500, 8)), weights.gravity(rng.random((500, 2)))
    monkeypatch.setattr(solver, "iterate", lambda *a: runs.append(loop.iterate(*a)) or runs[-1])
    early = FGWC(60).fit_quietly(X, weights=w)
    monkeypatch.setattr(loop, "WANDERING_MOVE", np.inf)
    late = FGWC(60).fit_quietly(X, weights=w)
    short, long = (len(run.history) for run in runs if run.problem.coupled)
    assert short == 101 and long > 150
    assert "uncoupled" in codes(early) and (early.memberships_ == late.memberships_).all()


def test_tight_clusters_beside_an_outlier_have_not_merged():
    X = np.append(np.repeat([0, 1, 2], 50) + NOISE[:150, 0] / 10, 1e4)
    model = FCM(4).fit(X)
    assert not codes(model)
    assert sorted(np.bincount(model.labels_)) == [1, 50, 50, 50]


def test_cluster_that_labels_nothing_is_reported():
    X = quadrants()[0]
    model = FCM(3, init=[X[0], X[-1], X[0] + 1e200**0.25], fuzzifier=1.01, tol=0, max_iter=2)
    with pytest.warns(GeoDemoWarning, match="cluster 3"):
        model.fit(X)


@pytest.mark.parametrize(("shrink", "circles"), [(1, True), (0.99, False)])
def test_a_circle_is_told_from_a_spiral(shrink, circles):
    path, seen, after = Trajectory(1.0, CAREFUL), False, np.zeros((1, 2, 2))
    for step in range(130):
        turn = shrink**step * np.exp(2j * np.pi * step / 60)
        before, after = after, np.array([[[3 + turn.real, 1.0], [1.0, 3 + turn.imag]]])
        path.add(before, after)
        seen |= path.has_circled()
    assert seen == circles
