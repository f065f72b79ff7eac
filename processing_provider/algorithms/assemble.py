"""Assemble census tables (geodemo:assemble): from downloads to a layer to classify."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from qgis.core import QgsProcessingParameterDefinition, QgsProcessingParameterFile

from ...geodemo_cluster import InputError, Variable
from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.classification import OutputColumn
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.data import (
    Assembly,
    Reading,
    assemble_quietly,
    check_encoding,
    parse_keep,
    table_columns,
)
from ...geodemo_cluster.notes import counted, listed
from ...geodemo_cluster.report import assembly_report
from ..job import Job
from ..layer_areas import LayerAreas
from ..layers.columns import Column
from ..layers.downloads import TABLE_ENDINGS, is_own_output, table_files
from ..layers.outputs import Written
from ..layers.places import Place
from ..parameters.data import INPUT, READING
from ..parameters.input_kinds import Field, Folder
from ..parameters.kinds import Options, Text
from ..parameters.output_kinds import Scalar, Sink
from ..reports import REPORT, report_extras
from ..resources import tr
from ..results import write_areas
from ..styling.diagnostics import style_coverage
from .base import Results
from .on_areas import AreasAlgorithm


class _Tables(Text):
    """The path of the downloads, none of which an output may replace."""

    def _create(self) -> QgsProcessingParameterDefinition:
        patterns = " ".join(f"*{ending}" for ending in TABLE_ENDINGS)
        kinds = tr("Tables and zips ({});;All files (*)").format(patterns)
        return QgsProcessingParameterFile(self.name, self.label, fileFilter=kinds)

    def guard_inputs(self, job: Job) -> None:
        path, places = _tables_path(job), [to.place for to in job.outputs.destinations.values()]
        # Only those at risk, since an input would also keep a namesake from having a style.
        for file in table_files(path):
            is_at_risk = any(place and place.overlaps(Place(str(file))) for place in places)
            if is_at_risk and (file == path or not is_own_output(file)):
                job.guard_file(str(file))


BOUNDARIES = replace(
    INPUT,
    label=tr("Boundaries"),
    help=tr("The areas, with a field of their codes. It is never edited, and no area is dropped."),
)
TABLES = _Tables(
    "TABLES",
    tr("Tables, in a zip or one file"),
    tr("CSV files and workbooks, as they were downloaded. The path of a folder works here too."),
    optional=True,
)
TABLES_FOLDER = Folder(
    "TABLES_FOLDER",
    tr("Or a folder of tables"),
    tr("Its zips and the folders within it are read too."),
    optional=True,
)
ID_FIELD = Field(
    "ID_FIELD",
    tr("Field of the areas' codes"),
    tr("Empty means the field that each table matches."),
    optional=True,
)
KEEP = Text(
    "KEEP",
    tr("Rows to keep, such as year=2021"),
    tr("For tables that hold several years or parts. Put semicolons between conditions."),
    optional=True,
)
ENCODING = Text(
    "ENCODING",
    tr("Encoding of the text files"),
    tr("Such as windows-1252 or utf-16. Empty is UTF-8."),
    optional=True,
)
CELLS = Options(**{key: each for key, each in READING.by_argument.items() if key != "every_row"})
OUTPUT = Sink(
    "OUTPUT",
    tr("Assembled areas"),
    tr("Every boundary, with the tables' columns. It carries the proposed variables."),
)
OUTPUT_VARIABLES = Sink(
    "OUTPUT_VARIABLES",
    tr("Proposed variable table"),
    tr("A copy to edit in a spreadsheet. 'Build a classification' does not need it."),
    optional=True,
)


class AssembleAlgorithm(AreasAlgorithm):
    key = "assemble"
    title = tr("Assemble census tables")
    section = "classify"
    keywords = "census join import download csv zip excel workbook boundaries prepare start"
    paragraphs = (
        tr("Joins downloaded census tables to boundaries, and proposes the variables."),
        tr(
            "Give the <b>boundaries</b>, and the <b>tables</b> as they were downloaded: a zip, one "
            "file or a folder. Each table's codes are found by matching them to the areas', and "
            "title rows, footers and notes are set aside."
        ),
        tr(
            "The report says what matched and what is left over, in rows and in people. On the "
            "map, areas without data are orange."
        ),
        tr(
            "The layer carries its variables and its population, so <i>Build a classification</i> "
            "needs nothing else."
        ),
    )
    declared = (
        *(BOUNDARIES, TABLES, TABLES_FOLDER, ID_FIELD, KEEP, ENCODING, *CELLS.declared),
        *(OUTPUT, OUTPUT_VARIABLES, REPORT),
    )
    scalars = (
        Scalar("MATCHED", tr("Areas that some table has")),
        Scalar("UNMATCHED_ROWS", tr("Rows that no area has")),
        Scalar("POPULATION_FIELD", tr("Population field"), str),
    )

    def check(self, job: Job) -> None:
        parse_keep(KEEP.value(job))
        check_encoding(ENCODING.value(job))
        _tables_path(job)

    def execute(self, job: Job) -> Results:
        areas, path = self.areas(job), _tables_path(job)
        reading = Reading().with_settings(**CELLS.given(job))
        with progress.stage(0, 0.75):
            settings = ID_FIELD.value(job), KEEP.value(job), ENCODING.value(job), reading
            found = assemble_quietly(areas, path, *settings, _files_to_ignore(job, path))
        job.note(found.notes)
        with progress.stage(0.75, 0.98):
            written = _write_layer(job, areas, found, reading)
        with progress.stage(0.98, 1):
            if job.has(OUTPUT_VARIABLES.name):
                variables = [_with_written_names(v, written.added) for v in found.variables]
                columns = [Column(*each) for each in table_columns(variables)]
                job.outputs.write_table(OUTPUT_VARIABLES.name, columns)
        if job.has(REPORT.name):
            record = {tr("Tables"): path.name} | {
                each.label: job.read("String", each.name) for each in (KEEP, ENCODING)
            }
            record = {name: value for name, value in record.items() if value}
            extras = report_extras(job, tr("Census tables joined to {}"), record)
            job.outputs.write_text(REPORT.name, assembly_report(found, extras))
        self.last_words = _next_step(found)
        return {
            "MATCHED": found.matched,
            "UNMATCHED_ROWS": found.unmatched_rows,
            "POPULATION_FIELD": written.added[found.population] if found.population else "",
        }


def _tables_path(job: Job) -> Path:
    """Return the one path that was given for the tables."""
    given = {each.value(job) for each in (TABLES, TABLES_FOLDER) if job.has(each.name)} - {""}
    if not given:
        raise InputError(tr("Choose the tables [TABLES]: a zip, one file or a folder."))
    if len(given) > 1:
        raise InputError(tr("Give the tables as a file or as a folder, but not both."))
    if not (path := Path(*given)).exists():
        raise InputError(tr("There is no folder or file {}.").format(path))
    return path


def _files_to_ignore(job: Job, path: Path) -> list[str]:
    """List a folder's files that are no downloads: the boundaries, and our earlier outputs."""
    ignored = []
    for file in table_files(path) if path.is_dir() else ():
        progress.report()
        is_input = file.suffix.lower() in (".csv", ".tab") and any(
            map(Place(str(file)).overlaps, job.inputs)
        )
        if is_input or is_own_output(file):
            ignored.append(file.relative_to(path).as_posix())
    if ignored:
        text = tr("Not taken for tables, being the boundaries or earlier outputs: {}.")
        job.say(text.format(listed(ignored)))
    return ignored


