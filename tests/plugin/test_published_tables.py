"""Tables as statistics offices publish them, through Processing."""

import re
from collections import Counter

import numpy as np
import processing
import pytest
from geodemo.processing_provider.styling.description import Description
from helpers import column, make_layer, run
from published_cases import (
    CASES,
    FAILED_JOIN,
    NO_LINKS,
    OTHER_UNITS,
    SAME,
    SET_ASIDE,
    WARNED,
    separator,
)
from qgis.core import (
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)

ABC = {"FIELDS": "a;b;c", "POPULATION": "pop", "CLUSTERS": 3}
QUEEN = 4


def delimited(path, options=""):
    header = path.read_text().partition("\n")[0]
    shapes = "wktField=wkt" if "wkt" in header else "xField=x&yField=y"
    if "second_header" in str(path) or not re.search(r"\b(x|wkt)\b", header):
        shapes = "geomType=none"
    divider = ";" if header.startswith("origin;") else separator(path)
    uri = f"{path.as_uri()}?type=csv&delimiter={divider}&{shapes}&crs=EPSG:32631{options}"
    return QgsVectorLayer(uri, path.stem, "delimitedtext")


@pytest.fixture(params=[delimited, str], ids=["delimited text", "file"])
def load(request):
    return lambda case, file="dirty": request.param(CASES / case / f"{file}.csv")


def case(name, file="dirty"):
    return delimited(CASES / name / f"{file}.csv")


def by_id(outcome, field="cluster"):
    pairs = set(zip(outcome.column("id"), outcome.column(field), strict=True))
    found = {id_: value for id_, value in pairs if value is not None}
    assert len({id_ for id_, _ in pairs}) == len(pairs)  # all parts agree
    return found


def table(outcome, name="OUTPUT", without=("seconds", "remarks")):
    layer = outcome.open(name)
    return {f: column(layer, f) for f in layer.fields().names() if f not in without}


def assert_same_table(found, expected):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, nan_ok=True), name


@pytest.mark.parametrize("name", SAME)
def test_a_case_gives_the_result_of_its_clean_twin(name, load):
    dirty, clean = (
        run("fgwc", ABC, INPUT=load(name, file), CENTERS="TEMPORARY_OUTPUT", ALPHA=alpha)
        for file in ("dirty", "clean")
        for alpha in [1 if name == "rows_split_area" else 0.7]  # its parts lie elsewhere
    )
    assert by_id(dirty) == by_id(clean) and len(by_id(clean)) >= 84
    assert_same_table(table(dirty, "CENTERS"), table(clean, "CENTERS"))
    described = Description.from_layer(dirty.layer)
    findings = " ".join(n.text for n in described.scheme.notes if n.code.startswith("data_"))
    assert all(words in dirty.log.text and words in findings for words in SAME[name]), findings
    if name in SET_ASIDE:
        status, count = SET_ASIDE[name]
        assert Counter(dirty.column("status"))[status] == count
    assert (described.area_count, described.unclassified) == (90, 90 - len(by_id(clean)))


@pytest.mark.parametrize("name", WARNED)
def test_a_case_gets_its_warning(name, load):
    more, words = WARNED[name]
    outcome = run("fgwc", ABC, INPUT=load(name), FIELDS=[*"abc", *more])
    assert any(words in warning for warning in outcome.log.warnings)
    assert outcome["FIELDS_USED"] == ";".join([*"abc", *more])


def prepared(layer, **settings):
    made = run("preparevariables", {"INPUT": layer, **settings})
    onward = {"INPUT": made.layer, "FIELDS": made["PREPARED_FIELDS"], "CLUSTERS": 3}
    return made, onward


def test_a_code_does_not_become_a_rate(load):
    found = []
    for file in "dirty", "clean":
        made, onward = prepared(
            load("code_through_prepare", file), FIELDS="a;b;c", DENOMINATORS="pop"
        )
        assert ("-99997 in 6 rows" in made.log.text) == (file == "dirty")
        outcome = run("fgwc", onward, POPULATION="pop")
        assert "look like counts" not in made.log.text + outcome.log.text
        found.append(by_id(outcome))
    assert found[0] == found[1]


def test_a_model_stops_at_other_units(load, tmp_path):
    model = run(
        "fgwc", ABC, INPUT=load("model_other_units", "clean"), MODEL=str(tmp_path / "m.json")
    )
    with pytest.raises(QgsProcessingException, match=OTHER_UNITS):
        run("applymodel", {"INPUT": load("model_other_units"), "MODEL": model["MODEL"]})


def test_a_failed_join(load):
    with pytest.raises(QgsProcessingException, match=FAILED_JOIN):
        run("fgwc", ABC, INPUT=load("join_all_null"))


NAMES = [f"Share {name}; unit: persons" for name in "abc"]


