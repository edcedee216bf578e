"""Which column of a table holds the texts, and names that clash with no other."""

from collections.abc import Sequence

from dextro.errors import InputError, quoted
from dextro.files.text import header_key

TEXT = "text"
JSON_TEXT = {b"dextro": b"json"}
"""The metadata of a column whose values have no one type, and so are kept as JSON."""
_USUAL = ["texts", "mention", "query", "sentence", "phrase", "term", "title", "jobtitle", "name"]
_USUAL += ["description", "content", "document", "body"]
_MOST_LISTED = 30


def candidates(names: Sequence[str], wanted: str | None) -> list[int]:
    """The columns that could be the wanted one or, if none is named, that sound like texts."""
    exact = [index for index, name in enumerate(names) if name == (wanted or TEXT)]
    keys = [header_key(name) for name in names]
    for sought in [[header_key(wanted)]] if wanted else [[TEXT], _USUAL]:
        if found := exact or [index for index, key in enumerate(keys) if key and key in sought]:
            return found
    return []


def choose(
    names: Sequence[str], wanted: str | None, origin: object, textual: Sequence[int] | None = None
) -> int:
    """`textual` lists the columns of strings, in a table that has types."""
    found = candidates(names, wanted)
    if textual is not None and not wanted:
        found = [index for index in found if index in textual] or list(textual)
    if len(found) == 1:
        return found[0]
    listed = ", ".join(map(quoted, names[:_MOST_LISTED])) + ", ..." * (len(names) > _MOST_LISTED)
    if wanted:
        count = "more than one" if found else "no"
        raise InputError(f"{origin} has {count} column {quoted(wanted)}. It has: {listed}.")
    headless = " If its first line is no header, add one." if textual is None and not found else ""
    raise InputError(
        f"{origin} does not show which column holds the texts. Pass --column with one of: "
        f"{listed}.{headless}"
    )


def free_names(added: Sequence[str], taken: Sequence[str]) -> list[str]:
    """The added names or, if any is taken, all of them with the first number that is free."""
    names, number = list(added), 1
    while not set(names).isdisjoint(taken):
        number += 1
        names = [f"{name}_{number}" for name in added]
    return names


def distinct(names: Sequence[str]) -> list[str]:
    """A name that repeats gets a number."""
    kept: list[str] = []
    for name in names:
        kept += free_names([name], [*kept, *names]) if name in kept else [name]
    return kept
