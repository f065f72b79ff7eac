"""A result's map views, kept as the layer's named styles."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from qgis.core import (
    QgsExpression,
    QgsFeatureRenderer,
    QgsFields,
    QgsMapLayerStyle,
    QgsVectorLayer,
    QgsVectorLayerUtils,
)

from .description import Description
from .documents import StyleDocument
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
LISTED_MEMBERSHIPS = 12  # with more clusters, each membership view is made when first shown


@dataclass(frozen=True)
class View:
    """One way to draw a result."""

    renderer: Callable[[], QgsFeatureRenderer]
    cluster: int | None = None  # the index of the cluster whose membership it shows
    level: int | None = None  # if it draws another than the description's own

    def style(self, base: StyleDocument) -> str:
        return base.without_properties().set_renderer(self.renderer()).text()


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
        (faded_name(layer), "cluster", View(draw.faded)),
        (CLUSTERS, "cluster", View(draw.clusters)),
        (UNCERTAINTY, "entropy", View(draw.uncertainty)),
        (RUNNER_UP, "second", View(draw.runner_up)),
        (OUTLIERS, "outlier", View(draw.outliers)),
    ]
    candidates += [
        (MEMBERSHIP.format(cluster.code), f"u_{k + 1}", View(partial(draw.membership, k), k))
        for k, cluster in enumerate(description.clusters)
    ]
    views = {name: view for name, field, view in candidates if field in description.fields}
    for level, fields in description.added.items():
        if level != description.level and "cluster" in fields:
            other = replace(description, level=level, least_certainty=0)
            views[LEVEL.format(level)] = View(Renderers(layer, other).clusters, level=level)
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
        layer.setRenderer(views_of(layer, description)[FADED].renderer())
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
        _replace_style(
            layer, left, StyleDocument(styles.style(left).xmlData()).without_properties()
        )


def _replace_style(layer: QgsVectorLayer, name: str, style: StyleDocument) -> None:
    layer.styleManager().removeStyle(name)
    layer.styleManager().addStyle(name, QgsMapLayerStyle(style.text()))


def redescribe(layer: QgsVectorLayer, old: Description, new: Description) -> None:
    """Make every view follow new names, colours or a new least certainty."""
    new.store(layer)
    views, styles = views_of(layer, new), layer.styleManager()
    old_tip, new_tip = map_tip(old), map_tip(new)
    if layer.mapTipTemplate() == old_tip:
        layer.setMapTipTemplate(new_tip)
    shown = styles.currentStyle()
    if shown in views:
        layer.setRenderer(views[shown].renderer())
    for name in set(styles.styles()) - {shown}:
        # The user's own styles keep their looks, but must not bring the old names back.
        style = StyleDocument(styles.style(name).xmlData())
        style.set_description(new)
        style.replace_map_tip(old_tip, new_tip)
        if name in views:
            style.without_properties().set_renderer(views[name].renderer())
        _replace_style(layer, name, style)
    layer.triggerRepaint()
