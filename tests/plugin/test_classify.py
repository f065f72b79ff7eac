"""The whole job through Processing, from raw counts, against plain pandas and the Python API."""

import html
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from geodemo import geodemo_cluster as core
from geodemo.geodemo_cluster import AreaClassifier
from geodemo.processing_provider.methods import METHODS
from geodemo.processing_provider.styling.description import Description
from geodemo.processing_provider.styling.provenance import Provenance
from helpers import GEORGIA, ON_GEORGIA, RATES, grid, make_layer, on_grid, run
from made_results import drawn_colours, legend
from qgis.core import QgsApplication, QgsProcessingException, QgsProject, QgsVectorLayer
from real_layers import LEICESTER, LEICESTER_VARIABLES

geopandas, pd = pytest.importorskip("geopandas"), pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
AREAS, TABLE = geopandas.read_file(LEICESTER), pd.read_csv(LEICESTER_VARIABLES)
COUNTIES = geopandas.read_file(GEORGIA)
SHARES = TABLE.dropna(subset="denominator")
LEVELS = ["cluster", "level2", "level3"]
CODES_AND_NAMES = [*LEVELS, "cl_name", "l2_name", "l3_name", "status"]
FIXTURES = Path(__file__).parent / "fixtures"
KMEANS = list(METHODS).index("KMeans")


def frame(path):
    return geopandas.read_file(path, ignore_geometry=True)


def shares_by(labels):
    sums = AREAS.select_dtypes("number").groupby(np.asarray(labels)).sum()
    rows = SHARES.itertuples()
    return pd.DataFrame({r.name: 100 * sums.eval(r.numerator) / sums[r.denominator] for r in rows})


def levels(outcome, names=LEVELS):
    return [outcome.column(name) for name in names]


def written(areas, path):
    areas.to_file(path)
    return str(path)


@pytest.fixture(scope="module")
def leicester(tmp_path_factory):
    return shutil.copy(LEICESTER, tmp_path_factory.mktemp("leicester"))


@pytest.fixture(scope="module")
def built(leicester):
    names = {"OUTPUT": "o.gpkg", "CENTERS": "c.gpkg", "SUB_CENTERS": "s.gpkg", "MODEL": "m.json"}
    parameters = {key: str(Path(leicester).with_name(name)) for key, name in names.items()}
    parameters |= {"INPUT": leicester, "VARIABLES": str(LEICESTER_VARIABLES), "PRESET": 1}
    return run("classify", parameters, POPULATION="population", CLUSTERS=8, SUBGROUPS="3;2")


@pytest.fixture(scope="module")
def applied(built, leicester):
    return run("applymodel", {"INPUT": leicester, "MODEL": built["MODEL"]})


def test_one_run_gives_three_named_levels_whose_centres_are_sums_over_sums(built):
    result, top, lower = map(frame, (built["OUTPUT"], built["CENTERS"], built["SUB_CENTERS"]))
    for code, name, centres in [
        ("cluster", "cl_name", top),
        ("level2", "l2_name", lower[lower.level == 2]),
        ("level3", "l3_name", lower[lower.level == 3]),
    ]:
        expected, centres = shares_by(result[code]), centres.set_index("cluster")
        np.testing.assert_allclose(centres.loc[expected.index, SHARES.name], expected, atol=1e-9)
        assert list(result[name]) == list(centres.name[result[code]]) and centres.name.is_unique
    assert (result.level3.str[:2] == result.level2).all() and built["CLUSTERS_USED"] == 8
    assert (result.level2.str[0] == result.cluster.astype(str)).all()
    assert legend(built.layer)[0] == f"1: {top.name[0]} ({top.n_areas[0]} areas)"
    assert not built.log.warnings


def test_the_report_comes_by_default_in_real_units(built):
    page, result = html.unescape(Path(built["REPORT"]).read_text("utf-8")), frame(built["OUTPUT"])
    students = shares_by(result.cluster).students
    overall = shares_by(np.zeros(len(AREAS))).students.item()
    row = (
        page.split("<h2>The grand index")[1].split("<bdi>Students</bdi></td>")[1].split("</tr>")[0]
    )
    assert f"{overall:.1f}%" in row
    assert all(f">{100 * share / overall:.0f}</td>" in row for share in students)
    assert all(name in page for name in {*result.cl_name, *result.l2_name, *result.l3_name})


