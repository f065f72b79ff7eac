"""Aiming a classification at outcomes.

Each outcome gets a score: the weighted sum of the variables that best foretells it. The scores
join the variables, and outweigh them. So any method builds groups that separate the outcomes, and
needs only the variables to apply them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.libraries import special
from ..data.areas import Areas
from ..data.observations import Observations
from ..data.reading.fields import names_a_rate
from ..data.table import Table, as_table
from ..data.variable_table import VariablesLike, as_variables, bind_variable
from ..data.variables import MAX_WEIGHT, ScoreTerm, Variable, spell_sum
from ..engine.dataset import Dataset
from ..engine.scaling import Scaler
from ..engine.screening import choose_scaler
from ..engine.starts import content_order
from ..errors import InputError
from ..geometry.blocks import compact_blocks
from ..geometry.places import as_points
from ..notes import Note, counted
from ..selection.correlation import unit_ranks
from .fit import FitInputs
from .forecasts import Forecast, Gain, Known, beyond_chance, forecast
from .preparation import fit_origins

DOMAIN, WHERE_KNOWN = "Outcomes", ", where known"
MAX_OUTCOMES, MIN_KNOWN = 20, 30
BLOCKS = 10
SCORES_WEIGHT = 4  # of all the scores, against all the variables
ALL_BUT_GIVEN = 85  # per cent explained, which a few clusters reach only with a perfect score
PER = 1000  # of its base, that a count is given in


def choose_outcomes(
    given: str | Sequence[str | Variable] | None,
    base: str | None,
    variables: VariablesLike | None,
    areas: Areas,
) -> list[Variable]:
    """Make a variable of each outcome. It may name a row of the variable table, or a field."""
    if given is None or not len(given):
        return []
    rows = {v.name.casefold(): v for v in ([] if variables is None else as_variables(variables))}
    outcomes = as_variables([given] if isinstance(given, str) else given)
    if len(outcomes) > MAX_OUTCOMES:
        raise InputError(f"Give at most {MAX_OUTCOMES} outcomes, not {len(outcomes):,}.")
    outcomes = [rows.get(v.name.casefold(), v) if v == Variable(v.name) else v for v in outcomes]
    outcomes = [bind_variable(outcome, areas, None) for outcome in outcomes]
    return [
        replace(_over(v, base) if base else v, weight=0, transform=None, domain=v.domain or DOMAIN)
        for v in outcomes
    ]


def _over(outcome: Variable, base: str) -> Variable:
    """Make a count a rate, unless it has a base of its own."""
    if outcome.denominator:
        return outcome
    return replace(outcome, denominator=spell_sum([(1, base)]), per=PER, unit="")


def aim(inputs: FitInputs, count: int) -> FitInputs:
    """Add a score for each outcome that the variables foretell, and note what that gains."""
    observed, outcomes = inputs.observed, inputs.outcomes
    if inputs.population:
        observed.measure(_counts_as_rates(observed, outcomes, inputs.population))
    dataset = Dataset.from_arguments(inputs.table, context=inputs.relevance)
    scaler = choose_scaler(inputs.table, 1.0 * (dataset.context > 0), "zscore")[0]
    data = dataset.scaled(scaler)
    order = content_order(data.rows)
    areas, Z = data.areas[order], data.X[order]
    known = {v: _where_known(v, observed, areas) for v in observed.variables if v.name in outcomes}
    forecasts = {outcome: forecast(Z, each) for outcome, each in known.items()}
    observed.note(note for v, each in known.items() for note in _doubts(v, each, observed, areas))
    variables, before, gains = _marked_as_partial(observed, known, len(areas)), None, {}
    wanted = {outcome: found for outcome, found in forecasts.items() if found.is_real}
    while wanted:  # if an outcome is dropped, the others are tested again
        scores = _scores(inputs, scaler, Z, wanted)
        observed.measure([*variables, *scores])
        aimed = replace(inputs, names=[*inputs.names, *(score.name for score in scores)])
        # For the test, no area's score owes anything to the outcome in its own block.
        held_out = aimed.table.values.copy()
        for j, (outcome, found) in enumerate(wanted.items(), len(inputs.names)):
            held_out[areas[known[outcome].rows], j] = found.held_out
        with progress.stage(0, 0.5):
            before = _labels(inputs, inputs.table, count)[areas] if before is None else before
        with progress.stage(0.5, 1):
            after = _labels(aimed, replace(aimed.table, values=held_out), count)[areas]
        gains = {v: known[v].gain(before, after) for v in wanted}
        if len(kept := _worth_aiming_at(gains)) == len(wanted):
            break
        wanted = {outcome: wanted[outcome] for outcome in kept}
    observed.note(
        _gain_note(v, known[v], gains[v]) if v in wanted else _unaimed_note(v) for v in known
    )
    if not wanted:
        observed.measure(variables)
    return aimed if wanted else inputs


def _worth_aiming_at(gains: dict[Variable, Gain]) -> list[Variable]:
    """List the outcomes that the clusters explain beyond chance, unless all together gain nothing.

    One that gains nothing itself stays, or aiming at the others would cost it more.
    """
    explained = [outcome for outcome, gain in gains.items() if beyond_chance(gain.aimed)]
    points = sum(high - low for low, high in (gain.percentages for gain in gains.values()))
    return explained if points > 0 or len(explained) < len(gains) else []


def _marked_as_partial(
    observed: Observations, known: dict[Variable, Known], count: int
) -> list[Variable]:
    """Say in its label that an outcome's figures are not of all the areas."""
    return [
        replace(v, label=v.title.removesuffix(WHERE_KNOWN) + WHERE_KNOWN)
        if v in known and len(known[v].rows) < count
        else v
        for v in observed.variables
    ]


