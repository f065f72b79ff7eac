"""A variable: what to measure, from which fields, and under what name."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ..checks import Array, check_choice, check_number
from ..errors import InputError
from ..notes import Note
from .sensitive import is_sensitive

# Each with its inverse.
TRANSFORMS: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "none": (np.positive, np.positive),
    "log": (np.log1p, np.expm1),
    "ihs": (np.arcsinh, np.sinh),
    "sqrt": (lambda x: np.copysign(np.sqrt(abs(x)), x), lambda x: x * abs(x)),
}
MAX_WEIGHT = 1e6
FAR_ABOVE_100 = 150  # a ratio that is typically higher is no percentage
TERM = re.compile(r'\s*(?:"((?:[^"]|"")+)"|([^"+\-\s](?:[^"+\-]*[^"+\-\s])?))\s*([+\-]|$)')


@dataclass(frozen=True)
class PreparedField:
    """A field that holds a variable as (transformed value - origin) / spread."""

    name: str
    transform: str | None = None
    scaling: str | None = None
    origin: float = 0
    spread: float = 1

    def real(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return TRANSFORMS[self.transform or "none"][1](self.origin + self.spread * values)


@dataclass(frozen=True)
class ScoreTerm:
    """One variable's part in a score: `slope` times (its transformed value - `mean`)."""

    name: str
    transform: str
    mean: float
    slope: float


def sum_terms(terms: Iterable[ScoreTerm], columns: Mapping[str, Array], count: int) -> Array:
    """Work out a score from the variables' real values. One that is missing counts as its mean."""
    score, is_known = np.zeros(count), np.zeros(count, bool)
    for term in terms:
        if term.name in columns:
            with np.errstate(invalid="ignore", divide="ignore"):
                gaps = TRANSFORMS[term.transform][0](columns[term.name]) - term.mean
            is_known |= (present := np.isfinite(gaps))
            score += term.slope * np.where(present, gaps, 0)
    return np.where(is_known, score, np.nan)


