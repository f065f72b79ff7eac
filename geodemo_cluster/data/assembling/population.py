"""Which count is the population: everyone, and not households or one group of people."""

import re
from collections.abc import Sequence

import numpy as np

from .candidates import TableStudy
from .census_table import CensusColumn
from .wording import TOTAL, own_level, text_of

_PEOPLE = re.compile(
    r"""\b(?:(?:tot)?pop(?:ulation)?\d*|persons|people|residents|inhabitants|einwohner\w*|bevölkerung
    |personen|habitantes?|habitants|personnes|poblaci[oó]n|pobtot|personas|popolazione|população
    |pessoas|inwoners|bevolking|befolkning|ludność)\b|人口""",
    re.VERBOSE | re.IGNORECASE,
)
_THINGS = re.compile(
    r"""\b(?:households?|dwellings?|famil(?:y|ies)|housing|homes|occupied|haushalt\w*|wohnung\w*
    |m[eé]nages|logements|hogares|viviendas|huishoudens)\b|世帯""",
    re.VERBOSE | re.IGNORECASE,
)
_SOME = re.compile(
    r"""\b(?:aged?|years?|over|under|(?:fe)?males?|(?:wo)?men|employ\w*|work\w*|labou?r|civilian
    |citizens?|born|students?|density)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_OF_PEOPLE = re.compile(
    r"""\b(?:(?:fe)?males?|(?:wo)?men|männlich|weiblich|hommes|femmes|hombres|mujeres|mannen
    |vrouwen|homens|mulheres|maschi|femmine)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_PRESENT = re.compile(r"\b(?:night|daytime|present|de facto)\b", re.IGNORECASE)
SAME = 0.01  # totals of one population differ by this much once they are perturbed
NEARLY_ALL = 0.9  # of the population, in a count of people such as those whose income is known


def find_population(studies: Sequence[TableStudy]) -> CensusColumn | None:
    """The largest total, if its words or those of a total nearly as large show it to be people."""
    means, kinds = {}, {}
    most_areas = max(study.tables[0].matched_count for study in studies)
    for study in studies:
        if study.tables[0].matched_count >= NEARLY_ALL * most_areas:
            for column in study.totals:
                table = next(table for table in study.tables if column in table.columns)
                means[column] = float(np.nanmean(table.for_areas(column)))
                kinds[column] = _kind(study, column)
    people = max((means[c] for c in means if kinds[c] == "people"), default=None)
    homes = max((means[c] for c in means if kinds[c] == "things"), default=np.nan)

    def fits(column: CensusColumn) -> bool:
        if kinds[column] == "people":
            return True
        if people is not None:
            return kinds[column] == "total" and NEARLY_ALL <= people / means[column] <= 1 + SAME
        return kinds[column] == "total alone" and 1.5 < means[column] / homes < 6

    kinds = {c: "total" if k == "total alone" and people else k for c, k in kinds.items()}
    fitting = list(filter(fits, means))
    largest = max((means[column] for column in fitting), default=0)
    # A larger count of some people shows that none of these is everyone.
    if any(kinds[c] == "some people" and means[c] > (1 + SAME) * largest for c in means):
        return None
    # Those who live there, rather than those who were present, though these may be more.
    residents = [
        c for c in fitting if "resident" in text_of(c) and means[c] >= NEARLY_ALL * largest
    ]
    if any(_PRESENT.search(text_of(column)) for column in fitting) and residents:
        return max(residents, key=means.__getitem__)
    return next((column for column in fitting if means[column] >= (1 - SAME) * largest), None)


def _kind(study: TableStudy, column: CensusColumn) -> str:
    """Say what a count is of, by its own words, its table's titles, or its parts' words."""
    own, parts = own_level(column), [part for each in study.parts_of(column) for part in each]
    is_largest = column is study.largest
    is_bare = not own or (is_largest and bool(TOTAL.search(text_of(column))))
    words = text_of(column) if own and not TOTAL.search(text_of(column).partition(" ")[2]) else own
    words = own if _PEOPLE.search(own) else words
    if not (_PEOPLE.search(words) or _THINGS.search(words)) and is_bare:
        words = " ".join(study.tables[0].titles)
    if _THINGS.search(words):
        return "things"
    if _PEOPLE.search(words):
        return "some people" if _SOME.search(words) else "people"
    if not is_bare:
        return ""
    if parts and all(_THINGS.search(own_level(part)) for part in parts):
        return "things"
    below = [*map(own_level, study.counts), *map(text_of, parts)]
    if any(map(_OF_PEOPLE.search, below)) and not any(map(_THINGS.search, below)):
        return "people"
    return "total" if parts else "total alone"
