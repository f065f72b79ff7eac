"""Result layers made by hand, in the shapes that the several methods give."""

import numpy as np
from geodemo.geodemo_cluster import Variable
from geodemo.geodemo_cluster.classification.colours import palette
from geodemo.geodemo_cluster.classification.level import Group, Level
from geodemo.geodemo_cluster.classification.scheme import Scheme
from geodemo.processing_provider.styling.description import Description
from geodemo.processing_provider.styling.views import style_result
from helpers import box, make_layer
from qgis.core import QgsExpressionContext, QgsExpressionContextUtils, QgsRenderContext

AWKWARD = '<b>O\'Neil</b> "x" & $id [% 1+1 %] %] \\ 東京'


def made_result(count=3, kind="MultiPolygon", nested=False, outliers=False, suffix="", areas=None):
    """Area i is in cluster i % count, ever more surely. The last has no cluster."""
    areas = areas or 4 * count + 1
    rows = np.arange(areas - 1)
    codes = [f"{k // 2 + 1}{'ab'[k % 2]}" if nested else k + 1 for k in range(count)]
    certainty = np.linspace(0.51, 0.99, len(rows))
    U = np.zeros((len(rows), count))
    U[rows, rows % count], U[rows, (rows + 1) % count] = certainty, 1 - certainty
    added = {
        "cluster": [codes[row % count] for row in rows],
        "u_max": certainty.tolist(),
        "second": [codes[(row + 1) % count] for row in rows],
        "entropy": (2 - 2 * certainty).tolist(),
    }
    if not nested:
        added |= {f"u_{k + 1}": U[:, k].tolist() for k in range(count)}
    if outliers:
        added["outlier"] = [int(row % 5 == 1) for row in rows]
    columns = {"name": [f"<i>{row}</i>" for row in range(areas)], AWKWARD: [7.0] * areas}
    columns |= {name + suffix: [*values, None] for name, values in added.items()}
    places = [divmod(row, int(areas**0.5)) for row in range(areas)]
    shapes = [f"POINT({x} {y})" if kind == "Point" else box(x, y) for x, y in places]
    layer = make_layer(columns, shapes if kind else None, kind=kind)
    sizes = np.bincount(rows % count).tolist()
    clusters = [
        Group(code, "", f"Kind {code}", colour, size=size, centre=(float(k), None))
        for k, (code, colour, size) in enumerate(zip(codes, palette(count), sizes, strict=True))
    ]
    fields = {name: name + suffix for name in added}
    level = Level(1, tuple(clusters), source=fields["cluster"])
    figures = {"ranges": (None, None), "means": (1.0, None), "deviations": (2.0, None)}
    scheme = Scheme((Variable(AWKWARD), Variable("gone")), (level,), **figures)
    style_result(layer, Description(scheme, {1: fields}, 1, "Made"))
    return layer


def context_of(layer, feature=None):
    context = QgsExpressionContext(QgsExpressionContextUtils.globalProjectLayerScopes(layer))
    if feature is not None:
        context.setFeature(feature)
    return context


def drawn_colours(layer):
    """The colour of each feature's symbol, or None where it is not drawn."""
    renderer, context, colours = layer.renderer().clone(), QgsRenderContext(), []
    context.setExpressionContext(context_of(layer))
    renderer.startRender(context, layer.fields())
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        symbol = renderer.symbolForFeature(feature, context)
        colours.append(symbol and symbol.color().name())
    renderer.stopRender(context)
    return colours


def legend(layer):
    return [item.label() for item in layer.renderer().legendSymbolItems()]


def all_styles(layer):
    return set(layer.styleManager().styles())
