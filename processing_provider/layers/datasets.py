"""Files opened with GDAL itself, whether or not another plugin has turned its exceptions on."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from osgeo import gdal

PAGE_SIZE = 32768  # of a large GeoPackage; a fifth faster to write than SQLite's 4096


def require(succeeded: object) -> None:
    if not succeeded:
        raise RuntimeError(gdal.GetLastErrorMsg())


@contextmanager
def closing(dataset: gdal.Dataset) -> Iterator[gdal.Dataset]:
    require(dataset is not None)
    try:
        yield dataset
    finally:
        require(not getattr(dataset, "Close", dataset.FlushCache)())  # Close came with GDAL 3.8


def opened(path: Path | str, update: bool = False) -> AbstractContextManager[gdal.Dataset]:
    """Failures raise RuntimeError."""
    flags = gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR | (gdal.OF_UPDATE if update else 0)
    return closing(gdal.OpenEx(str(path), flags))


def selected(dataset: gdal.Dataset, query: str) -> list[list[Any]]:
    """The rows of an SQL query. Failures raise RuntimeError."""
    found = dataset.ExecuteSQL(query)
    require(found is not None)
    try:
        return [[row.GetField(j) for j in range(row.GetFieldCount())] for row in found]
    finally:
        dataset.ReleaseResultSet(found)
