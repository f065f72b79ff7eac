"""Styles for opportunities, catchments, look-alikes and movers. Each returns its legend."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsPalLayerSettings,
    QgsRendererCategory,
    QgsRuleBasedRenderer,
    QgsSimpleFillSymbolLayer,
    QgsSingleSymbolRenderer,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)

from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.classification import GREY, Group, paled
from ...geodemo_cluster.notes import counted
from ...geodemo_cluster.report import Legend, format_number
from ...geodemo_cluster.uses import Change
from ..layers.outputs import Written
from ..resources import tr
from .labels import legend_text
from .symbols import INK, recoloured, symbol_for

PLAIN = "#eeeeee"
GAPS = ("#b35806", "#f7b267", PLAIN, "#a6cee3", "#3d7fb5")  # from too few customers to many
LIKENESS = ("#08306b", "#2f7ebc", "#94c4df", "#d6e6f4")
TARGET = "#e66100"
TINT = 0.45  # of a cluster's colour, so that outlines and labels show on it
OUTLINE = {"outline_color": INK, "outline_width": "0.4"}
Rules = list[tuple[str, str, str]]  # a filter, a colour and a label


def _apply_rules(layer: QgsVectorLayer, rules: Rules) -> Legend:
    if layer.isSpatial():
        root, symbol = QgsRuleBasedRenderer.Rule(None), symbol_for(layer, GREY)
        for condition, colour, label in rules:
            drawn = recoloured(symbol, colour)
            drawn.symbolLayer(0).setRenderingPass(int(colour not in (PLAIN, GREY)))  # on top
            root.appendChild(QgsRuleBasedRenderer.Rule(drawn, 0, 0, condition, legend_text(label)))
        layer.setRenderer(QgsRuleBasedRenderer(root))
    return [(colour, label) for _, colour, label in rules]


def _number_expression(written: Written, name: str) -> str:
    """Make an expression that gives an added field as a number, even in a CSV file."""
    return f"to_real(nullif(to_string({QgsExpression.quotedColumnRef(written.added[name])}), ''))"


def style_gaps(written: Written, gaps: Array) -> Legend:
    """Colour areas by their gap. About a fifth of those that fall short are marked as best."""
    gap, sizes = _number_expression(written, "gap"), np.append(gaps[gaps > 0], 0)
    near, far = (float(f"{size:.2g}") for size in np.quantile(sizes, [0.4, 0.8]))
    has_rest = int(np.isfinite(gaps).sum()) < written.layer.featureCount()
    low, high = format_number(near, 2), format_number(far, 2)
    classes = (
        (f"{gap} > {far}", tr("Best opportunities: over {} below expected").format(high)),
        (f"{gap} > {near} AND {gap} <= {far}", tr("{} to {} below").format(low, high)),
        (f"abs({gap}) <= {near}", tr("About as expected")),
        (f"{gap} < -{near} AND {gap} >= -{far}", tr("{} to {} above").format(low, high)),
        (f"{gap} < -{far}", tr("Over {} above expected").format(high)),
    )
    rules = [(rule, colour, label) for (rule, label), colour in zip(classes, GAPS, strict=True)]
    rules += [(f"{gap} IS NULL", GREY, tr("No cluster"))] * has_rest
    return _apply_rules(written.layer, rules)


def style_likeness(written: Written, ranked: int) -> Legend:
    """Colour the chosen areas, and shade the others by their rank."""
    rank, target = _number_expression(written, "rank"), _number_expression(written, "target")
    rules, reached = [(f"{target} = 1", TARGET, tr("Chosen areas"))], 0
    for share, colour in zip((0.02, 0.05, 0.1, 0.25), LIKENESS, strict=True):
        if (last := round(share * ranked)) > reached:
            label = tr("Most alike {:.0%} (ranks {:,} to {:,})").format(share, reached + 1, last)
            rules.append(
                (f"{target} = 0 AND {rank} > {reached} AND {rank} <= {last}", colour, label)
            )
            reached = last
    rules.append((f"{target} = 0 AND {rank} > {reached}", PLAIN, tr("Less alike")))
    rules += [(f"{rank} IS NULL", GREY, tr("Not ranked"))] * (ranked < written.layer.featureCount())
    return _apply_rules(written.layer, rules)


def style_moves(written: Written, found: Change) -> Legend:
    """Colour the areas that moved by their new cluster, and near ties paler."""
    moved, decisive = _number_expression(written, "moved"), _number_expression(written, "decisive")
    after, rules = QgsExpression.quotedColumnRef(written.added["after"]), []
    for k in found.later_order:
        group = found.later_groups[k]
        arrived = f"{moved} = 1 AND {after} = {QgsExpression.quotedValue(group.code)}"
        ties = int(np.sum((found.after == k) & (found.decisive == 0)))
        if clear := int(np.sum((found.after == k) & (found.moved == 1))) - ties:
            label = tr("To {} ({})").format(group.title, counted(clear, "area"))
            rules.append((f"{arrived} AND {decisive} IS NOT 0", group.colour, label))
        if ties:
            label = tr("To {}, by a near tie ({:,})").format(group.code, ties)
            pale = paled(group.colour, 0.4)
            rules.append((f"{arrived} AND {decisive} = 0", pale, label))
    stayed = tr("Stayed ({})").format(counted(int(np.sum(found.moved == 0)), "area"))
    rules.append((f"{moved} = 0", PLAIN, stayed))
    rules += [(f"{moved} IS NULL", GREY, tr("Not compared"))] * bool(np.isnan(found.moved).any())
    return _apply_rules(written.layer, rules)


def style_catchments(written: Written, groups: Sequence[Group]) -> Legend:
    """Tint catchments by their largest cluster. Small ones and all outlines lie on top."""
    is_largest = partial(QgsExpression.createFieldEqualityExpression, written.added["largest"])
    rules = [(is_largest(g.code), g.colour, tr("Largest is {}").format(g.title)) for g in groups]
    root = QgsRuleBasedRenderer.Rule(None)
    for condition, colour, label in [*rules, (is_largest(None), GREY, tr("Nobody"))]:
        symbol = QgsFillSymbol.createSimple({"color": paled(colour, TINT), "outline_style": "no"})
        outline = QgsSimpleFillSymbolLayer.create(OUTLINE | {"style": "no"})
        outline.setLocked(True)  # keeps its colour when the symbol is recoloured
        outline.setRenderingPass(1)
        symbol.appendSymbolLayer(outline)
        root.appendChild(QgsRuleBasedRenderer.Rule(symbol, 0, 0, condition, legend_text(label)))
    renderer = QgsRuleBasedRenderer(root)
    widest_first = QgsFeatureRequest.OrderByClause("area($geometry)", False)
    renderer.setOrderBy(QgsFeatureRequest.OrderBy([widest_first]))
    renderer.setOrderByEnabled(True)
    written.layer.setRenderer(renderer)
    return [(group.colour, group.title) for group in groups]


def label_by(layer: QgsVectorLayer, field: str) -> None:
    settings, text = QgsPalLayerSettings(), QgsTextFormat()
    text.buffer().setEnabled(True)
    settings.fieldName, settings.placement = field, Qgis.LabelPlacement.Horizontal
    settings.setFormat(text)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))
    layer.setLabelsEnabled(True)


def style_backdrop(layer: QgsVectorLayer, field: str, groups: Sequence[Group]) -> None:
    """Colour areas by cluster, as the background of a report's map."""
    symbol = symbol_for(layer, GREY)
    categories = [QgsRendererCategory(g.code, recoloured(symbol, g.colour), "") for g in groups]
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))


@contextmanager
def outlines_only(layer: QgsVectorLayer) -> Iterator[None]:
    """Draw only a layer's outlines during the block, so that the areas beneath show."""
    own = layer.renderer().clone()
    layer.setRenderer(
        QgsSingleSymbolRenderer(QgsFillSymbol.createSimple(OUTLINE | {"style": "no"}))
    )
    yield
    layer.setRenderer(own)
