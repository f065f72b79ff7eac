"""Every method and neighbourhood through Processing, held against the Python API."""

import numpy as np
import pytest
from geodemo import geodemo_cluster as core
from geodemo.geodemo_cluster import weights
from geodemo.geodemo_cluster.compute import installed
from geodemo.geodemo_cluster.data import contexts
from geodemo.processing_provider import settings
from helpers import grid, make_layer, on_grid, run
from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsProcessingException
from scipy.spatial.distance import cdist

COLUMNS, SHAPES = grid()
X, PEOPLE = np.transpose([COLUMNS[name] for name in "abcd"]), COLUMNS["people"]
XY = np.mgrid[:8, :8].reshape(2, -1).T * 1000.0
APART = cdist(XY, XY)
ROOK, QUEEN = 1.0 * (APART == 1000), 1.0 * (APART < 1500)
GRAVITY, SIM2, NEAREST = (
    weights.gravity(XY, PEOPLE),
    weights.sim2(XY, PEOPLE, ROOK),
    weights.nearest(XY),
)


def planar(algorithm, **parameters):
    return run(algorithm, on_grid(make_layer(COLUMNS, SHAPES, crs="")), **parameters)


def check(outcome, model, w, **fit_parameters):
    model.set_params(n_clusters=3).fit_quietly(X, weights=w, **fit_parameters)
    np.testing.assert_allclose(outcome.memberships(3), model.memberships_, atol=1e-6)
    return model


@pytest.mark.parametrize(
    ("algorithm", "parameters", "model", "w"),
    [
        ("fgwc", {"METHOD": 1}, core.NE(), weights.from_sparse(ROOK)),
        ("fgwc", {"SEARCH": 1, "SEARCH_OBJECTIVE": 1}, core.FGWC(search="aco"), GRAVITY),
        ("fgwc", {"NEIGHBOURHOOD": 2, "NEIGHBOURS": 3}, core.FGWC(), weights.nearest(XY, 3)),
        ("fgwc", {"NEIGHBOURHOOD": 3, "RADIUS": 1500}, core.FGWC(), weights.from_sparse(QUEEN)),
        ("fgwc", {"NEIGHBOURHOOD": 4}, core.FGWC(), weights.from_sparse(QUEEN)),
        (
            "fgwc",
            {"NEIGHBOURHOOD": 5, "POPULATION_POWER": 1},
            core.FGWC(),
            weights.from_sparse(ROOK * PEOPLE),
        ),
        ("kfgc", {}, core.KFGC(), SIM2),
        ("kfgc", {"METHOD": 1, "BETA": 0.1, "BORDER_POWER": 0}, core.MIPFGWC(beta=0.1), GRAVITY),
        (
            "kfgc",
            {"METHOD": 2, "MIX": "1; 0.2; 0.5", "TAU": 1.5},
            core.IPFGWC(mix=(1, 0.2, 0.5), tau=1.5),
            GRAVITY,
        ),
        (
            "kfgc",
            {"ORDER_FIELD": "id", "TYPICALITY_SHARES": "1;0;0"},
            core.KFGC(typicality_shares=(1, 0, 0)),
            SIM2.in_order(np.arange(64)),
        ),
        ("spatialfcm", {}, core.NeighborPriorFCM(), NEAREST),
        ("spatialfcm", {"METHOD": 1, "ROBUST": True}, core.SpatialFCM(robust=True), NEAREST),
        (
            "spatialfcm",
            {"METHOD": 2, "NOISE": True},
            core.SpatialFCM(beta=0.5, noise=True),
            NEAREST,
        ),
        ("spatialfcm", {"METHOD": 3}, core.SpatialFCM(beta=0.5, lag_weight=0), None),
        ("possibilistic", {"METHOD": 0}, core.FCM(), None),
        ("possibilistic", {"METHOD": 1}, core.PCM(), None),
        ("possibilistic", {"METHOD": 2, "ALPHA": 0.7}, core.FPCM(alpha=0.7), GRAVITY),
        ("possibilistic", {"METHOD": 3, "MEMBERSHIP_WEIGHT": 3}, core.PFCM(a=3), None),
        ("possibilistic", {"METHOD": 4}, core.ZhangFPCM(), None),
        (
            "possibilistic",
            {"FUZZIFIER_RANGE": "1.2;1.8"},
            core.IT2FPCM(fuzzifier_range=(1.2, 1.8)),
            None,
        ),
        ("granular", {}, core.GrFPCM(), None),
        ("granular", {"METHOD": 1, "GRANULES": 20}, core.GIT2FPCM(n_granules=20), None),
        ("granular", {"METHOD": 2}, core.PGIT2FPCM(), None),
        ("granular", {"METHOD": 3, "DROP_NOISE": False}, core.AGrIT2FPCM(drop_noise=False), None),
    ],
)
def test_equals_python_and_its_model_repeats_it(algorithm, parameters, model, w, tmp_path):
    path = str(tmp_path / "model.json")
    outcome = planar(algorithm, MODEL=path, **parameters)
    result = check(outcome, model, w).result_
    for key, prefix in {
        "typicalities": "t",
        "hesitations": "h",
        "lower": "lo",
        "upper": "hi",
    }.items():
        if key in result.by_cluster:
            np.testing.assert_allclose(
                outcome.memberships(3, prefix), result.by_cluster[key], atol=1e-6
            )
    for key, field in {"outlier": "outlier", "ambiguous": "unsure", "granule": "granule"}.items():
        if key in result.by_area:
            assert outcome.column(field) == list(result.by_area[key] + (key == "granule"))
    assert all(len(name) <= 8 for name in outcome.layer.fields().names())
    applied = run("applymodel", {"INPUT": make_layer(COLUMNS, SHAPES, crs=""), "MODEL": path})
    np.testing.assert_allclose(applied.memberships(3), outcome.memberships(3), atol=1e-9)


