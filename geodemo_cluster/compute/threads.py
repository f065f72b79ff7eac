"""One pool of threads for work that releases the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from . import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_is_sparing = ContextVar[Callable[[], bool]]("geodemo_is_sparing", default=lambda: False)


def core_count() -> int:
    """The number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def sparing_a_core(is_wanted: Callable[[], bool]) -> Iterator[None]:
    """Work inside the block leaves one core to another thread, for as long as that wants it."""
    token = _is_sparing.set(is_wanted)
    try:
        yield
    finally:
        _is_sparing.reset(token)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(core_count(), thread_name_prefix="geodemo")


def blocks(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut the range from `start` to `stop` into slices of at most `size`."""
    size = max(size, 1)
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Run `work` on every item in the pool, and return the results in order.

    The caller works too and never waits for a helper that has not started, so calls may nest.
    """
    results: list[Any] = [None] * len(items)
    waiting = deque(enumerate(items))

    def drain() -> None:
        try:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                progress.report()
                results[index] = work(item)
        finally:
            waiting.clear()

    cores = core_count() - _is_sparing.get()()
    helpers = [_pool().submit(drain) for _ in range(min(cores, len(items)) - 1)]
    try:
        drain()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


def one_ahead(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield `work` of every item, with progress. The next is under way while one is used."""
    pending = [_pool().submit(work, item) for item in items[:1]]
    for done in range(len(items)):
        progress.report(done / len(items))
        result = pending.pop().result()
        pending += [_pool().submit(work, item) for item in items[done + 1 : done + 2]]
        yield result
