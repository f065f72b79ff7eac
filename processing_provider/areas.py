"""The arrays that a run needs, from the snapshot of its input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..geodemo_cluster import InputError
from ..geodemo_cluster.checks import Array, Table, as_amounts, as_table
from .job import Job
from .layers.numbers import read_numbers
from .layers.snapshot import Snapshot
from .parameters.data import FIELDS, INPUT, NO_DATA, POPULATION
from .resources import tr


@dataclass(frozen=True)
class Needs:
    """What to read from the input."""

    fields: tuple[str, ...] = ()
    population: str | None = None
    no_data: str = ""
    locations: bool = False
    outlines: bool = False
    numbers: tuple[str, ...] = ()  # more fields, as numbers
    as_stored: tuple[str, ...] = ()
    expression: str = ""

    @classmethod
    def of(cls, job: Job) -> "Needs":
        """From the parameters that most algorithms have."""
        no_data = NO_DATA.value(job) if job.has(NO_DATA.name) else ""
        return cls(tuple(FIELDS.value(job)), POPULATION.value(job), no_data)


@dataclass(frozen=True)
class Areas:
    source: Snapshot
    table: Table
    population: Array | None
    coords: Array  # NaN where there is no geometry, or none was asked for
    outlines: list[bytes | None]
    numbers: dict[str, Array]  # by field, and by the text of the expression
    as_stored: dict[str, list[Any]]

    def __len__(self) -> int:
        return len(self.source)

    @property
    def lonlat(self) -> bool:
        return self.source.to_lonlat is not None

    @property
    def unplaced(self) -> Array:
        return np.isnan(self.coords[:, 0])

    @property
    def aliases(self) -> list[str]:
        return [self.source.fields.field(name).displayName() for name in self.table.names]


def read_areas(job: Job, needs: Needs) -> Areas:
    source = INPUT.value(job)
    population, describe = needs.population, source.describe_row

    def table_of(names: list[str]) -> Table:
        table = Table(read_numbers(source, names, needs.no_data), names, describe)
        return as_table(table) if table.values.size else table  # refuses infinite values by name

    table = table_of(list(dict.fromkeys(map(source.spelling, needs.fields))))
    others = table_of([*filter(None, [population]), *needs.numbers])
    if not len(source):
        raise InputError(tr("The layer has no features, or none is selected."))
    extra = dict(zip(others.names, others.values.T.copy(), strict=True))
    if needs.expression:
        extra[needs.expression] = source.evaluate(needs.expression)
    people = None
    if population:
        people = as_amounts(extra[population], len(source), f"Field '{population}'", describe)
    return Areas(
        source,
        table,
        people,
        source.centroids() if needs.locations else np.full((len(source), 2), np.nan),
        source.shapes() if needs.outlines else [],
        extra,
        {name: source.stored(name) for name in needs.as_stored},
    )
