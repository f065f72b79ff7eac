"""The measures that reports and Processing outputs show, with how to read each."""

from typing import NamedTuple


class Measure(NamedTuple):
    """How a measure is named and explained to a reader."""

    code: str  # as a field or an output
    name: str
    better: str
    reading: str


MEASURES = {
    "explained_variance": Measure(
        "explained",
        "Explained variance",
        "higher",
        "The share of the differences between areas that the labels capture. It always grows "
        "with the number of clusters.",
    ),
    "coherence": Measure(
        "coherence",
        "Map smoothness",
        "higher",
        "How often an area's six nearest share its label: 0 for a random map and 1 for solid "
        "regions. Tables and scripts call it coherence.",
    ),
    "inconsistency": Measure(
        "inconsist",
        "Spatial inconsistency",
        "lower",
        "How far neighbours' memberships differ: 1 for a shuffled map and 0 for a smooth one.",
    ),
    "silhouette_euclidean": Measure(
        "silhouette",
        "Fuzzy silhouette",
        "higher",
        "From -1 to 1: whether areas are nearer their own cluster than the next.",
    ),
    "explained_inertia": Measure(
        "inertia",
        "Explained inertia",
        "higher",
        "Explained variance, counted by memberships in place of labels.",
    ),
    "PC": Measure(
        "pc",
        "Partition coefficient",
        "higher",
        "1 when every area is wholly in one cluster, and 1 / clusters when it is equally in all.",
    ),
    "PE": Measure(
        "ce",
        "Uncertainty (CE)",
        "lower",
        "0 when every area is wholly in one cluster; it grows as memberships spread.",
    ),
    "XB_2": Measure(
        "xie_beni",
        "Xie-Beni",
        "lower",
        "The spread within clusters against the gap between the two closest centres.",
    ),
    "Kwon_2": Measure(
        "kwon",
        "Kwon",
        "lower",
        "Like Xie-Beni, with a penalty that keeps it from favouring very many clusters.",
    ),
    "SC": Measure(
        "sc",
        "Partition index",
        "lower",
        "Each cluster's spread against its distance from all the others.",
    ),
    "FS": Measure(
        "fukuyama",
        "Fukuyama-Sugeno",
        "lower",
        "The spread within clusters, less the spread of the centres.",
    ),
    "IFV": Measure(
        "ifv", "IFV", "higher", "Rewards crisp memberships and centres that lie far apart."
    ),
    "CH": Measure(
        "calinski",
        "Calinski-Harabasz",
        "higher",
        "Variance between clusters over variance within them, allowing for their number.",
    ),
    "DB": Measure(
        "davies", "Davies-Bouldin", "lower", "How much each cluster overlaps the one most like it."
    ),
}
