"""Reports on a sweep, a comparison, a bootstrap and outcomes."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..classification.level import Group
from ..evaluation.comparison import Comparison
from ..evaluation.level_stability import CheckedClassification
from ..evaluation.outcomes import Outcome
from ..evaluation.sweep import Sweep
from ..evaluation.trials import Trial
from . import charts
from .map_figures import stability_map
from .measures import MEASURES
from .pages import ReportExtras, render
from .publication import LEVEL_NOUNS

SWEPT_MEASURES = ("explained_variance", "silhouette_euclidean", "CH", "DB", "XB_2", "PE")
MAX_CURVES = 24  # outcomes that get a Lorenz curve


def _trade_off_point(trial: Trial, text: str) -> list[tuple[float, float, str]]:
    """Place a trial on the chart of trade-offs. The list is empty if it lacks a score."""
    x, y = (trial.scores.get(key, np.nan) for key in ("coherence", "explained_variance"))
    return [(x, y, text)] if np.isfinite(x + y) else []


def sweep_report(sweep: Sweep, extras: ReportExtras) -> str:
    """Make the HTML report on fits with several numbers of clusters."""
    own, best = sweep.at(sweep.own_strength), sweep.recommended
    index_charts = {
        key: charts.lines(
            {"": (list(own), [trial.scores[key] for trial in own.values()])},
            "Clusters",
            MEASURES[key].name,
            best,
        )
        for key in SWEPT_MEASURES
    }
    curves = {
        f"{count} clusters": points
        for count in (best - 1, best, best + 1)
        if (
            points := sorted(
                p
                for (c, s), t in sweep.trials.items()
                if c == count
                for p in _trade_off_point(t, "learnt" if isinstance(s, str) else f"{s or 0:g}")
            )
        )
    }
    labellings = {c: np.asarray(trial.labels)[sweep.ground.areas] for c, trial in own.items()}
    return render(
        "sweep",
        extras=extras,
        sweep=sweep,
        best=best,
        index_charts=index_charts,
        clustergram=charts.clustergram(labellings, sweep.first_component()),
        trade_off=charts.trade_off(curves) if curves and len(sweep.strengths) > 1 else None,
    )


def comparison_report(comparison: Comparison, extras: ReportExtras) -> str:
    """Make the HTML report that compares methods."""
    places: dict[tuple[float, float], list[str]] = {}
    for number, trial in enumerate(comparison.trials.values(), 1):
        for x, y, text in _trade_off_point(trial, str(number)):
            places.setdefault((round(x, 3), round(y, 3)), []).append(text)
    points = [(x, y, ", ".join(numbers)) for (x, y), numbers in places.items()]
    chart = charts.trade_off({"": points}, joined=False) if points else None
    return render("comparison", extras=extras, comparison=comparison, trade_off=chart)


def stability_report(checked: CheckedClassification, extras: ReportExtras) -> str:
    """Make the HTML report on how well the groups survive resampling."""
    top = checked.levels[1]
    return render(
        "stability",
        extras=extras,
        checked=checked,
        nouns=LEVEL_NOUNS,
        kept={number: np.nanmean(level.kept) for number, level in checked.levels.items()},
        chart_of_areas=charts.histogram(top.kept, "Share of runs in which an area kept its label"),
        head_map=stability_map(checked.assignment, top.kept),
    )


def outcomes_report(
    outcomes: Mapping[str, Outcome], clusters: Sequence[Group], extras: ReportExtras
) -> str:
    """Make the HTML report on how other fields differ between clusters."""
    curves = {
        name: charts.lorenz(*outcome.lorenz())
        for name, outcome in list(outcomes.items())[:MAX_CURVES]
        if outcome.is_amount
    }
    return render("outcomes", extras=extras, outcomes=outcomes, clusters=clusters, curves=curves)
