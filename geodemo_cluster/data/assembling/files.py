"""Reading a folder, a zip or a file as grids of text. Nothing is unpacked to the disk."""

import csv
import io
import re
import zipfile
import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import installed
from ...errors import InputError
from .rectangles import split_rectangle
from .workbooks import read_workbook

MAX_UNPACKED = 2_000_000_000  # bytes, for each zip or workbook
MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000  # in one table
MAX_FILES = 5_000
MAX_LINE = 10_000_000  # characters
SIZES_FOR_ARROW = range(500_000, 100_000_000)  # bytes that are worth it, and fit in memory at once
TEXT_FILES = (".csv", ".tsv", ".tab", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_DAMAGE = (OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, RuntimeError)


@dataclass(frozen=True)
class TextGrid:
    """The cells of a file or a sheet. Each is a position among the texts, and 0 is blank."""

    name: str
    cells: Array  # (rows, columns)
    texts: list[str]
    separator: str = ""  # empty for a sheet

    def spelled(self, cells: Array) -> list[str]:
        return list(map(self.texts.__getitem__, cells.tolist()))

    def transposed(self) -> "TextGrid":
        return replace(self, cells=self.cells.T)


@dataclass(frozen=True)
class SourceFile:
    name: str  # its path within the folder or the zip
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def ending(self) -> str:
        return PurePosixPath(self.name).suffix.lower()


def list_files(path: Path, stack: ExitStack) -> list[SourceFile]:
    """List the files at a path, and those in its zips. `stack` closes the zips."""
    if not path.exists():
        raise InputError(f"There is no folder or file {path}.")
    root = path if path.is_dir() else path.parent
    paths = (
        islice(filter(Path.is_file, path.rglob("*")), MAX_FILES + 1) if path.is_dir() else [path]
    )
    files = [
        SourceFile(each.relative_to(root).as_posix(), each.stat().st_size, partial(_open, each))
        for each in sorted(paths)
    ]
    found = [inner for file in files for inner in _unzipped(file, stack, [MAX_UNPACKED])]
    if len(found) > MAX_FILES:
        raise InputError(
            f"{path} holds over {MAX_FILES:,} files. Give a folder of the tables alone."
        )
    return found


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _unzipped(
    file: SourceFile, stack: ExitStack, room: list[int], depth: int = 0
) -> Iterator[SourceFile]:
    """The file itself, or its members. `room` holds the bytes that its zips may still unpack to."""
    progress.report()
    if re.search(r"(^|/)(\.[^./]|~\$|__MACOSX/)", file.name):  # what systems and editors leave
        return
    if file.ending != ".zip" or depth == 2:
        yield file
        return
    try:
        source = stack.enter_context(file.open())
        # Seeking within a member would unpack it again each time.
        archive = stack.enter_context(
            zipfile.ZipFile(io.BytesIO(source.read()) if depth else source)
        )
    except _DAMAGE as error:
        raise _unreadable(file, error) from None
    room[0] -= sum(member.file_size for member in archive.infolist())
    _check_room(file, room[0])
    for member in sorted(archive.infolist(), key=lambda each: each.filename)[: MAX_FILES + 1]:
        if not member.is_dir():
            name, opener = f"{file.name}/{member.filename}", partial(archive.open, member)
            yield from _unzipped(SourceFile(name, member.file_size, opener), stack, room, depth + 1)


def _check_room(file: SourceFile, room: int) -> None:
    if room < 0:
        raise InputError(
            f"{file.name} unpacks to over {MAX_UNPACKED / 1e9:g} GB. Unpack only the tables that "
            "you need, and give their folder."
        )


def _unreadable(file: SourceFile, error: Exception) -> InputError:
    reason = getattr(error, "strerror", None) or str(error).rstrip(".")
    return InputError(f"Could not read {file.name}: {reason}. Download it again, or remove it.")


def read_grids(file: SourceFile, encoding: str) -> Iterator[TextGrid]:
    """Read a text file, or each sheet of a workbook. A file of any other kind has no grids."""
    try:
        if file.ending in TEXT_FILES:
            with (
                file.open() as source,
                io.TextIOWrapper(source, encoding, errors="replace", newline="") as text,
            ):
                yield _read_text(file, text, source.tell)
        elif file.ending in WORKBOOKS:
            with file.open() as source:
                content = io.BytesIO(source.read())
            if zipfile.is_zipfile(content):
                members = zipfile.ZipFile(content).infolist()
                _check_room(file, MAX_UNPACKED - sum(member.file_size for member in members))
            with closing(read_workbook(content.getvalue(), file.ending)) as sheets:
                grids = [
                    _as_grid(f"{file.name} [{name}]", rows, lambda: 0) for name, rows in sheets
                ]
            yield from grids
    except _DAMAGE as error:
        raise _unreadable(file, error) from None


def _read_text(file: SourceFile, text: IO[str], place: Callable[[], int]) -> TextGrid:
    lines: Iterator[str] = iter(partial(text.readline, MAX_LINE), "")
    head = list(islice(lines, 1))
    while 0 < len(head) < 200 and sum(map(len, head)) < MAX_LINE and (line := next(lines, "")):
        head.append(line)
    if any(len(line) == MAX_LINE for line in head):
        raise _too_wide(file.name)
    if any("\0" in line for line in head):  # not text, or not in this encoding
        return TextGrid(file.name, np.ones((1, 1), np.int32), ["", "\ufffd"])
    head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
    separator = _separator(head)
    if file.size in SIZES_FOR_ARROW and installed("pyarrow"):
        rest = text.read()
        if split := split_rectangle("".join([*head, rest]), separator):
            _check_size(file.name, *split[0].shape)
            return _stripped(TextGrid(file.name, *split, separator))
        lines = io.StringIO(rest, newline="")
    rows = csv.reader(chain(head, lines), delimiter=separator, skipinitialspace=True)
    grid = _as_grid(file.name, rows, lambda: place() / max(file.size, 1))
    return replace(grid, separator=separator)


def _separator(lines: list[str]) -> str:
    """The sign that divides most lines. Commas come last, since numbers and names hold them too."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines if line.strip()]
    return next(
        (sign for sign in "\t;|" if 2 * sum(sign in line for line in bare) > len(bare)), ","
    )


def _too_wide(name: str) -> InputError:
    return InputError(f"{name} has over {MAX_COLUMNS:,} columns. Split it, or remove it.")


def _check_size(name: str, height: int, width: int) -> None:
    if width > MAX_COLUMNS:
        raise _too_wide(name)
    if width * height > MAX_CELLS:
        raise InputError(f"{name} has over {MAX_CELLS:,} cells. Split it, or remove it.")


def _as_grid(name: str, rows: Iterable[Sequence[str]], done: Callable[[], float]) -> TextGrid:
    """Number each distinct text, which takes a tenth of the memory of the cells themselves."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    numbers[""]  # the blank comes first
    flat, lengths, rows, width = [np.empty(0, np.int32)], array("i"), iter(rows), 1
    while chunk := list(islice(rows, 20_000 // width + 1 if lengths else 1)):
        progress.report(done())
        lengths.extend(map(len, chunk))
        width = max(width, max(map(len, chunk)))
        _check_size(name, len(lengths), width)
        flat.append(np.fromiter(map(numbers.__getitem__, chain.from_iterable(chunk)), np.int32))
    cells = np.zeros((len(lengths), width), np.int32)
    cells[np.arange(width) < np.array(lengths)[:, None]] = np.concatenate(flat)
    return _stripped(TextGrid(name, cells, list(numbers)))


def _stripped(grid: TextGrid) -> TextGrid:
    """Take the spaces from the ends of the texts, and make blank the cells that had no more."""
    texts = list(map(str.strip, grid.texts))
    if texts != grid.texts:
        grid.cells[np.array([not text for text in texts])[grid.cells]] = 0
    return replace(grid, texts=texts)
