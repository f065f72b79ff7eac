"""Files opened with GDAL itself, whether or not another plugin has turned its exceptions on."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from osgeo import gdal

from ..resources import tr

FIRST_SAFE_THREADS = 3_11_04_00  # a version of GDAL


def require(succeeded: object) -> None:
    """Raise RuntimeError with GDAL's last message, unless a call succeeded."""
    if not succeeded:
        raise RuntimeError(gdal.GetLastErrorMsg())


def reason_for(error: Exception) -> str:
    """The cause of a failure to read or write, and any remedy, without the SQL that GDAL quotes."""
    text = getattr(error, "strerror", None) or str(error)
    if "is locked" in text:
        return tr("another program or layer has locked the file. Save or close it there.")
    if cause := re.search("disk I/O error|database or disk is full", text):
        return tr("{}. Is the disk full?").format(cause[0])
    if text.startswith("sqlite3_"):
        return tr("{}. Is the disk full?").format(text.partition("\nMay be")[0].rpartition(": ")[2])
    return text


@contextmanager
def closing(dataset: gdal.Dataset) -> Iterator[gdal.Dataset]:
    """Close a dataset after the block. Raise RuntimeError if it did not open or cannot close."""
    require(dataset is not None)
    try:
        yield dataset
    finally:
        require(not getattr(dataset, "Close", dataset.FlushCache)())  # Close came with GDAL 3.8


@contextmanager
def open_dataset(
    path: Path | str, update: bool = False, options: Sequence[str] = ()
) -> Iterator[gdal.Dataset]:
    """Open a file so that it is safe to stream or translate. Failures raise RuntimeError."""
    flags = gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR | (gdal.OF_UPDATE if update else 0)
    with _plain_streams(), closing(gdal.OpenEx(str(path), flags, open_options=options)) as dataset:
        yield dataset


@contextmanager
def _plain_streams() -> Iterator[None]:
    """Keep this thread from the drivers' own Arrow streams, where those are faulty.

    FlatGeobuf's fails on missing values. In older versions, GeoPackage's runs on several threads,
    which can give wrong values or crash once a feature has been deleted.
    """
    faulty = ["FLATGEOBUF", *["GPKG"] * (int(gdal.VersionInfo()) < FIRST_SAFE_THREADS)]
    names = [f"OGR_{driver}_STREAM_BASE_IMPL" for driver in faulty]
    before = {name: gdal.GetThreadLocalConfigOption(name, None) for name in names}
    for name in names:
        gdal.SetThreadLocalConfigOption(name, "YES")
    try:
        yield
    finally:
        for name, value in before.items():
            gdal.SetThreadLocalConfigOption(name, value)


def execute(dataset: gdal.Dataset, statement: str) -> None:
    """Run SQL that returns no rows. Failures raise RuntimeError."""
    gdal.ErrorReset()
    dataset.ExecuteSQL(statement)
    require(gdal.GetLastErrorType() < gdal.CE_Failure)


def select_rows(dataset: gdal.Dataset, query: str) -> list[list[Any]]:
    """The rows of an SQL query. Failures raise RuntimeError."""
    found = dataset.ExecuteSQL(query)
    require(found is not None)
    try:
        return [[row.GetField(j) for j in range(row.GetFieldCount())] for row in found]
    finally:
        dataset.ReleaseResultSet(found)
