"""A made-up census, and tables of it written as statistics offices write them."""

import csv

import numpy as np

from geodemo_cluster import assemble

COUNT = 60
IDS = [f"{k // 10 + 1:02d}{2 * (k % 10) + 1:03d}" for k in range(COUNT)]
RNG = np.random.default_rng(0)
PEOPLE = RNG.lognormal(8, 0.7, COUNT).round().astype(int)
HOMES = (PEOPLE / RNG.uniform(2, 3, COUNT)).round().astype(int)


def split(totals, parts, seed=1):
    """Counts in so many categories, which add up to the totals."""
    rng = np.random.default_rng(seed)
    return np.array([rng.multinomial(n, rng.dirichlet([4] * parts)) for n in totals]).T


YOUNG, MIDDLE, OLD = split(PEOPLE, 3)
AGES = {"Total population": PEOPLE, "Young": YOUNG, "Middle-aged": MIDDLE, "Old": OLD}


def rows_of(columns, ids=IDS, key="code"):
    return [[key, *columns], *map(list, zip(ids, *columns.values(), strict=True))]


def write(path, rows, separator=",", encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def assembled(path, ids=IDS, **settings):
    return assemble({"id": ids}, path, **settings)


def measured(assembly):
    """Each proposed variable's values by its label, worked out from its formula."""

    def total(terms):
        return sum(sign * assembly.columns[field] for sign, field in terms)

    def values(v):
        with np.errstate(invalid="ignore", divide="ignore"):
            return 100 * total(v.counted) / total(v.base) if v.base else total(v.counted)

    return {variable.label: values(variable) for variable in assembly.variables}


def said(assembly):
    return " ".join(note.text for note in assembly.notes)
