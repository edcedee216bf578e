"""What the name of a relation means: a link that pulls, one that pushes, or no link."""

import re
from functools import lru_cache

SYNONYM, ANTONYM, BROADER = "synonym", "antonym", "broader"
BROADER_WEIGHT = 0.25
"""A broader or merely related term says less about a word than a synonym does."""

_PREFIX = re.compile(r"^(/r/|.*[#/:](?=[^#/:]+$))")
_OPPOSES = re.compile(
    r"(is|has|near|direct|indirect|gradable)?"
    r"(ant|anto|antonym(s|y|ie|e|o|ous)?|opposites?|opposed|contrary|gegenteil|gegensatz)(of|to)?"
)
_DENIES = re.compile(
    r"(not|non|no(?=rel|link|syn)|un(?=rel|linked|similar)|dis(?=sim|tinct|joint)).*"
    r"|no|n|false|f|0+|random.*|negative|neg|different.*|irrelevant|independent|null|na|nan"
)
_RELATES = re.compile(
    r"(is|has)?(exact|broad|narrow|related|near)?"
    r"(syn|hyper|hypo|mer|mero|hol|holo|trop|cohyp|cohypo)(o?nym(s|y|e|ie)?)?(of)?"
    r"|similar(to)?|related(to)?|isa|partof|derivation|paraphrase|equivalen(t|ce)|entailment"
    r"|broader|narrower|sameas|coord|attri|event|hasa|usedfor|derivedfrom|formof|seealso"
)
_SYNONYMOUS = re.compile(
    r"|(has)?(exact|near)?syn(onym\w*)?|similar(to)?|paraphrase|equivalen(t|ce)|sameas"
    r"|alias|variant|abbreviation|acronym"
)
_AFFIRMS = re.compile(r"yes|y|true|t|10*|positive|pos")


def _key(text: str) -> str:
    return re.sub(r"[\W_]+", "", _PREFIX.sub("", text.strip()).lower())


@lru_cache(maxsize=1024)
def relation_name(text: str) -> str | None:
    """One name for each way to write a relation. None if it denies that there is a link."""
    key = _key(text)
    if _OPPOSES.fullmatch(key) or text.strip() == "!":
        return ANTONYM
    if _DENIES.fullmatch(key) or text.strip() == "-1":
        return None
    return "" if _AFFIRMS.fullmatch(key) else _PREFIX.sub("", text.strip()).lower()


def is_synonymy(relation: str) -> bool:
    """Whether it says that two terms mean the same, as a link with no type does."""
    return bool(_SYNONYMOUS.fullmatch(re.sub(r"[\W_]", "", relation)))


def is_relation(cell: str) -> bool:
    """Whether a cell, in a table with no header, is the name of a relation rather than a word."""
    key = _key(cell)
    verdicts = ("random", "none", "unrelated", "true", "false")
    known = _OPPOSES.fullmatch(key) or _RELATES.fullmatch(key) or key in verdicts
    return bool(known) or cell.startswith("/r/")
