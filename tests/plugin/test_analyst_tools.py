import gc
import html
import json
import os
import weakref
from pathlib import Path

import numpy as np
import pytest
from every_algorithm import SECOND_LAYERS, TABLE
from geodemo.geodemo_cluster.classification.colours import appearance
from geodemo.geodemo_cluster.classification.level import FAMILY_REACH
from geodemo.geodemo_cluster.compute.libraries import installed
from geodemo.processing_provider.provider import ALGORITHMS
from geodemo.processing_provider.styling.description import Description
from helpers import GEORGIA, ON_GEORGIA, RATES, Log, column, grid, make_layer, on_grid, run
from qgis.core import QgsProcessingException, QgsVectorLayer
from real_layers import ROOT


def test_prepared_fields_feed_a_clustering_also_from_a_shapefile(tmp_path):
    columns, shapes = grid()
    columns["a_long_name"], columns["a_long_name_too"], columns["people"][0] = (
        columns["a"],
        columns["b"],
        0.0,
    )
    parameters = {
        "INPUT": make_layer(columns, shapes),
        "FIELDS": ["a_long_name", "a_long_name_too"],
    }
    outcome = run(
        "preparevariables",
        parameters,
        DENOMINATORS=["people"],
        PRESET=1,
        OUTPUT=str(tmp_path / "p.shp"),
    )
    rates = np.arcsinh(100 * np.array(columns["b"][1:]) / columns["people"][1:])
    found = outcome.column(outcome["PREPARED_FIELDS"].split(";")[1])
    assert found[0] is None and found[1:] == pytest.approx((rates - rates.min()) / np.ptp(rates))
    clustered = run(
        "fgwc", {"INPUT": outcome.layer, "FIELDS": outcome["PREPARED_FIELDS"], "CLUSTERS": 2}
    )
    assert set(clustered.column("cluster")) == {None, 1, 2}


@pytest.mark.parametrize("method", [0, 1, 2])
def test_selected_fields_leave_out_noise_and_copies(method):
    columns, _ = grid(16)
    columns["copy"] = columns["a"]
    outcome = run(
        "selectvariables",
        {"INPUT": make_layer(columns), "FIELDS": [*"abcd", "copy"]},
        METHOD=method,
    )
    assert outcome["SELECTED_FIELDS"].split(";") == ["a", "b", "c"]
    assert outcome.column("verdict")[3:] == ["noise", ["redundant", "repeat", "repeat"][method]]
    assert outcome.column("core")[:3] == ([0, 1, 1] if method == 0 else [0, 0, 0])


def test_links_are_drawn_and_islands_named(tmp_path):
    columns, shapes = grid(3)
    shapes[8] = "POLYGON((9000 0,9100 0,9100 100,9000 0))"
    parameters = {
        "INPUT": make_layer(columns, shapes),
        "NEIGHBOURHOOD": 5,
        "ID_FIELD": "id",
        "LINKS": 4,
    }
    outcome = run("weights", parameters, OUTPUT=str(tmp_path / "links.gpkg"))
    assert (outcome["ISLANDS"], outcome["COMPONENTS"], outcome.layer.featureCount()) == (1, 2, 20)
    assert outcome["HALF_DISTANCE"] == pytest.approx(1, rel=0.01) and "00008" in outcome.log.text
    first = next(outcome.layer.getFeatures())
    assert (first["target"], first["share"]) == ("00000", 0.5)
    assert (
        first.geometry().length() == pytest.approx(1000)
        and outcome.layer.renderer().classAttribute() == "share"
    )


def test_choose_and_compare(tmp_path):
    parameters, report = on_grid(make_layer(*grid(12))), tmp_path / "report.html"
    sweep = run("chooseclusters", parameters, METHOD=0, MAX_CLUSTERS=6, REPORT=str(report))
    assert sweep["RECOMMENDED"] == 3 and sweep.layer.featureCount() == 20
    assert report.read_text().count("<svg") == 8 * installed("matplotlib")
    row = list(zip(sweep.column("clusters"), sweep.column("strength"), strict=True)).index((3, 0.7))
    fitted = run("fgwc", parameters)
    assert sweep.column("xie_beni")[row] == pytest.approx(fitted["XIE_BENI"])
    compared = run("comparemethods", parameters, METHODS=list(range(19)), REPORT=str(report))
    assert compared.column("coherence")[0] == pytest.approx(fitted["COHERENCE"])
    assert min(compared.column("agreement")) > 0.8 and "AGrIT2FPCM" in report.read_text()


