"""Imports point one way."""

import ast

import pytest
from real_layers import ROOT

import geodemo_cluster
from geodemo_cluster import toolkit

JOB = "the modules at the top of the package"
TIERS = [
    {"checks", "compute", "docstrings", "errors", "libraries", "notes", "reading", "version"},
    {"weights"},
    {"engine"},
    {"selection"},
    {"methods"},
    {JOB, "model_file"},
    {"evaluation", "uses"},
    {"report"},
    {"__init__", "toolkit"},
]


def imports(folder):
    """The importing file's parts, and the full parts of each name that it imports relatively."""
    for path in sorted((ROOT / folder).rglob("*.py")):
        own = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = (*own[: -node.level], *filter(None, (node.module or "").split(".")))
                yield from ((own, (*module, alias.name)) for alias in node.names)


def tier(name):
    return next(
        (k for k, names in enumerate(TIERS) if name in names), TIERS.index({JOB, "model_file"})
    )


def test_the_core_imports_only_downwards():
    found = list(imports("geodemo_cluster"))
    assert len(found) > 500 and all(name[0] == "geodemo_cluster" for _, name in found)
    assert [(own, name) for own, name in found if tier(name[1]) > tier(own[1])] == []


@pytest.mark.parametrize("folder", ["processing_provider", "ui"])
def test_the_plugin_imports_only_what_the_core_exports(folder):
    exported = {("geodemo_cluster", name) for name in geodemo_cluster.__all__}
    exported |= {("geodemo_cluster", "toolkit", name) for name in toolkit.__all__}
    from_core = {name for _, name in imports(folder) if name[0] == "geodemo_cluster" and name[1:]}
    assert from_core and from_core <= exported


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("processing_provider", ("ui",)),
        ("processing_provider/layers", ("processing_provider", "parameters")),
        ("processing_provider/parameters", ("processing_provider", "layers")),
    ],
)
def test_the_plugins_parts_keep_apart(folder, forbidden):
    assert [pair for pair in imports(folder) if pair[1][: len(forbidden)] == forbidden] == []
