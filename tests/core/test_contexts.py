import numpy as np
import pytest
from samples import plain_distances, plain_fuzzy, plain_mean, quadrants

from geodemo_cluster import FGWC, KFGC, InputError, weights
from geodemo_cluster.data import contexts
from geodemo_cluster.engine.screening import Status

X, XY, _ = quadrants(12)
W = weights.gravity(XY)


@pytest.mark.parametrize("method", [FGWC, KFGC])
def test_context_of_1_changes_nothing_and_of_0_removes_areas(method):
    def fit(rows=slice(None), **context):
        return method(3).fit(X[rows], weights=weights.gravity(XY[rows]), **context)

    assert (fit(context=np.ones(len(X))).memberships_ == fit().memberships_).all()
    inside = XY.sum(axis=1) < 14
    model = fit(context=inside)
    np.testing.assert_allclose(model.memberships_[inside], fit(inside).memberships_, atol=1e-9)
    assert (model.labels_[~inside] == -1).all()
    assert (model.result_.status[~inside] == Status.OUTSIDE_CONTEXT).all()


@pytest.mark.parametrize("constraint", ["sum", "max"])
def test_follows_the_equations(constraint):
    f, V = np.random.default_rng(0).uniform(0.05, 1, (len(X), 1)), X[[0, 11, -1]]
    model = FGWC(
        3, init=V, fuzzifier=1.3, scaling=None, tol=0, max_iter=5, context_constraint=constraint
    )
    model.fit(X, weights=W, context=f[:, 0])
    for _ in range(6):
        U, last = plain_fuzzy(plain_distances(X, V), 1.3), V
        U = 0.7 * U + 0.3 * (W @ (f * U)) / (W @ f)
        Y = f * U / getattr(U, constraint)(axis=1, keepdims=True)
        V = plain_mean(Y**1.3, X)
    np.testing.assert_allclose(model.centers_, last)
    np.testing.assert_allclose(model.memberships_, Y)
    assert model.objective_ == pytest.approx((Y**1.3 * plain_distances(X, last)).sum())


def test_shapes_and_their_combination():
    values = [*range(11), np.nan]
    high, low = contexts.high(values), contexts.low(values)
    np.testing.assert_allclose(high, [0, 0, 0, 0, 0, 0, 0.25, 0.5, 0.75, 1, 1, 0])
    np.testing.assert_allclose(low[:11], high[10::-1])
    near = contexts.near(values, 7, 2)
    assert list(near[5:10]) == [0, 0.5, 1, 0.5, 0]
    assert list(contexts.combine([high, near])[6:9]) == [0.25, 0.5, 0.5]
    assert list(contexts.combine([high, near], "product")[6:9]) == [0.125, 0.5, 0.375]
    assert list(contexts.high([0] * 20 + [1])) == [0] * 20 + [1]


@pytest.mark.parametrize(
    ("value", "message"), [(2, "2 in row 0.*from 0 to 1"), (0, "context of zero")]
)
def test_bad_context(value, message):
    with pytest.raises(InputError, match=message):
        FGWC(3).fit(X, weights=W, context=np.full(len(X), value))
