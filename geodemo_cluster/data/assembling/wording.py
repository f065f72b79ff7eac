"""Short labels and domains, from the long labels that statistics offices give their columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from .census_table import CensusColumn

LONGEST_LABEL = 36  # that leaves room in a draft name for a second
MEASURE = re.compile(
    r"""\b(?:m[eé]dian[ae]?|mean|average|avg|moyenn?e?|media|durchschnitt\w*|rates?|ratio|taux|tasa
    |gemiddeld\w*|index|rank|score|density|densit[eé]|densidad|\w*dicht(?:e|heid)
    |per\ (?:capita|\d|sq|km|hectare))\b""",
    re.VERBOSE | re.IGNORECASE,
)
PER_CENT = re.compile(
    r"%|\b(?:per\ ?cent\w*|pct|prozent|anteil|pourcentage|porcentaje)\b", re.IGNORECASE
)
PER_LAND = re.compile(r"\bper (?:sq(?:uare|\.)? \w+|km[2²]|hectare|acre)\b", re.IGNORECASE)
TOTAL = re.compile(r"\b(?:tot|totals?|all|insgesamt|gesamt|ensemble|totaa?l[et]?)\b", re.IGNORECASE)
UNKNOWN = re.compile(
    r"\b(?:not (?:stated|answered|applicable|specified|known)|unknown|does not apply)\b",
    re.IGNORECASE,
)
NOT_ASKED = re.compile(r"does not apply|not applicable", re.IGNORECASE)
ALL_HOMES = re.compile(
    r"(?:(?:all|total|number of|occupied|private) )*(?:households|dwellings)", re.IGNORECASE
)
OF_PEOPLE = re.compile(r"\b(?:persons|people|residents|population|(?:fe)?males)\b", re.IGNORECASE)
ENDS_IN_HOMES = re.compile(r"(?<! in )\b(?:households|dwellings)$", re.IGNORECASE)
OF_HOMES = re.compile(
    r"\b(?:households?|dwellings?|cars?|vans?|rent\w*|own(?:ed|ers?)|(?:bed)?rooms?|heating)\b",
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Z]+\d+_\d+[A-Z]*")
_BETWEEN_LEVELS = re.compile(r"!!|[:;](?:\s+|$)|:(?=!!)")
_FILLER = re.compile(
    r"(?:percent )?(?:estimate|percent|total|value|measures|number|count|observation|%)",
    re.IGNORECASE,
)
_VAGUE = re.compile(
    r"other|none|yes|no|one|two|three|four|five|(?:\w+ )?or more|elsewhere|not \w+",
    re.IGNORECASE,
)
_NUMBERING = re.compile(r"^(?:\d+\.|(?:[A-Z]\d[\d.]*(?:,| and)? )+)\s*(?=[A-Z])")
_ASIDE = re.compile(
    r"\s*\([^()]*\)|,? (?:including|for example)\b.*| in the past \d+ months", re.IGNORECASE
)
# What follows it is what is measured, such as "income is below the poverty level".
_WHOSE = re.compile(r"^percent(?:age)? of .*? whose ", re.IGNORECASE)
_LIST_BREAK = re.compile(
    r",(?= )|(?<!,) (?:and|or) (?!over|more|less|above|higher|below|under|long-term)"
)
AGE_OR_SEX = re.compile(r"(?:fe)?males?|(?:wo)?men|.*\d.* years.*|aged? .*\d.*", re.IGNORECASE)
_LOOSE_ENDS = re.compile(
    r"^(?:(?:Total|Tot|Number of|Count of) )+|(?: (?:Total|Tot|with|and|etc))+$"
)


@dataclass(frozen=True)
class Words:
    label: str
    domain: str  # empty if the label's own path has none
    is_clear: bool  # whether it can stand in a cluster's name


def levels_of(column: CensusColumn) -> list[str]:
    """Split a label such as "Estimate!!Total:!!Renter occupied" into its levels."""
    text = "!!".join(column.labels or [column.heading])
    if " " not in text and not _CODE.fullmatch(text):  # Age_groups_0_4_years, or AantalInwoners
        text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|_\d_(?=\d+_(?:to|years_and)_)", "_", text)
        text = re.sub(r"(?<=\d)_(?=\d)", "-", text).replace("_", " ")
    return [level for each in _BETWEEN_LEVELS.split(text) if (level := each.strip(" :"))]


def text_of(column: CensusColumn) -> str:
    """All the words of a column's label."""
    return " ".join(levels_of(column))