def _counts_as_rates(
    observed: Observations, outcomes: Sequence[str], people: str
) -> list[Variable]:
    """Put each outcome that grows in step with the population over it, and say so."""
    variables = list(observed.variables)
    for j, outcome in enumerate(variables):
        if outcome.name not in outcomes or outcome.denominator or names_a_rate(outcome.title):
            continue
        if _grows_with(observed.real.values[:, j], observed.numbers[people]):
            variables[j] = _over(outcome, people)
            text = (
                f"'{outcome.title}' grows with the population, so it is taken as a count per "
                f"{PER:,} of '{people}'. Give the outcomes a base if it has another."
            )
            observed.note([Note("data_outcome_count", text)])
    return variables


def _grows_with(values: Array, people: Array) -> bool:
    """Whether larger areas surely have more, and their rates are nearer equal than their values."""
    rows = np.flatnonzero(np.isfinite(values) & (people > 0))
    if len(rows) < MIN_KNOWN or values[rows].min() < 0:
        return False
    halves = np.array_split(rows[np.argsort(people[rows], kind="stable")], 2)
    (few, many), (less, more) = ([each[h].mean() for h in halves] for each in (people, values))
    ranks = unit_ranks(np.column_stack([values[rows], people[rows]]), np.ones(len(rows)))
    is_sure = ranks[:, 0] @ ranks[:, 1] > 3 / np.sqrt(len(rows))
    return bool(is_sure and more > less * np.sqrt(many / few))


def _where_known(outcome: Variable, observed: Observations, areas: Array) -> Known:
    """Gather an outcome in those of the `areas` that have it, and cut them into blocks."""
    values = observed.real.values[areas, observed.real.names.index(outcome.name)]
    rows = np.flatnonzero(np.isfinite(values))
    values, weights = values[rows], np.ones(len(rows))
    if len(rows) < MIN_KNOWN or not np.ptp(values):
        raise InputError(
            f"The outcome '{outcome.title}' must vary, and be known in at least {MIN_KNOWN} "
            f"classified areas. It is known in {len(rows):,}."
        )
    if outcome.denominator:  # ranks would tell of the base, since small areas often have none
        bases = observed.denominators[outcome.denominator][areas[rows]]
        weights = np.minimum(bases / np.median(bases), 1)
    else:  # normal scores, which no skew or outlier sways
        level = np.unique(values, return_inverse=True)[1]
        counts = np.bincount(level)
        values = special.ndtri((np.cumsum(counts) - counts / 2) / len(rows))[level]
    values = values - np.average(values, weights=weights)
    values /= np.sqrt(np.average(values**2, weights=weights))
    blocks = compact_blocks(as_points(observed.coords[areas[rows]], observed.lonlat), BLOCKS)
    blocks = np.where(blocks >= 0, blocks, np.arange(len(rows)) % BLOCKS)
    return Known(rows, values, weights, np.unique(blocks, return_inverse=True)[1])


