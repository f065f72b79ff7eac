"""Publish a classification (geodemo:publish): its report, workbook, PDF and named layer."""

from contextlib import suppress
from dataclasses import replace

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputFolder,
    QgsVectorLayer,
)

from ...geodemo_cluster import InputError, Note, Variable
from ...geodemo_cluster.classification import (
    Assignment,
    Group,
    Level,
    Scheme,
    index_codes,
    read_assignment,
    read_name_table,
    relabelled_by_table,
    scheme_to_text,
    with_typed_names,
)
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.data import bind_variable
from ...geodemo_cluster.report import (
    AreaNames,
    Publication,
    area_sheets,
    make_portraits,
    summary_sheets,
    write_sheets,
)
from ..job import Job
from ..layer_areas import LayerAreas
from ..parameters.data import FIELDS, INPUT, PLAIN_VARIABLES, POPULATION
from ..parameters.kinds import Field, Flag, Number, Source, Text
from ..publishing.layers import write_dissolved, write_named
from ..publishing.layout import Content, write_pdf
from ..publishing.map_frame import map_frame
from ..publishing.project import COPY_OF, Published, lay_out, open_copy, opened_by_processing
from ..publishing.web_map import WEB_MAP, wgs84_transform, write_web_map
from ..reports import write_report
from ..resources import tr
from ..result_fields import with_typed_codes
from ..styling.description import Description
from .base import Results
from .clustering import MODEL
from .on_areas import CLUSTER_FIELD, AreasAlgorithm
from .publish_outputs import (
    DISSOLVED,
    FOLDER,
    OUTPUT,
    PDF,
    REPORT,
    TITLES,
    WORKBOOK,
    send_to_folder,
)

RESULT = replace(
    INPUT,
    label=tr("Result layer"),
    help=tr(
        "The result of any classification. The figures are those of its areas as they now are."
    ),
    is_result=True,
)
NAMES = Source(
    "NAMES",
    tr("Table of names"),
    tr(
        "A column 'cluster' (1, 1a, 1a1), and any of 'name', 'description' and 'colour' (#0072b2). "
        "An empty cell changes nothing. The workbook's first sheet is such a table."
    ),
    optional=True,
    with_shapes=False,
)
LABELS = replace(
    PLAIN_VARIABLES,
    label=tr("Variable table, to correct labels"),
    help=tr(
        "A column 'name', and any of 'label', 'unit' and 'domain' (its topic). "
        "An empty cell changes nothing. "
        "Draft names follow the new labels. The workbook's sheet Variables is such a table."
    ),
)
TITLE = Text("TITLE", tr("Title"), tr("It heads the report and the PDF."), optional=True)
CREDITS = Text(
    "CREDITS",
    tr("Credits"),
    tr("The sources of the data and their licence, and who made the classification."),
    optional=True,
)
ID_FIELD = Field(
    "ID_FIELD",
    tr("Field of the areas' ids"),
    tr("For the workbook's list of areas. Empty means the likeliest."),
    optional=True,
    advanced=True,
)
NAME_FIELD = Field(
    "NAME_FIELD",
    tr("Field of the areas' names"),
    tr("For each cluster's typical areas. Empty means the likeliest."),
    optional=True,
    advanced=True,
)
LAYOUT = Flag(
    "LAYOUT",
    tr("Add the PDF's layout to the project"),
    tr("It can then be edited under Project > Layouts."),
    default=True,
    advanced=True,
)
LEVEL = Number(
    "LEVEL",
    tr("Level to dissolve"),
    tr("Empty means the top one."),
    low=1,
    high=3,
    whole=True,
    optional=True,
    advanced=True,
)
FOREIGN = (
    replace(
        CLUSTER_FIELD,
        label=tr("For a classification made elsewhere: its field of codes"),
        help=tr("Leave this and the next two empty for a result of this plugin."),
        advanced=True,
    ),
    replace(FIELDS, label=tr("The fields that describe it"), optional=True, advanced=True),
    replace(
        POPULATION,
        label=tr("Its population field"),
        help=tr("Means are weighted by it."),
        advanced=True,
    ),
)


