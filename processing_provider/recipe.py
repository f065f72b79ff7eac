"""All that a fit needs besides the layer: the estimator, the fields, the geography, the context."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from ..geodemo_cluster import InputError, Note
from ..geodemo_cluster.checks import Array
from ..geodemo_cluster.compute import progress
from ..geodemo_cluster.engine.estimator import Estimator
from ..geodemo_cluster.evaluation import Ground
from ..geodemo_cluster.model_file import SavedModel
from ..geodemo_cluster.weights import Weights
from .areas import Areas, Needs, read_areas
from .geography import Geography
from .job import Job
from .layers.expressions import require_safe
from .methods import METHODS, Method, method_choice
from .parameters.context import OWN_EXPRESSION, SHAPES, Context
from .parameters.data import NO_DATA, POPULATION
from .parameters.fitting import FITTING
from .parameters.kinds import FileInput
from .resources import tr
from .settings import chosen_backend

MODEL_FILTER = tr("GeoDemo models (*.json)")
ANY_METHOD = method_choice(
    tr("Any method, on its defaults. For other settings, give a saved model.")
)
TEMPLATE = FileInput(
    "MODEL",
    tr("Take the method and its settings from a model"),
    tr("A model that a clustering algorithm saved. It replaces the choice of method."),
    file_filter=MODEL_FILTER,
    optional=True,
    advanced=True,
)


@dataclass(frozen=True)
class Loaded:
    areas: Areas
    weights: Weights | None
    context: Array | None
    recipe: "Recipe"  # with its context fitted to the areas

    def ground(self) -> Ground:
        areas, scaling = self.areas, self.recipe.estimator.scaling
        return Ground.of(areas.table, areas.coords, areas.lonlat, scaling, self.context)

    def fit(self, job: Job) -> Estimator:
        model = self.recipe.estimator.clone()
        model.fit_quietly(self.areas.table, weights=self.weights, context=self.context)
        job.note(model.notes_)
        return model


@dataclass(frozen=True)
class Recipe:
    estimator: Estimator
    needs: Needs
    geography: Geography
    context: Context = field(default_factory=Context)

    @classmethod
    def of(cls, job: Job, method: Method, **settings: Any) -> "Recipe":
        estimator = method.estimator.clone(
            **{"backend": chosen_backend()} | FITTING.changed(job) | settings
        )
        estimator.check_parameters()
        return cls(estimator, Needs.of(job), method.geography.overridden(job))

    @classmethod
    def of_any_method(cls, job: Job, **settings: Any) -> "Recipe":
        """From the choice of any method, or from a saved model."""
        if not job.has(TEMPLATE.name):
            recipe = cls.of(job, ANY_METHOD.value(job), **settings)
            return replace(recipe, context=Context(OWN_EXPRESSION.value(job)))
        saved = cls.saved(SavedModel.read(TEMPLATE.value(job)), job)
        recipe = cls.of(job, Method("", saved.estimator, saved.geography), **settings)
        return replace(
            recipe, needs=replace(saved.needs, fields=recipe.needs.fields), context=saved.context
        )

    @classmethod
    def saved(cls, saved: SavedModel, job: Job) -> "Recipe":
        """A model's recipe, with the user's population field and no-data codes if they gave any."""
        model, stored = saved.model, saved.recipe
        used = tuple(model.feature_names_in_[j] for j in model.fitted_.scaler.used)
        if not stored:  # saved from Python
            alike = (m.geography for m in METHODS.values() if type(m.estimator) is type(model))
            stored = cls(model, Needs(), next(alike, Geography())).stored()
            if model.uses_geography:
                text = tr(
                    "The model does not say how its weights were built, so these are used: {}."
                )
                job.note([Note("no_recipe", text.format(Geography(**stored["geography"])), True)])
        try:
            geography, context = Geography(**stored["geography"]), Context(**stored["context"])
            _check_types(geography, context, stored["population"], stored["no_data"])
        except (TypeError, KeyError, ValueError):
            raise InputError(tr("The model is damaged: its recipe cannot be read.")) from None
        if expression := OWN_EXPRESSION.value(job):
            context = replace(context, expression=expression)
        else:
            require_safe(context.expression)
        no_data = NO_DATA.value(job) or stored["no_data"]
        needs = Needs(used, POPULATION.value(job) or stored["population"], no_data)
        return cls(model, needs, geography, context)

    def stored(self) -> dict[str, Any]:
        return {
            "population": self.needs.population,
            "no_data": self.needs.no_data,
            "geography": asdict(self.geography),
            "context": asdict(self.context),
        }

    def record(self) -> dict[str, Any]:
        """For a report."""
        record = {
            "Fields": ", ".join(self.needs.fields),
            "Population": self.needs.population,
            "No-data codes": self.needs.no_data,
            "Neighbourhood": self.estimator.uses_geography and str(self.geography),
            "Context": str(self.context),
        }
        return {label: value for label, value in record.items() if value}

    def load(self, job: Job, with_weights: bool = False) -> Loaded:
        """Read the areas, and build the weights if the method uses any or `with_weights`."""
        with_weights = with_weights or self.estimator.uses_geography
        needs = replace(self.context.extend(self.needs), locations=True)
        with progress.stage(0, 0.75):
            areas = read_areas(job, self.geography.extend(needs, job) if with_weights else needs)
        with progress.stage(0.75, 1):
            built = self.geography.build(job, areas, needs) if with_weights else None
        context = self.context.fitted_to(areas)
        return Loaded(areas, built, context.relevance(areas), replace(self, context=context))


def _check_types(geography: Geography, context: Context, population: Any, no_data: Any) -> None:
    pairs: list[Any] = [(population, str | None), (no_data, str), (context.expression, str)]
    for each in fields(geography):
        kind = float | int | None if "float" in str(each.type) else each.type
        pairs.append((getattr(geography, each.name), kind))
    for kind, name, first, second in context.shapes:
        pairs += [(SHAPES[kind], object), (name, str), (first, float | int), (second, float | int)]
    if not all(isinstance(value, kind) for value, kind in pairs):
        raise TypeError
