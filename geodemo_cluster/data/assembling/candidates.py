"""What could be measured in one table: its top categories over their bases, and its measures."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...checks import Array
from ..reading.fields import names_a_code, size_relation
from ..reading.samples import are_whole, spaced
from .census_table import CensusColumn, CensusTable
from .sums import REACH, Partition, are_equal, bounds, find_partitions, find_ratio
from .wording import (
    ALL_HOMES,
    ENDS_IN_HOMES,
    MEASURE,
    NOT_ASKED,
    OF_HOMES,
    OF_PEOPLE,
    PER_CENT,
    PER_LAND,
    TOTAL,
    UNKNOWN,
    Words,
    describe_measure,
    describe_parts,
    describe_share,
    levels_of,
    neighbours_of,
    own_level,
    text_of,
)

SAMPLE = 500  # areas
DOMINANT = 0.8  # a category with more of its base is opened up into its own
MINOR = 0.3  # of a table's largest count; the parts of a smaller total are detail
_PLACE = re.compile(
    r"[xy]|lat|lon|lng|long|(?:lat|long)itude|(?:east|north)ing|date|year|shape_\w+",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Candidate:
    column: CensusColumn
    base: CensusColumn | None
    words: Words
    rank: int  # 0 for a top category or a measure, and 1 for a count that fills no partition
    unit: str = ""
    is_headline: bool = False  # a rate that the table names, whose count may have another base too


@dataclass
class TableStudy:
    """The columns of a table, or of its files A and B, sorted by what their numbers show."""

    tables: Sequence[CensusTable]
    sample: dict[CensusColumn, Array] = field(default_factory=dict)  # the values of some areas
    counts: list[CensusColumn] = field(default_factory=list)
    measures: list[CensusColumn] = field(default_factory=list)
    partitions: list[Partition] = field(default_factory=list)  # by positions among the counts
    ratios: dict[CensusColumn, tuple[CensusColumn, CensusColumn]] = field(default_factory=dict)
    totals: list[CensusColumn] = field(default_factory=list)  # the counts that are part of no other
    areas: Array = field(default_factory=lambda: np.empty(0, int))  # of the sample

    def size(self, column: CensusColumn) -> float:
        return float(np.nansum(self.sample[column]))

    @cached_property
    def largest(self) -> CensusColumn:
        """The largest count that others are shown to be part of, or else of all."""
        wholes = {self.counts[each.whole] for each in self.partitions}
        wholes |= {base for _, base in self.ratios.values()}
        wholes |= {column for column in self.totals if TOTAL.search(text_of(column))}
        return max(self.totals, key=lambda column: (column in wholes, self.size(column)))

    def parts_of(self, whole: CensusColumn) -> list[list[CensusColumn]]:
        own = (each for each in self.partitions if self.counts[each.whole] is whole)
        return [[self.counts[j] for j in each.parts] for each in own]

    def is_total(self, column: CensusColumn) -> bool:
        """Whether it is part of no other count, here or where the table repeats it."""
        same_size = (total for total in self.totals if self.size(total) == self.size(column))
        return any(are_equal(self.sample[total], self.sample[column]) for total in same_size)


def study_table(
    tables: Sequence[CensusTable], ignored: Collection[CensusColumn] = ()
) -> TableStudy:
    """Tell counts from measures, and find the sums and the ratios among them."""
    study = TableStudy(tables, areas=spaced(np.flatnonzero(tables[0].row_of_area >= 0), SAMPLE))
    columns = [(table, c) for table in tables for c in _in_published_order(table.columns)]
    for table, column in columns:
        values = table.for_areas(column, study.areas)
        known = values[~np.isnan(values)]
        is_label = names_a_code(column.heading) or _PLACE.fullmatch(column.heading)
        if not known.size or np.ptp(known) == 0 or is_label or column in ignored:
            continue
        study.sample[column] = values
        if not _may_count(column, known):
            study.measures.append(column)
        elif not (study.counts and are_equal(values, study.sample[study.counts[-1]])):
            study.counts.append(column)
        elif _is_called_total(column) and not _is_called_total(study.counts[-1]):
            study.counts[-1] = column  # a category and its only subcategory are one
    order = {column: place for place, (_, column) in enumerate(columns)}
    places = np.array([order[column] for column in study.counts])
    counts = np.reshape([study.sample[column] for column in study.counts], (-1, len(study.areas)))
    called_total = np.array([_is_called_total(column) for column in study.counts])
    study.partitions = find_partitions(counts, places, called_total)
    nested = {j for each in study.partitions if each.is_nested for j in each.parts}
    study.totals = [column for j, column in enumerate(study.counts) if j not in nested]
    for column in study.measures:
        near = np.argsort(abs(places - order[column]), kind="stable")[:REACH]
        if ratio := find_ratio(study.sample[column], counts[near]):
            study.ratios[column] = study.counts[near[ratio[0]]], study.counts[near[ratio[1]]]
    if study.ratios:  # then the table has said which of its scattered counts matter
        study.partitions = [each for each in study.partitions if not each.has_asides]
    return study


def _in_published_order(columns: list[CensusColumn]) -> list[CensusColumn]:
    """Sort columns that are numbered alike, such as DP05_0031E, which downloads may shuffle."""
    shapes = {re.sub(r"\d", "9", column.heading).rstrip("EP") for column in columns}
    is_numbered = len(shapes) == 1 and "999" in "".join(shapes)
    return sorted(columns, key=lambda column: column.heading) if is_numbered else columns


def _is_called_total(column: CensusColumn) -> bool:
    """Whether its label's last level begins or ends with a word such as "total"."""
    words = ["", *levels_of(column)][-1].split() or [""]
    return any(TOTAL.fullmatch(w) and w.lower() != "all" for w in [words[0], *words[-2:]])


