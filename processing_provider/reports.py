"""The parts of a report that come from QGIS: its output, the notes and the record."""

from collections.abc import Mapping

from ..geodemo_cluster.report import Publication, ReportExtras, publication_page
from .job import Job
from .parameters.data import INPUT
from .parameters.kinds import FileOutput
from .resources import tr

REPORT = FileOutput(
    "REPORT",
    tr("Report"),
    tr("One self-contained HTML page, which can be sent on as it is."),
    file_filter=tr("HTML files (*.html)"),
    optional=True,
    made_by_default=True,
)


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
) -> None:
    """Write the report on a classification, with the notes of its own run and of this one."""
    source, fresh = INPUT.value(job), {note.code for note in job.notes}
    notes = [*(note for note in publication.scheme.notes if note.code not in fresh), *job.notes]
    record = {} if source.is_scratch else {"Layer": source.name}
    extras = ReportExtras(publication.title, notes, record, logo)
    job.outputs.write_text(REPORT.name, publication_page(publication, extras, scores))