def own_level(column: CensusColumn) -> str:
    """The last level of a column's label that says something."""
    return ["", *_telling(levels_of(column))][-1]


def _telling(levels: list[str]) -> list[str]:
    return [level for level in levels if not _FILLER.fullmatch(level)]


def describe_parts(parts: Sequence[CensusColumn], base: CensusColumn) -> list[Words]:
    """Label the parts of a total, in full where short labels would not tell them apart."""
    found = [describe_share(part, base, parts) for part in parts]
    labels = [words.label for words in found]
    return [
        words if labels.count(words.label) == 1 else Words(own_level(part), words.domain, False)
        for part, words in zip(parts, found, strict=True)
    ]


def describe_share(
    column: CensusColumn, base: CensusColumn | None, siblings: Sequence[CensusColumn]
) -> Words:
    """Label a count by what sets it apart from its base, and from the base's other parts."""
    levels, others = _telling(levels_of(column)), [_telling(levels_of(s)) for s in siblings]
    of_base = levels_of(base) if base else []
    if _is_run_on(column):
        return _describe_run_on(levels[0], [each[-1] for each in others if each], of_base)
    shared = _shared_start(others)
    context = [level for level in levels[:-1] if level in of_base or level in shared]
    own_levels = [level for level in levels if level not in context] or [column.heading]
    firsts = [each[len(context)] for each in others if len(each) > len(context)]
    own = own_levels[0] if firsts.count(own_levels[0]) == 1 else own_levels[-1]
    above = [level for level in levels if level != own]
    nearest = [level for level in context or above if not TOTAL.match(level)] or above
    return _as_words(own, ["", *nearest][-1], [*above, ""][0])


def _is_run_on(column: CensusColumn) -> bool:
    """Whether its label is like Age_groups_0_4_years, whose levels nothing marks."""
    return len(_telling(levels_of(column))) == 1 and "_" in "".join(
        column.labels or [column.heading]
    )


def _shared_start(sequences: Sequence[list[str]]) -> list[str]:
    columns = zip(*sequences, strict=False) if len(sequences) > 1 else ()
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns)]


def neighbours_of(column: CensusColumn, columns: Sequence[CensusColumn]) -> list[CensusColumn]:
    """The columns whose run-on labels begin with the same two words, if that leaves it its own."""
    start = text_of(column).split()[:2]
    alike = [each for each in columns if text_of(each).split()[:2] == start]
    shared = _shared_start([text_of(each).split() for each in alike])
    return alike if _is_run_on(column) and len(shared) < len(text_of(column).split()) - 1 else []


def _describe_run_on(text: str, siblings: list[str], of_base: list[str]) -> Words:
    """Keep the words between the start that its siblings share and the end that its base has."""
    words, base = text.split(), " ".join(of_base).split()
    start = min(len(_shared_start([each.split() for each in siblings])), len(words) - 1)
    stop = max(len(words) - len(_shared_start([words[::-1], base[::-1]])), start + 1)
    domain = words[len(_shared_start([words, base])) : start]
    if all(map(TOTAL.fullmatch, words[start:stop])):  # "Christianity Total" is Christianity
        start, domain = 0, []
    return _as_words(" ".join(words[start:stop]), " ".join(words[:start]), " ".join(domain))


