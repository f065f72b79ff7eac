"""Independent fits, on local threads or on a Dask cluster."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from ..errors import BackendError, Cancelled
from . import progress
from .libraries import installed
from .threads import Item, Result, core_count, sparing_a_core

if TYPE_CHECKING:
    from distributed import Client
else:  # Dask is optional, and `typing.get_type_hints` needs the name
    Client = Any

Dask: TypeAlias = Client | str  # or a scheduler's address
Shared = TypeVar("Shared")
Outcome = TypeVar("Outcome", covariant=True)

PACKAGE = __name__.rsplit(".", 2)[0]
MAX_AT_ONCE = 4  # each fit uses all cores anyway, and holds its own scaled copy of the data


class Pending(Protocol[Outcome]):
    """A future of Python's or of Dask's."""

    def done(self) -> bool: ...
    def result(self) -> Outcome: ...


def run_batch(
    work: Callable[[Shared, Item], Result],
    shared: Shared,
    tasks: Sequence[Item],
    dask: Dask | None = None,
    one_by_one: bool = False,
) -> list[Result]:
    """Run `work(shared, task)` for every task. `dask` is a Client, or a scheduler's address.

    On Dask, `shared` is sent once, and `work` must return only built-in types and arrays.
    """
    if dask is None:
        with _threads(1 if one_by_one else MAX_AT_ONCE) as submit:
            return _gather([submit(work, shared, task) for task in tasks])
    with _connected(dask) as client:
        _check_workers(client)
        (sent,) = client.scatter([shared], broadcast=True, hash=False)
        futures = [client.submit(work, sent, task, pure=False) for task in tasks]
        try:
            return _gather(futures)
        finally:
            client.cancel(futures)


def _gather(futures: Sequence[Pending[Result]]) -> list[Result]:
    """Wait for the futures' results, while reporting progress."""
    while (done := sum(future.done() for future in futures)) < len(futures):
        progress.report(done / len(futures))
        time.sleep(0.005)
    return [future.result() for future in futures]


@contextmanager
def in_background(work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Starts `work` on a thread, and gives a function that waits for its result."""
    awaited = threading.Event()

    def wait() -> Result:
        awaited.set()
        return _gather([future])[0]

    with _threads() as submit:
        future = submit(sparing_a_core(lambda: not awaited.is_set())(work))
        yield wait


@contextmanager
def _threads(at_once: int = 1) -> Iterator[Callable[..., Any]]:
    """Gives a function that submits work. Work that is left at the end is cancelled."""
    abandoned, pool = threading.Event(), ThreadPoolExecutor(min(core_count(), at_once))

    def check(_: float) -> None:
        if abandoned.is_set():
            raise Cancelled

    def run(work: Callable[..., Any], *arguments: Any) -> Any:
        with progress.listening(check):
            return work(*arguments)

    try:
        yield lambda *call: pool.submit(run, *call)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def _connected(dask: Dask) -> Iterator["Client"]:
    """The caller's Dask client, or a new one for a scheduler's address."""
    if not isinstance(dask, str):
        yield dask
        return
    if not installed("distributed"):
        raise BackendError(
            "A Dask cluster needs the Python package 'distributed', which is missing."
        )
    try:
        client = import_module("distributed").Client(dask, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BackendError(f"Could not reach the Dask scheduler at {dask}: {error}") from None
    with client:
        yield client


def _check_workers(client: "Client") -> None:
    """Refuse a cluster that lacks this version of the package.

    Inside QGIS the package has a longer name, which the cluster learns here.
    """

    def introduce(name: str) -> str | None:  # travels by value, so it imports for itself
        import importlib
        import sys

        try:
            package = importlib.import_module("geodemo_cluster")
        except ImportError:
            return None
        sys.modules.setdefault(name.partition(".")[0], package)
        for known, module in list(sys.modules.items()):
            if known.partition(".")[0] == "geodemo_cluster":
                sys.modules.setdefault(name + known.removeprefix("geodemo_cluster"), module)
        return package.__version__

    version = import_module(PACKAGE).__version__
    workers = client.run(introduce, PACKAGE)
    if not workers or {*workers.values(), client.run_on_scheduler(introduce, PACKAGE)} != {version}:
        raise BackendError(
            f"The Dask cluster needs workers, and geodemo-cluster {version} on each of them and "
            "on the scheduler."
        )
