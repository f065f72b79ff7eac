"""Filling in the dialog that builds a result again."""

from typing import Any

from qgis.core import QgsApplication, QgsProcessingAlgorithm, QgsProject, QgsVectorLayer

from ..geodemo_cluster import Variable
from ..geodemo_cluster.classification import Scheme, read_variable, reporting_damage
from ..processing_provider.layer_names import name_of
from ..processing_provider.layers.expressions import is_safe
from ..processing_provider.methods import METHODS
from ..processing_provider.rebuilding import REBUILD
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description
from ..processing_provider.styling.provenance import Provenance
from .editing import Warn
from .steps import BUILD
from .variables.table import rows_of, save_in_profile

PLAIN_KINDS = "number", "enum", "boolean", "string", "field"


def rebuild_dialog(
    result: QgsVectorLayer, description: Description, warn: Warn
) -> tuple[str, dict[str, object]]:
    """Return the algorithm that made a result, and its settings with the result as the input.

    The result has all its input's fields, so that need not be there any more.
    """
    scheme, run, registry = description.scheme, description.run, QgsApplication.processingRegistry()
    own = run and registry.algorithmById(f"geodemo:{run.algorithm}")
    own = own if own and own.parameterDefinition(REBUILD.name) else None
    algorithm = own or registry.algorithmById(BUILD)
    given: dict[str, Any] = {"POPULATION": scheme.population, "PLACE_FIELD": scheme.place}
    if run and own:
        with reporting_damage(tr("The record of the run")):
            variables = list(map(read_variable, run.variables))
        given |= _harmless(run.values, own, warn)
        for name, title in run.tables.items():
            tables = [t for t in QgsProject.instance().mapLayers().values() if name_of(t) == title]
            given[name] = tables[0].id() if len(tables) == 1 else None
            if given[name] is None:
                text = tr("The run also had the table '{}'. Load it, and press Rebuild again.")
                warn(text.format(title))
    else:
        variables, given = _recorded_variables(scheme), given | _recorded_settings(scheme)
    if variables:
        given["VARIABLES"] = str(save_in_profile(rows_of(variables)))
    known = {d.name(): d for d in algorithm.parameterDefinitions() if not d.isDestination()}
    given = {name: value for name, value in given.items() if name in known and value is not None}
    cut = Provenance.from_layer(result).renamed
    for name, value in given.items():
        if known[name].type() == "field":
            given[name] = (
                [cut.get(v, v) for v in value] if isinstance(value, list) else cut.get(value, value)
            )
    return algorithm.id(), given | {"INPUT": result.id(), REBUILD.name: True}


def _harmless(
    values: dict[str, Any], algorithm: QgsProcessingAlgorithm, warn: Warn
) -> dict[str, Any]:
    """Keep the plain settings, since a result from someone else must choose no file or code."""
    kinds = {own.name(): own.type() for own in algorithm.parameterDefinitions()}
    kept = {name: value for name, value in values.items() if kinds.get(name) in PLAIN_KINDS}
    for name, value in values.items():
        if kinds.get(name) == "expression" and is_safe(str(value)):
            kept[name] = value
        elif kinds.get(name) == "expression":
            text = tr(
                "The run's expression was left out, since it does more than arithmetic. If you "
                "trust it, give it again as CONTEXT: {}"
            )
            warn(text.format(value))
    return kept


def _recorded_variables(scheme: Scheme) -> list[Variable]:
    used = next((level.variables for level in scheme.levels if level.method), ())
    return [
        v for v in scheme.variables if (not used or v.name in used or not v.weight) and not v.terms
    ]


def _recorded_settings(scheme: Scheme) -> dict[str, object]:
    """Tell Build's settings from a classification, for a result that has no record of its run."""
    top, *lower = scheme.levels
    kinds: list[type] = [type(method.estimator) for method in METHODS.values()]
    return {
        "CLUSTERS": len(top.groups),
        "SUBGROUPS": ";".join(str(level.method.n_clusters) for level in lower if level.method)
        or None,
        "METHOD": kinds.index(type(top.method)) if type(top.method) in kinds else None,
    }
