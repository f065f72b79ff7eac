"""Fields that are not rates, or hold nothing. They are named, and never dropped."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ...checks import Array
from ...errors import InputError
from ...notes import Note, listed
from .samples import could_be_counts, spaced
from .spelling import Kind, spell

MIN_ROWS = 12
# These match names in lower case, with spaces between their words.
_CODE = re.compile(
    r"""\b(?:id|[fog]id|objectid|geoid\d*|fips|\w*code|codigo|cod|zip|zcta\d*|ags|insee)(?:\ \d+)?$
    |^(?:code?|id|fips)\b|^(?:state|county|tract|district|region|ward|province)(?:fp|ce)?\d*$""",
    re.VERBOSE,
)
_NAME = re.compile(r"label|title|nom|nombre|nome|naam|名前|名称|.*(name|\dnm)|name.*")
_MARGIN = re.compile(
    r"""\b(?:moe\d*|margins?\ of\ error|(?:standard|std)\ ?err(?:or)?|confidence\ (?:interval|limit)
    |[lu]c[il]|ci\ (?:low|high|upp)\w*|(?:lower|upper)\ ci)\b
    |^(?:[bcs]\d{4,5}[a-z]*|dp\d\d)\ (?:c\d+\ )?\d{3,4}p?m$""",
    re.VERBOSE,
)
_RATE = re.compile(r"\b(?:median|mean|average|avg|per|pct|rate|index|rank|price|income|density)\b")
_JOIN = (
    "If they come from a join, it matched no row: check that the ids are written alike on both "
    "sides, and that neither side has lost its leading zeros."
)
_NOTES = {
    "data_counts": (
        "These fields look like counts, which follow the size of an area: {}. The clusters will "
        "mostly tell large areas from small ones. Divide each by its population or other base."
    ),
    "data_area_codes": (
        "These fields look like the codes of areas, and are clustered as quantities: {}. Leave "
        "them out of the fields."
    ),
    "data_margins": (
        "These fields look like margins of error, which describe the survey and not the area: "
        "{}. Leave them out of the fields."
    ),
}


def check_not_empty(values: Array, names: Sequence[str]) -> list[Note]:
    """Refuses a table with no value at all, and names the empty fields of any other."""
    suspects = np.flatnonzero(np.isnan(spaced(values, 100)).all(axis=0)).tolist()
    empty = [f"'{names[j]}'" for j in suspects if np.isnan(values[:, j]).all()]
    if not empty:
        return []
    text = f"These fields are empty in every row: {listed(empty, 20)}. {_JOIN}"
    if len(empty) == len(names):
        raise InputError(text)
    return [Note("data_empty_fields", f"{text} They take no part.", True)]


def doubtful_fields(
    values: Array, names: Sequence[str], population: Array | None = None
) -> list[Note]:
    """Counts, area codes and margins of error, among the rows that are areas."""
    sample, people = spaced(values), None if population is None else spaced(population)
    words = [_words(name) for name in names]
    whole = np.flatnonzero(could_be_counts(sample)).tolist()
    codes = [j for j in whole if _is_code(words[j], values[:, j])]
    margins = [
        j
        for j, name in enumerate(words)
        if _is_margin(name, words) or (people is not None and _shrinks(sample[:, j], people))
    ]
    sizable = [
        j
        for j in whole
        if j not in codes + margins and np.nanmax(sample[:, j]) > 100 and not _RATE.search(words[j])
    ]
    if people is None:
        counts = _growing_together(sample, sizable)
    else:
        counts = [j for j in sizable if _is_count(sample[:, j], people)]
    return [
        Note(code, text.format(listed((f"'{names[j]}'" for j in fields), 20)), True)
        for (code, text), fields in zip(_NOTES.items(), (counts, codes, margins), strict=True)
        if fields
    ]


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def holds_measures(column: Array) -> bool:
    """Whether a column of text is mostly numbers, with some of the trimmings that ids lack."""
    cells = spell(column, (), ())
    counts = cells.counts()
    numbers, words = counts[cells.kinds < Kind.BLANK].sum(), counts[cells.kinds == Kind.WORD].sum()
    return bool(numbers > 10 * words) and not all(map(str.isdigit, cells.cells[1:]))


def identifies_areas(name: str, column: Array) -> bool:
    """Whether a field holds ids, names or other words, and so measures nothing.

    `column` has its first rows: floats with NaN, or text with None.
    """
    if column.dtype == object:
        cells = spell(column, (), ())
        counts = cells.counts()
        if counts[cells.kinds == Kind.WORD].sum() > counts[cells.kinds < Kind.BLANK].sum():
            return True
        digits = [str(cell) for cell in column.tolist() if cell]
        if not all(cell.isdecimal() for cell in digits):
            return False
        if any(len(cell) > 2 and cell.startswith("0") for cell in digits):
            return True
        column = np.array(digits, float)
    return bool(could_be_counts(column[:, None])[0]) and _is_code(_words(name), column)


def margins_among(headings: Sequence[Sequence[str]]) -> list[bool]:
    """For each column, whether its name or any of its labels is that of a margin of error."""
    names = {_words(name) for name, *_ in headings}
    return [
        _is_margin(_words(name), names) or any(_MARGIN.search(_words(each)) for each in labels)
        for name, *labels in headings
    ]


def names_a_name(name: str) -> bool:
    """Whether a field's name is that of a field of names."""
    return bool(_NAME.fullmatch(name.casefold()))


