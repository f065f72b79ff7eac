import json
from pathlib import Path

import numpy as np
import pytest
from samples import ESTIMATORS, quadrants

from geodemo_cluster import (
    FCM,
    KFGC,
    PCM,
    AreaClassifier,
    InputError,
    SpatialFCM,
    Variable,
    load_model,
    save_model,
    weights,
)

X, XY, _ = quadrants(10, strength=4)
X[3, 0] = X[4, :5] = np.nan
W = weights.gravity(XY)
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize(
    "model", [*(m(4) for m in ESTIMATORS), SpatialFCM(4, robust=True, noise=True)], ids=repr
)
def test_a_saved_model_repeats_its_result(model, tmp_path):
    save_model(model.fit_quietly(X, weights=W), tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    result = loaded.classify(X, weights=W)
    assert (result.labels == model.labels_).all() and loaded.notes_ == model.notes_
    for name, values in model.result_.by_cluster.items():
        np.testing.assert_allclose(result.by_cluster[name], values, atol=1e-9)
    if not model.uses_geography:
        for rows in (slice(3, 4), slice(0, 30)):
            assert (loaded.predict(X[rows]) == model.labels_[rows]).all()


def test_every_setting_of_a_variable_is_stored(tmp_path):
    variables = [
        Variable("a", "Share", "a", "total", "ihs", 2, "Homes", in_names=False),
        Variable("b"),
    ]
    areas = {"a": abs(X[5:, 0]), "b": X[5:, 1], "total": np.full(95, 10)}
    fitted = AreaClassifier(variables, n_clusters=2, method=FCM()).fit(areas)
    fitted.save(tmp_path / "model.json")
    loaded = AreaClassifier.load(tmp_path / "model.json").variables_
    assert loaded == fitted.variables_ and [v.in_names for v in loaded] == [False, None]


def test_frames_are_matched_by_name():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X, columns=list("abcdef"))
    model = FCM(4).fit_quietly(frame)
    assert (model.predict(frame[list("fedcba")].assign(g=1)) == model.labels_).all()
    with pytest.raises(InputError, match="missing: 'c'"):
        model.predict(frame.drop(columns="c"))
    with pytest.raises(InputError, match="6 fields, and X has 5"):
        model.predict(X[:, :5])


def test_version_1_still_opens():
    model = load_model(FIXTURES / "model_v1.json")
    areas = [[0.5, 101], [9, 140], [5, np.nan]]
    found = model.classify(areas, weights=weights.gravity([[0, 0], [1, 0], [3, 0]]))
    expected = json.loads((FIXTURES / "model_v1_memberships.json").read_text("utf-8"))
    assert isinstance(model, KFGC) and found.labels[0] != found.labels[1]
    np.testing.assert_allclose(found.memberships, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"version": 1', '"version": 4'), "version 4.*Upgrade"),
        (lambda text: text[:-20], "damaged"),
        (lambda text: text.replace("spreads", "spread"), "lacks 'spreads'"),
        (lambda text: "[" * 10**5, "damaged"),
        (lambda text: "{}", "not a GeoDemo model"),
    ],
)
def test_bad_files(change, message, tmp_path):
    (tmp_path / "model.json").write_text(change((FIXTURES / "model_v1.json").read_text("utf-8")))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.json")


def test_absent_file_and_byte_order_mark(tmp_path):
    with pytest.raises(InputError, match="Could not read"):
        load_model(tmp_path / "model.json")
    (tmp_path / "model.json").write_text(
        (FIXTURES / "model_v1.json").read_text("utf-8"), "utf-8-sig"
    )
    assert load_model(tmp_path / "model.json").n_clusters == 2


def slots(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from slots(value)


@pytest.mark.parametrize(
    "model", [KFGC(3), PCM(3), SpatialFCM(3, robust=True, noise=True)], ids=repr
)
def test_fuzzed_files_load_soundly_or_are_refused(model, tmp_path):
    path, rng, refused = tmp_path / "model.json", np.random.default_rng(0), 0
    save_model(model.fit_quietly(X, weights=W), path)
    text = path.read_text("utf-8")
    odd = [None, -1, 0, 10**400, 1e308, float("nan"), "x", "", [], [[]], [1, 2], {}, {"m": 1}, True]
    for _ in range(400):
        stored = json.loads(text)
        node, key = (found := list(slots(stored)))[rng.integers(len(found))]
        node[key] = odd[rng.integers(len(odd))]
        if rng.random() < 0.2:
            del node[key]
        path.write_text(json.dumps(stored))
        try:
            U = load_model(path).classify(X[5:], weights=weights.gravity(XY[5:])).memberships
        except InputError:
            refused += 1
        else:
            assert np.isfinite(U).all()
    assert 100 < refused < 400


def test_columns_are_never_mismatched():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X, columns=[f"x{j}" for j in range(6)][::-1])
    model = FCM(4).fit_quietly(frame)
    assert (model.predict(X) == model.labels_).all()
    start = pd.DataFrame(model.centers_, columns=frame.columns).iloc[:, ::-1]
    assert (FCM(4, init=start, tol=0, max_iter=1).fit_quietly(frame).labels_ == model.labels_).all()
    with pytest.raises(InputError, match="different names"):
        model.fit(frame.set_axis(list("aabcde"), axis=1))


def test_only_what_can_be_read_back_is_saved(tmp_path):
    with pytest.raises(InputError, match="not been fitted"):
        save_model(FCM(), tmp_path / "model.json")
    with pytest.raises(InputError, match="each of the 4"):
        save_model(FCM(4).fit_quietly(X), tmp_path / "model.json", ["one"])
