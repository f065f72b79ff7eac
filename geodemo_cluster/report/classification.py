"""The report on one classification."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..assignment import Assignment
from ..checks import Array
from ..classifier import AreaClassifier
from ..compute import progress
from ..engine.estimator import Estimator
from ..errors import CollapseError
from ..evaluation import Ground, profile_clusters
from ..evaluation.stability import matched
from ..methods.fcm import FCM
from ..methods.kmeans import KMeans
from ..notes import Note, listed
from ..profiles import Profiles
from ..scheme import Scheme
from ..weights.locations import Locations
from ..weights.places import unit_vectors
from . import charts
from .pages import render

FIELDS_IN_A_CHART = 10
FIELDS_IN_THE_TABLE = 200


@dataclass(frozen=True)
class ReportExtras:
    """What a caller may add to a report."""

    title: str = "Area classification"
    notes: Sequence[Note] = ()
    record: Mapping[str, Any] = field(default_factory=dict)  # settings that the model lacks
    picture: bytes | None = None  # a PNG of the map


def classification_report(
    model: Estimator | AreaClassifier,
    X: Any = None,
    coords: Any = None,
    population: Any = None,
    lonlat: bool | None = None,
    context: Any = None,
    title: str = "Area classification",
) -> str:
    """One self-contained HTML page on a classification.

    Parameters
    ----------
    model : AreaClassifier or estimator
    X : data frame or array
        For an estimator, the data that it was fitted to. For a classifier, other areas to report
        on than those of its fit.
    coords : array of shape (areas, 2) or GeoSeries, optional
        This and the next three are for an estimator.
    population : array of shape (areas,), optional
    lonlat : bool, optional
    context : array of shape (areas,), optional
    title : str

    Returns
    -------
    str
    """
    if isinstance(model, AreaClassifier):
        found = model.fitted_assignment() if X is None else model.assign(X)
        return assignment_page(found, *score_assignment(found), ReportExtras(title, found.notes))
    located = None if coords is None else Locations.from_coords(coords, lonlat)
    ground = Ground.of(X, coords, lonlat, model.scaling, context)
    profiles = profile_clusters(X, model.labels_, population, model.n_clusters)
    scheme = Scheme.from_estimator(model, profiles.draft_names(), model.neighbourhood_)
    picture = centroid_map(located.xy, located.lonlat, model.labels_, scheme) if located else None
    extras = ReportExtras(title, model.notes_, picture=picture)
    return _page(scheme, model, ground, profiles, ground.score(model), extras)


def score_assignment(found: Assignment) -> tuple[Ground, dict[str, float]]:
    """Of its top level."""
    model = found.top_model()
    names = model.feature_names_in_
    ground = Ground.from_observations(found.observed, names, model.scaling, found.context)
    return ground, ground.score(model)


def assignment_page(
    found: Assignment, ground: Ground, scores: dict[str, float], extras: ReportExtras
) -> str:
    model, observed = found.top_model(), found.observed
    picture = extras.picture or centroid_map(
        observed.coords, observed.lonlat, model.labels_, found.scheme
    )
    extras = replace(extras, record={**record_of(found.scheme), **extras.record}, picture=picture)
    return _page(found.scheme, model, ground, found.profiles[""], scores, extras)


def record_of(scheme: Scheme) -> dict[str, str]:
    """The settings that a method's own parameters leave out."""
    transforms = {variable.transform for variable in scheme.variables} - {None, "none"}
    words = {"ihs": "inverse hyperbolic sine", "log": "logarithm of 1 + x"}
    record = {
        "Variables": ", ".join(scheme.levels[0].variables),
        "Transform": listed(sorted(words[str(each)] for each in transforms)),
        "Scaling": scheme.scaling or "none",
        "Population": scheme.population,
        "No-data codes": scheme.reading.no_data,
        "Neighbourhood": scheme.levels[0].neighbourhood,
        "Context": str(scheme.context),
    }
    return {label: str(value) for label, value in record.items() if value}