def test_semicolons_in_names(load):
    made, onward = prepared(load("names_semicolon"), FIELDS=NAMES)
    dirty = run("fgwc", onward)
    clean = run("fgwc", prepared(load("names_semicolon", "clean"), FIELDS=list("abc"))[1])
    assert by_id(dirty) == by_id(clean)
    again = run("fgwc", onward, FIELDS=dirty["FIELDS_USED"], POPULATION="Share pop; unit: persons")
    assert again["FIELDS_USED"] == made["PREPARED_FIELDS"]


def test_semicolons_pass_through_a_model(tmp_path):
    model, given = QgsProcessingModelAlgorithm("names"), QgsProcessingModelChildParameterSource
    layer = ("prepare", "OUTPUT")
    steps = {
        "prepare": (
            "preparevariables",
            {"INPUT": str(CASES / "names_semicolon/dirty.csv"), "FIELDS": NAMES},
        ),
        "select": (
            "selectvariables",
            {"INPUT": layer, "FIELDS": ("prepare", "PREPARED_FIELDS"), "METHOD": 1},
        ),
        "fit": ("fgwc", {"INPUT": layer, "FIELDS": ("select", "SELECTED_FIELDS"), "CLUSTERS": 3}),
        "again": ("fgwc", {"INPUT": layer, "FIELDS": ("fit", "FIELDS_USED"), "CLUSTERS": 3}),
    }
    for key, (algorithm, parameters) in steps.items():
        child = QgsProcessingModelChildAlgorithm(f"geodemo:{algorithm}")
        child.setChildId(key)
        for name, value in parameters.items():
            is_link = isinstance(value, tuple)
            source = given.fromChildOutput(*value) if is_link else given.fromStaticValue(value)
            child.addParameterSources(name, [source])
        model.addChildAlgorithm(child)
    results = processing.run(model, {})["CHILD_RESULTS"]
    assert results["again"]["FIELDS_USED"] == results["select"]["SELECTED_FIELDS"]
    assert results["again"]["FIELDS_USED"].endswith(f"; unit: persons;p_{NAMES[2]}")


def test_polygons_that_do_not_touch(load, tmp_path):
    dirty, path = load("geo_no_neighbours"), str(tmp_path / "model.json")
    with pytest.raises(QgsProcessingException, match=NO_LINKS):
        run("fgwc", ABC, INPUT=dirty, NEIGHBOURHOOD=QUEEN)
    clean = run(
        "fgwc", ABC, INPUT=load("geo_no_neighbours", "clean"), NEIGHBOURHOOD=QUEEN, MODEL=path
    )
    assert "slands" not in clean.log.text
    assert "90 areas of 90" in run("applymodel", {"INPUT": dirty, "MODEL": path}).log.warnings[0]
    assert run("weights", {"INPUT": dirty, "NEIGHBOURHOOD": QUEEN})["ISLANDS"] == 90


def by_distances(name, file, load):
    matrix = load(name, f"{file}_distances")
    return run("fgwc", ABC, INPUT=case(name, file), DISTANCE_TABLE=matrix, ID_FIELD="id")


def test_a_matrix_that_slipped(load):
    (warning,) = by_distances("geo_matrix_shifted", "dirty", load).log.warnings
    named = [int(id_) for id_ in re.findall(r"'(\d+)'", warning)]
    assert "contradicts the map" in warning and len(named) >= 6
    assert min(named) >= 31 and max(named) <= 75
    assert not by_distances("geo_matrix_shifted", "clean", load).log.warnings


def test_a_matrix_from_r(load):
    dirty, clean = (by_distances("geo_matrix_v_header", f, load) for f in ("dirty", "clean"))
    assert by_id(dirty, "u_1") == by_id(clean, "u_1") and not dirty.log.warnings


def test_a_matrix_with_trailing_separators_and_no_way_between_two_areas(tmp_path):
    rows = (CASES / "geo_matrix_v_header/dirty_distances.csv").read_text().splitlines()
    found = []
    for ending, no_way in ("", ""), (",", "Inf"):
        path = tmp_path / f"matrix{no_way}.csv"
        lines = [rows[0], f"{rows[1].rpartition(',')[0]},{no_way}", *rows[2:]]
        path.write_text("".join(f"{line}{ending}\n" for line in lines))
        for matrix in str(path), delimited(path):
            layer = case("geo_matrix_v_header")
            found.append(
                by_id(run("fgwc", ABC, INPUT=layer, DISTANCE_TABLE=matrix, ID_FIELD="id"), "u_1")
            )
    assert all(each == found[0] for each in found)


