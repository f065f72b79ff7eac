"""Which back end runs a piece of work. Accelerators are imported only once they are wanted."""

import re
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module, metadata
from typing import TypeVar

from ..checks import check_choice
from ..errors import BackendError
from ..notes import Note
from .backend import Backend
from .libraries import installed
from .self_test import check_against

BACKENDS = ("auto", "cpu", "numpy", "numba", "cuda")
# Name -> package, and the areas from which it saves more time than it takes to load.
ACCELERATORS = {"cuda": ("cupy", 100_000), "numba": ("numba", 30_000)}
CANDIDATES = {"auto": ("cuda", "numba"), "cpu": ("numba",)}

NUMPY = Backend()

Result = TypeVar("Result")


def choose_backend(name: str, n_areas: int) -> tuple[Backend, list[Note]]:
    """The back end for a choice and a number of areas, with notes on any that could not run."""
    check_choice(name, "backend", BACKENDS)
    if name in ACCELERATORS:
        loaded = load_accelerator(name)
        if isinstance(loaded, str):
            raise BackendError(f"{name} cannot run here ({loaded}). Choose the automatic back end.")
        return loaded, []
    notes: list[Note] = []
    for candidate in CANDIDATES.get(name, ()):
        package, min_areas = ACCELERATORS[candidate]
        if n_areas >= min_areas and installed(package):
            if candidate == "numba" and (text := _why_numba_is_unsafe()):
                notes.append(Note("backend", text))
                continue
            loaded = load_accelerator(candidate)
            if isinstance(loaded, Backend):
                return loaded, notes
            text = f"{package} is installed but cannot run ({loaded}), so it was not used."
            notes.append(Note("backend", text))
    return NUMPY, notes


def _why_numba_is_unsafe() -> str | None:
    """Why numba may crash QGIS here, if it may. Importing it to find out would be the crash."""
    if "qgis.core" not in sys.modules:
        return None
    if sys.platform == "darwin":
        return "A signed QGIS for macOS may forbid numba's compiler, so numba was not used."
    try:
        version = metadata.version("numba")
    except metadata.PackageNotFoundError:
        version = "of unknown version"
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < (0, 63):
        return f"numba {version} can crash QGIS, so it was not used. Install 0.63 or later."
    return None


def run_on_backend(
    name: str, n_areas: int, work: Callable[[Backend], Result]
) -> tuple[Result, list[Note]]:
    """Run `work` on the chosen back end, and again on the CPU if a GPU chosen for it fails."""
    backend, notes = choose_backend(name, n_areas)
    try:
        return work(backend), notes
    except backend.failures as error:
        failure = f"The GPU failed ({type(error).__name__}: {error})."
        error.__traceback__ = None  # whose frames hold the run's arrays
    finally:
        backend.release()
    if name != "auto":
        raise BackendError(f"{failure} Choose the automatic back end, which falls back to the CPU.")
    result, more = run_on_backend("cpu", n_areas, work)
    return result, [*notes, Note("backend", f"{failure} The CPU was used."), *more]


@cache
def load_accelerator(name: str) -> Backend | str:
    """The back end, once it has matched NumPy on a small test, or why there is none."""
    try:
        return check_against(import_module(f".{name}_backend", __package__).create(), NUMPY)
    except Exception as error:  # a broken install or driver raises anything
        return f"{type(error).__name__}: {error}"
