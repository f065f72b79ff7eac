"""Assemble census tables, and the proposal that its layer carries to the other algorithms."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from every_algorithm import At, bytes_in
from geodemo.processing_provider.styling.description import Description
from geodemo.ui.variables import table as tables_module
from helpers import box, make_layer, run, save
from processing.gui.wrappers import WidgetWrapperFactory
from qgis.core import (
    QgsApplication,
    QgsFeatureRequest,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProject,
    QgsVectorLayer,
)

CODES = [f"E{i:03d}" for i in range(37)]  # the boundaries lack the last, and the tables the first
QUICK = {"CLUSTERS": 2, "METHOD": 19, "REPORT": None}  # k-means
rng = np.random.default_rng(0)
YOUNG, OLD, OWNED, RENTED = rng.integers(20, 300, (4, 36))
PEOPLE = YOUNG + OLD


@pytest.fixture(autouse=True)
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()


def boundaries():
    shapes = [box(1000 * (i % 6), 1000 * (i // 6), 1000) for i in range(36)]
    return make_layer({"code": CODES[:36]}, shapes)


def write_table(path, columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = zip(CODES[1:], *columns.values(), strict=True)
        csv.writer(file).writerows([["Census 2021"], ["Area", *columns], *rows])


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "downloads").mkdir()
    ages = {"Population under 40": YOUNG, "Population 40 or over": OLD, "Population": PEOPLE}
    write_table(made / "age.csv", ages | {"Median age": rng.uniform(20, 60, 36).round(1)})
    homes = {"Households": OWNED + RENTED, "Owned <b>": OWNED, "Rented, or rent-free": RENTED}
    write_table(made / "tenure.csv", homes)
    (made / "readme.txt").write_text("These are the tables.")
    return made


def assemble(tables, **changes):
    return run("assemble", {"INPUT": boundaries(), "TABLES": str(tables), "REPORT": None} | changes)


def scheme_of(outcome):
    return Description.from_layer(outcome.layer).scheme


def centres(outcome):
    return [group.centre for group in scheme_of(outcome).levels[0].groups]


def test_the_layer_the_figures_and_the_report(folder, tmp_path):
    made = assemble(folder, REPORT=str(tmp_path / "r.html"), OUTPUT_VARIABLES="TEMPORARY_OUTPUT")
    assert (made["MATCHED"], made["UNMATCHED_ROWS"]) == (35, 1)
    assert made.column(made["POPULATION_FIELD"]) == [None, *PEOPLE[:35]]
    types = {field.name(): field.typeName() for field in made.layer.fields()}
    assert (types["Population"], types["Median age"]) == ("integer", "double")
    assert "Owned <b>" in made.column("label", "OUTPUT_VARIABLES")
    empty = made.layer.renderer().rootRule().children()[1]
    request = QgsFeatureRequest().setFilterExpression(empty.filterExpression())
    assert [area["code"] for area in made.layer.getFeatures(request)] == ["E000"]
    assert "Build a classification" in made.log.lines[-2]  # Processing adds the results
    page = Path(made["REPORT"]).read_text("utf-8")
    order = "another year", "What matched", "E036", "readme.txt", "Proposed variables", "100 × "
    position = 0
    for text in order:
        position = page.index(text, position)
    assert f"<b>{PEOPLE[:35].sum():,}</b>" in page and "Owned &lt;b&gt;" in page


def test_a_folder_a_zip_or_a_file(folder, tmp_path):
    archive = shutil.make_archive(tmp_path / "all", "zip", folder)
    fields = assemble(folder).layer.fields().names()
    assert assemble(archive).layer.fields().names() == fields
    assert assemble("", TABLES_FOLDER=str(folder)).layer.fields().names() == fields
    assert assemble(folder / "tenure.csv")["POPULATION_FIELD"] == ""
    for given, message in [
        ({"TABLES": ""}, "Choose the tables"),
        ({"TABLES_FOLDER": str(tmp_path)}, "not both"),
        ({"TABLES": str(tmp_path / "none")}, "no folder or file"),
        ({"ENCODING": "runes"}, "no encoding"),
        ({"KEEP": "year=2021"}, "to keep rows by"),
    ]:
        with pytest.raises(QgsProcessingException, match=message):
            assemble(folder, **given)


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", "out.csv"])
def test_a_file_carries_the_proposal(name, folder, tmp_path):
    given = dict(QUICK)
    table = str(tmp_path / "variables.csv")
    made = assemble(folder, OUTPUT=str(tmp_path / name), OUTPUT_VARIABLES=table)
    expected = run("classify", given, INPUT=assemble(folder).layer)
    built = run("classify", given, INPUT=made["OUTPUT"])
    assert scheme_of(built).population == "Population"
    assert scheme_of(built).variables == scheme_of(expected).variables
    assert np.allclose(centres(built), centres(expected))
    given |= {"INPUT": made["OUTPUT"], "VARIABLES": table, "POPULATION": made["POPULATION_FIELD"]}
    assert np.allclose(centres(run("classify", given)), centres(expected))
    if name == "out.shp":  # the table and the field's name need no record
        (tmp_path / "out.qml").unlink()
        assert np.allclose(centres(run("classify", given)), centres(expected))


def test_a_shapefile_takes_many_names_that_begin_alike(tmp_path):
    ages = {f"Age band{age % 2} of {age} years": rng.integers(100, 999, 36) for age in range(120)}
    write_table(tmp_path / "ages.csv", ages)
    made = assemble(tmp_path / "ages.csv", OUTPUT=str(tmp_path / "out.shp"))
    last = made.layer.fields()[120]
    assert last.alias() == "Age band1 of 119 years"
    assert made.column(last.name())[1:] == list(ages[last.alias()][:35])


def test_a_model_carries_the_proposal(folder, project):
    source, model = QgsProcessingModelChildParameterSource, QgsProcessingModelAlgorithm()
    first = {"INPUT": project.addMapLayer(boundaries()).id(), "TABLES": str(folder)}
    for name, values in {"assemble": first, "classify": {"CLUSTERS": 2}}.items():
        step = QgsProcessingModelChildAlgorithm(f"geodemo:{name}")
        step.setChildId(name)
        for key, value in values.items():
            step.addParameterSources(key, [source.fromStaticValue(value)])
        if name == "classify":
            step.addParameterSources("INPUT", [source.fromChildOutput("assemble", "OUTPUT")])
            (output := QgsProcessingModelOutput("result")).setChildOutputName("OUTPUT")
            output.setChildId(name)
            step.setModelOutputs({"result": output})
        model.addChildAlgorithm(step)
    model.updateDestinationParameters()
    (output,) = (each.name() for each in model.destinationParameterDefinitions())
    result = run(model, {output: "TEMPORARY_OUTPUT"})[output]
    assert Description.from_layer(result).scheme.population == "Population"


def test_what_is_given_overrides_the_proposal(folder):
    layer = assemble(folder).layer
    built = run("classify", QUICK, INPUT=layer, FIELDS=["Owned <b>"], POPULATION="Households")
    assert [v.formula() for v in scheme_of(built).variables] == ['"Owned <b>"']
    assert scheme_of(built).population == "Households"
    with pytest.raises(QgsProcessingException, match="Choose some fields"):
        run("classify", QUICK, INPUT=built.layer)


def test_other_tools_take_the_proposal(folder):
    given = {"INPUT": assemble(folder).layer, "REPORT": None}
    for name, settings in {
        "chooseclusters": {"MIN_CLUSTERS": 2, "MAX_CLUSTERS": 3, "STRENGTHS": "0.7"},
        "comparemethods": {"METHODS": [0], "CLUSTERS": 2},
        "stability": {"RUNS": 1, "CLUSTERS": 2},
        "selectvariables": {"CLUSTERS": 2},
    }.items():
        assert "variables that the layer proposes" in run(name, given | settings).log.text
    assert "of 'Population'" in run("regions", given, MIN_POPULATION=2000).log.text
    prepared = run("preparevariables", given, TRANSFORM=2)
    variables = scheme_of(run("classify", QUICK, INPUT=prepared.layer)).variables
    assert len(variables) > 2 and {v.transform for v in variables} == {"ihs"}


def test_the_proposal_follows_a_layer_that_changes(folder, project):
    layer = project.addMapLayer(assemble(folder).layer)
    layer.dataProvider().deleteAttributes([layer.fields().indexOf("Median age")])
    layer.updateFields()
    layer.selectByIds(list(range(5, 30)))
    built = run("classify", QUICK, INPUT=QgsProcessingFeatureSourceDefinition(layer.id(), True))
    assert "When 36 areas were assembled: " in built.log.text
    assert any("No longer proposed" in text and "Median" in text for text in built.log.warnings)


def test_a_model_applies_to_another_assembly_and_publish_tells_of_that_join(folder, tmp_path):
    """Here two more tables have a column 'Households', so all three fields get other names."""
    built = run("classify", {"INPUT": assemble(folder).layer, "CLUSTERS": 2, "REPORT": None})
    cars = {"Households": OWNED + OLD, "No car": OLD, "A car": OWNED}
    write_table(folder / "cars.csv", cars)
    (folder / "tenure.csv").rename(folder / "tenure_2031.csv")
    later = assemble(folder, OUTPUT=str(tmp_path / "later.shp"))["OUTPUT"]
    applied = run("applymodel", {"INPUT": later, "MODEL": built.layer})
    assert applied.column("cluster") == built.column("cluster")
    files = {"REPORT": str(tmp_path / "r.html"), "WORKBOOK": None, "PDF": None, "WEB_MAP": None}
    run("publish", files, INPUT=applied.layer)
    own = Path(files["REPORT"]).read_text("utf-8").partition('id="your-data"')[2]
    assert "tenure_2031.csv: Matched 35 areas" in own and "tenure.csv" not in own


@pytest.mark.parametrize(
    ("name", "areas"),
    [("out.csv", "areas.csv"), ("out.xlsx", "areas.csv"), ("age.shp", "areas.shp")],
)
def test_outputs_in_the_tables_folder_are_not_read_back(name, areas, folder):
    files = {"OUTPUT": name, "OUTPUT_VARIABLES": "variables.csv", "REPORT": "report.html"}
    files = {key: str(folder / file) for key, file in files.items()}
    files["INPUT"] = save(boundaries(), folder / areas)
    first, second = (assemble(folder, **files).log for _ in range(2))
    assert first.warnings == second.warnings and "variables.csv" in second.text
    later = assemble(folder, INPUT=files["INPUT"])
    assert later.layer.fields().count() == 8 and later.log.warnings == first.warnings
    assert QgsVectorLayer(files["OUTPUT"]).customProperty("geodemo/fields")
    before = bytes_in(folder)
    for output in ("OUTPUT", "OUTPUT_VARIABLES"):
        with pytest.raises(QgsProcessingException, match="would overwrite an input"):
            assemble(folder, **{output: str(folder / "age.csv")})
    assert bytes_in(folder) == before


@pytest.mark.parametrize("percent", [20, 80])
def test_cancelling(percent, folder, tmp_path):
    given = {"INPUT": boundaries(), "TABLES": str(folder), "OUTPUT": str(tmp_path / "out.gpkg")}
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("assemble", given, At(percent))
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("algorithm", ["classify", "publish", "applymodel"])
def test_only_builds_grid_opens_filled_in(algorithm, folder, tmp_path, project, monkeypatch):
    monkeypatch.setattr(tables_module, "profile_tables_folder", lambda: tmp_path)
    path, context = (
        assemble(folder, OUTPUT=str(tmp_path / "out.shp"))["OUTPUT"],
        QgsProcessingContext(),
    )
    context.setProject(project)
    found = QgsApplication.processingRegistry().algorithmById(f"geodemo:{algorithm}")
    wrappers = areas, table, _ = [
        WidgetWrapperFactory.create_wrapper(found.parameterDefinition(name), None)
        for name in ("INPUT", "VARIABLES", "POPULATION")
    ]
    widgets = [wrapper.createWrappedWidget(context) for wrapper in wrappers]
    table.postInitialize(wrappers)
    widgets[2].setLayer(long := make_layer({"A very long label " * 20: [1]}))
    assert widgets[2].minimumSizeHint().width() < 300 and long.isValid()
    areas.setParameterValue(path, context)
    table.button.click()
    if algorithm != "classify":
        assert table.button.text() == "Make a table…" and not table.editor.grid.rows()
        return table.editor.reject()
    proposed = scheme_of(run("classify", QUICK, INPUT=path)).variables
    assert table.button.text() == f"Edit {len(proposed)} variables…" and all(widgets)
    assert table.editor.status.text() == f"{len(proposed)} variables."
    table.editor.grid.item(0, 1).setText("Young")
    table.editor.accept()
    edited = scheme_of(run("classify", QUICK, INPUT=path, VARIABLES=table.parameterValue()))
    assert edited.variables[0].label == "Young" and edited.variables[1:] == proposed[1:]
