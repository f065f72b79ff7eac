"""The fields that a classification adds. Data frames, layers and the manual all follow this."""

import re
from dataclasses import dataclass

from ..checks import Array
from ..engine.screening import Status


@dataclass(frozen=True)
class OutputField:
    """The name, type and meaning of a field that a classification adds."""

    name: str  # of at most 8 characters, for Shapefiles; {} stands for a cluster's number
    kind: type
    alias: str
    help: str


OUTPUT_FIELDS = {
    each.name: each
    for each in (
        OutputField(
            "cluster", int, "Cluster", "The cluster with the highest membership. 1 is the largest."
        ),
        OutputField("cl_name", str, "Cluster name", "Its name"),
        OutputField("level2", str, "Group", "The group within the cluster, such as 1a"),
        OutputField("l2_name", str, "Group name", "Its name"),
        OutputField("level3", str, "Subgroup", "The subgroup within the group, such as 1a1"),
        OutputField("l3_name", str, "Subgroup name", "Its name"),
        OutputField("u_{}", float, "Membership of {}", "The membership of each cluster"),
        OutputField("u_max", float, "Highest membership", "The highest membership"),
        OutputField("second", int, "Runner-up", "The cluster that comes second"),
        OutputField("entropy", float, "Uncertainty", "From 0 (in one cluster) to 1 (in all alike)"),
        OutputField("status", str, "Status", "`ok`, or what is unusual about the row"),
        OutputField(
            "t_{}", float, "Typicality for {}", "1 at a cluster's centre, and near 0 far from it"
        ),
        OutputField("h_{}", float, "Hesitation about {}", "The KFGC family's hesitation"),
        OutputField("lo_{}", float, "Lower membership of {}", "A type-2 method's lower bound"),
        OutputField("hi_{}", float, "Upper membership of {}", "Its upper bound"),
        OutputField("t_max", float, "Typicality", "The highest typicality"),
        OutputField("u_noise", float, "Membership of noise", "The membership of a noise cluster"),
        OutputField("outlier", int, "Outlier", "1 if the area fits no cluster"),
        OutputField(
            "unsure", int, "Unsure", "1 if a rival's upper bound passes the winner's lower"
        ),
        OutputField("granule", int, "Granule", "The area's granule, if it has one"),
    )
}
# Each level's fields for the code and the name.
LEVEL_FIELDS = {1: ("cluster", "cl_name"), 2: ("level2", "l2_name"), 3: ("level3", "l3_name")}
# From the engine's names for its results.
BY_CLUSTER = {"typicalities": "t_{}", "hesitations": "h_{}", "lower": "lo_{}", "upper": "hi_{}"}
BY_AREA = {"noise": "u_noise", "outlier": "outlier", "ambiguous": "unsure", "granule": "granule"}

# Stored in the `status` field, so never translated.
STATUS = {
    Status.COMPLETE: "ok",
    Status.PARTIAL: "missing values",
    Status.TOO_FEW_VALUES: "too few values",
    Status.OUTSIDE_CONTEXT: "outside context",
    Status.NO_PARENT: "no parent",
}
NO_GEOMETRY = "no geometry"
OUTSIDE_RANGE = "outside range"
POOR_FIT = "poor fit"


@dataclass(frozen=True)
class OutputColumn:
    """The values of an output field, one for each row."""

    name: str
    kind: type
    values: Array  # floats with NaN, or objects with None


def find_output_field(name: str) -> OutputField | None:
    """Find the output field that a name such as `cluster` or `u_3` stands for."""
    return OUTPUT_FIELDS.get(re.sub(r"_\d+$", "_{}", name))