def names_a_code(name: str) -> bool:
    """Whether a field's name is that of a field of ids."""
    return bool(_CODE.search(_words(name)))


def names_a_rate(name: str) -> bool:
    """Whether a field's name is that of a rate, an average or a rank."""
    return bool(_RATE.search(_words(name)))


def _is_code(name: str, field: Array) -> bool:
    """By its name, or by distinct values that mostly come one after another."""
    if _CODE.search(name):
        return True
    first = field[:2000][~np.isnan(field[:2000])]
    if len(first) < MIN_ROWS or _RATE.search(name) or len(np.unique(first)) < len(first):
        return False
    field = field[~np.isnan(field)]
    # Ranks start at 1 too, but are not in the order of the rows.
    steps = np.diff(np.sort(field) if field.min() > 100 else field)
    return bool(((steps > 0) & (steps <= 2)).mean() > 0.7 and steps.all())


def _is_margin(name: str, names: Collection[str]) -> bool:
    """By a plain name, or by a short one such as x_se or MP_X beside its estimate."""
    estimates = [
        re.sub(r" (se|cv|ci|me)$|^(se|cv) ", "", name),
        re.sub(r"^m(p? )", r"e\1", name),
        re.sub(r"(?<=^\w{4})m(?= ?\d{3}$)", "e", name),  # AQNGM001
    ]
    return bool(_MARGIN.search(name)) or any(e != name and e in names for e in estimates)


def size_relation(field: Array, sizes: Array) -> tuple[float, float]:
    """The correlation of their logarithms, or 0 if chance explains it, and the slope."""
    both = (field > 0) & (sizes > 0)
    if both.sum() < MIN_ROWS:
        return 0, 0
    x, y = np.log(sizes[both]), np.log(field[both])
    x, y = x - x.mean(), y - y.mean()
    if min(x @ x, y @ y) < 1e-12:
        return 0, 0
    correlation = x @ y / np.sqrt((x @ x) * (y @ y))
    return correlation if correlation**2 * len(x) > 10 else 0, x @ y / (x @ x)


def _is_count(field: Array, people: Array) -> bool:
    correlation, slope = size_relation(field, people)
    if (field > people).mean() <= 0.01:
        return correlation > 0.3 and slope > 0.5
    return correlation > 0.7 and slope > 0.7  # of rooms, say


def _shrinks(field: Array, people: Array) -> bool:
    """A rate's margin falls with the square root of the population."""
    correlation, slope = size_relation(field, people)
    return correlation < -0.85 and -0.65 < slope < -0.35


def _growing_together(sample: Array, fields: list[int]) -> list[int]:
    """With no population, the sum of the other counts stands in for it."""
    counts = np.nan_to_num(sample[:, fields])
    total = counts.sum(axis=1)
    found = [
        j
        for j, count in zip(fields, counts.T, strict=True)
        if count.std() > 0.3 * count.mean() and size_relation(count, total - count)[0] > 0.7
    ]
    return found if len(found) >= max(3, sample.shape[1] / 2) else []
