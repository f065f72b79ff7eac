import numpy as np
import pytest
from real_layers import needs_shared
from samples import ESTIMATORS, Case, codes, plain_distances, plain_fuzzy, plain_mean, quadrants

from geodemo_cluster import (
    FCM,
    FPCM,
    IT2FPCM,
    PCM,
    PFCM,
    GeoDemoWarning,
    InputError,
    ZhangFPCM,
    load_model,
    save_model,
    weights,
)

X, XY, _ = quadrants(12, strength=4)
EXACT = {"init": X[[0, 11, -12, -1]], "fuzzifier": 1.4, "scaling": None, "tol": 1e-12}


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "fcm_m1.5",
        "fcm_m2",
        "fpcm",
        "fpcm_m3_peerbug",
        "pcm",
        "pcm_eta1.5",
        "pfcm",
        "pfcm_a1_b3_eta2.5",
        "pfcm_m1.5_peerbug",
    ],
)
def test_matches_ppclust(name):
    case, family = Case(f"ppclust_{name}"), name.split("_")[0]
    p, prefix = case.parameters, "textbook_" if "peerbug" in name else ""
    p.setdefault("m", 2)
    if family == "fcm":
        model = FCM(**case.exact())
    elif family == "fpcm":
        model = FPCM(eta=p["eta"], **case.exact())
    else:
        given = {"eta": p["eta"], "scales": case.info["omega"], **case.exact("centres_after_fcm")}
        model = PCM(iterate=True, **given) if family == "pcm" else PFCM(a=p["a"], b=p["b"], **given)
    case.check(model.fit_quietly(case["attributes"]), prefix)
    if family != "fcm":
        np.testing.assert_allclose(
            model.own_typicalities_, case[f"{prefix}typicalities"], atol=1e-6
        )


def relative(D, p):
    return plain_fuzzy(D.T, p).T


def fcm_spread(V):
    Q = plain_fuzzy(plain_distances(X, V), 1.4) ** 1.4
    return (Q * plain_distances(X, V)).sum(axis=0) / Q.sum(axis=0)


def test_centres_are_fixed_points_of_each_rule():
    g = fcm_spread(FCM(4, **EXACT).fit(X).centers_)

    def zhang(D):
        t = 1 / (1 + D / g)
        return [plain_fuzzy(t * D, 1.4) ** 1.4 * t**2]

    def type_2(D):
        u = np.sort([plain_fuzzy(D, 1.2), plain_fuzzy(D, 1.6)], axis=0)
        return u**1.4 + np.sort([relative(D, 1.5), relative(D, 2.5)], axis=0) ** 2

    rules = [
        (FPCM(4), lambda D: [plain_fuzzy(D, 1.4) ** 1.4 + relative(D, 2) ** 2]),
        (PFCM(4, a=2, b=3), lambda D: [2 * plain_fuzzy(D, 1.4) ** 1.4 + 3 / (1 + 3 * D / g) ** 2]),
        (PCM(4, iterate=True), lambda D: [1 / (1 + D / g) ** 2]),
        (ZhangFPCM(4), zhang),
        (IT2FPCM(4), type_2),
    ]
    for model, pulls in rules:
        V = model.set_params(**EXACT).fit_quietly(X).centers_
        means = [plain_mean(Q, X) for Q in pulls(plain_distances(X, V))]
        np.testing.assert_allclose(np.mean(means, axis=0), V, atol=1e-8)


def test_outputs_come_from_the_final_centres():
    model = IT2FPCM(4, **EXACT).fit(X)
    D = plain_distances(X, model.centers_)
    lower, upper = np.sort([plain_fuzzy(D, 1.2), plain_fuzzy(D, 1.6)], axis=0)
    assert (model.labels_ == D.argmin(axis=1)).all()
    np.testing.assert_allclose(model.memberships_, plain_fuzzy(D, 1.4))
    np.testing.assert_allclose(model.typicalities_, 1 / (1 + D / fcm_spread(model.centers_)))
    np.testing.assert_allclose([model.lower_, model.upper_], [lower, upper])
    second = np.sort(upper, axis=1)[:, -2]
    assert (model.ambiguous_ == (second > lower.max(axis=1))).all()


def test_outlier_is_flagged():
    data = X.copy()
    data[7] = 7
    assert list(np.flatnonzero(PCM(4).fit(data).outliers_)) == [7]


def test_limits_of_the_methods():
    fcm, pal = FCM(4, **EXACT).fit(X), FPCM(4, **EXACT).fit(X)
    points = IT2FPCM(4, fuzzifier_range=(1.4, 1.4), typicality_range=(2, 2), **EXACT).fit(X)
    np.testing.assert_allclose(points.centers_, pal.centers_, atol=1e-9)
    np.testing.assert_allclose(PCM(4, **EXACT).fit(X).centers_, fcm.centers_)
    np.testing.assert_allclose(
        ZhangFPCM(4, scale_factor=1e12, **EXACT).fit(X).centers_, fcm.centers_, atol=1e-8
    )
    many = FPCM(4, **EXACT).fit(np.tile(X, (100, 1)))
    assert abs(many.centers_ - fcm.centers_).max() < abs(pal.centers_ - fcm.centers_).max() / 100


@pytest.mark.parametrize("method", [PCM, FPCM, PFCM, ZhangFPCM, IT2FPCM])
def test_whole_weights_equal_repeated_rows(method):
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    weighted, repeated = (
        method(4).fit(X, sample_weight=counts),
        method(4).fit(X.repeat(counts, axis=0)),
    )
    np.testing.assert_allclose(weighted.centers_, repeated.centers_, atol=1e-6)


def test_coinciding_centres():
    blurred = quadrants(20, strength=1.5)[0]
    with pytest.warns(GeoDemoWarning) as caught:
        PCM(4, iterate=True).fit(blurred)
    assert "known to coincide" in str(caught[0].message)
    skewed = np.random.default_rng(0).lognormal(0, 0.7, (400, 1)) * (blurred + 2)
    assert "merged" in codes(PFCM(6, a=1, fuzzifier=1.4).fit_quietly(skewed))
    assert codes(PFCM(6, fuzzifier=1.4).fit(skewed)) == ["membership_weight_raised"]


def test_output_can_be_smoothed():
    w, plain = weights.nearest(XY), IT2FPCM(4, **EXACT).fit(X)
    smooth = IT2FPCM(4, alpha=0.6, **EXACT).fit(X, weights=w)
    assert (smooth.centers_ == plain.centers_).all() and (
        smooth.typicalities_ == plain.typicalities_
    ).all()
    for name in ("memberships_", "lower_", "upper_"):
        M = getattr(plain, name)
        np.testing.assert_allclose(getattr(smooth, name), 0.6 * M + 0.4 * (w @ M))


@pytest.mark.parametrize("method", [m for m in ESTIMATORS if hasattr(m, "scale_factor")])
def test_a_scale_factor_changes_the_fit_or_is_refused(method, tmp_path):
    plain, other = method(4).fit_quietly(X), method(4, scale_factor=0.3)
    if method.__name__ not in ("FPCM", "IT2FPCM", "GIT2FPCM", "PGIT2FPCM"):
        assert other.fit_quietly(X).objective_ != pytest.approx(plain.objective_, rel=1e-6)
        return
    with pytest.raises(InputError, match="has no scale factor"):
        other.fit(X)
    save_model(plain.set_params(scale_factor=0.3), tmp_path / "old.json")
    loaded = load_model(tmp_path / "old.json")
    assert (loaded.predict(X) == plain.labels_).all()
    assert (loaded.clone().fit_quietly(X).labels_ == plain.labels_).all()
