"""Putting finished files and tables in place, in ways that can be undone until all are there."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from osgeo import gdal, ogr
from qgis.core import QgsSqliteUtils

from .datasets import execute, open_dataset, require
from .places import FILE_SETS
from .sqlite_files import mark_as_ours


@contextmanager
def replacing_files(new: Path, folder: Path, obsolete: Iterable[Path]) -> Iterator[None]:
    """Move all in `new` to `folder`. The earlier files wait beside `new` until the block ends."""
    earlier, arriving = new.with_name("earlier"), sorted(new.iterdir(), key=_is_main_file)
    earlier.mkdir()
    with ExitStack() as undo:

        def move(source: Path, target: Path) -> None:
            os.replace(source, target)
            undo.callback(os.replace, target, source)

        # All go before any comes, so that the files of two Shapefiles are never mixed.
        for old in dict.fromkeys([*obsolete, *(folder / file.name for file in arriving)]):
            if old.is_file():
                move(old, earlier / old.name)
        for file in arriving:
            if (earlier / file.name).exists():
                with suppress(OSError):  # not every drive has permissions
                    shutil.copymode(earlier / file.name, file)
            move(file, folder / file.name)
        yield
        undo.pop_all()


def _is_main_file(file: Path) -> bool:
    """Whether a layer of several files is opened by this one, as a Shapefile is by its .shp."""
    return file.suffix.lower() in {endings[0] for endings in FILE_SETS}


@contextmanager
def replacing_tables(path: str, tables: dict[str, Path]) -> Iterator[None]:
    """Copy tables, each from its own file, in a transaction that ends with the block."""
    with open_dataset(path, update=True) as dataset:
        _check_unlocked(dataset)
        require(dataset.StartTransaction() == ogr.OGRERR_NONE)
        try:
            for name, file in tables.items():
                _copy_table(file, name, dataset)
            yield
        except BaseException:
            dataset.RollbackTransaction()
            raise
        require(dataset.CommitTransaction() == ogr.OGRERR_NONE)


def _check_unlocked(dataset: gdal.Dataset) -> None:
    """Ask for the right to write. Later, GDAL would bury a lock under the errors that follow it."""
    execute(dataset, "BEGIN IMMEDIATE")
    dataset.ExecuteSQL("END")


def _copy_table(file: Path, name: str, dataset: gdal.Dataset) -> None:
    with open_dataset(file) as staged:
        table = staged.GetLayerByName(name)
        if dataset.GetDriver().ShortName == "SQLite" and dataset.GetLayerByName(name) is not None:
            _forget_geometry(name, dataset)
        options = ["-overwrite", "-preserve_fid", "-gt", "0"]  # with no transaction of its own
        settings = [f"FID={table.GetFIDColumn()}"]
        settings += [f"GEOMETRY_NAME={column}" for column in [table.GetGeometryColumn()] if column]
        require(
            gdal.VectorTranslate(
                dataset,
                staged,
                options=options,
                layers=[name],
                layerCreationOptions=[*settings, "LAUNDER=NO"],
            )
        )
        copy = dataset.GetLayerByName(name)
        require(copy.SyncToDisk() == ogr.OGRERR_NONE and len(copy) == len(table))
    mark_as_ours(dataset, name)


def _forget_geometry(name: str, dataset: gdal.Dataset) -> None:
    """Remove a table from SpatiaLite's list of geometry columns.

    It is listed in lower case, where GDAL does not look when it drops a table.
    """
    if dataset.GetLayerByName(name).GetGeometryColumn():
        quoted = QgsSqliteUtils.quotedString(name.lower())
        dataset.ExecuteSQL(f"DELETE FROM geometry_columns WHERE f_table_name = {quoted}")  # noqa: S608  # nosec
