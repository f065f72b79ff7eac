"""The report on one classification."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..checks import Array
from ..colours import palette
from ..compute import progress
from ..engine.estimator import Estimator
from ..errors import CollapseError
from ..evaluation import Ground, profile_clusters
from ..evaluation.stability import matched
from ..methods.fcm import FCM
from ..notes import Note
from ..profiles import Profiles
from ..weights.places import unit_vectors
from . import charts
from .pages import render

FIELDS_IN_A_CHART = 10
FIELDS_IN_THE_TABLE = 200


@dataclass(frozen=True)
class Trimmings:
    """What a caller may add to a report."""

    title: str = "Area classification"
    notes: Sequence[Note] = ()
    record: Mapping[str, Any] = field(default_factory=dict)  # settings that the model lacks
    picture: bytes | None = None  # a PNG of the map


def classification_report(
    model: Estimator,
    X: Any,
    coords: Any = None,
    population: Any = None,
    lonlat: bool = False,
    context: Any = None,
    title: str = "Area classification",
) -> str:
    """One self-contained HTML page on a model and the data that it was fitted to."""
    ground = Ground.of(X, coords, lonlat, model.scaling, context)
    profiles = profile_clusters(X, model.labels_, population, model.n_clusters)
    picture = None if coords is None else centroid_map(np.asarray(coords, float), lonlat, model)
    trimmings = Trimmings(title, model.notes_, picture=picture)
    return report_page(model, ground, profiles, ground.score(model), trimmings)


def centroid_map(coords: Array, lonlat: bool, model: Estimator) -> bytes | None:
    if lonlat and (centre := map_centre(coords)) is not None:
        east = (coords[:, 0] - centre[0] + 180) % 360 - 180
        coords = np.column_stack([east * np.cos(np.radians(centre[1])), coords[:, 1]])
    return charts.dot_map(coords, model.labels_, palette(model.n_clusters))


def map_centre(lonlat: Array) -> tuple[float, float] | None:
    """The middle of some points, or None if they spread over much of the globe."""
    points = unit_vectors(lonlat[~np.isnan(lonlat).any(axis=1)])
    x, y, z = middle = points.sum(axis=0)
    if not len(points) or (points @ middle).min() <= 0.2 * np.linalg.norm(middle):
        return None
    return float(np.degrees(np.arctan2(y, x))), float(np.degrees(np.arctan2(z, np.hypot(x, y))))


def report_page(
    model: Estimator,
    ground: Ground,
    profiles: Profiles,
    scores: dict[str, float],
    trimmings: Trimmings,
) -> str:
    result, spatial = model.result_, ground.spatial(model)
    scores = scores | {"inconsistency": spatial["inconsistency"]}
    progress.report(0.3)
    with progress.stage(0.3, 0.8):
        plain = _against_fcm(model, ground) if model.uses_geography else None
    certainty = result.memberships.max(axis=1) / result.memberships.sum(axis=1).clip(1e-300)
    mean_certainty = result.sizes(np.nan_to_num(certainty)) / profiles.sizes.clip(1)
    z_scores, names = profiles.z_scores, profiles.draft_names()
    clusters = [
        {
            "number": k + 1,
            "name": names[k],
            "colour": colour,
            "portrait": profiles.portrait(k),
            "certainty": mean_certainty[k],
            "morans_i": spatial["morans_i"][k],
            "fields": [j for j, _ in profiles.distinctive(k)[:FIELDS_IN_A_CHART]],
        }
        for k, colour in enumerate(palette(model.n_clusters))
    ]
    telling = np.argsort(-np.nan_to_num(abs(z_scores)).max(axis=0), kind="stable")
    parameters = {
        name: v
        for name, v in model.get_params().items()
        if np.ndim(v) < 2 and (v is not None or name == "scaling")
    }
    return render(
        "classification",
        trimmings=trimmings,
        model=model,
        method=type(model).__name__,
        profiles=profiles,
        z_scores=z_scores,
        index_scores=profiles.index_scores,
        table_fields=np.sort(telling[:FIELDS_IN_THE_TABLE]),
        clusters=clusters,
        scores=scores,
        plain=plain,
        mean_elsa=np.nanmean(spatial["elsa"]) if ground.neighbours else None,
        unclassified=int((~result.classified).sum()),
        clear_share=(certainty > 0.5).sum() / result.classified.sum(),
        flags={
            k: int(np.nansum(v)) for k, v in result.by_area.items() if k in ("outlier", "ambiguous")
        },
        certainty_chart=charts.histogram(certainty, "Highest membership"),
        history_chart=charts.lines(
            {"": (range(1, model.n_iter_ + 1), model.history_)}, "Iteration", "Objective"
        ),
        search_chart=charts.lines(
            {"": (range(1, len(model.search_history_) + 1), model.search_history_)},
            "Round of the search",
            "Best objective",
        )
        if len(model.search_history_) > 1
        else None,
        parameters=parameters,
    )


def _against_fcm(model: Estimator, ground: Ground) -> dict[str, float] | None:
    """Plain FCM from the model's centres, so that the difference is not down to another start."""
    plain = FCM(model.n_clusters, fuzzifier=model.fuzzifier_, init=model.centers_)
    plain.set_params(scaling=model.scaling, backend=model.backend)
    try:
        labels = plain.fit_quietly(ground.inputs.table, context=ground.inputs.context).labels_
    except CollapseError:
        return None
    both = (labels >= 0) & (model.labels_ >= 0)
    changed = matched(model.labels_, labels, model.n_clusters)[0] != model.labels_
    return ground.score_labels(labels) | {"changed": changed[both].mean()}