def _may_count(column: CensusColumn, values: Array) -> bool:
    if values.min() < 0:
        return False
    if values.max() <= 100 and (PER_CENT.search(text_of(column)) or not are_whole(values).all()):
        return False
    return not MEASURE.search(text_of(column))


def top_categories(study: TableStudy) -> Iterator[list[Candidate]]:
    """The parts of each of a table's main totals, a partition at a time, the largest first."""
    for total in sorted(study.totals, key=lambda total: -study.size(total)):
        if study.size(total) >= MINOR * study.size(study.largest):
            yield from (list(_shares(study, parts, total)) for parts in study.parts_of(total))


def minor_totals(study: TableStudy) -> list[CensusColumn]:
    """The totals whose parts are not proposed, since they count few beside the table's largest."""
    totals = filter(study.parts_of, study.totals)
    return [total for total in totals if study.size(total) < MINOR * study.size(study.largest)]


def _shares(
    study: TableStudy, parts: list[CensusColumn], base: CensusColumn
) -> Iterator[Candidate]:
    for part, words in zip(parts, describe_parts(parts, base), strict=True):
        is_dominant = study.size(part) > DOMINANT * study.size(base)
        inner = [each for each in study.parts_of(part) if len(each) > 2] if is_dominant else []
        # All who answered, beside those who did not, are the base of the answers.
        others = (other for other in parts if other is not part)
        is_base = bool(inner) and all(UNKNOWN.search(text_of(other)) for other in others)
        if not is_base:
            yield Candidate(part, base, words, 0)
        for each in inner:
            yield from _shares(study, each, part if is_base else base)


def published_shares(study: TableStudy) -> Iterator[Candidate]:
    """The percentages that the table gives of a main total, made again from their counts."""
    for per_cent, (count, base) in study.ratios.items():
        if study.is_total(base) and study.size(base) >= MINOR * study.size(study.largest):
            # One with a name of its own, such as "Unemployment rate", is a headline figure.
            is_headline = bool(MEASURE.search(own_level(per_cent)))
            words = describe_share(per_cent if is_headline else count, base, ())
            yield Candidate(count, base, words, 0 if is_headline else 1, is_headline=is_headline)