def _write_layer(job: Job, areas: LayerAreas, found: Assembly, reading: Reading) -> Written:
    """Write the boundaries with the new fields, their labels, a style and the proposal."""
    columns = [OutputColumn(name, _kind_of(cells), cells) for name, cells in found.columns.items()]
    written = write_areas(job, OUTPUT.name, areas, columns)
    layer, fields = written.layer, written.layer.fields()
    for name, alias in _aliases(found).items():
        if alias != written.added[name]:
            layer.setFieldAlias(fields.indexOf(written.added[name]), alias)
    if layer.isSpatial():
        numbers = {c.name: found.columns[c.name] for c in columns if c.kind is not str}
        style_coverage(layer, [written.added[name] for name in _covering_fields(numbers)])
    replace(
        areas.provenance.passed_on(written.kept | written.added),
        reading=reading,
        proposal=found.proposal,
        assembled_count=len(areas),
    ).store(layer)
    return written


def _aliases(found: Assembly) -> dict[str, str]:
    """Give each new field its label. An alias can stand for a field, so no two may be alike."""
    labels = {name: found.labels.get(name) or name for name in found.columns}
    uses = Counter(label.casefold() for label in (*labels.values(), *found.boundaries.fields))
    for name, label in labels.items():
        if uses[label.casefold()] > 1:
            labels[name] = name if label in name else f"{label} ({name})"
    return labels


def _kind_of(cells: Array) -> type:
    if cells.dtype.kind != "f":
        return str
    known = cells[np.isfinite(cells)]
    return int if (known == known.round()).all() and abs(known).max(initial=0) < 2**53 else float


def _covering_fields(columns: Mapping[str, Array]) -> list[str]:
    """Choose a few fields that between them have a value for every area that has any."""
    chosen, covered = [], np.zeros(1, bool)
    for name, cells in columns.items():
        if (np.isfinite(cells) & ~covered).any():
            chosen.append(name)
            covered = covered | np.isfinite(cells)
    return chosen


def _with_written_names(variable: Variable, written: Mapping[str, str]) -> Variable:
    """Spell a proposed variable, whose parts are single fields, as a format has cut them."""
    if all(written[field] == field for field in variable.fields):
        return variable
    numerator, *base = (written[field] for field in variable.fields)
    return replace(variable, numerator=numerator, denominator="".join(base))


def _next_step(found: Assembly) -> str:
    if not found.variables:
        return tr(
            "Next, select the new layer and choose Plugins ▸ GeoDemo Cluster ▸ Edit the variables."
        )
    return tr(
        "Next, select the new layer and choose Plugins ▸ GeoDemo Cluster ▸ Build a classification. "
        "It needs nothing else. To change the {} first, choose Edit the variables."
    ).format(counted(len(found.variables), "proposed variable"))