def centroid_map(coords: Array, lonlat: bool, labels: Array, scheme: Scheme) -> bytes | None:
    if lonlat and (centre := map_centre(coords)) is not None:
        east = (coords[:, 0] - centre[0] + 180) % 360 - 180
        coords = np.column_stack([east * np.cos(np.radians(centre[1])), coords[:, 1]])
    return charts.dot_map(coords, labels, [group.colour for group in scheme.levels[0].groups])


def map_centre(lonlat: Array) -> tuple[float, float] | None:
    """The middle of some points, or None if they spread over much of the globe."""
    points = unit_vectors(lonlat[~np.isnan(lonlat).any(axis=1)])
    x, y, z = middle = points.sum(axis=0)
    if not len(points) or (points @ middle).min() <= 0.2 * np.linalg.norm(middle):
        return None
    return float(np.degrees(np.arctan2(y, x))), float(np.degrees(np.arctan2(z, np.hypot(x, y))))


def _page(
    scheme: Scheme,
    model: Estimator,
    ground: Ground,
    profiles: Profiles,
    scores: dict[str, float],
    extras: ReportExtras,
) -> str:
    result, spatial = model.result_, ground.spatial(model)
    scores = scores | {"inconsistency": spatial["inconsistency"]}
    progress.report(0.3)
    with progress.stage(0.3, 0.8):
        plain = _against_fcm(model, ground) if model.uses_geography else None
    certainty = result.memberships.max(axis=1) / result.memberships.sum(axis=1).clip(1e-300)
    mean_certainty = result.sizes(np.nan_to_num(certainty)) / profiles.sizes.clip(1)
    z_scores, is_fitted = profiles.z_scores, hasattr(model, "history_")
    is_calibrated = scheme.gives_probabilities(scheme.levels[0].number)
    clusters = [
        {
            "number": group.code,
            "name": group.name,
            "colour": group.colour,
            "portrait": " ".join(filter(None, [group.description, profiles.portrait(k)])),
            "certainty": mean_certainty[k],
            "morans_i": spatial["morans_i"][k],
            "fields": [j for j, _ in profiles.distinctive(k)[:FIELDS_IN_A_CHART]],
        }
        for k, group in enumerate(scheme.levels[0].groups)
    ]
    telling = np.argsort(-np.nan_to_num(abs(z_scores)).max(axis=0), kind="stable")
    parameters = {
        name: v
        for name, v in model.get_params().items()
        if np.ndim(v) < 2 and v is not None and (name != "scaling" or isinstance(v, str))
    }
    return render(
        "classification",
        extras=extras,
        scheme=scheme,
        model=model,
        is_fitted=is_fitted,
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
        certainty_chart=charts.histogram(
            certainty, "Probability of the cluster" if is_calibrated else "Highest membership"
        ),
        is_calibrated=is_calibrated,
        history_chart=charts.lines(
            {"": (range(1, model.n_iter_ + 1), model.history_)}, "Iteration", "Objective"
        )
        if is_fitted
        else None,
        search_chart=charts.lines(
            {"": (range(1, len(model.search_history_) + 1), model.search_history_)},
            "Round of the search",
            "Best objective",
        )
        if is_fitted and len(model.search_history_) > 1
        else None,
        parameters=parameters,
    )


def _against_fcm(model: Estimator, ground: Ground) -> dict[str, float] | None:
    """Plain FCM from the model's centres, or k-means for a method with no fuzzifier.

    The difference is then not down to another start.
    """
    plain = FCM(fuzzifier=model.fuzzifier_) if model.has_fuzzifier else KMeans()
    plain.set_params(n_clusters=model.n_clusters, init=model.centers_)
    plain.set_params(scaling=model.scaling, backend=model.backend)
    try:
        labels = plain.fit_quietly(ground.inputs.table, context=ground.inputs.context).labels_
    except CollapseError:
        return None
    both = (labels >= 0) & (model.labels_ >= 0)
    changed = matched(model.labels_, labels, model.n_clusters)[0] != model.labels_
    return ground.score_labels(labels) | {"changed": changed[both].mean()}