@pytest.mark.parametrize("algorithm", ["possibilistic", "granular"])
def test_plain_tables_get_no_talk_of_geometry(algorithm):
    outcome = run(algorithm, on_grid(make_layer(COLUMNS)))
    assert set(outcome.column("status")) == {"ok"} and not outcome.log.warnings
    assert outcome["COHERENCE"] is None and outcome["EXPLAINED"] > 0.5


@pytest.mark.parametrize(
    ("algorithm", "model", "w"), [("fgwc", core.FGWC(), GRAVITY), ("kfgc", core.KFGC(), SIM2)]
)
def test_contexts(algorithm, model, w, tmp_path):
    path, d, people = str(tmp_path / "model.json"), X[:, 3], np.array(PEOPLE)
    shapes = {
        "CONTEXT_HIGH": ["people"],
        "CONTEXT_NEAR": ["d"],
        "CONTEXT_VALUES": "10",
        "CONTEXT_COMBINE": 1,
    }
    outcome = planar(
        algorithm,
        CONTEXT="y(centroid($geometry)) > 1000",
        CONTEXT_CONSTRAINT=1,
        MODEL=path,
        **shapes,
    )
    f = contexts.high(people) * contexts.near(d, 10) * (XY[:, 1] > 0)
    check(outcome, model.set_params(context_constraint="max"), w, context=f)
    assert [status == "outside context" for status in outcome.column("status")] == list(f == 0)
    grey = outcome.layer.renderer().categories()[-1]
    assert grey.symbol().color().name() == "#c8c8c8"
    half = make_layer({name: values[:32] for name, values in COLUMNS.items()}, SHAPES[:32], crs="")
    applied = run(
        "applymodel", {"INPUT": half, "MODEL": path}, CONTEXT="y(centroid($geometry)) > 1000"
    )
    np.testing.assert_allclose(np.nan_to_num(applied.numbers("u_max")[:, 0]), f[:32])
    check(
        planar(algorithm, CONTEXT_LOW=["d"]),
        model.set_params(context_constraint="sum"),
        w,
        context=contexts.low(d),
    )


@pytest.mark.parametrize(
    ("algorithm", "parameters", "message"),
    [
        ("fgwc", {"CONTEXT": "people"}, "context is .* in feature 1.*from 0 to 1"),
        ("fgwc", {"CONTEXT": "nope > 1"}, "nope"),
        ("fgwc", {"CONTEXT_NEAR": ["a"]}, "one value for each"),
        ("fgwc", {"NEIGHBOURHOOD": 3}, "radius"),
        ("fgwc", {"NEIGHBOURHOOD": 7}, "DISTANCE_TABLE"),
        ("fgwc", {"BACKEND": 3}, "cuda cannot run here"),
        ("kfgc", {"BETA": 0.3, "GAMMA": 0.3}, "sum to 1"),
        ("kfgc", {"MIX": "1,0.1,1"}, "separated by semicolons"),
        ("kfgc", {"ORDER_FIELD": "people"}, "different number for every area"),
    ],
)
def test_refusals(algorithm, parameters, message):
    if "BACKEND" in parameters and installed("cupy"):
        pytest.skip("CuPy is installed")
    with pytest.raises(QgsProcessingException, match=message):
        planar(algorithm, **parameters)


def test_points_have_no_borders():
    points = make_layer(COLUMNS, [f"POINT({x} {y})" for x, y in XY], crs="", kind="Point")
    check(run("kfgc", on_grid(points)), core.KFGC(), GRAVITY)
    with pytest.raises(QgsProcessingException, match="need polygons"):
        run("fgwc", on_grid(points), NEIGHBOURHOOD=4)


def test_a_setting_of_another_method_gets_a_warning():
    assert "ignored" in planar("spatialfcm", ROBUST=True).log.warnings[0]


def test_device_setting_is_on_the_options_page_and_is_obeyed():
    setting = ProcessingConfig.settings[settings.DEVICE]
    assert settings.chosen_backend() == "auto" and setting.group == "GeoDemo Cluster"
    setting.setValue(setting.options[2])
    try:
        assert (
            settings.chosen_backend() == "cuda" and "on numpy" in planar("fgwc", BACKEND=1).log.text
        )
    finally:
        setting.setValue(setting.options[0])
