"""Publish a classification (geodemo:publish): its report, workbook, PDF and named layer."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputFolder,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QCoreApplication, QThread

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
    summary_sheets,
    write_sheets,
)
from ..job import Job
from ..layer_areas import LayerAreas
from ..parameters.data import FIELDS, INPUT, POPULATION
from ..publishing.layers import write_dissolved, write_named
from ..publishing.layout import add_layout
from ..publishing.logo import read_logo
from ..publishing.page import Page
from ..publishing.page_plan import choose_depth
from ..publishing.pages import make_pages
from ..publishing.pdf import write_pdf
from ..publishing.project import COPY_OF, open_copy, opened_by_processing
from ..publishing.side_by_side import run_side_by_side
from ..publishing.web_map import WEB_MAP, wgs84_transform, write_web_map
from ..reports import write_report
from ..resources import tr
from ..result_fields import with_typed_codes
from ..styling.description import Description
from .base import Results
from .clustering import MODEL
from .on_areas import CLUSTER_FIELD, AreasAlgorithm
from .publish_inputs import (
    CREDITS,
    FOREIGN,
    ID_FIELD,
    LABELS,
    LAYOUT,
    LEVEL,
    LOGO,
    NAME_FIELD,
    NAMES,
    PDF_LEVELS,
    RESULT,
    TITLE,
)
from .publish_outputs import (
    DISSOLVED,
    FOLDER,
    OUTPUT,
    PDF,
    REPORT,
    TITLES,
    WORKBOOK,
    is_wanted,
    send_to_folder,
)


class PublishAlgorithm(AreasAlgorithm):
    key = "publish"
    title = tr("Publish a classification")
    section = "classify"
    keywords = "report pen portraits grand index workbook excel pdf layout print client names"
    paragraphs = (
        tr("Makes a report, a web map, a workbook and a PDF of a classification, for a client."),
        tr(
            "Nothing is fitted again. The names, descriptions and colours are those given in the "
            "Cluster Explorer, typed in the attribute table, or given in a table of names. The "
            "layer and the model get them too."
        ),
        tr("The PDF's print layout is added to the project, where it can be edited and exported."),
    )
    declared = (
        *(RESULT, TITLE, CREDITS, LOGO, FOLDER),
        *(NAMES, LABELS, ID_FIELD, NAME_FIELD, PDF_LEVELS, LAYOUT, LEVEL),
        *FOREIGN,
        *(OUTPUT, REPORT, WORKBOOK, PDF, MODEL, DISSOLVED, WEB_MAP),
    )

    def initAlgorithm(self, configuration: dict[str, object] | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputFolder(FOLDER.name, tr("Folder")))
        for output, title in TITLES.items():  # for the Results Viewer and the model designer
            self.outputDefinition(output.name).setDescription(title)

    def prepare_job(self, job: Job) -> None:
        super().prepare_job(job)
        layer: QgsVectorLayer = job.layer(INPUT.name)
        self._input_id, self._input_name = layer.id(), RESULT.value(job).name
        if self.description is not None:
            self.description = self.description.within(layer)
            if (field := CLUSTER_FIELD.value(job)) and not self.description.level_of(field):
                self.description = None
        if self.description is not None and is_wanted(job, PDF):  # a refusal comes before any work
            choose_depth(self.description.scheme, PDF_LEVELS.value(job))
        self._logo = read_logo(LOGO.value(job)) if job.has(LOGO.name) else None
        self._to_wgs84 = wgs84_transform(job)
        self._has_layout = LAYOUT.value(job)
        self._layout: tuple[list[Page], str] | None = None  # its pages and title, if it is wanted
        self._is_layer_in_folder = OUTPUT.name not in job.outputs.destinations
        self._folder, self._is_folder_new = send_to_folder(job)

    def processAlgorithm(
        self,
        parameters: dict[str, object],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> Results:
        self._is_task = not _is_main_thread()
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
        with progress.stage(0, 0.2, tr("Describing the groups")):
            given = self.description or self._describe_foreign_codes(job, areas)
            final = self._with_final_names(job, areas, given)
            found = read_assignment(final, areas, given.added)
        job.note(found.notes)
        if PDF.name in job.outputs.destinations:
            self._depth, warning = choose_depth(found.scheme, PDF_LEVELS.value(job))
            if warning:  # not as a note, which the client's report would repeat
                job.feedback.pushWarning(warning)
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
        if job.has(MODEL.name):
            self._write_model(job, final if self.description else found.scheme)
        figures = publication.figures[level]
        layers = {
            OUTPUT: partial(write_named, job, OUTPUT.name, areas, shown),
            DISSOLVED: partial(write_dissolved, job, DISSOLVED.name, areas, found, level, figures),
        }
        documents = {  # the PDF comes last, to find the report's maps and portraits made
            REPORT: partial(write_report, job, publication, logo=self._logo, for_client=True),
            WEB_MAP: partial(write_web_map, job, publication, self._to_wgs84, self._logo),
            WORKBOOK: partial(_write_workbook, job, publication, found, names),
            PDF: partial(self._write_pdf, job, publication),
        }
        wanted = job.outputs.destinations
        with progress.stage(0.2, 1, tr("Writing the layer and the documents")):
            run_side_by_side(
                [write for output, write in layers.items() if output.name in wanted],
                [write for output, write in documents.items() if output.name in wanted],
            )
        return {FOLDER.name: str(self._folder) if self._folder else None}

    def _write_pdf(self, job: Job, publication: Publication) -> None:
        with progress.stage(0, 0.5):
            pages = make_pages(publication, self._depth, self._logo)
        with progress.stage(0.5, 1), job.outputs.file(PDF.name) as path:
            write_pdf(pages, publication.title, path)
        if self._has_layout:
            self._layout = pages, publication.title

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> Results:
        results, project = super().postProcessAlgorithm(context, feedback), context.project()
        if project is None or not _is_main_thread():  # as when a script's own task runs this
            return results
        copy = opened_by_processing(self._output, context)
        if self._layout is not None and copy is None and self._is_layer_in_folder:
            copy = open_copy(self._output, self._input_name, project)
        if copy is not None:
            copy.setProperty(COPY_OF, self._input_id)
        if self._layout is not None:
            outcome = add_layout(*self._layout, project, is_gradual=self._is_task)
            (feedback or QgsProcessingFeedback()).pushInfo(outcome)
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


def _write_workbook(
    job: Job, publication: Publication, found: Assignment, names: AreaNames
) -> None:
    with job.outputs.file(WORKBOOK.name) as path:
        write_sheets([*summary_sheets(publication), *area_sheets(found, names)], path)


def _is_main_thread() -> bool:
    return bool(QThread.currentThread() == QCoreApplication.instance().thread())
