"""A result's map views, kept as the layer's named styles."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from qgis.core import (
    QgsExpression,
    QgsFeatureRenderer,
    QgsFields,
    QgsMapLayerStyle,
    QgsSymbol,
    QgsVectorLayer,
    QgsVectorLayerUtils,
)

from .description import Description
from .documents import StyleDocument, draw_selection_with
from .labels import add_aliases, map_tip
from .renderers import Renderers

# Files and projects store these names, so they are never translated.
FADED = "Clusters faded by membership"
FADED_IN_VERSION_1 = "Clusters faded by certainty"
CLUSTERS = "Clusters"
UNCERTAINTY = "Uncertainty"
RUNNER_UP = "Runner-up"
OUTLIERS = "Outliers"
LEVEL = "Level {}"  # for each level but the one that the other views draw
MEMBERSHIP = "Membership of cluster {}"
KEPT = "{}, as you changed it"
LISTED_MEMBERSHIPS = 12  # with more clusters, each membership view is made when first shown


@dataclass(frozen=True)
class View:
    """One way to draw a result."""

    renderer: Callable[[], QgsFeatureRenderer]
    selection: Callable[[], QgsSymbol]
    cluster: int | None = None  # the index of the cluster whose membership it shows
    level: int | None = None  # if it draws another than the description's own

    def style(self, base: StyleDocument) -> str:
        return self.drawn_in(base.without_properties()).text()

    def drawn_in(self, style: StyleDocument) -> StyleDocument:
        return style.set_renderer(self.renderer()).set_selection(self.selection())

    def draw(self, layer: QgsVectorLayer) -> None:
        draw_selection_with(self.selection(), layer.selectionProperties())
        layer.setRenderer(self.renderer())


def faded_name(layer: QgsVectorLayer) -> str:
    """Return the name of the faded view in this layer.

    A project's map themes and layouts refer to a style by its name, so an old one stays.
    """
    return FADED_IN_VERSION_1 if FADED_IN_VERSION_1 in layer.styleManager().styles() else FADED


def views_of(layer: QgsVectorLayer, description: Description) -> dict[str, View]:
    """Return the views whose fields the layer has, by name."""
    description = description.within(layer)
    if not (layer.isSpatial() and "cluster" in description.fields):
        return {}
    draw = Renderers(layer, description)
    candidates = [
        (faded_name(layer), "cluster", draw.faded),
        (CLUSTERS, "cluster", draw.clusters),
        (UNCERTAINTY, "entropy", draw.uncertainty),
        (RUNNER_UP, "second", draw.runner_up),
        (OUTLIERS, "outlier", draw.outliers),
    ]
    fields = description.fields
    views = {name: View(own, draw.selection) for name, key, own in candidates if key in fields}
    for k, key in enumerate(description.membership_keys):
        if key in fields:
            name = MEMBERSHIP.format(description.clusters[k].code)
            views[name] = View(partial(draw.membership, k), draw.selection, k)
    for level, fields in description.added.items():
        if level != description.level and "cluster" in fields:
            other = Renderers(layer, replace(description, level=level, least_certainty=0))
            views[LEVEL.format(level)] = View(other.clusters, other.selection, level=level)
    return views


def style_result(layer: QgsVectorLayer, description: Description) -> None:
    """Give a new result layer its description and its looks."""
    description = replace(description, area_count=description.area_count or layer.featureCount())
    description.store(layer)
    add_aliases(layer, description)
    _name_areas(layer, description)
    if views_of(layer, description):
        layer.styleManager().reset()  # it may have been opened with an earlier result's styles
        layer.setMapTipTemplate(map_tip(description))
        views_of(layer, description)[FADED].draw(layer)
        list_views(layer, description)


def _name_areas(layer: QgsVectorLayer, description: Description) -> None:
    """Choose the field that names areas. QGIS would guess the one with the cluster's name."""
    added = {name for fields in description.added.values() for name in fields.values()}
    if layer.displayField() in added:
        own = QgsFields()
        for field in layer.fields():
            if field.name() not in added:
                own.append(field)
        name = QgsVectorLayerUtils.guessFriendlyIdentifierField(own)
        layer.setDisplayExpression(QgsExpression.quotedColumnRef(name) if name else "$id")