def test_stability_of_a_saved_model(tmp_path):
    model, report = str(tmp_path / "model.json"), tmp_path / "report.html"
    fitted = run("spatialfcm", ON_GEORGIA, METHOD=1, CLUSTERS=5, MODEL=model)
    outcome = run(
        "stability",
        ON_GEORGIA,
        MODEL=model,
        RUNS=8,
        JACCARD="memory:",
        REPORT=str(report),
        OUTPUT=str(tmp_path / "s.gpkg"),
    )
    assert outcome.column("cluster") == fitted.column("cluster")
    stable, certainty = outcome.column("stable"), fitted.column("u_max")
    assert np.corrcoef(stable, certainty)[0, 1] > 0.3 and min(outcome.column("elsa")) >= 0
    assert min(outcome.column("jaccard", "JACCARD")) == outcome["LEAST_JACCARD"] < 1
    assert outcome.layer.renderer().classAttribute() == "stable" and "<img" in report.read_text()
    _, ids, names, _, _ = outcome.layer.listStylesInDatabase()
    assert 'attr="elsa"' in outcome.layer.getStyleFromDatabase(ids[names.index("ELSA")])[0]


def test_dask_from_inside_qgis(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")]))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        remote = run("chooseclusters", ON_GEORGIA, MAX_CLUSTERS=4, DASK=cluster.scheduler_address)
    expected = run("chooseclusters", ON_GEORGIA, MAX_CLUSTERS=4).column("explained")
    assert remote.column("explained") == pytest.approx(expected)


def test_three_levels_and_their_profile(tmp_path):
    first = run("fgwc", ON_GEORGIA, CLUSTERS=2, OUTPUT=str(tmp_path / "1.gpkg"))
    second = run(
        "subdivide", {"INPUT": first["OUTPUT"], "CLUSTERS": 2}, OUTPUT=str(tmp_path / "2.gpkg")
    )
    third = run("subdivide", {"INPUT": second["OUTPUT"], "CLUSTERS": 2, "METHOD": 2})
    levels = [third.column(name) for name in ("cluster", "cluster_b", "cluster_c")]
    assert set(levels[1]) == {"1a", "1b", "2a", "2b"} and len(set(levels[2])) == 8
    assert all(c[:2] == b and b[0] == str(a) for a, b, c in zip(*levels, strict=True))
    drawn = (outcome.layer.renderer().categories() for outcome in (first, second))
    parents, children = (
        appearance(np.array([each.symbol().color().getRgbF()[:3] for each in categories]))[0]
        for categories in drawn
    )
    apart = np.linalg.norm(children[:, None] - parents, axis=2)  # in Oklab, as the manual has it
    assert list(apart.argmin(axis=1)) == [0, 0, 1, 1] and apart.min(axis=1).max() <= FAMILY_REACH[2]

    report = tmp_path / "profile.html"
    profile = run(
        "profile",
        {"INPUT": second["OUTPUT"], "FIELDS": ["PctPov"], "POPULATION": "TotPop90"},
        REPORT=str(report),
    )
    poverty, people = third.numbers("PctPov", "TotPop90").T
    inside = np.array(levels[1]) == "2a"
    assert profile.column("cluster") == ["1a", "1b", "2a", "2b"]
    assert profile.column("value")[2] == pytest.approx(
        np.average(poverty[inside], weights=people[inside])
    )
    assert (
        0 < profile["GINI"] < 1
        and Description.from_layer(second.layer).clusters[2].name in report.read_text()
    )


def test_profile_of_any_labels_by_a_rate():
    layer = make_layer(
        {"zone": ["<i>n", "<i>n", "s", None], "cases": [1.0, 3, 6, 9], "n": [10.0, 10, 10, 10]}
    )
    outcome = run(
        "profile",
        {"INPUT": layer, "CLUSTER_FIELD": "zone", "FIELDS": "cases", "DENOMINATOR": "n"},
        REPORT="TEMPORARY_OUTPUT",
    )
    assert outcome.column("value") == pytest.approx([0.2, 0.6]) and outcome.column(
        "index"
    ) == pytest.approx([60, 180])
    assert "&lt;i&gt;n" in Path(outcome["REPORT"]).read_text()


def test_profile_asks_what_the_nulls_of_a_joined_count_mean():
    columns = {"zone": list("aaabbb"), "buyers": [3, None, None, 4, 5, 6], "n": [10.0] * 6}
    given = {"INPUT": make_layer(columns), "CLUSTER_FIELD": "zone", "FIELDS": "buyers"}
    with pytest.raises(QgsProcessingException, match="NULL in 2 areas and never 0"):
        run("profile", given, DENOMINATOR="n")
    for meaning, rates in enumerate(([0.1, 0.5], [0.3, 0.5])):
        outcome = run("profile", given, DENOMINATOR="n", NULLS=meaning)
        assert outcome.column("value") == pytest.approx(rates)


def test_odd_field_names_stay_text(tmp_path):
    columns, shapes = grid()
    names = ['<video src=x> "a"', "it's $1 & {{b}}", "[% 人口 %]", "d"]
    layer = make_layer(
        {name: columns[old] for name, old in zip(names, "abcd", strict=True)}, shapes
    )
    files = {
        key: str(tmp_path / name)
        for key, name in [("REPORT", "r.html"), ("MODEL", "m.json"), ("OUTPUT", "o.gpkg")]
    }
    outcome = run("fgwc", {"INPUT": layer, "FIELDS": names, "CLUSTERS": 3} | files)
    page = Path(files["REPORT"]).read_text(encoding="utf-8")
    legend = " ".join(category.label() for category in outcome.layer.renderer().categories())
    assert "[%" not in legend  # a print layout would evaluate it
    legend = legend.replace("\N{WORD JOINER}", "")
    assert "<video src=x" not in page and "data:image/png" in page
    assert all(name in html.unescape(page) and name in legend for name in names[:3])
    assert run("applymodel", {"INPUT": layer, "MODEL": files["MODEL"]}).column(
        "cluster"
    ) == outcome.column("cluster")


def test_model_on_a_subset_on_missing_fields_and_when_damaged(tmp_path):
    path, layer = tmp_path / "model.json", QgsVectorLayer(GEORGIA)
    fitted = run("possibilistic", ON_GEORGIA, MODEL=str(path))
    layer.setSubsetString("PctRural > 90")
    applied = run("applymodel", {"INPUT": layer, "MODEL": str(path)})
    labels = dict(zip(fitted.column("id"), fitted.column("cluster"), strict=True))
    assert applied.column("cluster") == [labels[name] for name in column(layer, "id")]
    names = [
        [cluster.name for cluster in Description.from_layer(o.layer).clusters]
        for o in (fitted, applied)
    ]
    assert names[0] == names[1]
    with pytest.raises(QgsProcessingException, match=f"no field '{RATES[0]}'"):
        run("applymodel", {"INPUT": make_layer(*grid()), "MODEL": str(path)})
    stored = json.loads(path.read_text())
    stored["levels"][0]["parameters"]["alpha"] = "many"
    path.write_text(json.dumps(stored))
    with pytest.raises(QgsProcessingException, match="damaged"):
        run("applymodel", {"INPUT": layer, "MODEL": str(path)})


def test_version_1_model_with_a_recipe_still_applies():
    folder = Path(__file__).parent / "fixtures"
    applied = run("applymodel", {"INPUT": GEORGIA, "MODEL": str(folder / "georgia_model_v1.json")})
    names = json.loads((folder / "georgia_model_v1.json").read_text())["names"]
    clusters = Description.from_layer(applied.layer).clusters
    assert [cluster.title for cluster in clusters] == names and [c.size for c in clusters] == [
        42,
        20,
        16,
    ]


@pytest.mark.parametrize("at", [30, 93])
def test_every_algorithm_can_be_cancelled_and_leaves_nothing(at, tmp_path):
    parameters = on_grid(make_layer(*grid(8))) | {"FIELDS": ["a", "b", "c"]}
    model = str(tmp_path / "model.json")
    parameters |= {
        "INPUT": run("spatialfcm", parameters, MODEL=model).layer,
        "RUNS": 3,
        "MAX_CLUSTERS": 3,
    }
    parameters |= {"NEIGHBOURHOOD": 2, "METHODS": [0, 2], "REGIONS": 4, "TABLES": str(TABLE)}
    parameters |= dict.fromkeys(SECOND_LAYERS, parameters["INPUT"])
    (folder := tmp_path / "out").mkdir()
    for algorithm in (kind() for kind in ALGORITHMS):
        log = Log()
        log.progressChanged.connect(lambda percent, log=log: percent >= at and log.cancel())
        files = {"OUTPUT": str(folder / "o.gpkg"), "REPORT": str(folder / "r.html")}
        files |= {"MODEL": model} if algorithm.name() == "applymodel" else {}
        with pytest.raises(QgsProcessingException, match="Cancelled"):
            run(algorithm.name(), parameters | files, log)
        assert not list(folder.iterdir()), algorithm.name()


def test_subdivide_inherits_the_settings_of_its_parent_even_in_a_shapefile(tmp_path):
    columns, shapes = grid()
    columns["a"][:2] = columns["b"][:2] = [9999.0, 9999.0]
    columns["c"][0] = 9999.0
    names = {old: f"percentage_of_{old}" for old in [*"abcd", "people"]}
    layer = make_layer({names[old]: columns[old] for old in names}, shapes)
    given = {
        "FIELDS": [*names.values()][:4],
        "POPULATION": names["people"],
        "NO_DATA": "9999",
        "CLUSTERS": 2,
    }
    first = run("fgwc", {"INPUT": layer} | given, OUTPUT=str(tmp_path / "first.shp"))
    inherited = run("subdivide", {"INPUT": first["OUTPUT"], "CLUSTERS": 2})
    spelled_out = run("subdivide", {"INPUT": run("fgwc", {"INPUT": layer} | given).layer} | given)
    assert inherited.column("status_b")[:3] == ["no parent", "missing values", "ok"]
    np.testing.assert_allclose(inherited.numbers("u_max_b"), spelled_out.numbers("u_max_b"))


def test_the_last_cluster_field_is_the_default_after_other_steps():
    nested = run("subdivide", {"INPUT": run("fgwc", ON_GEORGIA).layer, "CLUSTERS": 2}).layer
    prepared = run("preparevariables", {"INPUT": nested, "FIELDS": "PctPov"}).layer
    assert run("profile", {"INPUT": prepared, "FIELDS": "PctPov"}).column("cluster")[:2] == [
        "1a",
        "1b",
    ]


@pytest.mark.parametrize(
    "algorithm", ["applymodel", "profile", "preparevariables", "selectvariables"]
)
def test_every_tool_names_an_undeclared_code(algorithm, tmp_path):
    (columns, shapes), model = grid(), str(tmp_path / "model.json")
    run("fgwc", on_grid(make_layer(columns, shapes)), MODEL=model)
    columns["a"][:3], columns["cluster"] = [-999.0] * 3, [1, 2] * 32
    outcome = run(algorithm, on_grid(make_layer(columns, shapes)), MODEL=model)
    assert "no-data codes: 'a' (-999 in 3 rows)" in outcome.log.warnings[0]


def test_model_saved_from_python_says_which_weights_it_gets():
    path = str(ROOT / "tests/core/fixtures/model_v1.json")
    layer = make_layer({"x0": [0.5, 9.0], "x1": [101.0, 140.0]}, grid(2)[1][:2])
    outcome = run("applymodel", {"INPUT": layer, "MODEL": path})
    assert "all pairs; distance decay 3" in outcome.log.warnings[0]
    assert set(outcome.column("cluster")) == {1, 2}


def test_a_failed_run_frees_its_working_memory(monkeypatch):
    made = []

    def fail(self, job):
        work = np.zeros(10)
        made.append(weakref.ref(work))
        raise MemoryError

    monkeypatch.setattr(next(kind for kind in ALGORITHMS if kind.key == "fgwc"), "execute", fail)
    with pytest.raises(QgsProcessingException, match="not enough memory"):
        run("fgwc", ON_GEORGIA)
    gc.collect()
    assert made[0]() is None


def test_profile_widens_the_intervals_of_a_smooth_outcome_where_it_has_shapes():
    x, y = np.mgrid[:16, :16].reshape(2, -1)
    columns = {"zone": (x // 4 + y // 4) % 3, "smog": np.sin(x / 4) + np.cos(y / 3)}
    given, shapes = {"CLUSTER_FIELD": "zone", "FIELDS": "smog"}, grid(16)[1]
    bare, placed = (run("profile", given, INPUT=make_layer(columns, s)) for s in (None, shapes))
    widths = [np.diff(each.numbers("lower", "upper")) for each in (bare, placed)]
    assert (widths[1] > 2 * widths[0]).all() and bare.column("value") == placed.column("value")
    assert "no geometry" in bare.log.text and "no geometry" not in placed.log.text