def measures(study: TableStudy) -> Iterator[Candidate]:
    """Medians, densities, and percentages whose counts are absent, without their breakdowns."""
    own = [column for column in study.measures if column not in study.ratios]
    paths = {tuple(levels_of(column)) for column in own}
    counted = {own_level(count) for count, _ in study.ratios.values()}
    for column in own:
        path = tuple(levels_of(column))
        is_breakdown = any(path[:depth] in paths for depth in range(1, len(path)))
        # Or it is a count's percentage, among so few people that its base could not be found.
        has_count = own_level(column) in counted and not MEASURE.search(text_of(column))
        if not (is_breakdown or has_count):
            yield as_measure(study, column)


def as_measure(study: TableStudy, column: CensusColumn) -> Candidate:
    titles, values = study.tables[0].titles, study.sample[column]
    is_per_cent = PER_CENT.search(" ".join([text_of(column), *titles])) and np.nanmax(values) <= 100
    unit = "%" if is_per_cent and not re.search("median|mean|ratio", text_of(column), re.I) else ""
    words = describe_measure(column, titles)
    if (per := PER_LAND.search(text_of(column))) and per[0] not in words.label:
        unit = per[0]
    return Candidate(column, None, words, 0, unit)


def lone_counts(
    study: TableStudy,
    used: Collection[CensusColumn | None],
    population: CensusColumn | None,
    people: Array | None,
) -> Iterator[Candidate | CensusColumn]:
    """The counts that fill no partition, over a base that holds them. One with none comes bare."""
    # Where a table gives percentages, it has said which of its counts have a base.
    if not study.totals or 2 * len(study.ratios) > len(study.totals):
        return
    per_cents = {column.heading for column in study.measures}
    lone = [c for c in study.totals if c not in used and f"{c.heading} %" not in per_cents]
    lone = [column for column in lone if not NOT_ASKED.fullmatch(own_level(column))]
    bases = {column: _base_in_table(study, column) for column in lone}
    for column, base in bases.items():
        is_own_total = TOTAL.match(text_of(column)) and base is not None
        values = study.sample[column]
        is_population = people is not None and are_equal(values, people)
        if is_population or column in bases.values() or is_own_total:
            continue
        may_be_people = base is None and not _counts_homes(column)
        if may_be_people and people is not None and bounds(people, values):
            base = population
        sizes = people if base is None or base is population else study.sample[base]
        if sizes is None and study.parts_of(study.largest):
            sizes = study.sample[study.largest]
        if sizes is not None and _is_unrelated_to_size(values, sizes):
            yield as_measure(study, column)
        elif base is None:
            yield column
        else:
            words = describe_share(column, base, neighbours_of(column, study.counts))
            yield Candidate(column, base, words, 1)


def _base_in_table(study: TableStudy, column: CensusColumn) -> CensusColumn | None:
    """The count under which its label stands, the homes that it is about, or the table's total."""
    levels, largest = levels_of(column), study.largest
    is_total = TOTAL.search(text_of(largest)) or study.parts_of(largest)
    options = [each for each in study.totals if levels[:-1] == levels_of(each)]
    if OF_HOMES.search(text_of(column)):
        options += [each for each in study.totals if ALL_HOMES.fullmatch(text_of(each))]
    options += [largest] * bool(is_total)
    if _counts_homes(column):
        options = [each for each in options if not OF_PEOPLE.search(text_of(each))]
    return next((c for c in options if bounds(study.sample[c], study.sample[column])), None)


def _counts_homes(column: CensusColumn) -> bool:
    """Whether it counts homes and not the people in them, so that people are not its base."""
    return bool(ENDS_IN_HOMES.search(text_of(column))) and not OF_PEOPLE.search(text_of(column))


def _is_unrelated_to_size(values: Array, sizes: Array) -> bool:
    """Whether whole numbers are a measure, such as an income, since larger areas have no more."""
    both = ~np.isnan(values + sizes) & (sizes > 0)
    if both.sum() < 20 or np.log(sizes[both]).std() < 0.3:
        return not bounds(10 * sizes, values)
    return bool(size_relation(values, sizes)[1] < 0.3 and np.mean(values[both] == 0) < 0.1)
