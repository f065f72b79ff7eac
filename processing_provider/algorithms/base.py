"""The base of every algorithm: it declares parameters, checks them, runs, and delivers outputs."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, ClassVar

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtGui import QIcon

from ...geodemo_cluster import GeoDemoError
from ...geodemo_cluster.compute import installed, progress
from ..job import Job
from ..layer_names import without_passwords
from ..layers.destinations import check_destinations
from ..layers.outputs import Outputs
from ..layers.postgis import with_provider
from ..layers.staging import put_in_place, refresh_project, shown_tables, write_lock
from ..parameters.input_kinds import Field, Source
from ..parameters.kinds import Parameter
from ..parameters.output_kinds import Scalar
from ..resources import ICON, plugin_icon, tr
from ..styling.saving import saving_styles

Results = dict[str, float | str | None]  # by the names of the outputs
SHOWN = "shown"  # in the configuration of a model's step: the hidden parameters that it shows
GROUPS = {  # the Toolbox sorts them by name
    "classify": tr("Classify"),
    "evaluate": tr("Evaluate"),
    "methods": tr("Methods"),
    "prepare": tr("Prepare"),
    "use": tr("Use"),
}


@contextmanager
def as_processing_errors() -> Iterator[None]:
    """Turn the plugin's errors into the kind that Processing shows, with no password in them."""
    try:
        yield
    except (GeoDemoError, MemoryError) as error:
        traceback.clear_frames(error.__traceback__)  # QGIS keeps errors, and so the run's arrays
        no_memory = tr("There is not enough memory. Use fewer fields, clusters or areas.")
        message = str(error) if isinstance(error, GeoDemoError) else no_memory
        raise QgsProcessingException(without_passwords(message)) from None


