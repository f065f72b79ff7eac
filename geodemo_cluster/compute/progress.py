"""Progress and cancelling. A listener hears fractions from 0 to 1 and may raise `Cancelled`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class _Span:
    """The part of the whole progress that the current work fills."""

    listener: Callable[[float], None]
    on_stage: Callable[[str], None] | None = None
    start: float = 0.0
    length: float = 1.0
    reached: float = 0.0


_current: ContextVar[_Span | None] = ContextVar("geodemo_progress", default=None)


@contextmanager
def listening(
    listener: Callable[[float], None], on_stage: Callable[[str], None] | None = None
) -> Iterator[None]:
    """Send the progress of the work in the block to `listener`, and its stages to `on_stage`."""
    token = _current.set(_Span(listener, on_stage))
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def stage(start: float, end: float, name: str = "") -> Iterator[None]:
    """Map the progress reported inside the block onto start..end of the enclosing work.

    A stage with a `name`, such as "Reading the data", is announced.
    """
    span = _current.get()
    if span is None:
        yield
        return
    if name and span.on_stage:
        span.on_stage(name)
    outer = span.start, span.length
    span.start, span.length = span.start + start * span.length, (end - start) * span.length
    try:
        yield
        report(1)
    finally:
        span.start, span.length = outer


def report(fraction: float = 0.0) -> None:
    """Report progress, which never runs backwards. Bare, it only offers a chance to cancel."""
    span = _current.get()
    if span is not None:
        span.reached = max(span.reached, span.start + min(fraction, 1.0) * span.length)
        span.listener(span.reached)
