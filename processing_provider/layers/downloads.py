"""Telling downloaded tables from our own earlier outputs, which may lie in the same folder."""

import html
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ...geodemo_cluster.data import COLUMNS, MAX_FILES, TEXT_FILES, WORKBOOKS
from .datasets import open_dataset
from .sheet_headings import WITH_HEADINGS

TABLE_ENDINGS = (".zip", *TEXT_FILES, *WORKBOOKS)
WRITTEN_ENDINGS = (".csv", ".xlsx", ".ods", ".tab")  # those of them that an output may have
MAX_VARIABLE_TABLE = 100_000  # bytes


def table_files(path: Path) -> list[Path]:
    """List the files in a folder that may hold tables. A file gives itself."""
    if not path.is_dir():
        return [path]
    files = islice(filter(Path.is_file, path.rglob("*")), MAX_FILES + 1)
    return [file for file in files if file.suffix.lower() in TABLE_ENDINGS]


def is_own_output(file: Path) -> bool:
    """Whether a file is a variable table, or a layer that has our record of its fields."""
    if file.suffix.lower() in WRITTEN_ENDINGS:
        with suppress(OSError, RuntimeError):
            recorded = _fields_in_style(file.with_suffix(".qml"))  # which may be a namesake's
            if recorded and recorded == _fields_in_table(file):
                return True
            if file.stat().st_size <= MAX_VARIABLE_TABLE:
                return _fields_in_table(file) >= set(COLUMNS)
    return False


def _fields_in_style(sidecar: Path) -> set[str]:
    """The fields that a style of ours lists. Another style, or none, gives no fields."""
    text = sidecar.read_text("utf-8", errors="replace") if sidecar.is_file() else ""
    names = re.findall(r'<alias [^<]*?\bfield="([^"]*)"', text) if "geodemo/" in text else []
    return set(map(html.unescape, names))


def _fields_in_table(file: Path) -> set[str]:
    options = [WITH_HEADINGS] * (file.suffix.lower() in WORKBOOKS)
    with open_dataset(file, options=options) as dataset:
        is_single = dataset.GetLayerCount() == 1
        return {field.GetName() for field in dataset.GetLayer(0).schema} if is_single else set()
