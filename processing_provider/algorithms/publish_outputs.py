"""The parameters of Publish that say what is written, and where."""

import os
from dataclasses import replace
from pathlib import Path

from qgis.core import QgsProcessingUtils

from ...geodemo_cluster import InputError
from ..job import Job
from ..layers.destinations import check_destinations, file_destination, layer_destination
from ..parameters.data import INPUT
from ..parameters.input_kinds import Folder
from ..parameters.kinds import Parameter
from ..parameters.output_kinds import FileOutput, Sink
from ..publishing.folder import default_folder, free_stem
from ..publishing.web_map import WEB_MAP
from ..reports import REPORT as ANY_REPORT
from ..resources import tr

FOLDER = Folder(
    "FOLDER",
    tr("Folder for the layer and the documents"),
    tr(
        "Empty means one beside the result's file, or else beside the project, or else in your "
        "documents. Nothing in it is replaced: a later publication's files take a number."
    ),
    optional=True,
)
OUTPUT = Sink(
    "OUTPUT",
    tr("Published clusters, if not in the folder"),
    tr("The areas with the final names, styled."),
    optional=True,
)
REPORT = replace(ANY_REPORT, label=tr("Report, if not in the folder"), made_by_default=False)
WORKBOOK = FileOutput(
    "WORKBOOK",
    tr("Workbook, if not in the folder"),
    tr("The grand index of each level, the variables, and each area's groups."),
    file_filter=tr("Excel workbooks (*.xlsx)"),
    optional=True,
)
PDF = FileOutput(
    "PDF",
    tr("PDF, if not in the folder"),
    tr("An overview, a page for each cluster, and pages for its groups."),
    file_filter=tr("PDF files (*.pdf)"),
    optional=True,
)
DISSOLVED = Sink(
    "DISSOLVED",
    tr("Dissolved clusters"),
    tr("One feature for each cluster, with its name and colour, for maps made elsewhere."),
    optional=True,
)
IN_FOLDER = {OUTPUT: "gpkg", REPORT: "html", WORKBOOK: "xlsx", PDF: "pdf", WEB_MAP: "webmap.html"}
LAYER_NAME = tr("Published clusters")
TITLES = {OUTPUT: LAYER_NAME, REPORT: tr("Report"), WORKBOOK: tr("Workbook"), PDF: tr("PDF")}
TITLES[WEB_MAP] = tr("Web map")


def is_wanted(job: Job, output: Parameter) -> bool:
    """Whether an output of the folder is made. A script leaves out a document by giving None."""
    return output is OUTPUT or job.parameters.get(output.name, "") is not None


def send_to_folder(job: Job) -> tuple[Path | None, bool]:
    """Give each output that has no destination a new file in the folder.

    Returns the folder, if any output needs it, and whether it had to be made.
    """
    destinations = job.outputs.destinations
    if (own := destinations.get(OUTPUT.name)) is not None:  # its label would also name the layer
        if own.to_load and own.to_load.name == OUTPUT.label:
            own.to_load.name = LAYER_NAME
        if own.text == OUTPUT.label:
            destinations[OUTPUT.name] = replace(own, text=LAYER_NAME)
    for_folder = [
        each for each in IN_FOLDER if each.name not in destinations and is_wanted(job, each)
    ]
    if not for_folder:
        return None, False
    folder = _chosen_folder(job)
    is_new = not os.path.exists(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stem = free_stem(
            folder, (Path(d.place.container) for d in destinations.values() if d.place)
        )
    except OSError as error:
        text = tr("Cannot publish into {}: {}. Choose a writable folder.")
        raise InputError(text.format(folder, error.strerror)) from None
    for output in for_folder:
        make = layer_destination if output is OUTPUT else file_destination
        destinations[output.name] = make(FOLDER.label, str(folder / f"{stem}.{IN_FOLDER[output]}"))
    check_destinations([destinations[output.name] for output in for_folder], job.inputs, None)
    return folder, is_new


def _chosen_folder(job: Job) -> Path:
    """Return the folder to publish into.

    A run that asks for a temporary layer, and names no folder, is temporary throughout.
    """
    given, own = FOLDER.value(job), job.outputs.destinations.get(OUTPUT.name)
    temporary = Path(QgsProcessingUtils.tempFolder())
    is_temporary = own is not None and (not own.place or Path(own.text).is_relative_to(temporary))
    if given == "TEMPORARY_OUTPUT" or (is_temporary and not given):
        return Path(QgsProcessingUtils.generateTempFilename("published", job.context))
    if given:
        return Path(given).absolute()
    return default_folder(job.layer(INPUT.name), job.context.project())