class PublishAlgorithm(AreasAlgorithm):
    key = "publish"
    title = tr("Publish a classification")
    section = "classify"
    keywords = "report pen portraits grand index workbook excel pdf layout print client names"
    paragraphs = (
        tr("Makes a report, a workbook and a PDF of a finished classification, for a client."),
        tr(
            "Nothing is fitted again. The names, descriptions and colours are those given in the "
            "Cluster Explorer, typed in the attribute table, or given in a table of names. The "
            "layer and the model get them too."
        ),
        tr("The PDF's print layout is added to the project, where it can be edited and exported."),
    )
    declared = (
        *(RESULT, NAMES, LABELS, TITLE, CREDITS, FOLDER, ID_FIELD, NAME_FIELD, LAYOUT, LEVEL),
        *FOREIGN,
        *(OUTPUT, REPORT, WORKBOOK, PDF, MODEL, DISSOLVED, WEB_MAP),
    )
    _published: Published | None = None  # if a layout is to be added

    def initAlgorithm(self, configuration: dict[str, object] | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputFolder(FOLDER.name, tr("Folder")))
        for output, title in TITLES.items():  # for the Results Viewer and the model designer
            self.outputDefinition(output.name).setDescription(title)

    def flags(self) -> Qgis.ProcessingAlgorithmFlags:
        """Keep the run on the main thread, where alone a print layout may be touched."""
        return super().flags() | Qgis.ProcessingAlgorithmFlag.NoThreading

    def prepare_job(self, job: Job) -> None:
        super().prepare_job(job)
        layer: QgsVectorLayer = job.layer(INPUT.name)
        self._input_id, self._input_name = layer.id(), RESULT.value(job).name
        if self.description is not None:
            self.description = self.description.within(layer)
            if (field := CLUSTER_FIELD.value(job)) and not self.description.level_of(field):
                self.description = None
        self._to_wgs84 = wgs84_transform(job)
        self._is_layer_in_folder = OUTPUT.name not in job.outputs.destinations
        self._folder, self._is_folder_new = send_to_folder(job)

    def processAlgorithm(
        self,
        parameters: dict[str, object],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> Results:
        try:
            results = super().processAlgorithm(parameters, context, feedback)
        finally:
            if self._folder is not None and self._is_folder_new:
                with suppress(OSError):  # it stays unless a failure has left it empty
                    self._folder.rmdir()
        self._output = str(results[OUTPUT.name])
        if feedback is not None:
            for place in (each.place for each in self._written if each.place):
                feedback.pushInfo(tr("Saved {}").format(place))
        return results

    def execute(self, job: Job) -> Results:
        if self.description is not None:
            self.description = with_typed_codes(job, self.areas(job), self.description)
        areas = self.areas(job)
        with progress.stage(0, 0.15):
            given = self.description or self._describe_foreign_codes(job, areas)
            final = self._with_final_names(job, areas, given)
            found = read_assignment(final, areas, given.added)
        job.note(found.notes)
        # The layer's figures are those of its areas. The model keeps those of its fit.
        levels = (*found.scheme.levels, *final.levels[len(found.scheme.levels) :])
        shown = Description(
            replace(found.scheme, levels=levels),
            given.added,
            given.level if "cluster" in given.fields else found.scheme.levels[-1].number,
            given.method,
            found.observed.area_count,
            run=given.run,
        )
        spared = {
            *found.observed.numbers,
            *(f for own in given.added.values() for f in own.values()),
        }
        names = AreaNames.from_areas(areas, ID_FIELD.value(job), NAME_FIELD.value(job), spared)
        publication = Publication.from_assignment(found, names)
        level = found.scheme.level(LEVEL.value(job) or found.scheme.levels[0].number).number
        with progress.stage(0.15, 0.3):
            layer, written = write_named(job, OUTPUT.name, areas, shown)
        if job.has(MODEL.name):
            self._write_model(job, final if self.description else found.scheme)
        if job.has(DISSOLVED.name):
            with progress.stage(0.3, 0.4):
                write_dissolved(
                    job, DISSOLVED.name, areas, found, level, publication.figures[level]
                )
        if REPORT.name in job.outputs.destinations:
            with progress.stage(0.4, 0.55):
                write_report(job, publication)
        if WEB_MAP.name in job.outputs.destinations:
            write_web_map(job, publication, self._to_wgs84)
        if WORKBOOK.name in job.outputs.destinations:
            with progress.stage(0.55, 0.7), job.outputs.file(WORKBOOK.name) as path:
                write_sheets([*summary_sheets(publication), *area_sheets(found, names)], path)
        if PDF.name in job.outputs.destinations:
            with progress.stage(0.7, 1), job.outputs.file(PDF.name) as path:
                content = _pdf_content(job, publication, found, layer)
                write_pdf(content, layer, written, path)
            if LAYOUT.value(job):
                self._published = Published(
                    content, written, shown if areas.snapshot.is_whole else None
                )
        return {FOLDER.name: str(self._folder) if self._folder else None}

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> Results:
        results, project = super().postProcessAlgorithm(context, feedback), context.project()
        if project is None:
            return results
        copy = opened_by_processing(self._output, context)
        if self._published is not None and copy is None and self._is_layer_in_folder:
            copy = open_copy(self._output, self._input_name, project)
        if copy is not None:
            copy.setProperty(COPY_OF, self._input_id)
        if self._published is not None:
            note = lay_out(self._published, copy, project.mapLayer(self._input_id), project)
            _log_notes(feedback or QgsProcessingFeedback(), [note])
        return results

    def _describe_foreign_codes(self, job: Job, areas: LayerAreas) -> Description:
        """Describe a classification that this plugin did not make, from its field of codes."""
        if not (CLUSTER_FIELD.value(job) and FIELDS.value(job)):
            text = tr(
                "'{}' holds no classification. Choose the result of one, with its style (the .qml "
                "file beside a Shapefile). For codes made elsewhere, give their field and the "
                "fields that describe them, under Advanced."
            )
            raise InputError(text.format(areas.name))
        field = areas.field(CLUSTER_FIELD.value(job))
        codes, _ = index_codes(areas.labels(field), max_codes=100)
        variables = tuple(bind_variable(Variable(name), areas, None) for name in FIELDS.value(job))
        scheme = Scheme(
            variables,
            (Level(1, tuple(map(Group, codes)), source=field),),
            POPULATION.value(job),
            self.provenance.reading,
            ranges=(None,) * len(variables),
        )
        return Description(scheme, {1: {"cluster": field}}, 1)

    def _with_final_names(self, job: Job, areas: LayerAreas, given: Description) -> Scheme:
        """Return the classification with its final names, labels, title and credits.

        The table of names overrides what was typed in the layer, and that overrides the Explorer.
        """
        scheme, changes = given.scheme, []
        if (table := self.table(job, NAMES)) is not None and not any(
            changes := read_name_table(table)
        ):
            text = tr("'{}' has nothing in a column 'name', 'description' or 'colour'.")
            raise InputError(text.format(table.name))
        settled = changes[0] if changes else ()
        scheme, notes = with_typed_names(scheme, areas, given.added, settled)
        _log_notes(job.feedback, notes)  # not as notes, which the client's report would repeat
        scheme = scheme.edited(*changes)
        if (labels := self.table(job, LABELS)) is not None:
            scheme, notes = relabelled_by_table(scheme, labels)
            _log_notes(job.feedback, notes)
        title, credits = TITLE.value(job) or scheme.title, CREDITS.value(job) or scheme.credits
        return replace(scheme, title=title, credits=credits)

    def _write_model(self, job: Job, scheme: Scheme) -> None:
        job.outputs.write_text(MODEL.name, scheme_to_text(scheme))
        if source := scheme.levels[0].source:
            text = tr("The layer holds no fit, so the model can only read codes from '{}'.")
            job.feedback.pushWarning(text.format(source))


def _log_notes(feedback: QgsProcessingFeedback, notes: list[Note]) -> None:
    for note in notes:
        (feedback.pushWarning if note.warning else feedback.pushInfo)(note.text)


def _pdf_content(
    job: Job, publication: Publication, found: Assignment, layer: QgsVectorLayer
) -> Content:
    frame = map_frame(job, layer, found.observed.coords)
    is_crisp = found.top is not None and not (found.top.certainty < 1).any()
    portraits = make_portraits(publication)
    return Content(publication.title, publication.scheme.credits, portraits, frame, not is_crisp)
