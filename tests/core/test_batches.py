import numpy as np
import pytest
from samples import ESTIMATORS, quadrants

from geodemo_cluster import FCM, FGWC, KFGC, BackendError, Cancelled, InputError, weights
from geodemo_cluster.compute import progress
from geodemo_cluster.evaluation import Ground, bootstrap_stability, compare_methods, sweep_clusters
from geodemo_cluster.weights.all_pairs import GravityWeights

X, XY, _ = quadrants(12, strength=5)
X[5, 0] = np.nan
GROUND, W = Ground.of(X, XY), weights.gravity(XY)


def test_sweep_finds_the_planted_number_and_builds_its_weights_once(monkeypatch):
    built, build = [], GravityWeights._build_averager
    monkeypatch.setattr(GravityWeights, "_build_averager", lambda *a: built.append(1) or build(*a))
    sweep = sweep_clusters(FGWC(), GROUND, range(2, 8), weights=weights.gravity(XY))
    assert sweep.recommended == 4 and len(sweep.trials) == 24 and len(built) == 1
    assert sweep.trials[6, 0.5].scores["coherence"] > sweep.trials[6, 1].scores["coherence"]
    assert (sweep.trials[3, 0.7].labels == FGWC(3).fit_quietly(X, weights=W).labels_).all()


@pytest.mark.parametrize("method", ESTIMATORS)
def test_every_method_can_be_swept_and_resampled(method):
    model = method(4, **{"drop_noise": False} if hasattr(method, "drop_noise") else {})
    assert sweep_clusters(model, GROUND, [3, 4, 6], strengths=[1], weights=W).recommended == 4
    found = bootstrap_stability(model.fit_quietly(X, weights=W), GROUND, W, runs=4)
    assert found.jaccard.shape == (4, 4) and found.jaccard.mean() > 0.85 and found.kept.mean() > 0.9


def test_impossible_fits_are_rows_unless_all_are():
    few = Ground.of(np.eye(4))
    assert "Ask for fewer" in sweep_clusters(FCM(), few, [2, 5]).trials[5, None].remarks
    with pytest.raises(InputError, match="Ask for fewer"):
        sweep_clusters(FCM(), few, [5, 6])


def test_too_many_clusters_are_unstable_whatever_the_row_order():
    order = np.random.default_rng(0).permutation(len(X))
    first, second = (
        bootstrap_stability(FCM(9).fit_quietly(data), Ground.of(data), runs=8)
        for data in (X, X[order])
    )
    assert first.jaccard.mean() < 0.75
    np.testing.assert_allclose(second.kept, first.kept[order])


def test_comparison():
    methods = {"a": (FCM(4), None), "b": (KFGC(4), W), "c": (FCM(4, fuzzifier=9), None)}
    found = compare_methods(methods, GROUND)
    assert found.agreement[0, 0] == 1 and 0.9 < found.agreement[0, 1] == found.agreement[1, 0]
    assert found.trials["b"].scores["explained_variance"] > 0.5 and not found.trials["c"].is_sound


def test_cancelling_stops_a_batch():
    def cancel(fraction):
        if fraction:
            raise Cancelled

    with pytest.raises(Cancelled), progress.listening(cancel):
        bootstrap_stability(FCM(4).fit_quietly(X), GROUND, runs=1000)


def test_dask_cluster_gives_the_same_results_and_gets_the_data_once(monkeypatch):
    distributed = pytest.importorskip("distributed")
    model, sent = FGWC(5).fit_quietly(X, weights=W), []
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        scatter = client.scatter
        monkeypatch.setattr(client, "scatter", lambda *a, **k: sent.append(1) or scatter(*a, **k))
        remote = sweep_clusters(model, GROUND, range(2, 6), weights=W, dask=client)
        resampled = bootstrap_stability(model, GROUND, W, 6, dask=cluster.scheduler_address)
        assert len(set(client.run(lambda: __import__("os").getpid()).values())) == 2
    assert sent == [1]
    for key, trial in sweep_clusters(model, GROUND, range(2, 6), weights=W).trials.items():
        assert (trial.labels == remote.trials[key].labels).all()
        assert trial.scores["XB_2"] == pytest.approx(remote.trials[key].scores["XB_2"])
    np.testing.assert_array_equal(resampled.kept, bootstrap_stability(model, GROUND, W, 6).kept)


def test_bad_dask_address():
    with pytest.raises(BackendError, match="Dask"):
        sweep_clusters(FCM(), GROUND, [2], dask="nonsense://")
