"""Styles for opportunities, catchments, look-alikes and movers."""

from collections.abc import Sequence
from functools import partial

from qgis.core import (
    Qgis,
    QgsExpression,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsPalLayerSettings,
    QgsProperty,
    QgsRuleBasedRenderer,
    QgsSimpleFillSymbolLayer,
    QgsSymbolLayer,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)

from ...geodemo_cluster.classification import GREY, Group, paled
from ...geodemo_cluster.report import MapClass
from ..layers.outputs import Written
from ..resources import tr
from .labels import legend_text
from .symbols import INK, recoloured, symbol_for, thin_when_small

TINT = 0.45  # of a cluster's colour, so that outlines and labels show on it
OUTLINE = {"outline_color": INK, "outline_width": "0.4"}


def style_classes(written: Written, classes: Sequence[MapClass]) -> None:
    """Give a layer a rule for each class of the core's map."""
    if not written.layer.isSpatial():
        return
    root, symbol = QgsRuleBasedRenderer.Rule(None), symbol_for(written.layer, GREY)
    for each in classes:
        drawn = recoloured(symbol, each.colour)
        drawn.symbolLayer(0).setRenderingPass(int(each.stands_out))
        rule = " AND ".join(_comparison(written, *condition) for condition in each.conditions)
        root.appendChild(QgsRuleBasedRenderer.Rule(drawn, 0, 0, rule, legend_text(each.label)))
    written.layer.setRenderer(QgsRuleBasedRenderer(root))


def _comparison(written: Written, field: str, sign: str, value: float | str | None) -> str:
    """Make an expression that compares an added field with a value."""
    column = QgsExpression.quotedColumnRef(written.added[field])
    if isinstance(value, str):
        return f"{column} {sign} {QgsExpression.quotedString(value)}"
    # Converting is slow to draw. A CSV file may be opened with its numbers as text.
    is_number = written.layer.fields().field(written.added[field]).isNumeric()
    if not is_number or written.layer.storageType() == "CSV":
        column = f"to_real(nullif(to_string({column}), ''))"
    return f"{column} {sign} {'NULL' if value is None else value}"


def style_catchments(written: Written, groups: Sequence[Group], min_covered: float) -> None:
    """Tint catchments by their largest cluster. Small ones and all outlines lie on top.

    Those that are only partly covered have dashed outlines.
    """
    dashes = f"if({_comparison(written, 'covered', '<', min_covered)}, 'dash', 'solid')"
    is_largest = partial(QgsExpression.createFieldEqualityExpression, written.added["largest"])
    rules = [(is_largest(g.code), g.colour, tr("Largest is {}").format(g.title)) for g in groups]
    root = QgsRuleBasedRenderer.Rule(None)
    for condition, colour, label in [*rules, (is_largest(None), GREY, tr("Nobody"))]:
        symbol = QgsFillSymbol.createSimple({"color": paled(colour, TINT), "outline_style": "no"})
        outline = QgsSimpleFillSymbolLayer.create(OUTLINE | {"style": "no"})
        outline.setLocked(True)  # keeps its colour when the symbol is recoloured
        outline.setRenderingPass(1)
        thin_when_small(outline, written.layer)
        outline.setDataDefinedProperty(
            QgsSymbolLayer.Property.StrokeStyle, QgsProperty.fromExpression(dashes)
        )
        symbol.appendSymbolLayer(outline)
        root.appendChild(QgsRuleBasedRenderer.Rule(symbol, 0, 0, condition, legend_text(label)))
    renderer = QgsRuleBasedRenderer(root)
    widest_first = QgsFeatureRequest.OrderByClause("area($geometry)", False)
    renderer.setOrderBy(QgsFeatureRequest.OrderBy([widest_first]))
    renderer.setOrderByEnabled(True)
    written.layer.setRenderer(renderer)


def label_sites(written: Written, field: str, radii: Sequence[float]) -> None:
    """Label each site's catchment by a field, or its smallest if it has several."""
    between = len(radii) > 1 and (radii[0] + radii[1]) / 2
    where = _comparison(written, "radius", "<", between) if between else ""
    label_by(written.layer, field, where)


def label_by(layer: QgsVectorLayer, field: str, where: str = "") -> None:
    settings, text = QgsPalLayerSettings(), QgsTextFormat()
    if where:
        shown = QgsProperty.fromExpression(where)
        settings.dataDefinedProperties().setProperty(QgsPalLayerSettings.Property.Show, shown)
    text.buffer().setEnabled(True)
    settings.fieldName, settings.placement = field, Qgis.LabelPlacement.Horizontal
    settings.setFormat(text)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))
    layer.setLabelsEnabled(True)