def test_it_equals_the_python_api_and_the_layer_holds_the_model_file(built):
    settings = {"population": "population", "n_clusters": 8, "subgroups": [3, 2], "preset": "uk"}
    expected = AreaClassifier(TABLE, **settings).fit(AREAS).result_
    found = frame(built["OUTPUT"])[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-6)
    in_layer = json.loads(Description.from_layer(built.layer).text)
    del in_layer["layer"]
    assert in_layer == json.loads(Path(built["MODEL"]).read_text("utf-8"))


def test_each_level_has_a_view_in_its_own_colours(built, applied):
    layer = QgsVectorLayer(built["OUTPUT"])
    _, ids, names, _, _ = layer.listStylesInDatabase()
    assert 'attr="level3"' in layer.getStyleFromDatabase(ids[names.index("Level 3")])[0]
    applied.layer.styleManager().setCurrentStyle("Level 2")
    groups = {g.code: g.colour for g in Description.from_layer(layer).at(2).clusters}
    assert drawn_colours(applied.layer) == [groups[code] for code in built.column("level2")]


def test_a_model_file_gives_its_own_areas_the_same_groups(built, applied):
    assert levels(applied, CODES_AND_NAMES) == levels(built, CODES_AND_NAMES)


def test_a_result_layer_stands_in_for_the_model(tmp_path):
    given = ON_GEORGIA | {"CLUSTERS": 2, "SUBGROUPS": "2;2", "REPORT": None}
    made = run("classify", given, OUTPUT=str(tmp_path / "result.gpkg"))
    QgsProject.instance().addMapLayer(layer := QgsVectorLayer(made["OUTPUT"]))
    for model in ({"MODEL": made["OUTPUT"]}, {"MODEL": layer}, {"MODEL_LAYER": layer.id()}):
        again = run("applymodel", {"INPUT": GEORGIA} | model)
        assert levels(again, CODES_AND_NAMES) == levels(made, CODES_AND_NAMES)
    QgsProject.instance().clear()


@pytest.mark.parametrize("key", METHODS)
def test_a_model_goes_from_python_to_qgis_and_back(key, tmp_path):
    mine, theirs = str(tmp_path / "python.json"), str(tmp_path / "qgis.json")
    splits = [2, 2] if key in ("KMeans", "FGWC") else [2]  # a third level is made like a second
    names = LEVELS[: 1 + len(splits)]
    settings = {"population": "TotPop90", "n_clusters": 3, "subgroups": splits, "preset": "uk"}
    fitted = AreaClassifier(RATES, method=METHODS[key].estimator, **settings).fit(COUNTIES)
    fitted.save(mine)
    expected = [list(fitted.result_[name]) for name in names]
    assert levels(run("applymodel", {"INPUT": GEORGIA, "MODEL": mine}), names) == expected
    given = {"CLUSTERS": 3, "PRESET": 1, "REPORT": None, "MODEL": theirs}
    given |= {"SUBGROUPS": ";".join(map(str, splits)), "METHOD": list(METHODS).index(key)}
    assert levels(run("classify", ON_GEORGIA | given), names) == expected
    core.save_model(core.load_model(theirs), mine)
    back = AreaClassifier.load(mine).classify(COUNTIES)
    assert [list(back[name]) for name in names] == expected


