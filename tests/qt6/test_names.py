"""Every module loads on Qt 6, and every Qt name in it exists there."""

import ast
import sys
from functools import reduce
from importlib import import_module

import pytest
from real_layers import ROOT

FILES = sorted(
    file.relative_to(ROOT)
    for part in ("ui", "processing_provider")
    for file in (ROOT / part).rglob("*.py")
)
# Methods of Qt 5 that Qt 6 lacks. The object that they are called on is unknown until it runs.
GONE = {"exec_", "print_", "toTime_t", "fromTime_t", "setTabStopWidth"}


def unknown_qt_names(source):
    """The Qt names that some code imports, or reaches through an imported one, and Qt 6 lacks."""
    nodes = list(ast.walk(ast.parse(source)))
    for_qt5 = {id(n) for each in nodes if isinstance(each, ast.ExceptHandler) for n in each.body}
    imported, unknown = {}, set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom) and "PyQt5" in ast.unparse(node):
            unknown.add("PyQt5")
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("qgis.PyQt"):
            for alias in node.names if id(node) not in for_qt5 else ():
                if hasattr(module := sys.modules[node.module], alias.name):
                    imported[alias.asname or alias.name] = getattr(module, alias.name)
                else:
                    unknown.add(alias.name)
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, *rest = path = ast.unparse(node).split(".")
            if node.attr in GONE:
                unknown.add(node.attr)
            elif first in imported and all(map(str.isidentifier, rest)):
                try:
                    reduce(getattr, rest, imported[first])
                except AttributeError:
                    unknown.add(".".join(path))
    return unknown


@pytest.mark.parametrize("file", FILES, ids=str)
def test_a_module_loads_and_its_qt_names_exist(file):
    assert not unknown_qt_names((ROOT / file).read_text("utf-8"))
    import_module(".".join(["geodemo", *file.with_suffix("").parts]).removesuffix(".__init__"))
    assert "PyQt5" not in sys.modules


def test_the_habits_of_qt_5_are_found():
    source = """
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QDialog, QUndoCommand
def later():
    QDialog().exec_(), Qt.AlignTop, Qt.AlignmentFlag.AlignTop
"""
    assert unknown_qt_names(source) == {"QUndoCommand", "exec_", "Qt.AlignTop"}
