"""The settings of a classification, and the steps from a table of areas to its groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from ..checks import Seed, check_choice, check_whole
from ..compute import progress
from ..data.areas import Areas, AreasLike, as_areas
from ..data.contexts import Context
from ..data.observations import Observations
from ..data.reading import Reading
from ..data.variable_table import VariablesLike
from ..data.variables import Proposal, Variable
from ..engine.estimator import Estimator
from ..engine.parameters import Parameterised
from ..engine.scaling import SCALINGS
from ..engine.screening import missing_notes
from ..errors import InputError
from ..methods.kmeans import KMeans
from ..methods.mixture.estimator import SpatialMixture
from ..weights.geography import Geography, check_neighbourhood
from ..weights.neighbourhood import GIVEN, Neighbourhood
from ..weights.tables import WeightsLike
from .aiming import aim, choose_outcomes
from .apply import apply_scheme, context_relevance
from .assignment import Assignment
from .fit import FitInputs, add_level, fit_levels, read_parents
from .group_counts import Counts, parse_subgroups, plan_levels
from .preparation import PRESETS
from .published_centres import scheme_from_centres
from .scheme import Scheme
from .settings import (
    choose_neighbourhood,
    choose_scaling,
    choose_variables,
    with_roots,
)

DEFAULT_METHOD = SpatialMixture


@dataclass(eq=False, repr=False)
class Builder(Parameterised):
    """The part of `AreaClassifier` that builds. That class documents the parameters."""

    variables: VariablesLike | None = None
    _: KW_ONLY
    population: str | None = None
    place: str | None = None
    n_clusters: int | str | Sequence[int] = "auto"
    levels: int = 1
    subgroups: int | str | Sequence[Counts] | None = None
    outcomes: str | Sequence[str | Variable] | None = None
    outcome_base: str | None = None
    least_size: int = 5
    preset: str | None = None
    scaling: str | None = "auto"
    roots: bool = True
    method: Estimator | None = None
    neighbourhood: Neighbourhood | str | None = None
    context: Context | None = None
    centres: AreasLike | None = None
    centre_units: str = "real"
    no_data: str = ""
    real_values: str = ""
    decimal_mark: str = ""
    every_row: bool = False
    reading: Reading | None = None
    random_state: Seed = None

    def check_parameters(self) -> None:
        """Raise `InputError` for a parameter that no data could make right."""
        check_choice(self.preset, "preset", (*PRESETS, None))
        check_choice(self.scaling, "scaling", ("auto", *SCALINGS))
        check_whole(self.least_size, "The least size of a subgroup", 1)
        if not isinstance(self.method, Estimator | None):
            raise InputError(f"method must be an estimator such as FGWC(), not {self.method!r}.")
        count, lower = self.plan()
        self.chosen_method().clone(n_clusters=2 if count == "auto" else count).check_parameters()
        if lower and self.centres is not None:
            raise InputError("With a table of centres, subgroups are its rows 1a, 1b and so on.")
        if self.centres is not None and self.outcomes is not None and len(self.outcomes):
            raise InputError("Published centres are fixed, so they cannot be aimed at outcomes.")

    def plan(self) -> tuple[int | str, list[Counts]]:
        """The number of clusters, and what each lower level is to have."""
        return plan_levels(self.n_clusters, self.subgroups, self.levels)

    def chosen_method(self) -> Estimator:
        """A copy of `method`, or of the default method, with the seed."""
        method = self.method or (DEFAULT_METHOD() if self.centres is None else KMeans())
        seed = {} if self.random_state is None else {"random_state": self.random_state}
        return method.clone(**seed)

    def build(self, areas: Areas, *, to_score: bool = False, **given: Any) -> Assignment:
        """Do the work of `fit`, but leave warnings as notes and this object unchanged."""
        with progress.stage(0, 0.2, "Making the variables"):
            inputs = self.prepare(areas, **given)
        if self.centres is not None:
            scheme = scheme_from_centres(inputs, as_areas(self.centres), self.centre_units)
            return apply_scheme(scheme, areas, **given).with_notes()
        (count, lower), start = self.plan(), 0.5 if inputs.outcomes else 0.2
        with progress.stage(0.2, start):
            count = inputs.count(count)
            if inputs.outcomes:
                with progress.stage(0, 1, "Aiming at the outcomes"):
                    inputs = aim(inputs, count)
        with progress.stage(start, 0.95):
            found = fit_levels(inputs, count, lower, self.least_size, to_score)
        with progress.stage(0.95, 0.95, "Describing and naming the groups"):
            return found.described().with_notes()

    def build_below(
        self, areas: Areas, field: str, above: Scheme | None, **given: Any
    ) -> Assignment:
        """Add a level under the groups in `field`: the lowest of `above`, if that is known."""
        (counts,) = parse_subgroups(self.subgroups)
        with progress.stage(0, 0.25, "Making the variables"):
            inputs = self.prepare(areas, above, **given)
        with progress.stage(0.25, 0.95, "Dividing the groups"):
            parents = read_parents(inputs, field, above)
            found = add_level(parents, inputs, counts, self.least_size, self.scaling != "auto")
        if found.lowest is not None:
            inputs.observed.note(missing_notes(inputs.table, None, found.lowest.status))
        return found.described().with_notes()

    def prepare(
        self,
        areas: Areas,
        above: Scheme | None = None,
        *,
        weights: WeightsLike | None = None,
        context: ArrayLike | None = None,
        flows: AreasLike | None = None,
        distances: AreasLike | None = None,
    ) -> FitInputs:
        """Read and measure the areas. The variables and scaling of a level `above` carry over."""
        self.check_parameters()
        areas.require([self.place] if self.place else [])
        # Assembled areas bring their own variables and population.
        proposal = areas.proposal or Proposal()
        population = self.population or proposal.population_in(areas.find)
        given = (proposal.variables or None) if self.variables is None else self.variables
        outcomes = choose_outcomes(self.outcomes, self.outcome_base, given, areas)
        variables = choose_variables(given, areas, [population, self.place], self.preset, outcomes)
        names = [variable.name for variable in variables if variable.weight]
        method = self.chosen_method().with_plain_seed()
        has_geography = areas.has_shapes or weights is not None or distances is not None
        if self.method is None and not has_geography:
            method = method.without_geography()
        if weights is not None:
            neighbourhood = getattr(weights, "recipe", Neighbourhood(GIVEN))
        else:
            tables = flows is not None, distances is not None
            neighbourhood = choose_neighbourhood(self.neighbourhood, method, population, *tables)
            if method.uses_geography:
                check_neighbourhood(neighbourhood, areas)
        recipe = Context() if above else self.context or Context()
        recipe = replace(
            recipe, is_given=recipe.is_given or (context is not None and not recipe.expression)
        )
        inherited = above.variables if above else ()
        observed = Observations(
            areas,
            [
                *inherited,
                *(v for v in variables if v.name not in {each.name for each in inherited}),
            ],
            self._reading(self.reading or (above.reading if above else Reading())),
            population,
            [*recipe.fields, *(neighbourhood.fields if weights is None else ())],
            optional={v.name for v in inherited} - set(names),
            trust_prepared=True,
        )
        observed.note(proposal.notes)
        observed.check_fields(set(names))
        if self.roots and isinstance(method, DEFAULT_METHOD) and self._scales_by_default(method):
            observed.variables = with_roots(observed, set(names) - {v.name for v in inherited})
        recipe = recipe.fitted_to(observed.numbers)
        scaling, known = choose_scaling(self.scaling, self.preset, variables, method, above)
        return FitInputs(
            observed,
            Geography(observed, flows, distances, weights),
            names,
            method,
            neighbourhood,
            population,
            recipe,
            context_relevance(recipe, observed, context),
            scaling,
            known,
            self.place and areas.field(self.place),
            tuple(outcome.name for outcome in outcomes),
        )

    def _scales_by_default(self, method: Estimator) -> bool:
        return not self.preset and self.scaling == "auto" and method.scaling == "zscore"

    def _reading(self, earlier: Reading) -> Reading:
        """What an earlier step found, with those of our settings that differ from its own."""
        names = "no_data", "real_values", "decimal_mark", "every_row"
        own = {name: getattr(self, name) for name in names}
        return earlier.with_settings(**{k: v for k, v in own.items() if v != getattr(earlier, k)})
