"""How a cluster differs from all areas, and an area from its cluster, as rows with bars."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from qgis.core import QgsFeature

from ..geodemo_cluster import InputError, Variable
from ..geodemo_cluster.classification import match_codes
from ..geodemo_cluster.data import FrameAreas, Observations
from ..geodemo_cluster.report import format_figure, format_heading
from ..processing_provider.styling.description import Description
from ..processing_provider.styling.provenance import Provenance
from .reading import number

MAX_MEMBERSHIPS = 3

Values = Sequence[float | None]


@dataclass(frozen=True)
class Difference:
    """One variable's value, set against a reference."""

    variable: str
    value: str
    reference: str
    deviations: float  # from the reference to the value; NaN where unknown


def differences(description: Description, values: Values, references: Values) -> list[Difference]:
    """Compare each variable's value with its reference, in standard deviations."""
    found = []
    columns = description.scheme.variables, values, references, description.scheme.deviations
    for variable, *numbers in zip(*columns, strict=False):
        value, reference, deviation = map(number, numbers)
        score = (value - reference) / deviation if deviation > 0 else math.nan
        figures = format_figure(variable, value), format_figure(variable, reference)
        found.append(Difference(format_heading(variable), *figures, score))
    return found


def largest_first(rows: list[Difference]) -> list[Difference]:
    """Sort differences by their size, with the unknown ones last."""
    return sorted(rows, key=lambda row: 1 if math.isnan(row.deviations) else -abs(row.deviations))


def cluster_in(feature: QgsFeature, description: Description, field: str) -> int | None:
    """Find the index of the cluster whose code the feature holds in an added field."""
    code = added_value(feature, description, field)
    position = match_codes(description.clusters, [code]).get(code, -1)
    return position if position >= 0 else None


def added_value(feature: QgsFeature, description: Description, field: str) -> object:
    """Read an added field by its standard name, or give None if the layer lacks it."""
    index = feature.fields().indexOf(description.fields.get(field, ""))
    return feature.attribute(index) if index >= 0 else None


def memberships(feature: QgsFeature, description: Description) -> list[tuple[int, float]]:
    """List a feature's highest memberships, as (cluster index, membership).

    A nested result knows only the first.
    """
    shares = [
        (k, number(added_value(feature, description, key)))
        for k, key in enumerate(description.membership_keys)
    ]
    shares = sorted((pair for pair in shares if pair[1] >= 0.005), key=lambda pair: -pair[1])
    own = cluster_in(feature, description, "cluster")
    if shares or own is None:
        return shares[:MAX_MEMBERSHIPS]
    second = cluster_in(feature, description, "second")
    first = own, number(added_value(feature, description, "u_max"))
    return [first] if second is None else [first, (second, math.nan)]


def variable_values(
    feature: QgsFeature, description: Description, provenance: Provenance
) -> list[float]:
    """Work out a feature's variables in real units, with NaN where that is impossible."""
    cells = zip(feature.fields().names(), feature.attributes(), strict=True)
    area = FrameAreas({name: [v if isinstance(v, str) else number(v)] for name, v in cells})
    area.renamed = provenance.renamed
    area.preparation = {variable.name: variable for variable in provenance.variables}

    def measure(variables: Sequence[Variable]) -> list[float]:
        names, reading = {v.name for v in variables}, description.scheme.reading
        try:
            seen = Observations(area, variables, reading, optional=names, trust_prepared=True)
        except InputError:  # one unreadable cell must not hide the other values
            return [math.nan] if len(variables) == 1 else [measure([v])[0] for v in variables]
        return seen.real.values[0].tolist() if len(seen) else [math.nan] * len(variables)

    return measure(description.scheme.variables)
