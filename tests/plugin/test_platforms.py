"""What the plugin says and chooses on platforms that the tests do not run on."""

import ast
import sys
from unittest.mock import MagicMock

import geodemo
from geodemo.geodemo_cluster.compute import choice
from geodemo.ui.accelerators import accelerators_page
from real_layers import ROOT


def test_an_old_python_gets_a_message(monkeypatch):
    for name in ("__init__.py", "ui/__init__.py", "ui/unsupported.py"):
        tree = ast.parse((ROOT / name).read_text("utf-8"), feature_version=(3, 9))
        assert not any(isinstance(node, ast.BitOr) for node in ast.walk(tree))
    monkeypatch.setattr(geodemo, "OLDEST_PYTHON", (99, 0))
    plugin = geodemo.classFactory(iface := MagicMock())
    plugin.initProcessing(), plugin.initGui(), plugin.unload()
    assert "needs Python 3.10" in iface.messageBar().pushMessage.call_args.args[1]


def test_on_macos_numba_is_neither_chosen_nor_recommended(monkeypatch):
    monkeypatch.setitem(choice.ACCELERATORS, "numba", ("numpy", 1))  # as if installed and wanted
    monkeypatch.setattr(sys, "platform", "darwin")
    backend, (note,) = choice.choose_backend("cpu", 10)
    assert backend is choice.NUMPY and "macOS" in note.text
    assert "pip install" not in accelerators_page()
