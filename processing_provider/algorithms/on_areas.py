"""The base of the algorithms that read a layer of areas."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...geodemo_cluster import AreaClassifier, InputError, Neighbourhood, Note, Variable
from ...geodemo_cluster.classification import Scheme, with_typed_names
from ...geodemo_cluster.data import (
    Observations,
    Reading,
    as_variables,
    bind_variable,
    identifies_areas,
)
from ...geodemo_cluster.engine import Estimator
from ...geodemo_cluster.notes import counted, listed
from ...geodemo_cluster.report import method_name
from ..job import Job
from ..layer_areas import LayerAreas
from ..methods import method_choice
from ..parameters.context import EXPRESSION, with_own_expression
from ..parameters.data import FIELDS, INPUT, POPULATION, PRESET, READING, VARIABLES
from ..parameters.fitting import fitting_settings
from ..parameters.geography import DISTANCE_TABLE, FLOW_TABLE, chosen_neighbourhood
from ..parameters.input_kinds import Field, Source
from ..parameters.model import TEMPLATE
from ..resources import tr
from ..settings import chosen_backend
from ..styling.description import Description
from ..styling.provenance import Provenance
from .base import Algorithm

ANY_METHOD = replace(
    method_choice(
        tr("Empty is the method that made the input, if that is a result, or else the mixture.")
    ),
    empty=tr("Default: that of the result, or else the spatial mixture"),
    default=None,
    optional=True,
    advanced=True,
)
CLUSTER_FIELD = Field(
    "CLUSTER_FIELD",
    tr("Cluster field"),
    tr("Any field of labels. Empty means the one that this plugin last added to the layer."),
    optional=True,
)


class AreasAlgorithm(Algorithm):
    """Turns the shared parameters into the core's areas, variables and classifier."""

    description: Description | None = None  # of the input, if that is a result
    provenance = Provenance()
    template: Scheme | None = None  # the model that was given, or else the input's own

    def prepare_job(self, job: Job) -> None:
        if (layer := job.styled_layer(INPUT.name)) is not None:
            self.description = Description.from_layer(layer)
            self.provenance = Provenance.from_layer(layer)
        if TEMPLATE.file in self.declared:
            self.template = TEMPLATE.value(job)

    def areas(self, job: Job) -> LayerAreas:
        """Return the input as the core's table of areas."""
        trusted = EXPRESSION.value(job) if job.has(EXPRESSION.name) else ""
        areas = LayerAreas(INPUT.value(job), self.provenance, trusted)
        areas.proposal = self.provenance.proposal_for(areas)
        if self.description and (
            CLUSTER_FIELD in self.declared or self.template is self.description.scheme
        ):
            # It works on a result, whose own run settled which rows are areas.
            written = (fields.get("status") for _, fields in sorted(self.description.added.items()))
            areas.status_field = next((name for name in written if name in areas.fields), None)
        return areas

    def take_typed_names(self, job: Job) -> None:
        """Give the input's classification the names that were typed into its name fields."""
        if (own := self.description) is not None:
            scheme, notes = with_typed_names(own.scheme, self.areas(job), own.added)
            self.description = replace(own, scheme=scheme)
            job.note(notes)

    def table(self, job: Job, source: Source) -> LayerAreas | None:
        """Return another source as the core's table, or None if it was not given."""
        return None if source.value(job) is None else LayerAreas(source.value(job))

    def pair_tables(self, job: Job) -> dict[str, Any]:
        """Return the tables of flows and distances, as keyword arguments for the core."""
        return {"flows": self.table(job, FLOW_TABLE), "distances": self.table(job, DISTANCE_TABLE)}

    def variables(self, job: Job, known: Sequence[Variable] = ()) -> list[Variable]:
        """List the chosen variables: those of the variable table, and then the fields.

        A field may also name a `known` variable. With none chosen, all of those are used, or else
        those that an assembled layer proposes.
        """
        table, by_name = self.table(job, VARIABLES), {v.name.casefold(): v for v in known}
        found = [] if table is None else as_variables(table)
        found += [
            by_name.get(name.casefold(), Variable(name)) for name in self.chosen_measures(job)
        ]
        return found or list(known) or self.proposed_variables(job)

    def chosen_measures(self, job: Job) -> list[str]:
        """List the chosen fields, less the ids, names and population that Select All brings.

        That shows in a choice of every field, or of all the ids and names where there are several.
        """
        areas, chosen = self.areas(job), FIELDS.value(job)

        def identifies(field: str) -> bool:
            return identifies_areas(field, areas.typed(field)[:2000])

        spared = [name for name in chosen if name in areas.fields and identifies(name)]
        others = set(areas.fields) - set(chosen)
        if others and (len(spared) < 2 or any(map(identifies, others))):
            return chosen
        if spared and (population := self.population(job)) in set(chosen) - set(spared):
            spared.append(population)
        if not spared or len(spared) == len(chosen):
            return chosen
        text = tr("Left out of the fields, as ids, names or the population: {}.")
        job.note([Note("identifiers", text.format(listed(map(repr, spared), 30)), True)])
        return [name for name in chosen if name not in spared]

    def proposed_variables(self, job: Job) -> list[Variable]:
        """List the variables that an assembled input proposes, for a run that was given none."""
        proposal = self.areas(job).proposal
        if not (proposal and proposal.variables):
            raise InputError(tr("Choose some fields, or give a variable table."))
        count = counted(len(proposal.variables), "variable")
        job.say(tr("Using the {} that the layer proposes.").format(count))
        return list(proposal.variables)

    def population(self, job: Job) -> str | None:
        """Return the chosen field of population, or else an assembled input's own."""
        proposal = self.areas(job).proposal
        return POPULATION.value(job) or (proposal.population if proposal else None)

    def reading(self, job: Job, inherited: Scheme | None = None) -> Reading:
        """Return the rules for reading cells: the user's, and otherwise those of earlier steps."""
        return (inherited or self.provenance).reading.with_settings(**READING.given(job))

    def observe(
        self, job: Job, variables: Sequence[Variable], numbers: Iterable[str] = ()
    ) -> Observations:
        """Measure the variables, and any fields of `numbers`, in the input's areas."""
        areas, scheme = self.areas(job), self.description.scheme if self.description else None
        bound = [bind_variable(variable, areas, None) for variable in variables]
        reading, population = self.reading(job, scheme), self.population(job)
        return Observations(areas, bound, reading, population, numbers, trust_prepared=True)

    def classifier(
        self, job: Job, method: Estimator | None, template: Scheme | None = None, **settings: Any
    ) -> AreaClassifier:
        """Make a classifier from the parameters, still without its variables.

        Whatever the user gave overrides a template.
        """
        base = AreaClassifier.from_scheme(template) if template else AreaClassifier(method=method)
        given, reading = fitting_settings(job), self.reading(job, template)
        scaling = given.pop("scaling", "auto")
        method = base.chosen_method()
        if "fuzzifier" in given and not method.has_fuzzifier:
            text = tr("{} has no fuzziness to set, so {} was not used.")
            text = text.format(method_name(method), given.pop("fuzzifier"))
            job.note([Note("unused_fuzzifier", text, True)])
        method = method.clone(**{"backend": chosen_backend()} | given)
        population = POPULATION.value(job) or base.population
        own = base.neighbourhood
        own = own if isinstance(own, Neighbourhood) else method.own_neighbourhood
        classifier = base.clone(
            population=population,
            n_clusters=base.plan()[0],
            subgroups=None,
            preset=PRESET.value(job) if PRESET in self.declared else None,
            scaling=scaling,
            method=method,
            neighbourhood=chosen_neighbourhood(job, own, POPULATION.value(job)),
            context=with_own_expression(job, base.context),
            reading=reading,
            **{name: getattr(reading, name) for name in READING.by_argument},
        ).set_params(**settings)
        classifier.check_parameters()
        return classifier

    def classifier_from_choices(
        self, job: Job, template: Scheme | None, **settings: Any
    ) -> AreaClassifier:
        """Make a classifier from a saved model, or the chosen method, or else the default one."""
        chosen = ANY_METHOD.value(job)
        method = chosen.estimator if chosen else self.default_method(job)
        return self.classifier(job, method, template, **settings)

    def default_method(self, job: Job) -> Estimator:
        """Return the core's default method, without geography for a table that has none."""
        method, source = AreaClassifier().chosen_method(), INPUT.value(job)
        is_placed = source is None or LayerAreas(source).has_shapes or job.has(DISTANCE_TABLE.name)
        return method if is_placed else method.without_geography()

    def use_input_as_template(self, job: Job) -> None:
        """Take a result as its own model, unless a model or a method with variables is given."""
        own = self.description.scheme if self.description else None
        if self.template or own is None or own.levels[0].method is None:
            return
        if not (chosen := ANY_METHOD.value(job)):
            self.template = own
            job.say(tr("Settings that you left empty are those of the input's classification."))
        elif not (job.has(FIELDS.name) or job.has(VARIABLES.name)):
            top = replace(own.levels[0], method=chosen.estimator, neighbourhood=None)
            self.template = replace(own, levels=(top,))

    def with_variables(self, job: Job, classifier: AreaClassifier) -> AreaClassifier:
        """Return a copy of the classifier that has the chosen variables."""
        known = as_variables(classifier.variables) if classifier.variables else []
        return classifier.clone(variables=self.variables(job, known))

    def cluster_field(self, job: Job) -> str:
        """Return the field of cluster codes: the chosen one, or else the lowest level's."""
        if chosen := CLUSTER_FIELD.value(job):
            return chosen
        names = INPUT.value(job).fields.names()
        added = [name for name in names if re.fullmatch("cluster(_[b-z])?", name)]
        if self.description is not None:
            levels = sorted(self.description.added.items())
            added += [fields["cluster"] for _, fields in levels if fields.get("cluster") in names]
        field = added[-1] if added else "cluster"
        job.say(tr("The clusters are those in '{}'.").format(field))
        return field

    def scheme_down_to(self, field: str) -> Scheme | None:
        """The input's classification, down to the level whose codes the field holds."""
        level = self.description and self.description.level_of(field)
        return self.description.scheme.down_to(level) if self.description and level else None
