"""Rules for all the source: imports point one way, and sparse matrices are built safely."""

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


def test_no_sparse_matrix_is_built_from_triples_but_through_coo():
    """SciPy 1.13.0 leaves repeated entries unsummed in csr_matrix((data, (i, j)), shape)."""
    for path in (ROOT / "geodemo_cluster").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "")[:4] in (
                "csr_",
                "csc_",
            ):
                assert len(getattr(node.args[0], "elts", ())) != 2, f"{path.name}:{node.lineno}"
