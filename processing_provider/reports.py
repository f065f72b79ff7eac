"""The parts of a report that come from QGIS: its output, the notes and the record."""

from collections.abc import Mapping

from ..geodemo_cluster.report import Publication, ReportExtras, publication_page
from .job import Job
from .parameters.data import INPUT
from .parameters.kinds import Text
from .parameters.output_kinds import FileOutput
from .resources import tr

REPORT = FileOutput(
    "REPORT",
    tr("Report"),
    tr("One self-contained HTML page, which can be sent on as it is."),
    file_filter=tr("HTML files (*.html)"),
    optional=True,
    made_by_default=True,
)
REPORT_TITLE = Text(
    "TITLE",
    tr("Title of the report"),
    tr("It heads the page. Empty gives a plain one."),
    optional=True,
    advanced=True,
)


def titled_extras(job: Job, default: str, record: Mapping[str, object]) -> ReportExtras:
    """Gather a run's notes and record for a client's report, whose title the user may give."""
    return ReportExtras(REPORT_TITLE.value(job) or default, job.notes, _source(job) | {**record})


def _source(job: Job) -> dict[str, object]:
    """Name the input for a report's record, unless it is a temporary layer."""
    source = INPUT.value(job)
    return {} if source.is_scratch else {"Layer": source.name}


def report_extras(job: Job, title: str, record: Mapping[str, object]) -> ReportExtras:
    """Gather a run's notes and record for its report. `title` has a place for the layer's name."""
    source = INPUT.value(job)
    name = tr("these areas") if source.is_scratch else source.name
    return ReportExtras(title.format(name), job.notes, record)


def write_report(
    job: Job,
    publication: Publication,
    scores: dict[str, float] | None = None,
    logo: bytes | None = None,
    for_client: bool = False,
) -> None:
    """Write the report on a classification, with the notes of its own run and of this one."""
    fresh = {note.code for note in job.notes}
    notes = [*(note for note in publication.scheme.notes if note.code not in fresh), *job.notes]
    extras = ReportExtras(publication.title, notes, _source(job), logo, not for_client)
    job.outputs.write_text(REPORT.name, publication_page(publication, extras, scores))