@pytest.fixture(scope="module")
def untidy():
    """One table with every kind of row that is not an area, and its clean twin."""

    def rows(name, file):
        return [f.attributes() for f in case(name, file).getFeatures()]

    def layer(rows):
        rows = [[cell if isinstance(cell, str | int | float) else None for cell in r] for r in rows]
        columns = dict(
            zip(["id", "x", "y", "pop", "truth", *"abc"], zip(*rows, strict=True), strict=True)
        )
        points = [f"POINT({row[1]} {row[2]})" if row[1] else None for row in rows]
        return make_layer(columns, points, "EPSG:32631", "Point")

    clean = rows("rows_totals", "clean")
    empty = ["E1", 520000, 5700000, 0, 1, 0.0, 0.0, 0.0]
    return layer([*rows("rows_totals", "dirty"), empty, *[clean[7]] * 9]), layer(clean)


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        ("selectvariables", {}),
        ("chooseclusters", {"MAX_CLUSTERS": 4, "STRENGTHS": "0.7"}),
        ("comparemethods", {"METHODS": [0, 2]}),
        ("profile", {"CLUSTER_FIELD": "truth"}),
    ],
)
def test_tables_of_scores_count_areas_alone(algorithm, settings, untidy):
    dirty, clean = (run(algorithm, ABC | settings, INPUT=layer) for layer in untidy)
    assert_same_table(table(dirty), table(clean))
    assert "totals of other rows" in dirty.log.text and "'Z007' (10 rows)" in dirty.log.text


@pytest.mark.parametrize(
    ("algorithm", "settings", "field"),
    [
        ("preparevariables", {"SCALING": 0}, "p_a"),
        ("stability", {"RUNS": 3}, "elsa"),
        ("classify", {"SUBGROUPS": "2", "REPORT": None}, "level2"),
        ("kfgc", {}, "t_1"),
        ("subdivide", {"CLUSTER_FIELD": "truth"}, "level2"),
    ],
)
def test_layers_of_results_count_areas_alone(algorithm, settings, field, untidy):
    dirty, clean = (run(algorithm, ABC | settings, INPUT=layer) for layer in untidy)
    assert by_id(dirty, field) == pytest.approx(by_id(clean, field))
    assert dirty.layer.featureCount() == 104


def test_links_join_areas_alone(untidy):
    dirty, clean = (run("weights", ABC, INPUT=layer, ID_FIELD="id") for layer in untidy)
    links = [{*zip(o.column("source"), o.column("target"), strict=True)} for o in (dirty, clean)]
    assert {link for link in links[0] if link[1] != "E1"} == links[1] and not dirty["ISLANDS"]


def test_a_result_keeps_its_rows_in_later_steps(untidy, tmp_path):
    dirty, clean = (run("fgwc", ABC, INPUT=layer).layer for layer in untidy)
    legend = [category.label() for category in dirty.renderer().categories()]
    assert sum(int(re.search(r"\((\d+) area", label)[1]) for label in legend) == 91
    assert legend[-1] == "No cluster (1 area)"
    # One field and no population could not show which rows are areas.
    found, expected = (
        run("profile", {"INPUT": each, "FIELDS": "truth"}) for each in (dirty, clean)
    )
    assert_same_table(table(found), table(expected))
    found, expected = (run("subdivide", {"INPUT": each}) for each in (dirty, clean))
    assert by_id(found, "level2") == by_id(expected, "level2")
    assert found.column("status_b") == found.column("status")
    assert Description.from_layer(found.layer).unclassified == 1
    applied = run("applymodel", {"INPUT": untidy[0], "MODEL": dirty})
    assert all(applied.column(name) == column(dirty, name) for name in ("cluster", "status"))
    assert "Classified 90 of 91 areas" in applied.log.text


@pytest.mark.parametrize(
    "algorithm", ["classify", "stability", "chooseclusters", "comparemethods", "profile"]
)
def test_a_report_gathers_the_findings(algorithm, untidy, tmp_path):
    quick = {"RUNS": 1, "MAX_CLUSTERS": 4, "METHODS": [2], "CLUSTER_FIELD": "truth"}
    run(algorithm, ABC | quick, INPUT=untidy[0], REPORT=str(tmp_path / "report.html"))
    section = (
        (tmp_path / "report.html").read_text().partition('id="your-data"')[2].partition("<h2")[0]
    )
    assert all(words in section for words in ("Region 3 total", "Z007", "for being empty"))


def test_every_row_can_be_called_an_area(untidy):
    outcome = run("fgwc", ABC, INPUT=untidy[0], ROWS=1)
    assert set(outcome.column("status")) - {"poor fit"} == {"ok", "no geometry"}
    applied = run("applymodel", {"INPUT": untidy[0], "MODEL": outcome.layer})
    assert applied.column("cluster") == outcome.column("cluster")


RENTS = [2442, 74, 1200, 2000, 980, 3105, 1000, 12]


