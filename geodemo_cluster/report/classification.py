"""The report on one classification: pages for a client, and then an appendix for an analyst."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..classification.area_names import AreaNames
from ..classification.assignment import Assignment
from ..classifier import AreaClassifier
from ..compute import progress
from ..engine.estimator import Estimator
from ..evaluation import Ground
from ..geometry.locations import Coords
from .appendix import TRANSFORMS, assess_quality, level_record, preparation_record
from .maps import MapFigure
from .pages import DEFAULT_TITLE, ReportExtras, render
from .portraits import make_portraits, variable_bar
from .publication import LEVEL_NOUNS, Publication, by_domain

VARIABLES_IN_THE_INDEX, CLUSTERS_IN_A_TABLE = 200, 10
MAX_MAPS, MAX_FULL_MAPS = 100, 12


def classification_report(
    model: Estimator | AreaClassifier,
    X: Any = None,
    coords: Coords | None = None,
    population: ArrayLike | None = None,
    lonlat: bool | None = None,
    context: ArrayLike | None = None,
    title: str = DEFAULT_TITLE,
    *,
    id_field: str | None = None,
    name_field: str | None = None,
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
        By default, the title that the classification was published under, if it has one.
    id_field, name_field : str, optional
        For a classifier, the columns that name its typical areas. By default, the likeliest.

    Returns
    -------
    str
    """
    if isinstance(model, AreaClassifier):
        found = model.fitted_assignment() if X is None else model.assign(X)
        observed = found.observed
        names = AreaNames.from_areas(observed.areas, id_field, name_field, observed.numbers)
        publication, notes = Publication.from_assignment(found, names), found.notes
    else:
        publication = Publication.from_estimator(model, X, coords, population, lonlat, context)
        notes = model.notes_
    title = publication.title if title == DEFAULT_TITLE else title
    return publication_page(publication, ReportExtras(title, notes))


def score_assignment(found: Assignment) -> tuple[Ground, dict[str, float]]:
    """Score the top level, and return the scaled areas that it was scored on too."""
    model = found.top_model()
    names, scaler, observed = model.feature_names_in_, model.fitted_.scaler, found.observed
    if found.scaled and len(scaler.used) == len(names):  # else it lacks a dropped field
        ground = Ground.from_scaled(found.scaled, scaler, observed.coords, observed.lonlat)
    else:
        ground = Ground.from_observations(observed, names, model.scaling, found.context)
    return ground, ground.score(model)


def publication_page(
    publication: Publication, extras: ReportExtras, scores: dict[str, float] | None = None
) -> str:
    """Make the HTML report on a classification.

    `scores` are the top level's, if they are known.
    """
    scheme, top, maps = publication.scheme, publication.top, publication.maps
    with progress.stage(0.2, 0.7):
        quality = assess_quality(publication, scores)
    with progress.stage(0.7, 0.9):
        portraits = make_portraits(publication)
    most_telling_first = np.argsort(-np.nan_to_num(abs(top.z_scores)).max(axis=0), kind="stable")
    tables = -(-len(portraits) // CLUSTERS_IN_A_TABLE)
    return render(
        "classification",
        extras=replace(extras, record={**preparation_record(scheme), **extras.record}),
        has_charts=True,  # it draws its own
        publication=publication,
        scheme=scheme,
        top=top,
        nouns=LEVEL_NOUNS,
        portraits=portraits,
        overview=maps and maps.overview(),
        own_maps=_cluster_maps(publication),
        unclassified=int((publication.top_labels < 0).sum()),
        indexed=by_domain(scheme, most_telling_first[:VARIABLES_IN_THE_INDEX].tolist()),
        index_tables=np.array_split(np.arange(len(portraits)), tables),
        variable_bar=variable_bar,
        quality=quality,
        records={level.number: level_record(scheme, level) for level in scheme.levels},
        transforms=TRANSFORMS,
        spreads=scheme.spreads(),
        memberships=_membership_summary(publication),
        history=list(getattr(publication.model, "history_", ())),
        search_history=list(getattr(publication.model, "search_history_", ())),
    )


def _cluster_maps(publication: Publication) -> list[MapFigure | None]:
    """Draw the maps of each cluster, in the colours of its groups if it has any."""
    maps, level = publication.maps, publication.scheme.levels[0]
    if maps is None or len(level.groups) > MAX_MAPS:
        return [None] * len(level.groups)
    land = maps.atlas.land
    halved = len(level.groups) > MAX_FULL_MAPS or bool(maps.atlas.people) or not land.is_outlined
    return [maps.of_group(level.number, k, halved) for k in range(len(level.groups))]


def _membership_summary(publication: Publication) -> dict[str, object] | None:
    """Sum up the areas' highest memberships: a histogram, and a mean for each cluster."""
    if publication.model is None:
        return None
    result, top = publication.model.result_, publication.top
    kept = result.classified & (publication.top_labels >= 0)
    highest = result.shares[kept].max(axis=1, initial=0)
    return {
        "is_crisp": bool((highest > 1 - 1e-9).all()),
        "clear_share": (highest > 0.5).sum() / max(len(highest), 1),
        "counts": np.histogram(highest, 20, (0, 1))[0].tolist(),
        "means": np.bincount(publication.top_labels[kept], highest, len(top.sizes))
        / np.where(top.sizes, top.sizes, np.nan),
        "flags": {
            key: int(np.nansum(result.by_area[key]))
            for key in ("outlier", "ambiguous")
            if key in result.by_area
        },
    }
