"""Proposing a variable table that a person can review, from all the tables' candidates."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ...checks import Array
from ...compute import progress
from ..reading.samples import spaced
from ..sensitive import is_sensitive
from ..variables import Variable, spell_sum
from .candidates import (
    Candidate,
    TableStudy,
    lone_counts,
    measures,
    minor_totals,
    published_shares,
    study_table,
    top_categories,
)
from .census_table import CensusColumn, CensusTable
from .population import find_population
from .wording import (
    AGE_OR_SEX,
    NOT_ASKED,
    describe_share,
    own_level,
    text_of,
    tidy_domain,
    with_topic,
)
from .years import of_earlier_years
from .zeros import fill_proven_zeros

MAX_PROPOSED = 150
RARE = 0.005  # of its base, over all the areas
ALIKE = 0.995  # the correlation of two variables that say the same
ALIKE_IF_NAMED_SO = 0.8


@dataclass(frozen=True)
class Shortlist:
    """The chosen candidates, each with its table, and the reason for each that was not chosen."""

    chosen: list[tuple[Candidate, CensusTable]]
    left_out: dict[str, list[str]]  # labels, by the reason
    population: CensusColumn | None


def choose_candidates(tables: Sequence[CensusTable]) -> Shortlist:
    """Find what each table could measure, and keep the best. A table may gain a total."""
    left_out: dict[str, list[str]] = defaultdict(list)
    outdated = of_earlier_years(tables)
    groups = _lettered_together(tables)
    studies = []
    for k, group in enumerate(groups):
        with progress.stage(k / len(groups), (k + 1) / len(groups)):
            _add_total(group[0])
            studies.append(study_table(group, outdated))
            fill_proven_zeros(studies[-1])
    for column, year in outdated.items():
        left_out["of an earlier year"].append(f"{describe_share(column, None, ()).label} ({year})")
    population = find_population(studies)
    table_of = {column: table for table in tables for column in table.columns}
    areas = spaced(np.flatnonzero(np.any([t.row_of_area >= 0 for t in tables], axis=0)), 3000)

    by_table: list[list[Candidate]] = []
    kept: list[tuple[str, Array]] = []
    for study in studies:
        people = table_of[population].for_areas(population, study.areas) if population else None
        by_table.append([])
        for candidate in _candidates(study, population, people, dict(kept).keys(), left_out):
            column, base = candidate.column, candidate.base
            above = table_of[column].for_areas(column, areas)
            below = None if base is None else table_of[base].for_areas(base, areas)
            if reason := _objection(candidate, above, below, kept):
                left_out[reason].append(candidate.words.label)
            else:
                by_table[-1].append(candidate)
    while sum(map(len, by_table)) > MAX_PROPOSED:
        # Detail goes first, and from the table that has most.
        longest = max(by_table, key=lambda own: (bool(own) and own[-1].rank, len(own)))
        left_out[f"beyond the {MAX_PROPOSED} that are proposed"].append(longest.pop().words.label)
    chosen = [(each, table_of[each.column]) for own in by_table for each in own]
    return Shortlist(chosen, left_out, population)


def _lettered_together(tables: Sequence[CensusTable]) -> list[list[CensusTable]]:
    """Put G04A with G04B, since they are one table that was too wide for one file."""
    groups = defaultdict(list)
    for table in tables:
        groups[re.sub(r"(?<=\d\d)[A-Za-z]$", "", table.short_name)].append(table)
    return list(groups.values())


def _add_total(table: CensusTable) -> None:
    """Give a long table's categories their sum, unless one of them is that already."""
    parts = table.columns[-table.category_count :] if table.category_count > 1 else []
    parts = [part for part in parts if not NOT_ASKED.fullmatch(own_level(part))]
    study = study_table([replace(table, columns=parts)])
    if len(parts) > 1 and len(study.totals) == len(study.sample):
        values = np.array([part.values for part in parts])
        if np.nanmin(values) >= 0 and not (np.nan_to_num(values) % 1).any():
            total = np.where(np.isnan(values).all(axis=0), np.nan, np.nansum(values, axis=0))
            table.columns.append(CensusColumn("Total", ("Total",), total, is_added=True))