@pytest.fixture
def rents(tmp_path):
    def write(shares):
        cells = (f"{rent:,}".replace(",", ".") for rent in RENTS)
        lines = (f"A{i};{cell};{shares.format(i)}\n" for i, cell in enumerate(cells))
        (path := tmp_path / "rents.csv").write_text("id;rent;share\n" + "".join(lines))
        return path

    return write


def rents_as_read(layer, **settings):
    return run("preparevariables", {"INPUT": layer, "FIELDS": "rent", **settings})


@pytest.mark.parametrize("options", ["", "&decimalPoint=,", "&field=rent:double"])
def test_thousands_that_qgis_takes_for_decimals(options, rents):
    layer = delimited(rents("{},5"), options)
    outcome = rents_as_read(layer)
    assert outcome.column("p_rent") == outcome.column("rent") == RENTS
    QgsProject.instance().addMapLayer(layer)
    layer.selectByExpression("id IN ('A3', 'A5')")
    chosen = QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)
    assert sorted(rents_as_read(chosen, DECIMAL_MARK=1).column("p_rent")) == [2000, 3105]


@pytest.mark.parametrize("opened", [delimited, str])
def test_thousands_with_no_other_evidence(opened, rents):
    path = rents("{}")
    with pytest.raises(QgsProcessingException, match=r"'rent' holds '2.442'.*decimal mark"):
        rents_as_read(opened(path))
    assert rents_as_read(opened(path), DECIMAL_MARK=1).column("p_rent") == RENTS
    assert rents_as_read(delimited(path, "&decimalPoint=,")).column("p_rent") == RENTS
    path.write_text(path.read_text().replace(";", ","))
    assert rents_as_read(opened(path)).column("p_rent")[:2] == [2.442, 74]


def test_a_template_keeps_the_mark_that_its_table_showed(rents):
    made = run("fgwc", {"INPUT": str(rents("{},5")), "FIELDS": "rent;share", "CLUSTERS": 2})
    later = {"INPUT": delimited(rents("{}")), "MODEL": made.layer, "RUNS": 1}
    assert "decimal comma" in run("stability", later).log.text


@pytest.mark.parametrize("opened", [delimited, str])
def test_thousands_in_a_table_of_flows(opened, tmp_path):
    def memberships(name, amounts, **settings):
        lines = (f"Z00{i};Z0{80 + i};{amount}\n" for i, amount in enumerate(amounts))
        (path := tmp_path / name).write_text("origin;destination;movers\n" + "".join(lines))
        tables = {"INPUT": case("code_once", "clean"), "FLOW_TABLE": opened(path), "ID_FIELD": "id"}
        return run("kfgc", ABC | tables | settings).memberships(3)

    written = [f"{amount:,}".replace(",", ".") for amount in RENTS]
    with pytest.raises(QgsProcessingException, match=r"'movers' holds '2.442'.*decimal mark"):
        memberships("unsure.csv", written)
    np.testing.assert_array_equal(
        memberships("sure.csv", written, DECIMAL_MARK=1), memberships("clean.csv", RENTS)
    )


@pytest.mark.parametrize("cached", [True, False])
@pytest.mark.parametrize("has_commas", [True, False])
def test_a_joined_semicolon_file_is_read_as_it_was_written(tmp_path, has_commas, cached):
    rng = np.random.default_rng(0)
    homes, share = rng.integers(1001, 9000, 40), rng.integers(10, 900, 40) / 10
    homes[:2] = 74, 2000
    lines = [
        f"{i};{homes[i]:_}".replace("_", ".") + f";{share[i]}".replace(".", ",") * has_commas
        for i in reversed(range(39))
    ]
    path = tmp_path / "joined.csv"
    path.write_text("\n".join(["key;homes" + ";share" * has_commas, *lines]))
    table = QgsVectorLayer(f"{path.as_uri()}?delimiter=;&geomType=none", "t", "delimitedtext")
    own = {"id": range(40), "size": (1 + 9 * rng.random(40)).round(3)}
    layer, join = make_layer(own), QgsVectorLayerJoinInfo()
    join.setJoinLayer(table)
    join.setJoinFieldName("key")
    join.setTargetFieldName("id")
    join.setUsingMemoryCache(cached)
    assert layer.addJoin(join)
    settings = {"FIELDS": ["size", "t_homes"], "CLUSTERS": 3, "REPORT": None}
    if not has_commas:
        with pytest.raises(QgsProcessingException, match=r"'t_homes' holds '2\.000'"):
            run("classify", settings, INPUT=layer)
    dirty = run("classify", settings, INPUT=layer, DECIMAL_MARK=None if has_commas else 1)
    clean = run(
        "classify", settings, INPUT=make_layer(own | {"t_homes": [*homes[:39].tolist(), None]})
    )
    np.testing.assert_allclose(dirty.memberships(3), clean.memberships(3))