def list_views(layer: QgsVectorLayer, description: Description) -> None:
    """Add the views that the layer's Styles menu lacks. A .qml holds only one."""
    views, styles = views_of(layer, description), layer.styleManager()
    if not views or layer.renderer() is None:
        return
    faded = faded_name(layer)
    if faded not in styles.styles() and layer.renderer().dump() == views[faded].renderer().dump():
        styles.renameStyle(styles.currentStyle(), faded)
    present, few = styles.styles(), len(description.clusters) <= LISTED_MEMBERSHIPS
    missing = [n for n, view in views.items() if n not in present and (few or view.cluster is None)]
    if missing:
        base = StyleDocument.from_layer(layer)
        for name in missing:
            styles.addStyle(name, QgsMapLayerStyle(views[name].style(base)))


def show_view(layer: QgsVectorLayer, description: Description, name: str) -> None:
    """Switch the layer to a view, and first make its style if that is missing."""
    styles, name = layer.styleManager(), faded_name(layer) if name == FADED else name
    if name not in styles.styles():
        style = views_of(layer, description)[name].style(StyleDocument.from_layer(layer))
        styles.addStyle(name, QgsMapLayerStyle(style))
    left = styles.currentStyle()
    styles.setCurrentStyle(name)
    if left != name and left in views_of(layer, description):  # QGIS has just copied all into it
        _replace_style(layer, left, StyleDocument(_text(layer, left)).without_properties())


def _replace_style(layer: QgsVectorLayer, name: str, style: StyleDocument) -> None:
    layer.styleManager().removeStyle(name)
    layer.styleManager().addStyle(name, QgsMapLayerStyle(style.text()))


def _keep_changed_views(layer: QgsVectorLayer, description: Description) -> None:
    """Copy the views whose symbols the user has changed into styles of the user's own."""
    styles, views, changed = layer.styleManager(), views_of(layer, description), []
    present = [name for name in styles.styles() if name in views]
    for name in present:
        is_shown = name == styles.currentStyle()
        drawn = layer.renderer() if is_shown else StyleDocument(_text(layer, name)).renderer()
        if drawn is not None and _looks(drawn) != _looks(views[name].renderer()):
            changed.append(name)
    for name in changed if changed != present else ():  # or another release drew them all
        free = (KEPT.format(name) + f" ({k})" * (k > 1) for k in count(1))
        kept = next(each for each in free if each not in styles.styles())
        styles.addStyle(kept, QgsMapLayerStyle(_text(layer, name)))


def _text(layer: QgsVectorLayer, name: str) -> str:
    return layer.styleManager().style(name).xmlData()


def _looks(renderer: QgsFeatureRenderer) -> list[object]:
    """List a renderer's labels and symbols, in a form that survives being saved."""
    found: list[object] = [renderer.type()]
    for item in renderer.legendSymbolItems():
        if (symbol := item.symbol()) is not None:
            parts = [part.properties() for part in symbol.symbolLayers()]
            found.append((item.label(), symbol.opacity(), parts))
    return found


def redescribe(layer: QgsVectorLayer, old: Description, new: Description) -> None:
    """Make every view follow other groups, names or colours, or a new least certainty."""
    _keep_changed_views(layer, old)
    views, styles = views_of(layer, new), layer.styleManager()
    gone = {MEMBERSHIP.format(cluster.code) for cluster in old.clusters} - views.keys()
    if styles.currentStyle() in gone:
        show_view(layer, new, FADED)
    new.store(layer)
    old_tip, new_tip = map_tip(old), map_tip(new)
    if layer.mapTipTemplate() == old_tip:
        layer.setMapTipTemplate(new_tip)
    shown, is_regrouped = styles.currentStyle(), old.added != new.added
    if shown in views:
        views[shown].draw(layer)
    if is_regrouped:
        add_aliases(layer, new)
    base = StyleDocument.from_layer(layer) if is_regrouped else None  # which has the new aliases
    for name in set(styles.styles()) - {shown}:
        if base is not None and name in views:
            style = base
        else:  # the user's own styles keep their looks, but must not bring the old names back
            style = StyleDocument(_text(layer, name))
            style.set_description(new)
            style.replace_map_tip(old_tip, new_tip)
        if name in views:
            views[name].drawn_in(style.without_properties())
        _replace_style(layer, name, style)
    for name in gone:
        styles.removeStyle(name)
    if is_regrouped:
        list_views(layer, new)
    layer.triggerRepaint()
