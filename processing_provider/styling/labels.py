"""A result's words: legend text, field aliases and the map tip. Users' text stays text."""

import html

from qgis.core import QgsExpression, QgsVectorLayer

from ...geodemo_cluster.classification import LEVEL_FIELDS, OUTPUT_FIELDS, find_output_field
from ..resources import tr
from .description import Description

ALIASES = {name: tr(field.alias) for name, field in OUTPUT_FIELDS.items()}


def level_word(level: int) -> str:
    """Return what a level's groups are called: Cluster, Group or Subgroup."""
    return ALIASES[LEVEL_FIELDS[level][0]]


def legend_text(text: str) -> str:
    """Make text safe for a print legend, which would evaluate any `[% … %]` in it."""
    return text.replace("[%", "[\N{WORD JOINER}%")


def add_aliases(layer: QgsVectorLayer, description: Description) -> None:
    """Give each added field a readable alias."""
    fields = layer.fields()
    for level, added in description.added.items():
        codes = [group.code for group in description.scheme.level(level).groups]
        own = dict(zip(LEVEL_FIELDS[1], LEVEL_FIELDS[level], strict=True))
        numbers = [key[2:] for key in description.at(level).membership_keys]
        code_of = dict(zip(numbers, codes, strict=False))
        for key, name in added.items():
            if standard := find_output_field(own.get(key, key)):
                alias = ALIASES[standard.name].format(code_of.get(key.rpartition("_")[2]))
                alias = description.at(level).u_max_name if key == "u_max" else alias
                # The field's name keeps aliases unique when a result is clustered again.
                layer.setFieldAlias(fields.indexOf(name), f"{alias} ({name})")


def map_tip(description: Description) -> str:
    """Make the template of the map tip, which names an area and its groups."""
    title = _escaped("display_expression()")
    names = ", ".join(
        f"{QgsExpression.quotedString(str(cluster.code))}, {_html_literal(cluster.title)}"
        for cluster in description.clusters
    )

    def name_in(field: str) -> str:
        return f"map_get(map({names}), to_string({description.column(field)}))"

    def line(label: str, value: str) -> str:
        return f"[% '<br>' || {_html_literal(label)} || ': ' || {value} %]"  # nothing if NULL

    tip = f"<b>[% {title} %]</b><br>"
    tip += f"[% coalesce({name_in('cluster')}, {_html_literal(tr('No cluster'))}) %]"
    for level, added in description.added.items():
        if level > description.level and added.keys() >= {"cluster", "cl_name"}:
            code, name = (QgsExpression.quotedColumnRef(added[key]) for key in LEVEL_FIELDS[1])
            tip += f"[% '<br>' || {code} || ': ' || {_escaped(name)} %]"
    if "u_max" in description.fields:
        percentage = f"round(100 * {description.column('u_max')}) || '&#37;'"
        tip += line(description.u_max_name, percentage)
    if "second" in description.fields:
        tip += line(ALIASES["second"], name_in("second"))
    if "outlier" in description.fields:
        flag = f"'<br>' || {_html_literal(ALIASES['outlier'])}"
        tip += f"[% if({description.column('outlier')} = 1, {flag}, '') %]"
    return tip


def _escaped(value: str) -> str:
    return f"replace(to_string({value}), array('&', '<'), array('&amp;', '&lt;'))"


def _html_literal(text: str) -> str:
    # A per cent sign could close the template's `[% … %]`.
    return QgsExpression.quotedString(html.escape(text).replace("%", "&#37;"))
