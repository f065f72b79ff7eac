"""The workbook: the groups, a grand index at each level, the variables, and each area's groups."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..checks import FilePath
from ..classification.area_names import AreaNames
from ..classification.assignment import Assignment
from ..classifier import AreaClassifier
from ..compute.threads import blocks
from ..data.areas import AreasLike
from ..data.variable_table import table_columns
from ..version import __version__
from .publication import LEVEL_NOUNS, GroupFigures, Publication, by_domain
from .sheets import MAX_ROWS, Sheet, SheetColumn, index_shade
from .xlsx import write_sheets

GROUPS_ON_A_SHEET = 8000  # each takes two of Excel's 16,384 columns
GUIDE = {
    "Clusters": "Every group, with its name and size. To rename groups, edit this sheet and give "
    "it to Publish as the table of names.",
    "Index": "The grand index of each level, with the values to its right. An index of 100 is the "
    "value in all areas, 200 is twice that, and 50 is half. A variable that can be negative has no "
    "index. A percentage or other ratio is the group's total count over the total that it "
    "is out of.",
    "Variables": "How each variable is made, and the share of its differences between areas that "
    "the classification explains. To correct labels, units or topics (the column 'domain'), edit "
    "this sheet and give it to Publish as the variable table.",
    "Areas": "The groups that each area is in.",
}


def classification_workbook(
    classifier: AreaClassifier,
    path: FilePath,
    areas: AreasLike | None = None,
    *,
    id_field: str | None = None,
    name_field: str | None = None,
) -> None:
    """Write an Excel workbook with the grand index, the variables and each area's groups.

    Parameters
    ----------
    classifier : AreaClassifier
    path : path
        Of an .xlsx file.
    areas : GeoDataFrame or data frame, optional
        Other areas than those of the fit.
    id_field, name_field : str, optional
        The columns that identify the areas. By default the likeliest, or else the index.
    """
    found = classifier.fitted_assignment() if areas is None else classifier.assign(areas)
    observed = found.observed
    names = AreaNames.from_areas(observed.areas, id_field, name_field, observed.numbers)
    publication = Publication.from_assignment(found, names)
    write_sheets([*summary_sheets(publication), *area_sheets(found, names)], Path(path))


def summary_sheets(publication: Publication) -> list[Sheet]:
    """Make the sheets on the groups, their indices and the variables, and a guide to them."""
    indices = [
        _index_sheet(
            publication, figures[part], f"Index of {LEVEL_NOUNS[level]}s" + f" {k}" * (k > 1)
        )
        for level, figures in publication.figures.items()
        for k, part in enumerate(blocks(len(figures), GROUPS_ON_A_SHEET), 1)
    ]
    return [
        _groups_sheet(publication),
        *indices,
        _variables_sheet(publication),
        _about_sheet(publication),
    ]


def area_sheets(found: Assignment, names: AreaNames) -> list[Sheet]:
    """List every row of the table with its groups, on as many sheets as that takes."""
    ids = [int(v) if isinstance(v, float) and v.is_integer() else v for v in names.ids()]
    is_number = all(v is None or (isinstance(v, int) and abs(v) < 1e11) for v in ids)
    columns = [SheetColumn(names.id_field or "row", int if is_number else str, ids, 16)]
    if names.name_field not in (None, names.id_field):
        columns.append(SheetColumn(str(names.name_field), str, names.names() or [], 30))
    names = names.placed(found.scheme)
    if names.place_field not in (None, names.id_field, names.name_field):
        columns.append(SheetColumn(str(names.place_field), str, names.places() or [], 24))
    for level in found.scheme.levels:
        code, name = found.level_columns(level.number)
        columns.append(SheetColumn(code.name, code.kind, code.values.tolist(), 9))
        columns.append(SheetColumn(name.name, str, name.values.tolist(), 46))
    return [
        Sheet(
            f"Areas {k}" if k > 1 else "Areas", [replace(c, values=c.values[rows]) for c in columns]
        )
        for k, rows in enumerate(blocks(len(ids), MAX_ROWS), 1)
    ]


def _groups_sheet(publication: Publication) -> Sheet:
    """Make the first sheet, which has the headings of a table of names."""
    figures = [each for level in publication.figures.values() for each in level]
    groups, colours = [each.group for each in figures], [each.group.colour for each in figures]
    levels = [number for number, level in publication.figures.items() for _ in level]
    is_numbered = all(isinstance(group.code, int) for group in groups)
    columns = [
        SheetColumn("Cluster", int if is_numbered else str, [g.code for g in groups], 9),
        SheetColumn("Name", str, [group.name for group in groups], 50),
        SheetColumn("Description", str, [group.description for group in groups], 50, wraps=True),
        SheetColumn("Colour", str, colours, 10, fills=colours),
        SheetColumn("Level", int, levels, 8),
        SheetColumn("Areas", int, [each.size for each in figures], form="#,##0"),
        SheetColumn("Share of areas", float, [each.share for each in figures], form="0.0%"),
    ]
    if publication.top.populations is not None:
        shares = [each.population_share for each in figures]
        columns += [
            SheetColumn("Population", float, [each.population for each in figures], 14, "#,##0"),
            SheetColumn("Share of population", float, shares, 14, "0.0%"),
        ]
    if any(each.whereabouts for each in figures):  # a user's description has taken its place
        columns.append(
            SheetColumn("Found in", str, [g.whereabouts for g in groups], 50, wraps=True)
        )
    return Sheet("Clusters", columns)


def _index_sheet(publication: Publication, figures: list[GroupFigures], name: str) -> Sheet:
    """Make the grand index of some groups of one level."""
    top = publication.top
    order = [j for chosen in by_domain(publication.scheme).values() for j in chosen]
    variables, forms = (
        [top.variables[j] for j in order],
        [_number_format(top.overall[j]) for j in order],
    )
    columns = [SheetColumn("Variable", str, [v.title for v in variables], 32)]
    if any(variable.domain for variable in variables):
        columns.append(SheetColumn("Topic", str, [v.domain for v in variables], 22))
    columns += [
        SheetColumn(
            f"Index {each.group.title}",
            float,
            each.index_scores[order].tolist(),
            form="#,##0",
            fills=list(map(index_shade, each.reaches[order].tolist())),
            accent=each.group.colour,
            width=14,
        )
        for each in figures
    ]
    columns += [
        SheetColumn("Unit", str, [v.shown_unit or None for v in variables], 14),
        SheetColumn("Value in all areas", float, top.overall[order].tolist(), 14, forms),
    ]
    columns += [
        SheetColumn(
            f"Value {each.group.title}",
            *(float, each.values[order].tolist(), 14, forms),
            accent=each.group.colour,
        )
        for each in figures
    ]
    return Sheet(name, columns)


def _number_format(value: float) -> str:
    """Choose Excel's format for a variable: three figures, and a decimal below 1,000."""
    size = math.floor(math.log10(abs(value))) if value and np.isfinite(value) else 0
    return "#,##0" if size > 2 else "#,##0." + "0" * min(max(2 - size, 1), 8)


