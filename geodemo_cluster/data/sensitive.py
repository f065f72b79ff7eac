"""Recognising the topics by which no group of people is named unless a person chooses to."""

import re
import unicodedata
from functools import lru_cache

# Each pattern matches whole words, in lower case and without accents. Words of the larger
# European languages follow the English ones.
TOPICS = {
    "ethnicity or race": r"""
        \w*ethni\w* | eth | races? | racial\w* | minorit\w* | ba?me | bipoc | poc | of\ colou?r
        | (?:non)?(?:whites?|blacks?)(?!\ collar) | wht | blk | colou?red | caucasians?
        | (?:non)?hisp\w* | latin[oax]s? | indig | indigen\w* | aborigin\w* | atsi | aian | nhpi
        | natives? | first\ nations? | islanders? | inuit | metis | maori | pasifika
        | pacific\ peoples? | ancestr\w* | castes? | tribes? | tribal | roma | gyps\w+
        | travell?ers? | etni\w* | raza | raca | afro\w* | autochto\w+
        | (?:pret|pard|branc)[oa]s? | mixed(?!\ (?:use|tenure|farm|forest|wood|hous|land|mode))""",
    "religion": r"""
        \w*relig\w* | faiths? | denominations? | church\w* | christian\w* | \w*[ck]at?holi\w+
        | protestant\w* | anglican\w* | orthodox | baptists? | methodists? | presbyterian\w*
        | lutheran\w* | pentecostal\w* | evangeli\w+ | mormons? | muslim\w* | moslems? | islam\w*
        | hindu\w* | sikh\w* | jew(?:s|ish)? | judaism | buddhis\w+ | jains? | atheis\w+ | secular
        | konfession\w* | musulman\w*""",
    "birthplace or nationality": r"""
        (?:foreign|uk|us|eu|overseas)?born | birth\ ?places? | (?:country|place|region)\ of\ birth
        | cob | bplp | fb | im[mg]
        | nativity | foreign\w* | overseas | abroad | (?:non\ )?eu | origins?
        | nationalit\w+ | nationals | national\ identity | (?<!senior\ )(?:non)?citizen\w*
        | naturali[sz]\w+ | passports? | \w*migra[nc]\w* | \w*migrat\w* | immigr\w* | refugees?
        | asylum | (?:year|age)\ of\ arrival | length\ of\ residence | expat\w*
        | ausland\w* | auslaend\w* | staatsang\w+ | geburtsland | \w*herkunft\w* | etranger\w*
        | extranjer\w+ | estrangeir\w+ | stranier\w+ | nacionalidad\w* | cittadinanza
        | \w*herkomst\w* | allochto\w+ | \w*westers\w* | geboorteland | utrikes\w*
        | \w*nvandr\w+""",
    "a people or a language": r"""
        (?:african|asian|european|american|indian|australian|mexican|cuban|dominican|korean|german
        |italian|russian|ukrainian|romanian|bulgarian|lithuanian|albanian|nigerian|ghanaian|syrian
        |iranian|jamaican|haitian|moroccan|algerian|hawaiian|samoan|tongan|salvadoran|puerto\ rican
        |pakistani|bangladeshi|somali|iraqi|afghan|filipino|arab|greek|tamil|turk|kurd)s?
        | (?:chin|japan|vietnam|portugu|leban|canton|nepal|sudan)ese | caribbean | africa | asia
        | (?:brit|engl|ir|scott|pol|span|turk|kurd)ish | welsh | french | dutch | gaelic
        | arabic | mandarin | urdu | p[au]njabi | bengali | gujarati | hindi | tagalog""",
    "language": r"""
        languages? | lang | \w*lingu\w+ | speak\w* | spoken | mother\ tongue | lep | esl
        | langues? | \w+ophones? | \w*sprach\w* | idiomas? | lenguas? | habla\w*""",
    "disability": r"""
        disab\w* | handicap\w* | impair\w* | blind | deaf | wheelchair\w* | autis\w+ | llti
        | limiting | activit\w+\ (?:are\ )?(?:not\ )?limit\w+ | limited\ a\ (?:lot|little)
        | long\ term\ (?:sick|ill|health)\w* | permanently\ sick | illness\w* | incapacit\w+
        | need\w*\ (?:for\ )?assist\w* | special\ (?:educational\ )?needs
        | (?:hearing|vision|cognitive|ambulatory|care|living|learning)\ difficult\w+
        | \w*behinder\w+ | discapac\w+ | deficienc\w+ | invalidit\w+ | arbeidsongeschikt\w*""",
    "sexuality": r"""
        \w*se[xk]s?u[ae]l\w* | gay | lesbians? | lgb\w* | queer | same\ sex | transgender\w*
        | trans\ (?:m[ae]n|wom[ae]n) | non\ ?binary | gender\ identity""",
}
_SENSITIVE = re.compile(rf"\b(?:{'|'.join(TOPICS.values())})\b", re.VERBOSE)
# "American Community Survey" and "Scottish Index of ..." name a source, and no people.
_SOURCE = re.compile(
    r"\w+(?:an|sh) (?:community survey|bureau|ind(?:ex|ices) of|standard|stat\w+cs)"
)
_BETWEEN_WORDS = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_RUN_ON_PREFIX = re.compile(r"\b(?:pct|perc(?:ent)?|prop|share|pop|num|tot)(?=\w{3})")


@lru_cache(maxsize=2**15)
def is_sensitive(*texts: str) -> bool:
    """Tell whether any label or field name, such as PctBlack, is about one of the `TOPICS`."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", " ".join(texts)))
    words = _SOURCE.sub("", _BETWEEN_WORDS.sub(" ", plain).casefold())
    return bool(_SENSITIVE.search(f"{words} . {_RUN_ON_PREFIX.sub('', words)}"))
