"""Pickles, copies, NumPy's generators, and parameters that a method does not have."""

import copy
import json
import pickle

import numpy as np
import pytest
from real_layers import ROOT
from samples import ESTIMATORS, quadrants

from geodemo_cluster import (
    FCM,
    AreaClassifier,
    Context,
    InputError,
    KMeans,
    SpatialMixture,
    evaluation,
    find_regions,
    load_model,
    save_model,
    subdivide,
    weights,
)
from geodemo_cluster.report import classification_report

pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
RATES = ["PctRural", "PctBach", "PctEld", "PctPov"]
NOISE = np.random.default_rng(0).random((100, 5))  # in which every seed finds other clusters
GENERATORS = [np.random.default_rng, np.random.RandomState]


@pytest.fixture(scope="module")
def georgia():
    path = ROOT / "resources/sample/georgia_counties_1990.gpkg"
    return pytest.importorskip("geopandas").read_file(path)


def twins(thing):
    return pickle.loads(pickle.dumps(thing)), copy.deepcopy(thing)


@pytest.mark.parametrize("method", ESTIMATORS)
def test_a_fitted_classifier_pickles_with_any_method(method, georgia):
    fitted = AreaClassifier(RATES, population="TotPop90", n_clusters=2, method=method(max_iter=10))
    fitted.fit(georgia)
    for twin in twins(fitted):
        assert (twin.labels_ == fitted.labels_).all() and twin.result_.equals(fitted.result_)


def test_a_copy_with_levels_classifies_and_reports_as_the_original_does(georgia):
    context = Context((("high", "PctPov", 5, 10),))
    fitted = AreaClassifier(RATES, n_clusters=3, subgroups=2, neighbourhood="queen")
    fitted.set_params(context=context).fit(georgia)
    page, other_areas = classification_report(fitted), georgia[40:]  # which fills its caches
    pickled, copied = twins(fitted)
    for twin in (pickled, copied):
        assert twin.result_.equals(fitted.result_) and twin.groups_.equals(fitted.groups_)
        assert twin.classify(other_areas).equals(fitted.classify(other_areas))
    assert classification_report(pickled) == page
    assert "Poor" in classification_report(copied.rename({1: "Poor"}))
    assert "Poor" not in set(fitted.groups_["name"])


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_generator_seeds_a_fit_that_its_saved_model_repeats(generator, tmp_path):
    model = KMeans(9, search="restarts", n_init=1, random_state=generator(1))
    first = model.fit(NOISE).inertia_
    assert model.clone(random_state=generator(1)).fit(NOISE).inertia_ == first
    assert model.fit(NOISE).inertia_ != first
    save_model(model, tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").fit(NOISE).inertia_ == model.inertia_


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize("key", ["random_state", "method__random_state"])
def test_a_classifier_stores_the_seed_that_it_drew(generator, key, tmp_path):
    areas = dict(zip("abcde", NOISE.T, strict=True))
    fitted = AreaClassifier(n_clusters=5, subgroups=2, method=KMeans(n_init=1))
    fitted.set_params(**{key: generator(1)}).fit(areas).save(tmp_path / "model.json")
    assert AreaClassifier.load(tmp_path / "model.json").fit(areas).result_.equals(fitted.result_)


@pytest.mark.parametrize("generator", GENERATORS)
def test_equal_generators_give_equal_studies_and_regions(generator):
    ground, w = evaluation.Ground.of(NOISE), weights.nearest(quadrants(10)[1], 4)

    def results():
        model = KMeans(6, n_init=1, random_state=generator(1))
        sweep = evaluation.sweep_clusters(model, ground, range(4, 9))
        return [
            *(trial.labels for trial in sweep.trials.values()),
            subdivide(model, NOISE, np.arange(100) % 3).labels,
            evaluation.bootstrap_stability(model.fit(NOISE), ground, runs=4).kept,
            find_regions(NOISE, w, 4, random_state=generator(1)).labels,
        ]

    np.testing.assert_array_equal(results(), results())


@pytest.mark.parametrize("seed", [-1, 0.5, "1"])
def test_any_other_seed_is_refused(seed):
    with pytest.raises(InputError, match="random_state"):
        FCM(2, random_state=seed).fit(NOISE)


@pytest.mark.parametrize("model", [KMeans(3), SpatialMixture(3, strength=0)], ids=repr)
def test_a_method_without_a_fuzzifier_takes_none_but_opens_a_file_that_has_one(model, tmp_path):
    with pytest.raises(TypeError, match="fuzzifier"):
        type(model)(fuzzifier=2)
    with pytest.raises(InputError, match="no parameter 'fuzzifier'"):
        model.set_params(fuzzifier=2)
    save_model(model.fit(NOISE), path := tmp_path / "model.json")
    stored = json.loads(path.read_text("utf-8"))
    stored["levels"][0]["parameters"]["fuzzifier"] = 2
    path.write_text(json.dumps(stored))
    assert (load_model(path).predict(NOISE) == model.labels_).all()
