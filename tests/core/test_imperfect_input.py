import numpy as np
import pytest
from samples import codes, plain_distances, plain_fuzzy, quadrants

from geodemo_cluster import FCM, FGWC, GeoDemoWarning, InputError, weights
from geodemo_cluster.engine.screening import Status


def test_incomplete_areas_need_half_of_the_values():
    X, xy, _ = quadrants()
    X[0, :3] = X[1, :4] = np.nan
    with pytest.warns(GeoDemoWarning, match=r"'x0' \(2\).*'x3' \(1\)"):
        model = FGWC(4).fit(X, weights=weights.gravity(xy))
    kept = np.arange(len(X)) != 1
    without = FGWC(4, init=model.centers_, tol=1e-9)
    without.fit_quietly(X[kept], weights=weights.gravity(xy[kept]))
    np.testing.assert_allclose(model.memberships_[kept], without.memberships_, atol=1e-4)
    assert list(model.result_.status[:3]) == [
        Status.PARTIAL,
        Status.TOO_FEW_VALUES,
        Status.COMPLETE,
    ]
    assert (
        model.labels_[0] >= 0 and model.labels_[1] == -1 and np.isnan(model.memberships_[1]).all()
    )


def test_missing_is_not_read_as_zero_or_as_the_mean():
    X = quadrants()[0] + 50
    X[0, :2] = np.nan
    model = FCM(4, scaling=None).fit_quietly(X)
    expected = plain_fuzzy(plain_distances(X[:1, 2:], model.centers_[:, 2:]), model.fuzzifier_)
    np.testing.assert_allclose(model.memberships_[:1], expected)


def test_constant_and_empty_fields_are_ignored_even_with_gaps_or_rounding():
    X = quadrants()[0]
    flat = np.where(np.arange(len(X)) % 2, 0.1 + 0.2, 0.3)
    flat[:5] = np.nan
    model = FCM(4).fit_quietly(np.column_stack([flat, X, np.full(len(X), np.nan)]))
    assert codes(model) == ["data_empty_fields", "data_constant"]
    np.testing.assert_allclose(model.memberships_, FCM(4).fit(X).memberships_, atol=1e-9)
    np.testing.assert_allclose(model.centers_[:, 0], 0.3)


def test_one_field_alone():
    model = FCM(2).fit([1, 1.1, 0.9, 5, 5.1])
    assert list(model.labels_) == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("value", "rows", "code"),
    [(-999, 1, "data_codes"), (7777, 3, "data_suspect_codes"), (-3.4e38, 2, "data_codes")],
)
def test_no_data_code(value, rows, code):
    X = quadrants()[0] + 10
    X[:rows, 2] = value
    notes = FCM(4).fit_quietly(X).notes_
    assert any(n.code == code and n.warning and "'x2'" in n.text for n in notes)


def test_flags_and_floors_are_not_no_data_codes():
    X = quadrants()[0]
    assert not codes(FCM(4).fit(np.column_stack([X.clip(0), X[:, 0] > 0])))


def test_data_frames_with_text_and_nullable_columns():
    pd = pytest.importorskip("pandas")
    X = quadrants()[0].round(3)
    frame = pd.DataFrame(X, columns=list("abcdef")).astype({"a": "Float64", "b": str})
    frame.loc[0, "a"], frame.loc[1, "b"] = pd.NA, " "
    X[0, 0] = X[1, 1] = np.nan
    model = FCM(4).fit_quietly(frame)
    np.testing.assert_allclose(model.memberships_, FCM(4).fit_quietly(X).memberships_)
    frame.loc[2, "b"] = "many"
    with pytest.raises(InputError, match="'b' holds 'many' in row 2"):
        model.fit(frame)


@pytest.mark.parametrize(
    ("X", "parameters", "message"),
    [
        ([[1, 2], [1, 2], [3, 4], [3, 4]], {"n_clusters": 3}, "there are 2. Ask for fewer"),
        ([[1, 2], [np.inf, 3]], {}, "'x0' is infinite in row 1"),
        ([[1, 1], [1, 1]], {}, "do not differ"),
        (np.where(np.eye(3), 1, np.nan).repeat(2, 0) * np.c_[1:7], {}, "No area has half of the"),
        (np.empty((0, 2)), {}, "nothing to cluster"),
        ([[1, 2], [3]], {}, "differ in length"),
        (np.eye(9), {"fuzzifier": 1}, "fuzzifier.*greater than 1"),
        (np.eye(9), {"fuzzifier": "high"}, "fuzzifier"),
        (np.eye(9), {"alpha": 1.2}, "alpha.*at most 1"),
        (np.eye(9), {"n_clusters": 101}, "at most 100"),
        (np.eye(9), {"n_clusters": 2.5}, "whole number"),
        (np.eye(9), {"scaling": "log"}, "scaling must be one of"),
        (np.eye(9), {"backend": "fast"}, "backend must be one of"),
        (np.eye(9), {"init": np.eye(2)}, r"shape \(2, 9\)"),
        (np.eye(9), {}, "needs spatial weights"),
    ],
)
def test_refusals_name_the_cause(X, parameters, message):
    with pytest.raises(InputError, match=message):
        FGWC(**{"n_clusters": 2} | parameters).fit(X)


def test_weights_must_fit_the_data():
    with pytest.raises(InputError, match="join 2 areas, but X has 9"):
        FGWC(2).fit(np.eye(9), weights=weights.gravity(np.eye(2)))
    with pytest.raises(InputError, match="not be ndarray"):
        FGWC(2).fit(np.eye(9), weights=np.eye(9))
