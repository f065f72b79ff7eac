"""The ways to draw a result."""

from itertools import pairwise

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsFeatureRenderer,
    QgsGraduatedSymbolRenderer,
    QgsRendererCategory,
    QgsRendererRange,
    QgsSymbol,
    QgsVectorLayer,
)

from ...geodemo_cluster.classification import GREY, paled, to_hex, to_rgb
from ...geodemo_cluster.notes import counted
from ..resources import tr
from .description import Description
from .labels import legend_text
from .symbols import marked, outlined, recoloured, symbol_for, whitened, without_outline

FAINTEST = 35  # per cent of its colour that an area keeps if it is equally in all clusters
PALE_GREY = "#e2e2e2"  # for areas below the chosen certainty
TYPICAL, OUTLIER = "#cfe0ec", "#b2182b"
UNCERTAINTY = ("#fff3d1", "#fdd9a0", "#f7a975", "#d5606f", "#662479")
STEPS = tuple(pairwise((0, 0.2, 0.4, 0.6, 0.8, 1)))
# Classes that no field holds.
GREYED_OUT, NO_CLUSTER, LEGEND_ONLY = -1, -2, -3


class Renderers:
    """Makes the renderer of each map view of a result."""

    def __init__(self, layer: QgsVectorLayer, description: Description) -> None:
        self._layer, self._description = layer, description
        self._symbol = symbol_for(layer, GREY, description.area_count)

    def clusters(self) -> QgsFeatureRenderer:
        return self._clusters(self._symbol)

    def faded(self) -> QgsFeatureRenderer:
        if "u_max" not in self._description.fields:
            return self.clusters()
        certainty = self._description.column("u_max")
        even_share = 1 / len(self._description.clusters)
        strength = f"scale_linear({certainty}, {even_share:.4f}, 0.9, {FAINTEST / 100}, 1)"
        return self._clusters(whitened(self._symbol, strength))

    def runner_up(self) -> QgsFeatureRenderer:
        categories = [
            self._category(cluster.code, cluster.colour, legend_text(cluster.title))
            for cluster in self._description.clusters
        ]
        return self._categorized("second", categories, tr("No runner-up"))

    def outliers(self) -> QgsFeatureRenderer:
        symbol = recoloured(self._symbol, OUTLIER)
        symbol.symbolLayer(0).setRenderingPass(1)  # above the typical points
        categories = [
            QgsRendererCategory(1, symbol, tr("Outlier")),
            self._category(0, TYPICAL, tr("Typical of its cluster")),
        ]
        renderer = self._categorized("outlier", categories, self._no_cluster_label())
        renderer.setUsingSymbolLevels(True)
        return renderer

    def uncertainty(self) -> QgsFeatureRenderer:
        labels = [f"{low:.1f} – {high:.1f}" for low, high in STEPS]
        labels[0] = tr("{} (clearly in one cluster)").format(labels[0])
        labels[-1] = tr("{} (evenly shared)").format(labels[-1])
        return self._graduated("entropy", UNCERTAINTY, labels)

    def membership(self, index: int) -> QgsFeatureRenderer:
        cluster = self._description.clusters[index]
        tints = [paled(cluster.colour, share) for share in (0.12, 0.38, 0.68, 1)]
        labels = [f"{100 * low:.0f} – {high:.0%}" for low, high in STEPS]
        labels[-1] = tr("{} in {}").format(labels[-1], legend_text(cluster.title))
        return self._graduated(
            self._description.membership_keys[index],
            (*tints, to_hex(0.62 * to_rgb(cluster.colour))),
            labels,
        )

    def selection(self) -> QgsSymbol:
        """Outline the selected areas, and keep their colours. Yellow would pass for a cluster."""
        quoted, description = QgsExpression.quotedString, self._description
        colours = ", ".join(
            f"{quoted(str(c.code))}, '{c.colour or GREY}'" for c in description.clusters
        )
        colour = f"map_get(map({colours}), to_string({description.column('cluster')}))"
        return outlined(self._symbol, f"coalesce({colour}, '{GREY}')")

    def _clusters(self, symbol: QgsSymbol) -> QgsFeatureRenderer:
        description, key = self._description, []
        if "outlier" in description.fields:
            symbol = marked(symbol, self._layer, f"{description.column('outlier')} = 1")
            sample = marked(recoloured(self._symbol, "white"), self._layer)
            key = [QgsRendererCategory(LEGEND_ONLY, sample, tr("Outlier"))]
        categories = [
            QgsRendererCategory(
                cluster.code,
                recoloured(symbol, cluster.colour),
                f"{legend_text(cluster.title)} ({counted(cluster.size, 'area')})",
            )
            for cluster in description.clusters
        ]
        return self._categorized("cluster", categories + key, self._no_cluster_label())

    def _categorized(
        self, field: str, categories: list[QgsRendererCategory], rest: str
    ) -> QgsFeatureRenderer:
        value = self._description.fields[field]
        if self._description.least_certainty:
            value = self._grey_out_unsure(self._description.column(field))
            categories.append(self._category(GREYED_OUT, PALE_GREY, self._greyed_out_label()))
        if rest:
            categories.append(QgsRendererCategory(None, without_outline(self._symbol), rest))
        return QgsCategorizedSymbolRenderer(value, categories)

    def _graduated(
        self, field: str, colours: tuple[str, ...], labels: list[str]
    ) -> QgsFeatureRenderer:
        description = self._description
        classes = list(zip(STEPS, colours, labels, strict=True))
        value = f"clamp(0, {description.column(field)}, 1)"  # rounding may overshoot
        if description.least_certainty:
            value = self._grey_out_unsure(value)
            classes.append(((GREYED_OUT, GREYED_OUT), PALE_GREY, self._greyed_out_label()))
        if description.unclassified:
            value = f"if({description.column('cluster')} IS NULL, {NO_CLUSTER}, {value})"
            classes.append(((NO_CLUSTER, NO_CLUSTER), GREY, self._no_cluster_label()))
        ranges = [
            QgsRendererRange(low, high, recoloured(self._symbol, colour), label)
            for (low, high), colour, label in classes
        ]
        renderer = QgsGraduatedSymbolRenderer(value, ranges)
        renderer.setSourceSymbol(self._symbol.clone())
        return renderer

    def _category(self, value: int | str | None, colour: str, label: str) -> QgsRendererCategory:
        return QgsRendererCategory(value, recoloured(self._symbol, colour), label)

    def _grey_out_unsure(self, value: str) -> str:
        description = self._description
        unsure = f"{description.column('u_max')} < {description.least_certainty}"
        classified = f"{description.column('cluster')} IS NOT NULL"
        return f"if({unsure} AND {classified}, {GREYED_OUT}, {value})"

    def _greyed_out_label(self) -> str:
        description = self._description
        return tr("{} below {:.0%}").format(description.u_max_name, description.least_certainty)

    def _no_cluster_label(self) -> str:
        count = self._description.unclassified
        return f"{tr('No cluster')} ({counted(count, 'area')})" if count else ""
