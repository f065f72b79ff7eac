"""Filling the HTML templates. Every value is escaped, except our own charts."""

import base64
import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..classification.profiles import format_percent, isolate_direction
from ..compute.libraries import installed
from ..data.variables import Variable
from ..errors import BackendError
from ..notes import Note, counted
from ..version import __version__
from .measures import MEASURES

if TYPE_CHECKING:
    from jinja2 import Environment

DEFAULT_TITLE = "Area classification"
SIGNS_AFTER = "%", "‰"  # a currency's sign goes before the number


@dataclass(frozen=True)
class ReportExtras:
    """What a caller may add to a report."""

    title: str = DEFAULT_TITLE
    notes: Sequence[Note] = ()
    record: Mapping[str, object] = field(default_factory=dict)  # settings that the model lacks
    logo: bytes | None = None  # a PNG
    opens_with_warnings: bool = True  # for the analyst; a client finds them among the notes

    @property
    def data_notes(self) -> list[Note]:
        """What reading the data found, with the warnings first."""
        found = (note for note in self.notes if note.code.startswith("data_"))
        return sorted(found, key=lambda note: not note.warning)

    @property
    def other_notes(self) -> list[Note]:
        """The notes that are not about reading the data."""
        return [note for note in self.notes if not note.code.startswith("data_")]


def format_number(value: float | None, digits: int = 3) -> str:
    """Write a number with separators, and without false precision."""
    if value is None or not math.isfinite(value):
        return "–"
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def format_fixed(value: float | None, form: str) -> str:
    """Write a number in the format `form`, or a dash if it is missing."""
    return "–" if value is None or not math.isfinite(value) else format(value, form)


def format_value(variable: Variable, value: float) -> str:
    """Write a variable's value with its whole unit, for a sentence."""
    figure, (_, words) = format_figure(variable, value), _sign_and_words(variable)
    return f"{figure} {isolate_direction(words)}" if words and math.isfinite(value) else figure


def format_figure(variable: Variable, value: float) -> str:
    """Write a value with only the sign of its unit, for a table that has `format_heading`."""
    sign, _ = _sign_and_words(variable)
    if not (sign and math.isfinite(value)):
        return format_number(value)
    if sign in SIGNS_AFTER:
        is_tiny = 0 < abs(value) < 0.095
        return (format_number(value, 1) if is_tiny else f"{value:,.1f}") + sign
    amount = f"{abs(value):.2f}" if 0.1 <= abs(value) < 100 else format_number(abs(value))
    return f"{'-' if value < 0 else ''}{sign}{amount}"


def format_heading(variable: Variable) -> str:
    """Write a variable's label, with its unit if that is more than a sign."""
    _, words = _sign_and_words(variable)
    return f"{variable.title} ({variable.shown_unit})" if words else variable.title


def _sign_and_words(variable: Variable) -> tuple[str, str]:
    """Split a unit such as "£ a week" into a sign that touches the number, and any words."""
    first, _, rest = variable.shown_unit.partition(" ")
    is_sign = first in SIGNS_AFTER or (first and unicodedata.category(first[-1]) == "Sc")
    return (first, rest) if is_sign else ("", variable.shown_unit)


def tint(z: float) -> str:
    """Colour a cell by its z-score: blue below average and orange above."""
    strength = min(abs(z) / 2, 1) * 0.6 if math.isfinite(z) else 0
    return f"rgba({'230,130,0' if z > 0 else '0,114,178'},{strength:.2f})"


@cache
def _environment() -> "Environment":
    """Set up Jinja2, with the filters that the templates use."""
    if not installed("jinja2"):
        raise BackendError("Reports need the Python package Jinja2, which is missing.")
    jinja = import_module("jinja2")
    environment = jinja.Environment(
        loader=jinja.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": format_number,
        "fixed": format_fixed,
        "tint": tint,
        "percent": format_percent,
        "counted": counted,
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    environment.globals |= {f.__name__: f for f in (format_value, format_figure, format_heading)}
    return environment


def render(template: str, **values: object) -> str:
    """Fill a template, which is named without its ending."""
    shared = {"version": __version__, "measures": MEASURES, "has_charts": installed("matplotlib")}
    page = _environment().get_template(f"{template}.html")
    return page.render(shared | {"head_map": None} | values)
