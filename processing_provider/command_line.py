"""Ending the log of `qgis_process`, which lists every result by its code after the run."""

import ctypes
import locale
import sys

from qgis.core import QgsApplication, QgsProcessingAlgorithm, QgsProcessingFeedback

AS_JSON = {"--json", "-"}  # either makes it write JSON, which nothing may follow


def is_run_as_text(algorithm: QgsProcessingAlgorithm) -> bool:
    """Whether `qgis_process` was told to run this very algorithm, and writes for a reader."""
    if QgsApplication.platform() != "qgis_process":
        return False
    arguments = QgsApplication.arguments()
    return algorithm.id() in arguments and AS_JSON.isdisjoint(arguments)


def print_after_results(feedback: QgsProcessingFeedback, text: str) -> None:
    """Print a text when `qgis_process` drops its feedback, which is just after its results."""
    # Python has a buffer of its own, so in a pipe its text would overtake that of QGIS.
    runtime = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    encoded = f"\n{text}".encode(locale.getpreferredencoding(), "replace")
    feedback.destroyed.connect(lambda: runtime.puts(encoded))
