"""The parameters that say who influences whom. Empty ones take the method's own value."""

from dataclasses import replace

from ...geodemo_cluster import InputError, Neighbourhood
from ...geodemo_cluster.weights import MAX_POWER
from ..job import Job
from ..resources import tr
from .input_kinds import Field, Source
from .kinds import Choice, Number, Options, Parameter

DISTANCE_TABLE = Source(
    "DISTANCE_TABLE",
    tr("Table of distances or travel times"),
    tr("A row for each pair of areas, or a square matrix with ids down its first column."),
    optional=True,
    advanced=True,
)
FLOW_TABLE = Source(
    "FLOW_TABLE",
    tr("Table of migration or commuting (IM)"),
    tr("A row for each origin and destination. Both directions add up, and strengthen the link."),
    optional=True,
    advanced=True,
)


def _table_fields(table: Source, prefix: str, label: str) -> dict[str, Parameter]:
    """Make the parameters for the origin, destination and value fields of a table of pairs."""
    roles = {
        "origin": (tr("origin field"), tr("It holds area ids. Empty means the field 'origin'.")),
        "destination": (
            tr("destination field"),
            tr("It holds area ids. Empty means 'destination'."),
        ),
        "value": (
            tr("value field"),
            tr("It can stay empty if the table has just one other field."),
        ),
    }
    return {
        f"{prefix}_{role}": Field(
            f"{prefix}_{role}".upper(),
            f"{label}: {name}",
            hint,
            parent=table.name,
            optional=True,
            advanced=True,
        )
        for role, (name, hint) in roles.items()
    }


def _power(name: str, label: str, hint: str) -> Number:
    return Number(name, label, hint, high=MAX_POWER, optional=True, advanced=True)


NEIGHBOURHOOD = Options(
    kind=Choice(
        "NEIGHBOURHOOD",
        tr("Neighbourhood"),
        tr(
            "The method's own is the 8 nearest for the spatial mixture, the 6 nearest for spatial "
            "FCM, shared borders for NE, and otherwise all pairs."
        ),
        options=(
            (tr("The method's own"), None),
            (tr("All pairs"), "all"),
            (tr("The k nearest"), "nearest"),
            (tr("Within a radius"), "radius"),
            (tr("Touching, even at a corner (queen)"), "queen"),
            (tr("Sharing an edge (rook)"), "rook"),
            (tr("By the length of the shared border"), "length"),
            (tr("From the table of distances"), "table"),
        ),
        advanced=True,
    ),
    neighbours=Number(
        "NEIGHBOURS",
        tr("Number of nearest areas (k)"),
        tr("For the k nearest. Ties share the last place. Empty is 6, or 8 for the mixture."),
        optional=True,
        low=1,
        high=10_000,
        whole=True,
        advanced=True,
    ),
    radius=Number(
        "RADIUS",
        tr("Radius in kilometres"),
        tr("For 'Within a radius', between centroids. With no CRS it is in the layer's units."),
        optional=True,
        advanced=True,
    ),
    distance_decay=_power(
        "DISTANCE_DECAY",
        tr("Distance decay (a)"),
        tr("Influence falls as distance to this power: 3 for all pairs, a table or NE, else 0."),
    ),
    population_power=_power(
        "POPULATION_POWER",
        tr("Population power (b)"),
        tr("Influence grows as population to this power: 1 for all pairs or a table, else 0."),
    ),
    border_power=_power(
        "BORDER_POWER",
        tr("Border power"),
        tr("A longer shared border strengthens a link: 1 for the KFGC family and NE, else 0."),
    ),
    id_field=Field(
        "ID_FIELD",
        tr("Area id field"),
        tr("The unique id by which tables of distances or flows refer to the areas."),
        optional=True,
        advanced=True,
    ),
)
DISTANCES = Options(**_table_fields(DISTANCE_TABLE, "distance", tr("Distances")))
FLOWS = Options(
    **_table_fields(FLOW_TABLE, "flow", tr("Flows")),
    flow_power=_power(
        "FLOW_POWER", tr("Flow power (e)"), tr("How much a flow strengthens a link. Empty is 1.")
    ),
)
ORDER_FIELD = Field(
    "ORDER_FIELD",
    tr("Smooth in the order of this field"),
    tr("Gives the published, sequential SIM2, for up to 20,000 areas. Empty smooths all at once."),
    optional=True,
    advanced=True,
)
TABLES = (DISTANCE_TABLE, *DISTANCES.declared, FLOW_TABLE, *FLOWS.declared)
GEOGRAPHY = (*NEIGHBOURHOOD.declared, *TABLES)


def chosen_neighbourhood(job: Job, own: Neighbourhood, population: str | None) -> Neighbourhood:
    """Return a method's or a model's `own` neighbourhood, changed by whatever the user gave."""
    given = NEIGHBOURHOOD.given(job) | DISTANCES.given(job) | FLOWS.given(job)
    given |= {"order_field": ORDER_FIELD.value(job), "population": population}
    given = {name: value for name, value in given.items() if value is not None}
    if job.has(DISTANCE_TABLE.name) and given.setdefault("kind", "table") != "table":
        raise InputError(tr("A table of distances is given, but another neighbourhood is chosen."))
    if given.get("kind") == "radius" and not given.get("radius", own.radius):
        raise InputError(tr("Give a radius above 0 [RADIUS]."))
    if given.get("kind", own.kind) != "radius":
        given.pop("radius", None)
    found = replace(own, has_flows=own.has_flows or job.has(FLOW_TABLE.name), **given)
    for needed, table in ((found.kind == "table", DISTANCE_TABLE), (found.has_flows, FLOW_TABLE)):
        if needed and not job.has(table.name):
            raise InputError(tr("These weights need '{}' [{}].").format(table.label, table.name))
        if needed and not found.id_field:
            raise InputError(tr("Choose the area id field [ID_FIELD], by which the table joins."))
    return found