def _scores(
    inputs: FitInputs, scaler: Scaler, Z: Array, forecasts: dict[Variable, Forecast]
) -> list[Variable]:
    """Make a variable of each forecast. One that foretells more of its outcome weighs more."""
    variables = {variable.name: variable for variable in inputs.observed.variables}
    used = [variables[inputs.names[j]] for j in scaler.used]
    table = as_table(np.column_stack([Z @ found.slopes for found in forecasts.values()]))
    of_variables = ((scaler.spreads / np.array(inputs.spreads)[scaler.used]) ** 2).sum()
    factor = SCORES_WEIGHT * of_variables / table.values.var(axis=0).sum()
    spreads, taken = fit_origins(table, inputs.scaling)[1], {name.casefold() for name in variables}
    scores = []
    for (outcome, found), spread in zip(forecasts.items(), spreads, strict=True):
        name = f"{outcome.name}_score"
        while name.casefold() in taken:
            name += "_"
        numbers = scaler.means[scaler.used].tolist(), (found.slopes / scaler.spreads).tolist()
        terms = (
            ScoreTerm(v.name, v.transform or "none", mean, slope)
            for v, mean, slope in zip(used, *numbers, strict=True)
        )
        label = f"Score for {outcome.title.removesuffix(WHERE_KNOWN)}"
        score = Variable(name, label, transform="none", terms=tuple(terms))
        weight = min(float(f"{factor * spread**2:.3g}"), MAX_WEIGHT)
        scores.append(replace(score, weight=weight, domain=DOMAIN, in_names=False))
    return scores


def _labels(inputs: FitInputs, table: Table, count: int) -> Array:
    """Fit the top level to a table of the inputs' variables."""
    model = inputs.scaled_method.clone(n_clusters=count)
    return model.fit_quietly(table, weights=inputs.weights, context=inputs.relevance).labels_


def _doubts(outcome: Variable, known: Known, observed: Observations, areas: Array) -> list[Note]:
    """Warn of zeros that fill whole blocks, though most areas of some other block have more."""
    values = observed.real.values[areas[known.rows], observed.real.names.index(outcome.name)]
    sizes = np.bincount(known.blocks)
    shares = np.bincount(known.blocks, values != 0) / sizes
    text = (
        f"'{outcome.title}' is 0 throughout whole parts of the map, and is taken as known to be "
        "none there. If it is unknown there, as where you do not trade, make it NULL and build "
        "again: those zeros hide what the variables say about it."
    )
    is_doubtful = ((shares == 0) & (sizes >= BLOCKS)).any() and shares.max() > 0.5
    return [Note("outcome_zeros", text, True)] if is_doubtful else []


def _unaimed_note(outcome: Variable) -> Note:
    text = (
        f"There is no gain for '{outcome.title}' on held-out blocks of areas, so the groups are "
        "not aimed at it."
    )
    return Note("aim_none", text, True)


def _gain_note(outcome: Variable, known: Known, gain: Gain) -> Note:
    low, high = gain.percentages
    text = (
        f"The groups were aimed at '{outcome.title}', which was known in "
        f"{counted(len(known.rows), 'area')}. On held-out blocks of those, the clusters explain "
        f"{high}% of its variation, against {low}% without aiming."
    )
    if high <= low:
        return Note("aim_gain", f"{text} So it gains nothing beside the other outcomes.")
    text += f" That is a gain of {counted(high - low, 'point')}, give or take"
    text += f" {gain.margin}{', so there may be none' * (high - low <= gain.margin)}."
    if high >= ALL_BUT_GIVEN:
        text += " Check that no variable gives the outcome away, as the rest of its total would."
    return Note("aim_gain", text)
