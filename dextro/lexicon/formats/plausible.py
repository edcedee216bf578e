"""Refuse prose, code and logs, which would otherwise pass for plain lines of words."""

import re
from collections.abc import Callable

from dextro.errors import InputError, quoted
from dextro.lexicon.formats.base import Peek

_CODE = re.compile(
    r"(\S;|[{}])$|\s(:?=|==|=>|->|[+\-|]=)\s|\w=[\w\"']|\w\([^)]*\)?[:;,.]|\w\(\)|^\w+\("
)
_CODE_WORD = re.compile(r"(import|from|def|class|return|package|using|const|let|var|func) [\w.]+")
_LOG = re.compile(r"\d\d:\d\d:\d\d|\d{4}-\d\d-\d\d|\b(DEBUG|INFO|WARN(ING)?|ERROR)\b| \.\.\.$")
_SENTENCE_MARK = re.compile(r"[^\W\d]{3}[.!?]($|\s+[^\W\d_a-z])|\w[\u3002\uff0c\uff01\uff1f]")
_FUNCTION_WORD = re.compile(
    r"(?i)(?<!\S)(the|of|and|to|is|that|with|was|are|for|it|you|der|die|das|und|ist|nicht"
    r"|le|la|les|des|et|est|que|el|los|del|una|che|di|het|een|\u0438|\u0432|\u043d\u0435)(?!\S)"
)
_DIRECTIVE = re.compile(rb'\A#! ?/.*|^# ?(include ?[<"]|ifndef [A-Z_]).*', re.MULTILINE)
_SENTENCE_WORDS = 6
_MOST_ODD_LINES = 0.3


def refuse_other_text(peek: Peek, delimiter: str | None) -> None:
    """For a file with no header, weights or relations, so that nothing marks it as a lexicon."""
    lines = [line[:2000] for line in peek.lines]
    tests: dict[str, Callable[[str], object]] = {
        "a log": _LOG.search,
        "source code": lambda line: _is_code(line, delimiter),
        "prose": lambda line: _is_prose(line, delimiter),
    }
    found = {kind: list(filter(test, lines)) for kind, test in tests.items()}
    if directive := _DIRECTIVE.search(peek.head):
        kind, line = "source code", directive[0].decode(errors="replace")
    elif len(set().union(*found.values())) > _MOST_ODD_LINES * len(set(lines)):
        kind = max(found, key=lambda kind: len(found[kind]))
        line = found[kind][0]
    else:
        return
    raise InputError(
        f"{peek.source} looks like {kind}, not a lexicon: it has the line {quoted(line)}. If it is "
        "one, name its layout with --layout: adjacency for words divided by blanks, edges for a "
        "table, or groups."
    )


def _is_code(line: str, delimiter: str | None) -> bool:
    bare = line.rstrip(";") if delimiter == ";" else line
    return bool(
        _CODE.search(bare) or (_CODE_WORD.match(line) and re.search(r"[.(:=]|import", line))
    )


def _is_prose(line: str, delimiter: str | None) -> bool:
    """Whether it reads as a sentence, which a term or a list of neighbours seldom does."""
    if delimiter:
        cells = line.split(delimiter)
        return any(len(cell.split()) > _SENTENCE_WORDS and _is_prose(cell, None) for cell in cells)
    words = len(line.split())
    little_words = len(_FUNCTION_WORD.findall(line))
    if words >= _SENTENCE_WORDS and little_words >= max(2, words / 12):
        return True
    marks = len(_SENTENCE_MARK.findall(line)) + len(re.findall(r"[^\W\d], ", line))
    return marks >= max(1, words / 25) and (words >= 4 or not line.isascii())