def describe_measure(column: CensusColumn, titles: Sequence[str]) -> Words:
    """Label a median, a percentage or a density. A bare "%" takes its table's last title."""
    levels = [level for level in _telling(levels_of(column)) if re.search(r"[^\W\d]", level)]
    if not levels and titles:
        levels = _BETWEEN_LEVELS.split(titles[-1])
    *context, own = levels or [column.heading]
    kinds = [level for level in context if MEASURE.search(level) or PER_CENT.search(level)]
    if kinds and len(levels) == 2 and " per " in own:  # Density: Persons per hectare
        return _as_words(kinds[0], "", kinds[0])
    if kinds and not MEASURE.search(own):
        own = f"{_tidied(_WHOSE.sub('', kinds[-1]), 60)}: {own}"
    return _as_words(own, ["", *context][-1], [*context, ""][0])


def _as_words(own: str, context: str, domain: str) -> Words:
    """Shorten a label. One such as "Other" or "+1" says nothing alone, and gains its context."""
    label = _tidied(own, LONGEST_LABEL)
    words = set(re.findall(r"[^\W\d]{3,}", label.casefold())) - {"more", "less", "than", "and"}
    is_vague = not (words or label.isalpha()) or bool(_VAGUE.fullmatch(label))
    if is_vague and context:
        label = f"{_tidied(context, LONGEST_LABEL - len(label) - 2)}: {label}"
    is_clear = len(label) <= LONGEST_LABEL and bool(context or not is_vague)
    return Words(label, tidy_domain(domain), is_clear and not UNKNOWN.search(own))


def with_topic(label: str, domain: str) -> str:
    """Put its topic before a short label that shares no word with it, such as "Europe"."""
    texts = (text.casefold().replace("born", "birth") for text in (label, domain))
    own, topic = (set(re.findall(r"\b\w{4}", text)) for text in texts)
    return label if own & topic or len(label) > LONGEST_LABEL else f"{domain}: {label}"


def tidy_domain(text: str) -> str:
    """A heading for reports, without a table's number or its "by sex"."""
    text = re.sub(r"^(?:Table )?\w*\d\w*\s*[-–:]\s+| by .*", "", text)
    return _tidied(text, 50)


def _tidied(text: str, longest: int) -> str:
    """Drop numbering and asides, and then the last items of a list, until the text is short."""
    text = _LOOSE_ENDS.sub("", _NUMBERING.sub("", text)).replace(" -- ", ", ")
    text = re.sub(r"^[-–] | [-–]$", "", _ASIDE.sub("", text).strip()) or text
    is_shouted = text.isupper() and len(text) > 3 and not re.search(r"[A-Z]\d", text)
    text = text.capitalize() if is_shouted else text[:1].upper() + text[1:]
    if len(text) > longest:
        text = re.sub(r" (?:alone|population|in household)$", "", text)
    if len(text) > longest >= len(bare := text.removesuffix(" occupations")):
        return bare
    cuts = [match.start() for match in _LIST_BREAK.finditer(text)]
    fitting = [cut for cut in cuts if 4 < cut <= longest]
    if len(text) <= longest or not fitting:
        return text
    # Draft names put commas between labels, so a label is better without its own.
    kept = text[: next((cut for cut in fitting if text[cut] == ","), fitting[-1])]
    noun = _shared_noun(kept, text[cuts[-1] :])
    while noun and len(f"{kept} {noun}") > longest and fitting[0] < len(kept):
        kept = text[: max(cut for cut in fitting if cut < len(kept))]
    return f"{kept} {noun}" if noun and len(f"{kept} {noun}") <= longest else kept


def _shared_noun(kept: str, last_item: str) -> str:
    """Find the noun that ends a list and belongs to all its items, as in "A, B and C workers"."""
    *before, noun = re.sub(r"^,? (?:(?:and|or) )?", "", last_item).split()
    is_plural, has_own = (bool(re.search(r"[^su]s$", each)) for each in (noun, kept))
    lacks_noun = re.search(r"\b(?:an?|the) \w+ed$", kept)
    return noun if before and not has_own and "," not in kept and (is_plural or lacks_noun) else ""
