"""The plugin on real PyQt6, as in QGIS 4. `make test-qt6` installs PyQt6 and runs these tests."""

import importlib.util
import sys

import pytest
import qgis_stand_in
from PyQt6 import QtCore
from PyQt6.QtWidgets import QApplication
from real_layers import ROOT

qgis_stand_in.install()
application = QApplication([])

# Only QGIS can tell Qt about its own C++ classes.
real_slot = QtCore.pyqtSlot
QtCore.pyqtSlot = lambda *kinds: real_slot(*(object if "Qgs" in str(k) else k for k in kinds))

spec = importlib.util.spec_from_file_location("geodemo", ROOT / "__init__.py")
sys.modules["geodemo"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["geodemo"])


@pytest.fixture(autouse=True)
def no_error_in_slots(monkeypatch):
    raised = []
    monkeypatch.setattr("sys.excepthook", lambda _, error, __: raised.append(error))
    yield
    application.processEvents()
    if raised:
        raise raised[0]
