"""The report's appendix: how a classification was made, and how good it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..classification.level import Level
from ..classification.scheme import Scheme
from ..compute import progress
from ..engine.estimator import Estimator
from ..engine.screening import Status
from ..errors import CollapseError, InputError
from ..evaluation import Ground
from ..evaluation.stability import match_labels
from ..notes import counted, listed
from .method_names import method_name
from .publication import Publication

TRANSFORMS = {"ihs": "inverse hyperbolic sine", "log": "logarithm of 1 + x", "sqrt": "square root"}
SCALINGS = {"zscore": "z-scores", "range": "range", "robust": "robust"}
MAX_REFITTED = 30_000  # areas
# Of the machine, or shown elsewhere.
UNLISTED_PARAMETERS = ("backend", "cuda_strategy", "scaling", "n_clusters", "random_state")


@dataclass(frozen=True)
class Quality:
    """The measures of how well a classification fits its areas.

    All but `by_level` are of the top level, and need its memberships.
    """

    by_level: dict[int, dict[str, float]] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    morans_i: Array | None = None
    mean_elsa: float | None = None
    without_geography: dict[str, float] | None = None


def assess_quality(publication: Publication, scores: dict[str, float] | None = None) -> Quality:
    """Measure a classification. `scores` are the top level's, if they are known already."""
    ground, model = publication.ground, publication.model
    if ground is None or not (publication.top_labels[ground.areas] >= 0).any():
        return Quality()
    top = publication.scheme.levels[0].number
    with np.errstate(all="ignore"):  # a filter may leave one cluster, or one area
        is_scored = model is not None and (model.result_.status == Status.COMPLETE).any()
        scores = scores or (ground.score(model) if model and is_scored else {})
        by_level = {top: scores} if scores else {}
        if unscored := sorted(publication.labels.keys() - by_level.keys()):
            found = ground.score_levels([publication.labels[number] for number in unscored])
            by_level |= dict(zip(unscored, found, strict=True))
        if model is None or not scores:
            return Quality(by_level)
        spatial = ground.spatial(model)
    progress.report(0.4)
    is_fresh = hasattr(model, "history_")  # only the run that fits may fit once more
    is_spatial = model.uses_geography and getattr(model, "strength_", None) != 0
    with progress.stage(0.4, 1):
        plain = _score_without_geography(model, ground) if is_fresh and is_spatial else None
    local = spatial["elsa"][~np.isnan(spatial["elsa"])]
    return Quality(
        by_level,
        scores | {"inconsistency": spatial["inconsistency"]},
        spatial["morans_i"],
        float(local.mean()) if local.size else None,
        plain,
    )


def _score_without_geography(model: Estimator, ground: Ground) -> dict[str, float] | None:
    """Score a fit of the same method from the same centres, but without geography.

    It needs no neighbours, so a large layer is fitted on a sample.
    """
    plain = model.without_geography().set_params(init=model.centers_, init_memberships=None)
    if model.has_fuzzifier:
        plain.set_params(fuzzifier=model.fuzzifier_)
    table, context = ground.inputs.table, ground.inputs.context
    drawn = np.zeros(len(context))
    drawn[ground.classified[:: len(ground.classified) // MAX_REFITTED + 1]] = 1
    try:
        labels = plain.fit_quietly(table, context=context * drawn).predict(table, context=context)
    except (CollapseError, InputError):
        return None
    both = (labels >= 0) & (model.labels_ >= 0)
    changed = match_labels(model.labels_, labels, model.n_clusters)[0] != model.labels_
    return ground.score_labels(labels) | {"changed": changed[both].mean()}


def settings_record(scheme: Scheme) -> dict[str, str]:
    """List the settings that a method's own parameters leave out, by their labels."""
    level = scheme.levels[0]
    record = {"Variables": ", ".join(level.variables), "Neighbourhood": level.neighbourhood}
    return _without_blanks(record) | preparation_record(scheme)


def preparation_record(scheme: Scheme) -> dict[str, str]:
    """List how the data were read, transformed and scaled."""
    transforms = {variable.transform for variable in scheme.variables} - {None, "none"}
    return _without_blanks(
        {
            "Transform": listed(sorted(TRANSFORMS[str(each)] for each in transforms)),
            "Scaling": SCALINGS.get(scheme.scaling or "", "none"),
            "Population": scheme.population,
            "No-data codes": scheme.reading.no_data,
            "Values that are real": scheme.reading.real_values,
            "Decimal mark": scheme.reading.decimal_mark,
            "Context": str(scheme.context),
        }
    )


def level_record(scheme: Scheme, level: Level) -> dict[str, str]:
    """List all that it takes to fit one level again."""
    if level.method is None:
        return {"Method": f"Not recorded. The codes were read from the field '{level.source}'."}
    settings = level.method.get_params()
    shown = {k: v for k, v in settings.items() if k not in UNLISTED_PARAMETERS and v is not None}
    parents = dict.fromkeys(group.parent for group in level.groups)
    counts = ", ".join(str(len(level.children(parent))) for parent in parents)
    is_all = list(level.variables) == [v.name for v in scheme.variables if v.weight]
    is_rescaled = "" not in parents and isinstance(settings["scaling"], str)
    return _without_blanks(
        {
            "Method": method_name(level.method),
            "Clusters" if "" in parents else "Groups in each parent": counts,
            "Least size of a group": level.least_size,
            "Variables": "" if is_all else ", ".join(level.variables),
            "Scaling": is_rescaled and f"{SCALINGS[settings['scaling']]}, within each parent",
            "Neighbourhood": level.neighbourhood,
            "Fuzziness used": level.method.has_fuzzifier and _format_by_parent(level, "fuzzifier_"),
            "Strength of geography used": _format_by_parent(level, "strength_"),
            "Seed": str(settings["random_state"]),
            "Fit": level.iterations
            and ("Converged" if level.converged else "Stopped without converging")
            + f" after {counted(level.iterations, 'iteration')}",
            "Parameters": "; ".join(map(_format_setting, shown, shown.values())),
        }
    )


def _format_by_parent(level: Level, attribute: str) -> str:
    """Write a fitted attribute of each of a level's models, with the parent that it divides."""
    return "; ".join(
        f"{getattr(model, attribute):.5g}" + f" in {parent}" * bool(parent)
        for parent, model in level.models.items()
        if hasattr(model, attribute)
    )


def _format_setting(name: str, value: ArrayLike) -> str:
    return "\N{NO-BREAK SPACE}".join([name, "=", str(value) if np.ndim(value) < 2 else "given"])


def _without_blanks(record: Mapping[str, object]) -> dict[str, str]:
    """Keep the entries that have a value, as text."""
    return {label: str(value) for label, value in record.items() if value}
