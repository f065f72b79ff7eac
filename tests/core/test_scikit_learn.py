"""scikit-learn's conventions, by its own checks and in its own tools."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from real_layers import ROOT
from samples import ESTIMATORS, agreement, quadrants

import geodemo_cluster as core
from geodemo_cluster import FCM, FGWC, weights

base, checks, exceptions, pipeline, preprocessing = (
    pytest.importorskip(f"sklearn.{name}")
    for name in ("base", "utils.estimator_checks", "exceptions", "pipeline", "preprocessing")
)
# Part of the message that shows each to fail for its stated reason, and no other.
EXPECTED_FAILURES = {
    # They want scikit-learn's very words in an error, and ours are written for analysts.
    "check_n_features_in_after_fitting": "does not check for consistency",
    "check_estimators_empty_data_messages": "The error message should contain",
    "check_fit2d_1sample": "The error message should contain",
    "check_fit2d_predict1d": "The error message should contain",
    # A value that is no number is an InputError, and so a ValueError, not a TypeError.
    "check_dtype_object": "which is not a number",
    # A flat array is taken for one field.
    "check_fit1d": "Did not raise",
}
# These weigh their evidence by the number of rows, so a repeated row is more than a heavier one.
COUNT_ROWS = (core.GrFPCM, core.AGrIT2FPCM, core.SpatialMixture)
NOT_EQUIVALENT = {"check_sample_weight_equivalence_on_dense_data": "is not equivalent"}
X, XY, TRUTH = quadrants(8, strength=6)


def at_least_two_clusters(model, name, value):
    """Some checks set one cluster to save time, and a classification needs two."""
    vars(model)[name] = 2 if name == "n_clusters" and type(value) is int and value == 1 else value


@pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
@pytest.mark.filterwarnings("ignore:.*does not inherit from")  # scikit-learn is not required
@pytest.mark.parametrize("method", ESTIMATORS)
def test_estimator_checks(method, monkeypatch):
    """The checks cannot pass weights. They test conventions, so a rough fit will do."""
    monkeypatch.setattr(method, "__setattr__", at_least_two_clusters, raising=False)
    model = method(2, tol=1e-2).without_geography()
    results = checks.check_estimator(model, on_fail=None, on_skip=None)
    failures = {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}
    expected = EXPECTED_FAILURES | (NOT_EQUIVALENT if method in COUNT_ROWS else {})
    assert len(results) > 40 and failures.keys() == expected.keys(), failures
    assert all(expected[name] in message for name, message in failures.items()), failures


@pytest.mark.parametrize("method", ESTIMATORS)
def test_clones_pickles_and_leaves_its_input(method):
    given = X.copy()
    model = method(3, random_state=5).fit_quietly(X, weights=weights.gravity(XY))
    twin = base.clone(model)
    assert twin.get_params() == model.get_params() and not hasattr(twin, "labels_")
    assert repr(twin) == f"{method.__name__}(n_clusters=3, random_state=5)"
    assert (pickle.loads(pickle.dumps(model)).labels_ == model.labels_).all()
    assert (X == given).all()


def test_a_pipeline_transforms_for_the_fit_and_for_predictions():
    skewed, w = np.exp(3 * X), weights.gravity(XY)
    steps = pipeline.make_pipeline(preprocessing.FunctionTransformer(np.log), FGWC(4))
    labels = steps.fit_predict(skewed, fgwc__weights=w)
    assert agreement(labels, TRUTH) > 0.95 and (steps.predict(skewed, weights=w) == labels).all()
    expected = FGWC(4).fit(X, weights=w).memberships_
    np.testing.assert_allclose(steps.predict_proba(skewed, weights=w), expected, atol=1e-6)
    assert agreement(FGWC(4).fit_quietly(skewed, weights=w).labels_, TRUTH) < 0.5


def test_probabilities_sum_to_one_in_a_context():
    context = np.where(np.arange(len(X)) < 5, 0, 0.3)
    shares = FCM(4).fit(X).predict_proba(X, context=context)
    assert np.isnan(shares[:5]).all()
    np.testing.assert_allclose(shares[5:], FCM(4).fit(X).memberships_[5:])


def test_no_seed_gives_other_starts():
    noise = np.random.default_rng(0).random((200, 5))
    # The default search often ends in the same place from other starts.
    unseeded = core.KMeans(12, n_init=1, search="restarts", random_state=None)
    models = [unseeded.clone().fit(noise) for _ in range(3)]
    assert len({model.inertia_ for model in models}) > 1
    found = core.evaluation.bootstrap_stability(models[0], core.evaluation.Ground.of(noise), runs=2)
    assert found.jaccard.shape == (2, 12)


def test_not_fitted_is_ours_and_theirs():
    with pytest.raises(exceptions.NotFittedError, match="FCM has not been fitted") as caught:
        FCM().predict(X)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), core.NotFittedError)
    code = (
        "import sys; from geodemo_cluster import *\n"
        "try: FCM().predict([[1]])\n"
        "except NotFittedError: sys.exit('sklearn' in sys.modules)\n"
        "sys.exit(1)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
