"""Make resources/sample/downloads again, from the Leicester sample: make_sample_downloads.py.

It lays the sample's counts out as a statistics office would. Needs geopandas and Shapely 2.1.
"""

from pathlib import Path

import geopandas
from pandas import DataFrame

SAMPLE = Path(__file__).resolve().parents[1] / "resources" / "sample"
TOLERANCE = 20  # metres, by which the shared outlines are simplified
CODE = "Output area code"
CITY = "Leicester"
REST = None  # what a table's first column leaves once its other categories are taken away

# Each table's headings, with the sample's fields that they add up. The total comes first.
TABLES: dict[str, dict[str, str | None]] = {
    "age": {
        "All usual residents": "population",
        "Children under 5": "u007",
        "Children 5 to 14": "u008 + u009",
        "Young people 15 to 24 (remainder)": REST,
        "Adults 25 to 44": "u012 + u013",
        "Adults 45 to 64": "u014 + u015",
        "Adults 65 and over": "u016 + u017 + u018 + u019",
    },
    "country_of_birth": {
        "All usual residents": "population",
        "Born in the UK or Ireland": "u042 + u043",
        "Born in the older EU": "u044",
        "Born in the newer EU": "u045",
        "Born outside the EU (remainder)": REST,
    },
    "dwelling_type": {
        "All household spaces": "household_spaces",
        "Detached houses": "u086",
        "Semi-detached houses": "u087",
        "Terraced houses": "u088",
        "Flats": "u089",
        "Mobile homes (remainder)": REST,
    },
    "economic_activity": {
        "All residents aged 16 to 74": "aged_16_74",
        "Full-time workers": "u139 + u140",
        "Part-time workers": "u137 + u138",
        "Unemployed": "u126",
        "Inactive or studying (remainder)": REST,
    },
    "industry": {
        "All residents in work": "employed",
        "Manufacturing jobs": "u143",
        "Construction jobs": "u146",
        "Retail jobs (and wholesale)": "u147",
        "Transport jobs (and storage)": "u148",
        "Hotel and food jobs": "u149",
        "IT and professional jobs": "u150 + u153",
        "Finance and property jobs": "u151 + u152",
        "Administrative jobs": "u154",
        "Public administration jobs": "u155",
        "Education jobs": "u156",
        "Health and care jobs": "u157",
        "Jobs in other industries (remainder)": REST,
    },
    "marital_status": {
        "All residents aged 16 and over": "aged_16plus",
        "Single": "u022",
        "Married (or in a civil partnership)": "u023 + u024",
        "Separated or divorced": "u025 + u026",
        "Widowed (remainder)": REST,
    },
    "population": {"All usual residents": "population", "Density: Persons per hectare": "u006"},
    "qualifications": {
        "All residents aged 16 and over": "aged_16plus",
        "Level 1 or 2 qualifications (or apprenticeship)": "u112",
        "Level 3 qualifications": "u113",
        "Graduates (level 4 and above)": "u114",
        "No or other qualifications (remainder)": REST,
    },
    "tenure": {
        "All households": "households",
        "Owner-occupiers": "u091",
        "Social renters": "u092",
        "Private renters": "u093",
        "Living rent free (remainder)": REST,
    },
    "travel_to_work": {
        "All residents in work": "employed",
        "Commuting by public transport": "u120",
        "Commuting by car (or motorcycle)": "u121",
        "Walking or cycling to work (or other means)": "u122",
        "Working from home (remainder)": REST,
    },
}


def counts(areas: DataFrame, headings: dict[str, str | None]) -> DataFrame:
    table = DataFrame({heading: areas.eval(sum_) for heading, sum_ in headings.items() if sum_})
    remainder = table.iloc[:, 0] - table.iloc[:, 1:].sum(axis=1)
    if REST in headings.values() and (remainder < 0).any():
        raise ValueError(f"The categories of {list(headings)} come to more than their total.")
    return DataFrame({heading: table.get(heading, remainder) for heading in headings})


def as_published(name: str, table: DataFrame) -> str:
    """Write a table as CSV text. Three have layouts that a plain join would trip over."""
    title, footer = "", ""
    if name == "tenure":
        table = table.rename_axis(columns="Tenure").stack().to_frame("Households")
    if name in ("age", "dwelling_type"):
        table.loc[CITY] = table.sum()
    if name == "age":
        title = f"Age structure\n2011 census: output areas of {CITY}\n\n"
        footer = "\nSource: Office for National Statistics\nOpen Government Licence v3.0\n"
    return title + table.to_csv(lineterminator="\n") + footer


def write_downloads(folder: Path) -> None:
    areas = geopandas.read_file(SAMPLE / "leicester_oa_2011.gpkg")
    boundaries, path = areas[["id", "geometry"]].copy(), folder / "leicester_boundaries.gpkg"
    boundaries.geometry = boundaries.simplify_coverage(TOLERANCE)
    path.unlink(missing_ok=True)
    boundaries.to_file(path, promote_to_multi=True, SPATIAL_INDEX="NO")
    by_code = areas.set_index("id").rename_axis(CODE).sort_index()
    for name, headings in TABLES.items():
        text = as_published(name, counts(by_code, headings))
        (folder / "tables" / f"{name}.csv").write_text(text, "utf-8", newline="")


if __name__ == "__main__":
    write_downloads(SAMPLE / "downloads")
