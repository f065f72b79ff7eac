"""scikit-learn's conventions, by its own checks and in its own tools."""

import pickle
import subprocess
import sys
import warnings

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
ONE_CLUSTER = "It asks for one cluster, and a classification needs two."
WORDING = "It wants scikit-learn's words, and ours are for analysts."
EXCEPTIONS = {
    "check_dont_overwrite_parameters": ONE_CLUSTER,
    "check_methods_subset_invariance": ONE_CLUSTER,
    "check_fit2d_1sample": ONE_CLUSTER,
    "check_fit2d_1feature": ONE_CLUSTER,
    "check_fit2d_predict1d": ONE_CLUSTER,
    "check_n_features_in_after_fitting": WORDING,
    "check_estimators_empty_data_messages": WORDING,
    "check_dtype_object": "A value that is no number is an InputError, not a TypeError.",
}
X, XY, TRUTH = quadrants(8, strength=6)


def without_geography(method):
    """The checks cannot pass weights."""
    model = method(3)
    return model.with_strength(model.strengths[1][0]) if model.uses_geography else model


with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*does not inherit from")  # scikit-learn is not required
    every_check = checks.parametrize_with_checks(
        [
            without_geography(m)
            for m in (core.KMeans, FGWC, core.KFGC, core.SpatialFCM, core.IT2FPCM)
        ],
        expected_failed_checks=lambda _: EXCEPTIONS,
        xfail_strict=True,
    )


@pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
@every_check
def test_estimator_checks(estimator, check):
    check(estimator)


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
    models = [core.KMeans(12, n_init=1, random_state=None).fit(noise) for _ in range(3)]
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