class Algorithm(QgsProcessingAlgorithm):
    """A Processing algorithm that is described by its class attributes.

    A subclass lists its parameters in `declared`, and implements `execute`. It may also override
    `check` and `prepare_job`, which run before that.
    """

    key: ClassVar[str]
    title: ClassVar[str]
    section: ClassVar[str]
    paragraphs: ClassVar[tuple[str, ...]]  # of help; the first is the summary
    keywords: ClassVar[str] = ""
    declared: ClassVar[tuple[Parameter, ...]]
    scalars: ClassVar[tuple[Scalar, ...]] = ()
    lists_scalars: ClassVar[bool] = True  # in a dialog's log, where they follow any summary
    last_words = ""  # that a run may leave for the end of its log

    def check(self, job: Job) -> None:
        """Raise for parameters that are wrong whatever the data."""

    def prepare_job(self, job: Job) -> None:
        """Take what the run needs from the project, on the main thread."""

    def execute(self, job: Job) -> Results:
        """Write through `job.outputs`, and return the scalar results."""
        raise NotImplementedError

    def name(self) -> str:
        return self.key

    def displayName(self) -> str:
        return self.title

    def groupId(self) -> str:
        return self.section

    def group(self) -> str:
        return GROUPS[self.section]

    def tags(self) -> list[str]:
        return f"geodemographic cluster classification fuzzy {self.keywords}".split()

    def shortDescription(self) -> str:
        return self.paragraphs[0]

    def shortHelpString(self) -> str:
        return "\n".join(self.paragraphs)

    def icon(self) -> QIcon:
        return plugin_icon()

    def svgIconPath(self) -> str:
        return str(ICON)

    def createInstance(self) -> "Algorithm":
        return type(self)()

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        for parameter in self.declared:
            self.addParameter(parameter.definition())
        for scalar in self.scalars:
            self.addOutput(scalar.definition(self.lists_scalars))
        self.show((configuration or {}).get(SHOWN, ()))

    def show(self, names: Iterable[str]) -> None:
        """Make this instance's dialog show some hidden parameters."""
        for definition in filter(None, map(self.parameterDefinition, names)):
            definition.setFlags(definition.flags() & ~Qgis.ProcessingParameterFlag.Hidden)

    def canExecute(self) -> tuple[bool, str]:
        if installed("scipy"):
            return True, ""
        return False, tr(
            "GeoDemo Cluster needs SciPy. Install the package python3-scipy and restart QGIS. On "
            "Windows, run OSGeo4W Setup and choose Advanced Install. On Debian and Ubuntu, use apt."
        )

    def checkParameterValues(
        self, parameters: dict[str, object], context: QgsProcessingContext
    ) -> tuple[bool, str]:
        values = {name: with_provider(value) for name, value in parameters.items()}
        accepted, message = super().checkParameterValues(values, context)
        try:
            self._check_all(Job(self, parameters, context, QgsProcessingFeedback()))
        except GeoDemoError as error:  # ours name the cause, and QGIS's only the parameter
            accepted, message = False, str(error)
        return accepted, without_passwords(message)

    def prepareAlgorithm(
        self,
        parameters: dict[str, object],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> bool:
        # Inputs are opened here, on the main thread: QGIS can deadlock when two workers open one
        # GeoPackage at the same moment.
        job = Job(self, parameters, context, QgsProcessingFeedback())
        with as_processing_errors():
            self._check_all(job)
            job.sources = {
                source.name: job.open_source(
                    source.name, source.with_shapes, self._chosen_fields(job, source)
                )
                for source in self.declared
                if isinstance(source, Source) and (job.has(source.name) or not source.optional)
            }
            self.prepare_job(job)
        self._job = job
        self._shown_tables = shown_tables(context.project(), job.outputs.destinations.values())
        return True

    def _chosen_fields(self, job: Job, source: Source) -> list[str]:
        """List the fields of a source that the user chose in any parameter."""
        fields = (each for each in self.declared if isinstance(each, Field) and job.has(each.name))
        own = (field for field in fields if field.parent == source.name)
        return [name for field in own for name in job.read("Strings", field.name)]

    def processAlgorithm(
        self,
        parameters: dict[str, object],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> Results:
        feedback = feedback or QgsProcessingFeedback()
        job = replace(self._job, context=context, feedback=feedback, notes=[], summary=[])
        del self._job  # it refers back to the algorithm, and would keep the inputs open
        results = None
        try:
            with (
                as_processing_errors(),
                progress.listening(job.advance, job.announce),
                closing(job),
            ):
                results = self._read_and_execute(job) | self._deliver(job)
        finally:
            job.end_log(succeeded=results is not None)
        if self.last_words:
            job.say(self.last_words)
        job.feedback.setProgress(100)
        return results

    def _read_and_execute(self, job: Job) -> Results:
        job.announce(tr("Reading the data"))
        share = 0.1 / max(len(job.sources), 1)
        for index, source in enumerate(job.sources.values()):
            with progress.stage(index * share, (index + 1) * share):
                source.take()
        with progress.stage(0.1, 0.98):
            return self.execute(job)

    def _deliver(self, job: Job) -> dict[str, str]:
        """Put the outputs in place with their styles, and return their destinations by name."""
        job.announce(tr("Saving the outputs"))
        made = job.outputs.staged  # perhaps side by side, and so in any order
        staged = {name: made[name] for name in job.outputs.destinations if name in made}
        with write_lock():
            with saving_styles(staged.values(), job.inputs) as notes:
                progress.report(0.99)  # the last chance to cancel
                put_in_place(staged.values(), job.context)
            job.note([*job.outputs.notes, *notes])
            self._written = [each.destination for each in staged.values()]
            return {name: each.hand_over(job.context) for name, each in staged.items()}

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> Results:
        refresh_project(context.project(), self._written, self._shown_tables)
        return {}

    def _check_all(self, job: Job) -> None:
        """Check the parameters and the destinations, before any data is read."""
        runnable, reason = self.canExecute()
        if not runnable:
            raise GeoDemoError(reason)
        for parameter in self.declared:
            parameter.check(job)
        self.check(job)
        job.outputs = Outputs(job.destinations())
        for parameter in self.declared:
            parameter.guard_inputs(job)
        check_destinations(job.outputs.destinations.values(), job.inputs, job.context.project())
