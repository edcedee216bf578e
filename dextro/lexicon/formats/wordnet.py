"""Lexicons from WordNet's `data.*` files, in a folder or an archive."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, product

import numpy as np

from dextro.errors import InputError
from dextro.files.streams import Source
from dextro.lexicon.builder import EdgeBuilder
from dextro.lexicon.formats.base import Bulk, Layout, Peek
from dextro.lexicon.relations import ANTONYM

_PARTS = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
_POINTERS = {
    "@": "hypernym",
    "~": "hyponym",
    "&": "similar",
    "+": "derivation",
    "$": "verb group",
    "^": "see also",
    "!": ANTONYM,
}
_RICH = ("synonym", "hypernym", "hyponym", "similar", "derivation", "verb group", "see also")
KINDS = {
    "synonyms": _RICH[:1],
    "all": _RICH[:3],
    "rich": _RICH,
    "antonyms": (ANTONYM,),
    "full": (*_RICH, ANTONYM),
}
_PER_BYTE = 6  # Of the data files, whose synsets are all held as Python objects.
_BYTES_PER_LINK = 8  # The data files give about one link for this many bytes.
_MARKER = re.compile(r"\([a-z]+\)$")  # An adjective's position, as in `galore(ip)`.


def add_wordnet(source: Source, kind: str, builder: EdgeBuilder) -> None:
    """Lower-cased words. A pointer links every word of its synset to every word of its target."""
    if kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind of WordNet lexicon: use {', '.join(KINDS)}.")
    lemmas: dict[str, list[str]] = {}
    pointers: dict[str, list[tuple[str, str]]] = {relation: [] for relation in KINDS[kind]}
    size = 0
    for part, tag in _PARTS.items():
        data = _data_file(source, f"data.{part}")
        with data.open() as stream:
            text = stream.file.read().decode("utf-8", "replace")
        size += len(text)
        builder.make_room(_PER_BYTE * size, size // _BYTES_PER_LINK)
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip() and not line.startswith(" "):  # The licence is indented.
                try:
                    offset, words, links = _synset(line)
                except (ValueError, IndexError):
                    raise InputError(f"{data}, line {number} is not a WordNet synset.") from None
                lemmas[tag + offset] = words
                for relation, target in [("synonym", tag + offset), *links]:
                    if relation in pointers:
                        pointers[relation].append((tag + offset, target))

    codes = iter(builder.encode([word for words in lemmas.values() for word in words]).tolist())
    coded = {key: [next(codes) for _ in words] for key, words in lemmas.items()}
    for relation, synset_pairs in pointers.items():
        try:
            pairs = chain.from_iterable(product(coded[a], coded[b]) for a, b in synset_pairs)
            heads, tails = np.fromiter(chain.from_iterable(pairs), np.int32).reshape(-1, 2).T
        except KeyError as error:
            raise InputError(f"{source} lacks the synset {error}: a data file is cut.") from None
        # In the full lexicon a synonym counts twice, as if `synonyms` were added to `rich`.
        weights = np.full(len(heads), 1 + (relation == "synonym")) if kind == "full" else None
        builder.add(heads, tails, weights, builder.relation_codes([relation]).repeat(len(heads)))


def _synset(line: str) -> tuple[str, list[str], list[tuple[str, str]]]:
    fields = line.partition(" | ")[0].split()
    after_words = 4 + 2 * int(fields[3], 16)
    words = [_MARKER.sub("", word).lower() for word in fields[4:after_words:2]]
    return fields[0], words, list(_pointers(fields[after_words + 1 :], int(fields[after_words])))


def _pointers(fields: list[str], count: int) -> Iterator[tuple[str, str]]:
    for index in range(0, 4 * count, 4):
        symbol, offset, tag = fields[index : index + 3]
        if symbol in _POINTERS:
            yield _POINTERS[symbol], ("a" if tag == "s" else tag) + offset


def _data_file(source: Source, name: str) -> Source:
    if source.location.is_folder():
        places = (source.location / name, source.location / "dict" / name)
        if found := [place for place in places if place.exists()]:
            return Source(found[0])
    elif members := [one for one in source.members() if one.rpartition("/")[2] == name]:
        return Source(source.location, members[0])
    raise InputError(f"{source} holds no {name}. Give WordNet's folder, or its zip or tar archive.")


def _recognises(peek: Peek) -> bool:
    in_folder = "dict" in peek.members and (peek.source.location / "dict" / "data.noun").exists()
    return in_folder or any(name.rpartition("/")[2] == "data.noun" for name in peek.members)


WORDNET = Layout(
    "wordnet",
    "WordNet, as the name `wordnet` reads it",
    _recognises,
    lambda source: iter([Bulk(partial(add_wordnet, source, "full"))]),
)