def _variables_sheet(publication: Publication) -> Sheet:
    """Make the sheet of variables, as a variable table. Scores are fitted, so it has none."""
    rows = [j for j, variable in enumerate(publication.scheme.variables) if not variable.terms]
    variables = [publication.scheme.variables[j] for j in rows]
    widths = {"name": 22, "label": 32, "numerator": 28, "denominator": 20, "domain": 22}
    spelled = [replace(v, transform=v.transform or "none") for v in variables]
    columns = [
        SheetColumn(name.replace("_", " ").capitalize(), kind, cells, widths.get(name, 13))
        for name, kind, cells in table_columns(spelled)
    ]
    columns.append(SheetColumn("Calculation", str, [v.formula() for v in variables], 48))
    columns += [
        SheetColumn(f"Explained by {LEVEL_NOUNS[number]}s", float, shares[rows].tolist(), 14, "0%")
        for number, shares in publication.explained.items()
    ]
    return Sheet("Variables", columns)


def _about_sheet(publication: Publication) -> Sheet:
    """Make the sheet with the title, the credits and a guide to the others."""
    rows = {"Title": publication.title, "Credits": publication.scheme.credits} | GUIDE
    if publication.top.populations is not None:
        rows["Index"] += " Other values are means, weighted by population."
    rows = {key: text for key, text in rows.items() if text}
    rows["Made with"] = f"GeoDemo Cluster {__version__}"
    topics = SheetColumn("Topic", str, list(rows), 14)
    return Sheet("About", [topics, SheetColumn("Note", str, list(rows.values()), 100, wraps=True)])
