"""Turning a variable's label into a noun phrase that can follow "more", "mostly" or "high".

Offices label a category by a fragment that leans on its table's heading, such as "Detached",
"5 to 9 years" or "Not in labor force". The rules here supply the noun. A label that none of them
knows, or that is in another language, keeps its own words.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from ..data.sensitive import is_sensitive
from ..data.variables import Variable

MAX_PHRASE_LENGTH = 48
NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NUMBER = rf"(?:\d+|{'|'.join(NUMBERS[1:])})"
_PER_CENT = re.compile(
    r"^(?:pct|pc|perc|per ?cent(?:age)?|prop|share|%)(?: of)? (?!.*:)| \(?(?:pct|%)\)?$", re.I
)
_MEASURE = re.compile(
    r"\b(?:median|mean|average|avg|per capita|density|index|ratio|rates?|score|rank)\b",
    re.I,
)
_AMOUNTS = re.compile(r"earnings|prices|rents|sales|wages|costs|values|levels|incomes|hours")
_PLURAL = re.compile(r"[\w'-]*[^\W\dsiu_]s|people|children|(?:wo)?men|staff")
_ABSTRACT = re.compile(r"\w+(?:ing|ment|ty|ness|ion|ship|[ae]nc[ey])|crime|turnout|health|growth")
_AFTER_THE_NOUN = re.compile(
    r"(?<!level) \d.*| (?:in|of|with|without|who|by|to|on|at|from|under|over|aged|per|below|above"
    r"|born|not|looking|away|or above|or higher)\b.*"
    r"|(?<=^people) .*|(?<=^households) .*|(?<=^homes) .*|(?<=^students) .*"
)
# What is counted, by the words of the label or else of its domain. Otherwise it is people.
_SUBJECTS = {
    "homes": r"dwelling|accommodation|housing|building|\bhouse\b|room|heating|structure",
    "households": r"household|\bcars?\b|vehicle|tenure|income|\b(?:own|rent)s\b|internet",
}
_AGED = r"(?:people |persons |population )?(?:aged? ?)?"
_COMMUTING = "commut|travel|journey|to work"
# Each is a pattern for the domain, one for the whole label, and the phrase. The first that fits
# is taken. {} stands for what is counted.
_RULES = (
    # Ages
    ("attend|enrol|student", rf"{_AGED}(\d[\d -]*(?:to \d+ )?)years?(.*)", r"students aged \1\2"),
    ("", rf"{_AGED}(under \d+|\d+ ?(?:to|-) ?\d+) years(?: old)?", r"people aged \1"),
    (
        "",
        rf"{_AGED}(\d+)(?: years (?:and|or) (?:over|older|more)| ?plus)",
        r"people aged \1 and over",
    ),
    ("", r"aged? ?(\d+)[ -](\d+)", r"people aged \1 to \2"),
    ("", r"aged? ?(\d.*|under .*)", r"people aged \1"),
    (
        r"\bage",
        r"(\d+ ?(?:to|-) ?\d+|\d+ ?(?:\+|and over)|under \d+|\d+(?= y))(?: years?)?",
        r"people aged \1",
    ),
    # Households and their homes
    (
        "",
        r"(?:[6-9]|six|seven|eight)(?: or more)?[ -](?:person|people)s? (?:in )?household",
        "large households",
    ),
    ("", rf"({_NUMBER})[ -](?:person|people)s?(?: in)?(?: household)?", r"\1-person households"),
    ("", r"no (?:motor )?(car|vehicle)s?\b.*", r"households without a \1"),
    ("", rf"({_NUMBER}) (?:motor )?(car|vehicle)s?\b.*", r"\1-\2 households"),
    ("", rf"({_NUMBER} or more) (?:motor )?(cars|vehicles)\b.*", r"households with \1 \2"),
    ("", rf"({_NUMBER}) (bedroom|room)s?", r"\1-\2 homes"),
    ("", rf"{_NUMBER} or more (?:bed)?rooms", r"homes with \g<0>"),
    ("", r"(.+) in (?:the )?household", r"households with \1"),
    ("", r"(?:in )?an? (.*)block of (flats|apartments).*", r"\1\2"),
    ("", r"part of (an?\b.*|another .*)", r"homes in \1"),
    ("", r"(?:an? )?(flat|apartment|caravan) or (\w+)", r"\1s or \2s"),
    ("", r"owned", "owner-occupied homes"),
    ("", r"(owner|renter) occupied", r"\1-occupied homes"),
    (
        "",
        r"(?:\S+ ){0,2}\S*(?:detached|terraced|rented|owned|occupied|vacant|crowded)",
        r"\g<0> homes",
    ),
    ("", r"(?:owned|rented) (?:outright|with|from) .*|owned outright", r"homes \g<0>"),
    ("", r"(shared|social|private) (ownership|rent|rental)", r"\1-\2 homes"),
    # Money and schooling
    ("", r"(.*income) ((?:below|above|at) .*)", r"\1s \2"),
    ("", r"(.*(?:income|rent|value)): (?:less than|under) (.*)", r"\1s under \2"),
    ("", r"(.*(?:income|rent|value)): (.*\d.*)", r"\1s of \2"),
    ("", r"(?:less than|below) (\d+\w\w grade)", r"people schooled below \1"),
    (
        "",
        r"(?:\w+ to )?(\d+\w\w grade|(?:year|grade) \d\d?)(?:,.*| or equivalent)?",
        r"people schooled to \1",
    ),
    ("", r"(some \w+)(?:, .*)?", r"people with \1"),
    ("", r"(?!no )((?:[\w']+ ){0,3}(?:degree|diploma|graduate))(?: level)?( or higher)?", r"\1s\2"),
    ("", r"level [4-8]\b.* (?:and|or) above.*", "highly qualified people"),
    # Work, and the journey to it
    ("", r"(?:employed )?(?:worked )?((?:full|part)[ -]time)(?: work)?", r"\1 jobs"),
    (_COMMUTING, r"(\w+),? as (driver|passenger)", r"\1 \2s"),
    ("", r"commut\w+ by (.+)", r"\1 commuters"),
    (
        _COMMUTING,
        r"(?:.*, )?((?:walk|cycl|carpool)ed|drove)(?! to)( alone)?(?: only)?",
        r"people who \1\2 to work",
    ),
    (_COMMUTING, r"(?!.*(?:commut|work|travel|driv|passenger))(?:by |on )?(.*)", r"\1 commuters"),
    ("", r"(.+) occupations", r"\1 jobs"),
    (
        "occupation|industr|sector",
        r"(?!.*jobs|.*(?:[eo]rs|als|ives)$)(.*?)(?:(?<=service)s)?",
        r"\1 jobs",
    ),
    # Fragments of a sentence, on any topic
    ("", r"(?:not )?(?:in|with|without|born|below|above|at|on) .*", r"{} \g<0>"),
    ("", r"household ((?:not )?\w+ed\b.*|with.*)", r"households \1"),
    ("", r"no .*", r"{} with \g<0>"),
    ("", r"liv(?:es|ing) (.*)", r"people living \1"),
    ("", r"(provid|us|driv|receiv)(?:es|ing) (?!of |and )(.*)", r"{} \1ing \2"),
    ("", r"(own|rent|work|walk|speak|look)(?:s|ing) (?!of |and |age|class)(.*)", r"{} \1ing \2"),
    ("", r"has (.*)", r"{} with \1"),
    ("", r"((?:un)?employed),? ((?:looking|away) .*)", r"\1 people \2"),
    ("", r"(?:never worked|worked|did not)\b.*", r"people who \g<0>"),
    (
        "",
        r"(?:fe)?male|.*(?:house|household|student|apprenticeship|parent|renter|owner|worker)|flat|apartment",
        r"\g<0>s",
    ),
    ("", r"never married", "never-married people"),
    ("", r"(.*)family( with.*)?", r"\1families\2"),
    ("", r"(?:\S+ ){0,2}(?:\S*[^e\W]ed|single|(?:in)?active)", r"\g<0> people"),
)


@dataclass(frozen=True)
class Phrase:
    """A variable in words that can stand in a sentence."""

    text: str
    is_counted: bool  # like "flats", which takes "fewer", and unlike "income", which takes "low"
    is_fragment: bool = False  # a count whose label has no noun that the rules know

    @property
    def is_vague(self) -> bool:
        """Whether it says little without its table, as "other means" and "level 2" do."""
        return bool(re.search(r"\b(?:an)?other\b|\blevel \d|[:…]", self.text))


@lru_cache(maxsize=2**14)
def phrase_for(variable: Variable) -> Phrase:
    """Put a variable into words. A code such as PctBach or X_001 stays as it is."""
    text = variable.title.strip()
    if not variable.label and re.fullmatch(r"[a-z\d]+(?:_[a-z][a-z\d_]*)", text):
        # A source's prefix, such as acs19_, says nothing to a reader.
        text = re.sub(r"^(?!age)[a-z]{2,}\d+ (?=[a-z]{3})", "", text.replace("_", " "))
        text = re.sub(r"\bhh(?:ol)?d?\b", "household", text)
    elif not (variable.label or variable.is_share or " " in text):
        return Phrase(_shortened(text), False)
    is_share = variable.is_share or variable.unit.startswith("%") or _PER_CENT.search(text)
    text = _in_lower_case(_PER_CENT.sub("", text) or text)
    if _MEASURE.search(text):
        return Phrase(_shortened(_plain_measure(text)), False)
    text = _with_noun(text, variable.domain) if is_share else text
    noun = _AFTER_THE_NOUN.sub("", text).rpartition(" ")[2].lower()
    if _PLURAL.fullmatch(noun) and (is_share or not _AMOUNTS.fullmatch(noun)):
        return Phrase(_shortened(text), True)
    is_fragment = variable.is_share and not _ABSTRACT.fullmatch(noun)
    return Phrase(_shortened(text), is_fragment, is_fragment)


def _in_lower_case(label: str) -> str:
    """Drop the capitals that only begin a label, or that begin all of its words."""
    words = label.split(" ")
    is_title = all(word[:1].isupper() for word in words if len(word) > 3)
    for k, word in enumerate(words if is_title else words[:1]):
        if re.fullmatch(r"A|[^\W\d_][a-z'’,:-]+", word) and not _names_a_people(word):
            words[k] = word.lower()
    return " ".join(words)


def _names_a_people(word: str) -> bool:
    """Tell whether a word is one such as "Indian" or "Muslim", which keeps its capital."""
    return bool(re.search(r"(?:an|i|sh|ese|im|du|kh|ic|ist|ck|ite)$", word)) and is_sensitive(word)


def _plain_measure(text: str) -> str:
    """Leave out what a name can do without: "median total income weekly" is "income"."""
    text = re.sub(r" (?:of persons|weekly|monthly|annual)$|\btotal ", "", text)
    text = re.sub(r"(?<=payment)$", "s", text)
    return re.sub(r"^(?:median|mean|average) (?!age\b|number\b)", "", text)


def _with_noun(text: str, domain: str) -> str:
    """Give a share's label the noun that it lacks."""
    for topic, pattern, phrase in _RULES:
        if re.search(topic, domain, re.I) and (match := re.fullmatch(pattern, text, re.I)):
            cued = (
                subject
                for words in (text, domain)
                for subject, cue in _SUBJECTS.items()
                if re.search(cue, words, re.I)
            )
            text = match.expand(phrase.format(next(cued, "people")))
            text = " ".join(re.sub(r"(?<=aged )(\d+) ?- ?", r"\1 to ", text).split())
            return re.sub(r"^\d(?=-[a-z])", lambda digit: NUMBERS[int(digit[0])], text)
    return f"{text} residents" if " " not in text and _names_a_people(text) else text


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_PHRASE_LENGTH else text[: MAX_PHRASE_LENGTH - 1] + "…"