def _candidates(
    study: TableStudy,
    population: CensusColumn | None,
    people: Array | None,
    earlier: Collection[str],
    left_out: dict[str, list[str]],
) -> list[Candidate]:
    """A table's candidates, the best first. `earlier` are the labels that other tables gave."""
    found: list[Candidate] = []
    used: set[CensusColumn | None] = set()

    def add(candidates: Iterable[Candidate]) -> None:
        """A count or a label that has come before, over a larger base, does not come again."""
        columns, labels = {c.column for c in found}, {c.words.label for c in found}
        for each in candidates:
            if (each.column not in columns or each.is_headline) and each.words.label not in labels:
                found.append(each)
                used.update([each.column, each.base])

    for partition in top_categories(study):
        labels = [each.words.label.casefold() for each in partition]
        # Many tables are also divided by age and sex, which is not what they are about.
        if 2 * sum(bool(AGE_OR_SEX.fullmatch(x)) and x in earlier for x in labels) > len(labels):
            used.update(c for each in partition for c in (each.column, each.base))
        else:
            add(partition)
    for total in minor_totals(study):
        left_out["detail"].append(f"the parts of {describe_share(total, None, ()).label}")
    for candidate in chain(published_shares(study), measures(study)):
        add([candidate])
    for lone in list(lone_counts(study, used, population, people)):
        if isinstance(lone, Candidate):
            add([lone])
        else:
            left_out["counts with no base"].append(describe_share(lone, None, ()).label)
    return sorted(found, key=lambda each: each.rank)


def _objection(
    candidate: Candidate, above: Array, below: Array | None, kept: list[tuple[str, Array]]
) -> str:
    """Say why a candidate is no use, or else add its label and its ranks to those `kept`."""
    values = above if below is None else above / np.where(below > 0, below, np.nan)
    known = ~np.isnan(values)
    if known.mean() < 0.5:
        return "missing in most areas"
    if below is not None and above[known].sum() < RARE * below[known].sum():
        return "very rare"
    if candidate.unit == "%" and values[known].mean() < 100 * RARE:
        return "very rare"
    if np.ptp(values[known]) < 1e-9:
        return "the same in every area"
    # Ranks, since a few tiny areas would decide a correlation of values.
    places = np.searchsorted(np.sort(values[known]), np.where(known, values, np.nanmedian(values)))
    ranks = (places - places.mean()) / places.std()
    label = candidate.words.label.casefold()
    for other, others in kept:
        if np.mean(ranks * others) > (ALIKE_IF_NAMED_SO if other == label else ALIKE):
            return "repeats"
    kept.append((label, ranks))
    return ""


def as_proposed_variables(choice: Shortlist) -> list[Variable]:
    """Write the chosen candidates as variables. Their columns must have their fields' names."""
    uses = Counter(each.words.label.casefold() for each, _ in choice.chosen)
    variables, names = [], Counter[str]()
    for each, table in choice.chosen:
        label, domain = each.words.label, each.words.domain or _topic(table)
        is_shared = uses[label.casefold()] > 1
        label = f"{label} ({domain})" if is_shared else label
        name = "_".join(re.findall(r"[^\W_]+", label.casefold()))[:30].rstrip("_") or "variable"
        if is_sensitive(domain) and not is_shared:  # it is in no draft name, so it may be longer
            label = with_topic(label, domain)
        if each.base is None and re.fullmatch(r"\w{1,30}", each.column.field):
            name = each.column.field
        names[name.casefold()] += 1
        count = names[name.casefold()]
        variables.append(
            Variable(
                name if count == 1 else f"{name}_{count}",
                label,
                spell_sum([(1, each.column.field)]),
                spell_sum([(1, each.base.field)]) if each.base else "",
                domain=domain,
                in_names=each.words.is_clear and not is_shared and not _is_sensitive(each, table),
                unit=each.unit,
            )
        )
    if sum(variable.may_name for variable in variables) < len(variables) / 4:
        pairs = zip(variables, choice.chosen, strict=True)
        return [replace(v, in_names=not _is_sensitive(*chosen)) for v, chosen in pairs]
    return variables


def _is_sensitive(candidate: Candidate, table: CensusTable) -> bool:
    """Whether its words or its table's show a topic that should name no group, such as religion."""
    domain = candidate.words.domain or _topic(table)
    return is_sensitive(domain, *table.titles, text_of(candidate.column))


def _topic(table: CensusTable) -> str:
    return tidy_domain(table.topic or [*table.titles, table.short_name][0])