def test_a_bare_estimators_weights_reach_qgis_and_survive_loading(tmp_path):
    path, xy = str(tmp_path / "model.json"), COUNTIES.centroid.get_coordinates()

    def applied(**more):
        return run("applymodel", {"INPUT": GEORGIA, "MODEL": path}, **more)

    for w, more in [
        (core.weights.gravity(xy, COUNTIES["TotPop90"]), {}),
        (core.weights.nearest(COUNTIES, 3), {}),
        (core.weights.gravity(xy, COUNTIES["TotPop90"].to_numpy()), {"POPULATION": "TotPop90"}),
        (
            core.weights.from_sparse(core.weights.contiguity(COUNTIES).toarray()),
            {"NEIGHBOURHOOD": 4},
        ),
    ]:
        core.save_model(model := core.FGWC(5).fit(COUNTIES[RATES], weights=w), path)
        core.save_model(core.load_model(path), path)
        assert applied(**more).column("cluster") == list(model.labels_ + 1)
        if more:
            with pytest.raises(QgsProcessingException, match=r"Choose (the population|a neighb)"):
                applied()
    fitted = run("fgwc", ON_GEORGIA, MODEL=path, NEIGHBOURHOOD=5, CONTEXT_LOW="PctBach")
    core.save_model(core.load_model(path), path)
    assert levels(applied(), ["cluster", "cl_name"]) == levels(fitted, ["cluster", "cl_name"])


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_the_old_path_takes_over_a_prepared_layers_recipe(suffix, leicester, tmp_path):
    def to(name):
        return {"OUTPUT": str(tmp_path / f"{name}.{suffix}")}

    steps = {"INPUT": leicester, "PRESET": 1}
    homes = run(
        "preparevariables", steps | to("a"), FIELDS="u086;u089", DENOMINATORS="household_spaces"
    )
    steps |= {"INPUT": homes["OUTPUT"], "FIELDS": "u115;u114", "DENOMINATORS": "aged_16plus"}
    prepared, model = run("preparevariables", steps | to("b")), str(tmp_path / "model.json")
    fields = f"{homes['PREPARED_FIELDS']};{prepared['PREPARED_FIELDS']}".split(";")
    given = {"INPUT": prepared["OUTPUT"], "FIELDS": fields, "CLUSTERS": 4, "METHOD": 0}
    fitted = run("possibilistic", given | to("c"), CENTERS="memory:", MODEL=model)
    labels = fitted.column("cluster")
    assert labels == list(core.FCM(4, scaling=None).fit(prepared.numbers(*fields)).labels_ + 1)
    asked = run("possibilistic", given, SCALING=0).column("cluster")
    assert asked == list(core.FCM(4).fit(prepared.numbers(*fields)).labels_ + 1) != labels
    for field, name in zip(fields, ["detached", "flats", "students", "qual_l4"], strict=True):
        assert fitted.column(field, "CENTERS") == pytest.approx(list(shares_by(labels)[name]))

    nested = run("subdivide", {"INPUT": fitted["OUTPUT"], "METHOD": KMEANS, "OUTPUT_MODEL": model})
    X = pd.DataFrame(prepared.numbers(*fields))
    centres = X.groupby(np.array(nested.column("level2"))).mean().loc[["1a", "1b", "1c"]]
    for row in np.flatnonzero(np.array(labels) == 1)[:40]:
        assert ((centres - X.loc[row]) ** 2).sum(axis=1).idxmin() == nested.column("level2")[row]

    part = AREAS.nsmallest(242, "u089").sort_index()
    raw = written(part, tmp_path / "part.gpkg")
    again = run("preparevariables", steps, INPUT=raw).layer  # on its own range
    only_prepared = written(
        geopandas.read_file(prepared["OUTPUT"]).loc[part.index, [*fields, "geometry"]],
        tmp_path / "p.gpkg",
    )
    expected = [[values[row] for row in part.index] for values in levels(nested, LEVELS[:2])]
    for source in (raw, again, only_prepared):
        assert levels(run("applymodel", {"INPUT": source, "MODEL": model}), LEVELS[:2]) == expected


@pytest.mark.parametrize("method", [None, KMEANS])
def test_subdividing_later_gives_the_levels_of_one_run(method):
    given = ON_GEORGIA | {"METHOD": method, "PRESET": 1, "REPORT": None}
    later = run("subdivide", {"INPUT": run("classify", given).layer, "LEAST_SIZE": 5})
    names = ["level2", "l2_name"]
    assert levels(later, names) == levels(run("classify", given, SUBGROUPS="3"), names)


def test_an_edited_prepared_field_is_clustered_as_it_stands():
    prepared = run("preparevariables", {"INPUT": make_layer(*grid()), "FIELDS": "a;b", "PRESET": 1})
    layer = prepared.layer
    layer.dataProvider().changeAttributeValues({1: {layer.fields().indexOf("p_a"): 0.99}})
    found = run("possibilistic", {"INPUT": layer, "FIELDS": "p_a;p_b", "CLUSTERS": 3, "METHOD": 0})
    expected = core.FCM(3, scaling=None).fit(prepared.numbers("p_a", "p_b"))
    np.testing.assert_allclose(found.memberships(3), expected.memberships_, atol=1e-7)


def test_fields_and_denominators_are_never_paired_by_a_guess(leicester):
    algorithm = QgsApplication.processingRegistry().algorithmById("geodemo:preparevariables")
    assert not algorithm.parameterDefinition("DENOMINATORS").allowMultiple()
    given = {"INPUT": leicester, "FIELDS": ["u022", "u091"]}
    right = run("preparevariables", given, DENOMINATORS=["aged_16plus", "households"])
    assert right.column("p_u091") == pytest.approx(list(100 * AREAS.u091 / AREAS.households))
    with pytest.raises(QgsProcessingException, match=r"u022 / households goes above 100%"):
        run("preparevariables", given, DENOMINATORS=["households", "aged_16plus"])
    assert (
        "Above 100%: 'u022'"
        in run("preparevariables", given, DENOMINATORS="households").log.warnings[0]
    )
    table = run("preparevariables", {"INPUT": leicester, "VARIABLES": str(LEICESTER_VARIABLES)})
    assert table.column("p_owned") == right.column("p_u091")


