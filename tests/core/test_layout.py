"""Rules for all the source: imports point one way, and sparse matrices are built safely."""

import ast
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from importlib import import_module

import pytest
from real_layers import ROOT

CORE = "geodemo_cluster"
# Each imports only those before it.
ORDER = [
    *("version", "errors", "notes", "checks", "docstrings"),
    *("compute", "geometry", "data", "weights", "engine", "selection", "methods"),
    *(
        "classification",
        "classifier",
        "estimator_files",
        "evaluation",
        "uses",
        "report",
        "__init__",
    ),
]
SOURCE = {
    path.relative_to(ROOT).with_suffix("").parts: ast.parse(path.read_text("utf-8"))
    for folder in (CORE, "processing_provider", "ui")
    for path in sorted((ROOT / folder).rglob("*.py"))
}


def imports(*folder):
    """The importing file's parts, and the full parts of each name that it imports relatively."""
    for own, tree in SOURCE.items():
        for node in ast.walk(tree) if own[: len(folder)] == folder else ():
            if isinstance(node, ast.ImportFrom) and node.level:
                module = (*own[: -node.level], *filter(None, (node.module or "").split(".")))
                yield from ((own, (*module, alias.name)) for alias in node.names)


def file_of(name):
    files = name, (*name, "__init__"), name[:-1], (*name[:-1], "__init__")
    return next(file for file in files if file in SOURCE)


def test_the_core_imports_only_downwards_and_no_files_import_each_other():
    assert {own[1] for own in SOURCE if own[0] == CORE} == set(ORDER)
    assert len(list((ROOT / CORE).glob("*.py"))) <= 8
    found = list(imports(CORE))
    assert len(found) > 500 and all(name[0] == CORE for _, name in found)
    assert [(own, name) for own, name in found if ORDER.index(name[1]) > ORDER.index(own[1])] == []
    needs = defaultdict(set)
    for own, name in imports():
        needs[own].add(file_of(name))
    TopologicalSorter(needs).prepare()  # which raises at a circle


@pytest.mark.parametrize("folder", ["processing_provider", "ui"])
def test_the_plugin_imports_only_what_the_cores_folders_export(folder):
    names = {name for _, name in imports(folder) if name[0] == CORE and name[1:]}
    assert len(names) > 10
    for *module, name in names:
        is_loose = tuple(module) in SOURCE
        assert len(module) <= 2 and (is_loose or name in import_module(".".join(module)).__all__)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        (("processing_provider",), ("ui",)),
        (("processing_provider", "layers"), ("processing_provider", "parameters")),
        (("processing_provider", "parameters"), ("processing_provider", "layers")),
    ],
)
def test_the_plugins_parts_keep_apart(folder, forbidden):
    assert [pair for pair in imports(*folder) if pair[1][: len(forbidden)] == forbidden] == []


def test_each_class_name_has_one_meaning():
    nodes = (node for tree in SOURCE.values() for node in tree.body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_sparse_matrix_is_built_from_triples_but_through_coo():
    """SciPy 1.13.0 leaves repeated entries unsummed in csr_matrix((data, (i, j)), shape)."""
    for own, tree in SOURCE.items():
        for node in ast.walk(tree):
            called = getattr(node.func, "attr", "") if isinstance(node, ast.Call) else ""
            if called.startswith(("csr_", "csc_")):
                assert len(getattr(node.args[0], "elts", ())) != 2, (own, node.lineno)
