"""A large GeoPackage, copied in one transaction, to read a snapshot and fill an output from."""

import shutil
import weakref
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from osgeo import gdal
from qgis.core import QgsSqliteUtils

from ...geodemo_cluster.toolkit import Array, in_background
from .datasets import PAGE_SIZE, opened, require, selected
from .places import Place
from .shape_store import ShapeStore


class PrivateCopy:
    """It serves one output."""

    # What was read from it. A column that is still one of these need not pass through Python.
    cells: list[Array]
    wkbs: ShapeStore

    def __init__(self, table: str | None) -> None:
        folder = mkdtemp(prefix="geodemo_")
        self.place = Place(str(Path(folder, "input.gpkg")), table)
        self.discard = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)

    def holds(self, wkbs: ShapeStore) -> bool:
        """Whether it is still there, and these are its shapes. Only GDAL registers curves."""
        return self.discard.alive and wkbs is self.wkbs and wkbs.is_straight


def copy_of(source: Place) -> PrivateCopy | None:
    """None if its file holds other data too, or if there is no room."""
    try:
        # The shapes and the output may need room on the same disk.
        require(shutil.disk_usage(gettempdir()).free > 3 * Path(source.container).stat().st_size)
        # Through GDAL: closing any other handle on the file would undo QGIS's locks on it.
        with ExitStack() as on_failure:
            with opened(source.container) as dataset:
                others = "SELECT table_name FROM gpkg_contents WHERE table_name <> 'layer_styles'"
                require(selected(dataset, others) == [[source.table]])
                copy = PrivateCopy(source.table)
                on_failure.callback(copy.discard)
                _save_until_cancelled(dataset, copy.place.container)
            on_failure.pop_all()
        return copy
    except (OSError, RuntimeError):
        return None


def _save_until_cancelled(dataset: gdal.Dataset, path: str) -> None:
    with in_background(partial(_save_as, dataset, path)) as finish:
        try:
            finish()
        finally:
            dataset.AbortSQL()


def _save_as(dataset: gdal.Dataset, path: str) -> None:
    with gdal.quiet_errors():
        dataset.ExecuteSQL("PRAGMA synchronous = OFF")
        dataset.ExecuteSQL(f"PRAGMA page_size = {PAGE_SIZE}")
        gdal.ErrorReset()
        dataset.ExecuteSQL(f"VACUUM INTO {QgsSqliteUtils.quotedString(path)}")
        require(gdal.GetLastErrorType() < gdal.CE_Failure)