def test_other_units_stop_and_new_extremes_are_marked(tmp_path):
    fitted = run("fgwc", ON_GEORGIA).layer
    fractions = written(COUNTIES.assign(**(COUNTIES[RATES] / 100)), tmp_path / "fractions.gpkg")
    with pytest.raises(QgsProcessingException, match=r"other units.*fractions.*'PctRural'"):
        run("applymodel", {"INPUT": fractions, "MODEL": fitted})
    later = COUNTIES.assign(PctFB=[30.0, *COUNTIES.PctFB[1:]])
    applied = run("applymodel", {"INPUT": written(later, tmp_path / "later.gpkg"), "MODEL": fitted})
    as_fitted = [feature["status"] for feature in fitted.getFeatures()]
    assert applied.column("status") == ["outside range", *as_fitted[1:]]
    assert None not in applied.column("cluster")


def test_a_choice_that_equals_the_default_overrides_a_model(tmp_path):
    model = str(tmp_path / "model.json")
    theirs = run("fgwc", ON_GEORGIA, SCALING=1, NEIGHBOURHOOD=2, NEIGHBOURS=2, MODEL=model)
    ours = run("fgwc", ON_GEORGIA, NEIGHBOURHOOD=2)
    given = {"INPUT": GEORGIA, "MODEL": model, "RUNS": 1}
    assert run("stability", given).column("cluster") == theirs.column("cluster")
    overridden = run("stability", given, SCALING=0, NEIGHBOURS=6)
    assert overridden.column("cluster") == ours.column("cluster") != theirs.column("cluster")


def test_stability_checks_the_result_that_it_is_given(built):
    found = run("stability", {"INPUT": built["OUTPUT"], "RUNS": 1})
    assert found.column("cluster_b") == built.column("cluster") and None not in found.column(
        "stable"
    )
    assert f"1: {built.column('name', 'CENTERS')[0]} (mean" in found.log.text


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        ("classify", {"CLUSTERS": None}),
        ("classify", {"METHOD": KMEANS, "SCALING": 2, "SEED": 3, "CONTEXT": "PctRural > 30"}),
        ("kfgc", {"NEIGHBOURHOOD": 4, "GAMMA": 0.2, "ALPHA": 0.6}),
    ],
)
def test_a_result_is_its_own_model(algorithm, settings):
    made = run(algorithm, ON_GEORGIA | settings, REPORT=None)
    count = max(filter(None, made.column("cluster")))
    assert run("stability", {"INPUT": made.layer, "RUNS": 1}).column("cluster_b") == made.column(
        "cluster"
    )
    sweep = run("chooseclusters", {"INPUT": made.layer}, MIN_CLUSTERS=count, MAX_CLUSTERS=count)
    assert pytest.approx(made["EXPLAINED"]) in sweep.column("explained")


def test_on_a_plain_layer_the_default_method_is_judged():
    given = {"INPUT": GEORGIA, "FIELDS": RATES}
    made = run("classify", given, CLUSTERS=6, REPORT=None)
    assert run("stability", given, RUNS=1).column("cluster") == made.column("cluster")
    sweep = run("chooseclusters", given, MIN_CLUSTERS=6, MAX_CLUSTERS=6)
    assert sweep.column("explained") == [pytest.approx(made["EXPLAINED"])]


def test_given_settings_override_those_of_a_result():
    made = run("classify", ON_GEORGIA, SCALING=1, REPORT=None).layer
    for given, expected in (
        ({"CLUSTERS": 3}, run("classify", ON_GEORGIA, SCALING=1, CLUSTERS=3, REPORT=None)),
        ({"METHOD": 0}, run("fgwc", ON_GEORGIA, SCALING=1)),
        (ON_GEORGIA | {"METHOD": 0}, run("fgwc", ON_GEORGIA)),
    ):
        found = run("stability", given, INPUT=made, RUNS=1)
        assert found.column("cluster_b") == expected.column("cluster")
        assert ("differ from the saved ones" in found.log.text) == ("FIELDS" not in given)


