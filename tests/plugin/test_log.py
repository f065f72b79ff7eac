"""What a run's log says, and in what order."""

import pytest
from helpers import ON_GEORGIA, RATES, Log, run
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)

WITH_A_COUNT = ON_GEORGIA | {"FIELDS": [*RATES, "TotPop90"], "METHOD": 19, "REPORT": None}


def test_the_log_names_each_stage_and_ends_with_the_groups_and_the_warnings():
    built = run("classify", WITH_A_COUNT, CLUSTERS=None, LEVELS=2)
    lines = built.log.lines[:-1]  # Processing adds the results
    stages = " ".join(line.split()[0] for line in lines if line.endswith("…"))
    assert stages == "Reading Making Choosing Finding Finding Describing Writing Saving"
    count, warnings = built["CLUSTERS_USED"], built.log.warnings
    assert "look like counts" in warnings[0] and lines[-len(warnings) :] == warnings
    groups = lines[-len(warnings) - count : -len(warnings)]
    assert [line.split(":")[0] for line in groups] == [str(n + 1) for n in range(count)]
    assert built["CE"] == 0 and "islands" not in built.log.text


def test_a_dialog_lists_the_files_but_no_index_codes():
    algorithm = QgsApplication.processingRegistry().algorithmById("geodemo:classify")
    results, feedback = run("classify", WITH_A_COUNT).results, QgsProcessingFeedback(False)
    assert results["XIE_BENI"] > 0 and algorithm.outputDefinition("CE").type() == "outputNumber"
    feedback.pushFormattedResults(algorithm, QgsProcessingContext(), results | {"OUTPUT": "a.gpkg"})
    assert feedback.textLog().split() == ["Results:", "OUTPUT:", "a.gpkg"]


def test_a_run_that_fails_still_gives_its_warnings():
    log = Log()
    with pytest.raises(QgsProcessingException):
        run("classify", WITH_A_COUNT, log, FUZZIFIER=2, FIELDS=["name"])
    assert "no fuzziness" in log.warnings[0]