@dataclass(frozen=True)
class Variable:
    """One row of a variable table.

    Parameters
    ----------
    name : str
        A short name. Without a numerator it names a field.
    label : str, optional
        The words that reports and draft names use.
    numerator : str, optional
        A field, or fields joined by + and -, with double quotes round odd names.
    denominator : str, optional
        The same. With one, the variable is `per` times the numerator over it.
    transform : {"none", "sqrt", "log", "ihs"}, optional
        "log" is log(1 + x), and "ihs" the inverse hyperbolic sine. By default, the preset's or
        the classifier's `roots`.
    weight : float, default 1
        With 2 it counts in distances as if listed twice. With 0 it only describes the clusters,
        and stays out of their draft names.
    domain : str, optional
        Its heading in reports.
    in_names : bool, optional
        Whether draft names may use it. By default they may, unless it is about ethnicity, race,
        religion, birthplace, language, disability or sexuality.
    prepared : PreparedField, optional
        Where a prepared layer holds it, for layers that lack its counts.
    unit : str, optional
        The words or sign shown with a value. A ratio's default is "%", or such as "per 1,000".
    per : float, default 100
        100 for a percentage, 1 for a density, 1000 for a rate per thousand. Without a denominator
        it has no effect.
    exceeds_base : bool, default False
        Set by a fit that finds most areas far above 100, so that "%" is not assumed.

    Examples
    --------
    >>> Variable("flats", "Flats", numerator="u089", denominator="household_spaces").fields
    ['u089', 'household_spaces']
    """

    name: str
    label: str = ""
    numerator: str = ""
    denominator: str = ""
    transform: str | None = None
    weight: float = 1
    domain: str = ""
    in_names: bool | None = None
    prepared: PreparedField | None = None
    unit: str = ""
    per: float = 100
    exceeds_base: bool = field(default=False, compare=False, repr=False)
    terms: tuple[ScoreTerm, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        check_choice(self.transform, f"The transform of '{self.name}'", (*TRANSFORMS, None))
        check_number(self.weight, f"The weight of '{self.name}'", 0, MAX_WEIGHT)
        check_number(self.per, f"'per' of '{self.name}'", 0, 1e12, above=True)

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def is_sensitive(self) -> bool:
        """Whether its words or its numerator's show a topic such as religion."""
        return is_sensitive(self.label, self.name, self.domain, self.numerator)

    @property
    def may_name(self) -> bool:
        """Whether draft names may use it."""
        return bool(
            self.weight and (not self.is_sensitive if self.in_names is None else self.in_names)
        )

    @property
    def shown_unit(self) -> str:
        """Its own unit, or else the one that `per` implies."""
        if self.unit or not self.denominator or self.per == 1:
            return self.unit
        return "%" if self.per == 100 and not self.exceeds_base else f"per {self.per:,.15g}"

    @property
    def is_share(self) -> bool:
        """Whether it is a count as a percentage of its base, unlike a density or another rate."""
        return bool(self.denominator) and self.per == 100 and self.shown_unit.startswith("%")

    @property
    def counted(self) -> list[tuple[int, str]]:
        """The numerator's fields, each with its sign. A score has none."""
        if self.terms:
            return []
        return parse_sum(self.numerator) if self.numerator else [(1, self.name)]

    @property
    def base(self) -> list[tuple[int, str]]:
        return parse_sum(self.denominator) if self.denominator else []

    @property
    def fields(self) -> list[str]:
        return [name for _, name in self.counted + self.base]

    @property
    def is_plain(self) -> bool:
        """Whether it is the field of its name, unchanged."""
        return self.counted == [(1, self.name)] and not self.base and not self.is_transformed

    @property
    def is_transformed(self) -> bool:
        return self.transform not in (None, "none")

    def formula(self) -> str:
        if self.terms:
            return f"a weighted sum of {len(self.terms):,} variables"
        above, below = (
            f"({spell_sum(terms)})" if len(terms) > 1 else spell_sum(terms)
            for terms in (self.counted, self.base)
        )
        factor = "" if self.per == 1 else f"{self.per:,.15g} × "
        return f"{factor}{above} / {below}" if below else spell_sum(self.counted)

    def transformed(self, values: Array) -> Array:
        return TRANSFORMS[self.transform or "none"][0](values)

    @property
    def prepared_spread(self) -> float | None:
        """What its prepared field was divided by, if that scaling still suits it."""
        made = self.prepared
        suits = made and made.scaling and (made.transform or "none") == (self.transform or "none")
        return made.spread if made and suits else None


# The columns of a variable table, with their types. Tables, reports and models follow this.
COLUMNS: dict[str, Any] = {
    f.name: f.type for f in fields(Variable) if f.name not in ("prepared", "exceeds_base", "terms")
}


@dataclass(frozen=True)
class Proposal:
    """What assembled areas carry, so that classifying them needs nothing else."""

    variables: tuple[Variable, ...] = ()
    population: str | None = None
    notes: tuple[Note, ...] = ()  # on how the tables were joined and read

    def population_in(self, find_field: Callable[[str], str | None]) -> str | None:
        """The population, if the areas still have its field."""
        return self.population if find_field(self.population or "") else None


def parse_sum(text: str) -> list[tuple[int, str]]:
    """Fields joined by + and -, as signs and names. Nothing is ever evaluated."""
    terms, sign, position = [], 1, 0
    while match := TERM.match(text, position):
        quoted, bare, following = match.groups()
        terms.append((sign, quoted.replace('""', '"') if quoted else bare))
        if not following:
            return terms
        sign, position = 1 if following == "+" else -1, match.end()
    raise InputError(
        f"Cannot read '{text}' in the variable table. Give a field, or fields joined by + and -, "
        "with double quotes round any name that holds one of those signs."
    )


def spell_sum(terms: Iterable[tuple[int, str]]) -> str:
    def spelled(name: str) -> str:
        return name if re.fullmatch(r"\w+", name) else '"{}"'.format(name.replace('"', '""'))

    return "".join(f" {'+' if sign > 0 else '-'} {spelled(name)}" for sign, name in terms)[3:]