@pytest.mark.parametrize("later", [None, "subdivide"])
def test_a_result_of_prepared_fields_is_its_own_model(later):
    prepared = run("preparevariables", ON_GEORGIA, PRESET=1)
    made = run("fgwc", ON_GEORGIA, INPUT=prepared.layer, FIELDS=prepared["PREPARED_FIELDS"])
    found = run(
        "stability",
        {"INPUT": (run(later, {"INPUT": made.layer}) if later else made).layer, "RUNS": 1},
    )
    assert found.column("cluster_c" if later else "cluster_b") == made.column("cluster")
    assert "differ from the saved ones" not in found.log.text


def test_its_own_centres_become_a_model(built, leicester):
    given = {"INPUT": leicester, "VARIABLES": str(LEICESTER_VARIABLES), "PRESET": 1}
    found = run("classify", given, GIVEN_CENTERS=built["CENTERS"])
    centres, rows = frame(built["CENTERS"]), TABLE.itertuples()
    X = np.arcsinh(
        np.transpose(
            [
                AREAS.eval(r.numerator)
                * (1 if pd.isna(r.denominator) else 100 / AREAS[r.denominator])
                for r in rows
            ]
        )
    )
    gaps = (X[:, None] - np.arcsinh(centres[TABLE.name].to_numpy())) / np.ptp(X, axis=0)
    assert found.column("cl_name") == list(centres.name[(gaps**2).sum(axis=2).argmin(axis=1)])
    assert centres.name[0] in html.unescape(Path(found["REPORT"]).read_text("utf-8"))


def test_defaults_on_a_plain_table_and_a_number_for_each_parent():
    found = run("classify", {"INPUT": make_layer(grid(12)[0]), "FIELDS": list("abcd")})
    assert found["CLUSTERS_USED"] == 3 and not found.log.warnings
    nested = run("classify", on_grid(make_layer(*grid(12))), SUBGROUPS="3,1,2")
    assert set(nested.column("level2")) == {"1a", "1b", "1c", "2a", "3a", "3b"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"FIELDS": []}, "Choose some fields, or give a variable table"),
        ({"FIELDS": ["a", "A"]}, "named once"),
        ({"SUBGROUPS": "three"}, "Cannot read the subgroups"),
        ({"SUBGROUPS": "2;2;2"}, "at most 3 levels"),
        ({"SUBGROUPS": "2,2"}, "each of the 3 parents"),
        ({"VARIABLES": str(LEICESTER_VARIABLES)}, "no field 'u007', 'population'"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(QgsProcessingException, match=message):
        run("classify", on_grid(make_layer(*grid())) | changes)


def test_layers_of_release_0_1_open_whole_and_can_be_built_on():
    top, nested = (QgsVectorLayer(str(FIXTURES / f"{n}_v1.geojson")) for n in ("result", "nested"))
    for layer in (top, nested):
        stored, found = (
            json.loads(layer.customProperty("geodemo/result")),
            Description.from_layer(layer),
        )
        assert stored["version"] == 1 and found.fields == stored["fields"]
        found.store(layer)
        assert [
            {"code": g.code, "name": g.title, "colour": g.colour, "size": g.size}
            | {"centre": pytest.approx(list(g.centre))}
            for g in Description.from_layer(layer).clusters
        ] == stored["clusters"]
    second, third = (run("subdivide", {"INPUT": layer, "CLUSTERS": 2}) for layer in (top, nested))
    assert [code[0] for code in second.column("level2")] == list(map(str, second.column("cluster")))
    assert [code[:2] for code in third.column("level3")] == third.column("cluster_b")
    again = run("applymodel", {"INPUT": top, "MODEL": second.layer})
    assert again.column("level2_b") == second.column("level2")
    with pytest.raises(QgsProcessingException, match="hold no model"):
        run("applymodel", {"INPUT": top, "MODEL": top})


@pytest.mark.parametrize("model", ["model_v2.json", "result_v2.geojson"])
def test_files_of_format_2_give_their_stored_groups(model):
    stored = frame(FIXTURES / "result_v2.geojson")
    applied = run("applymodel", {"INPUT": make_layer(*grid(6)), "MODEL": str(FIXTURES / model)})
    names = ["cluster", "cl_name", "level2", "l2_name"]
    assert levels(applied, names) == [list(stored[name]) for name in names]
    np.testing.assert_allclose(applied.memberships(3), stored[["u_1", "u_2", "u_3"]], atol=1e-4)
    fields = Provenance.from_layer(QgsVectorLayer(str(FIXTURES / "result_v2.geojson")))
    assert fields.variables[0].formula() == "100 × a / d"
