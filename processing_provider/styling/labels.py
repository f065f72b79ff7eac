"""A result's words: legend text, field aliases and the map tip. Users' text stays text."""

import html

from qgis.core import QgsExpression, QgsVectorLayer

from ..resources import tr
from .description import Description

ALIASES = {
    "cluster": tr("Cluster"),
    "u_max": tr("Certainty"),
    "second": tr("Runner-up"),
    "entropy": tr("Uncertainty"),
    "status": tr("Status"),
    "t_max": tr("Typicality"),
    "outlier": tr("Outlier"),
    "unsure": tr("Unsure"),
    "granule": tr("Granule"),
    "u_noise": tr("Membership of noise"),
}
ALIASES_PER_CLUSTER = {
    "u": tr("Membership of {}"),
    "t": tr("Typicality for {}"),
    "h": tr("Hesitation about {}"),
    "lo": tr("Lower membership of {}"),
    "hi": tr("Upper membership of {}"),
}


def legend_text(text: str) -> str:
    """Print legends evaluate `[% … %]`, unless an invisible character splits the opening."""
    return text.replace("[%", "[\N{WORD JOINER}%")


def add_aliases(layer: QgsVectorLayer, description: Description) -> None:
    aliases = ALIASES | {
        f"{prefix}_{number}": alias.format(cluster.code)
        for prefix, alias in ALIASES_PER_CLUSTER.items()
        for number, cluster in enumerate(description.clusters, 1)
    }
    fields = layer.fields()
    for standard_name, name in description.fields.items():
        if standard_name in aliases:
            # The field's name keeps aliases unique when a result is clustered again.
            layer.setFieldAlias(fields.indexOf(name), f"{aliases[standard_name]} ({name})")


def map_tip(description: Description) -> str:
    title = "replace(to_string(display_expression()), array('&', '<'), array('&amp;', '&lt;'))"
    names = ", ".join(
        f"{QgsExpression.quotedString(str(cluster.code))}, {_html_literal(cluster.name)}"
        for cluster in description.clusters
    )

    def name_in(field: str) -> str:
        return f"map_get(map({names}), to_string({description.column(field)}))"

    def line(label: str, value: str) -> str:
        return f"[% '<br>' || {_html_literal(label)} || ': ' || {value} %]"  # nothing if NULL

    tip = f"<b>[% {title} %]</b><br>"
    tip += f"[% coalesce({name_in('cluster')}, {_html_literal(tr('No cluster'))}) %]"
    tip += line(ALIASES["u_max"], f"round(100 * {description.column('u_max')}) || '&#37;'")
    if "second" in description.fields:
        tip += line(ALIASES["second"], name_in("second"))
    if "outlier" in description.fields:
        flag = f"'<br>' || {_html_literal(ALIASES['outlier'])}"
        tip += f"[% if({description.column('outlier')} = 1, {flag}, '') %]"
    return tip


def _html_literal(text: str) -> str:
    # A per cent sign could close the template's `[% … %]`.
    return QgsExpression.quotedString(html.escape(text).replace("%", "&#37;"))
