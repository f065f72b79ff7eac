"""The settings of a classification, and the course from them to fitted levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from .applying import apply_scheme, read_level, relevance_of
from .areas import Areas, AreasLike, as_areas
from .assignment import Assignment
from .building import Counts, Setup, add_level, as_subgroups, small_cluster_notes, top_level
from .checks import check_choice, check_whole
from .compute import progress
from .contexts import Context
from .engine.estimator import Estimator
from .engine.parameters import Parameterised
from .engine.scaling import SCALINGS
from .engine.screening import missing_notes
from .errors import InputError
from .geography import Geography, check_neighbourhood
from .methods.kmeans import KMeans
from .methods.mixture import SpatialMixture
from .observations import Observations
from .preparation import PRESETS
from .published_centres import scheme_from_centres
from .reading import Reading, holds_measures
from .scheme import Group, Level, Scheme
from .subdivision import number_groups
from .variables import Variable, VariablesLike, as_variables
from .weights.neighbourhood import GIVEN, Neighbourhood
from .weights.tables import WeightsLike

DEFAULT_METHOD = SpatialMixture


@dataclass(eq=False, repr=False)
class Plan(Parameterised):
    """`AreaClassifier` documents the parameters."""

    variables: VariablesLike | None = None
    _: KW_ONLY
    population: str | None = None
    n_clusters: int | str = "auto"
    subgroups: int | str | Sequence[Counts] | None = None
    least_size: int = 5
    preset: str | None = None
    scaling: str | None = "auto"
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
    random_state: int | None = None

    def check_parameters(self) -> None:
        """Raise `InputError` for a parameter that no data could make right."""
        check_choice(self.preset, "preset", (*PRESETS, None))
        check_choice(self.scaling, "scaling", ("auto", *SCALINGS))
        check_whole(self.least_size, "The least size of a subgroup", 1)
        if not isinstance(self.method, Estimator | None):
            raise InputError(f"method must be an estimator such as FGWC(), not {self.method!r}.")
        count = 2 if self.n_clusters == "auto" else self.n_clusters
        self.chosen_method().clone(n_clusters=count).check_parameters()
        if as_subgroups(self.subgroups) and self.centres is not None:
            raise InputError("With a table of centres, subgroups are its rows 1a, 1b and so on.")

    def build(self, areas: Areas, *, to_score: bool = False, **inputs: Any) -> Assignment:
        """What `fit` stores, with warnings left as notes and this object unchanged.

        With `to_score`, a single level keeps its scaled rows, which its scores need again.
        """
        with progress.stage(0, 0.2):
            setup = self.set_up(areas, **inputs)
        if self.centres is not None:
            scheme = scheme_from_centres(setup, as_areas(self.centres), self.centre_units)
            return apply_scheme(scheme, areas, **inputs).with_notes()
        lower, count = as_subgroups(self.subgroups), self.n_clusters
        if count == "auto" and lower and isinstance(lower[0], list):
            count = len(lower[0])
        with progress.stage(0.2, 0.5 if lower else 0.95):
            model, scaled = setup.fit(count)
            found = replace(
                top_level(setup, model), scaled=scaled if to_score and not lower else None
            )
            del scaled  # before the lower levels scale their own
        if lower:
            count = len(found.scheme.levels[0].groups)
            setup.observed.note(small_cluster_notes(found.labels[1], count, self.least_size))
        for index, counts in enumerate(lower):
            with progress.stage(*(0.5 + 0.45 * (index + end) / len(lower) for end in (0, 1))):
                found = add_level(found, setup, counts, self.least_size)
        return found.described().with_notes()

    def build_below(
        self, areas: Areas, field: str, above: Scheme | None, **inputs: Any
    ) -> Assignment:
        """Add a level under the groups in `field`: the lowest of `above`, if that is known."""
        (counts,) = as_subgroups(self.subgroups)
        with progress.stage(0, 0.25):
            setup = self.set_up(areas, above, **inputs)
        if above is None:
            codes, _ = number_groups(setup.observed.stored(field))
            if not codes:
                raise InputError(f"No area has a value in '{field}'.")
            scheme = setup.scheme(Level(1, tuple(map(Group, codes)), source=field))
        else:
            scheme = above.with_variables(setup.scheme())
        labels = scheme.labels_upwards(read_level(scheme.levels[-1], setup.observed, field))
        with progress.stage(0.25, 0.95):
            parents = Assignment(scheme, setup.observed, labels)
            found = add_level(parents, setup, counts, self.least_size, self.scaling != "auto")
        if found.lowest is not None:
            setup.observed.note(missing_notes(setup.table, None, found.lowest.status))
        return found.described().with_notes()

    def set_up(
        self,
        areas: Areas,
        above: Scheme | None = None,
        *,
        weights: WeightsLike | None = None,
        context: ArrayLike | None = None,
        flows: AreasLike | None = None,
        distances: AreasLike | None = None,
        numbers: Sequence[str] = (),
    ) -> Setup:
        """Read and measure the areas. The variables and scaling of a level `above` carry over."""
        self.check_parameters()
        transform = PRESETS[self.preset][0] if self.preset else None
        variables = self._variables(areas, transform)
        names = [variable.name for variable in variables if variable.weight]
        if not names:
            raise InputError("Every variable has a weight of 0, so there is nothing to cluster on.")
        method = self.chosen_method()
        has_geography = areas.has_shapes or weights is not None or distances is not None
        if self.method is None and not has_geography:
            method = method.without_geography()
        neighbourhood = self._neighbourhood(method, weights, flows, distances)
        if method.uses_geography and weights is None:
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
            self.population,
            [*recipe.fields, *(neighbourhood.fields if weights is None else ()), *numbers],
            optional={v.name for v in inherited} - set(names),
            trust_prepared=True,
        )
        observed.check_fields(set(names))
        recipe = recipe.fitted_to(observed.numbers)
        scaling, known = self._scaling(variables, method, above)
        return Setup(
            observed,
            Geography(observed, flows, distances, weights),
            names,
            method,
            neighbourhood,
            self.population,
            recipe,
            relevance_of(recipe, observed, context),
            scaling,
            known,
        )

    def _reading(self, earlier: Reading) -> Reading:
        """What an earlier step found, with those of our settings that differ from its own."""
        names = "no_data", "real_values", "decimal_mark", "every_row"
        own = {name: getattr(self, name) for name in names}
        return earlier.with_settings(**{k: v for k, v in own.items() if v != getattr(earlier, k)})

    def _variables(self, areas: Areas, transform: str | None) -> list[Variable]:
        def is_measure(field: str) -> bool:
            """One marker or decimal comma makes text of a whole column."""
            return not areas.is_text(field) or holds_measures(areas.columns([field])[field][:1000])

        given = self.variables
        if given is None:
            population = areas.find(self.population or "")
            given = [field for field in areas.fields if field != population and is_measure(field)]
        return as_variables([v.bound_to(areas, transform) for v in as_variables(given)])

    def _scaling(
        self, variables: list[Variable], method: Estimator, above: Scheme | None
    ) -> tuple[str | None, dict[str, float]]:
        """The kind of scaling to fit, and the spreads that stand from an earlier step."""
        asked = PRESETS[self.preset][1] if self.preset and self.scaling == "auto" else self.scaling
        if asked not in ("auto", None):
            return asked, {}
        prepared = [variable for variable in variables if variable.prepared_spread]
        known = {v.name: (v.prepared_spread or 1) / (v.weight or 1) ** 0.5 for v in prepared}
        if asked is None:
            return None, known
        if above is not None:
            return above.scaling, known | above.spreads()
        if prepared and prepared[0].prepared:
            return prepared[0].prepared.scaling, known
        if isinstance(method.scaling, str | None):
            return method.scaling, {}
        raise InputError("Give each variable a weight, rather than the method a scale for each.")

    def chosen_method(self) -> Estimator:
        """`method` or the default, with the seed."""
        method = self.method or (DEFAULT_METHOD() if self.centres is None else KMeans())
        seed = {} if self.random_state is None else {"random_state": self.random_state}
        return method.clone(**seed)

    def _neighbourhood(
        self,
        method: Estimator,
        weights: WeightsLike | None,
        flows: AreasLike | None,
        distances: AreasLike | None,
    ) -> Neighbourhood:
        if weights is not None:
            return getattr(weights, "recipe", Neighbourhood(GIVEN))
        found = self.neighbourhood or method.own_neighbourhood
        if isinstance(found, str):
            found = replace(method.own_neighbourhood, kind=found)
        if distances is not None and found.kind != "table":
            if self.neighbourhood:
                raise InputError(
                    "A table of distances is given, but another neighbourhood is chosen."
                )
            found = replace(found, kind="table")
        return replace(
            found,
            population=found.population or self.population or found.population,
            has_flows=found.has_flows or flows is not None,
        )
