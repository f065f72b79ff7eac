"""Which back end runs a piece of work. Accelerators are imported only once they are wanted."""

from functools import cache

from ..checks import check_choice
from ..errors import BackendError
from ..libraries import installed
from ..notes import Note
from .backend import Backend

BACKENDS = ("auto", "numpy", "numba")
NUMBA_FROM = 30_000  # areas; below this, loading numba costs more than it saves

NUMPY = Backend()


def choose_backend(name: str, n_areas: int) -> tuple[Backend, list[Note]]:
    check_choice(name, "backend", BACKENDS)
    wanted = name == "numba" or (name == "auto" and n_areas >= NUMBA_FROM and installed("numba"))
    if not wanted:
        return NUMPY, []
    loaded = _load_numba()
    if isinstance(loaded, Backend):
        return loaded, []
    if name == "numba":
        raise BackendError(f"numba cannot run here ({loaded}). Install it, or use 'auto'.")
    return NUMPY, [Note("backend", f"numba is installed but broken ({loaded}). NumPy was used.")]


@cache
def _load_numba() -> Backend | str:
    """The back end, or why there is none."""
    try:
        from .numba_backend import NumbaBackend
        from .self_test import check_against

        return check_against(NumbaBackend(), NUMPY)
    except Exception as error:  # a broken install raises anything
        return f"{type(error).__name__}: {error}"
