"""Spare a tokenizer the words that it has read before, where that changes no token.

Most of a corpus is repeats of few words, and looking one up is many times faster than reading it.
"""

import json
import re
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from dextro.kernels.rows import ranges
from dextro.text.index import hashes_of, members, starts_of

Encode = Callable[[pl.Series], tuple[np.ndarray, np.ndarray]]
"""Gives how many tokens each text has, and all their ids in order."""
Split = Callable[[pl.Series], pl.Series]
"""Gives a list of words for each text. Their tokens, one word after another, are the text's."""

_SLOTS = 1 << 20
_MOST_BYTES = 8 << 20  # Of the remembered words and their tokens.
_PER_WORD = 24
_FENCE = "~"
_WORDS_PER_LINE = 40

_START = "\u2581"  # SentencePiece's sign for a space.
_MARKS_STARTS = [
    {"type": "Prepend", "prepend": _START},
    {"type": "Replace", "pattern": {"String": " "}, "content": _START},
]
_SPANS_WORDS = re.compile(f"[^{_START}]{_START}")
_UNSPACED = re.compile("[!-}]+")  # ASCII, but for blanks and the fence.
_BLIND_TO_NEIGHBOURS = {"BertNormalizer", "Lowercase", "StripAccents", "NFC", "NFD", "NFKC", "NFKD"}
_DROP_SPACES = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}


def wordwise(library: Any, encode: Encode) -> Encode:
    """`encode`, made faster if the library's tokenizer is known to read each word by itself."""
    added = [token.content for token in library.get_added_tokens_decoder().values()]
    if not (split := _splitter(library, added)):
        return encode
    if len(fence := encode(pl.Series([_FENCE]))[1]) == 1:
        encode = partial(_many_to_a_line, encode, int(fence[0]), added)
    return partial(_by_words, split, _Memory(encode).tokens)


def _by_words(split: Split, encode: Encode, texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    lists = split(texts)
    sizes, ids = encode(lists.explode())
    return np.diff(starts_of(sizes)[starts_of(lists.list.len().to_numpy())]), ids


def _many_to_a_line(
    encode: Encode, fence: int, added: list[str], words: pl.Series
) -> tuple[np.ndarray, np.ndarray]:
    """Join words, with a fence after each, as a lone word costs the library twice as much."""
    alone = words.str.contains_any([_FENCE, *added]) | words.str.contains(f"(^|{_START})$")
    fenced = words.filter(~alone).to_list()
    spans = ranges(len(fenced), _WORDS_PER_LINE)
    lines = [f" {_FENCE} ".join(fenced[start:stop]) + f" {_FENCE}" for start, stop in spans]
    ids = encode(pl.Series(lines, dtype=pl.String))[1]
    if len(ends := np.flatnonzero(ids == fence)) != len(fenced):  # A word reads as a fence.
        return encode(words)
    other_sizes, other_ids = encode(words.filter(alone))
    sizes, is_alone = np.empty(len(words), np.int64), alone.to_numpy()
    sizes[~is_alone], sizes[is_alone] = np.diff(ends, prepend=-1) - 1, other_sizes
    merged, of_others = np.empty(sizes.sum(), np.int32), np.repeat(is_alone, sizes)
    merged[~of_others], merged[of_others] = ids[ids != fence], other_ids
    return sizes, merged


def _splitter(library: Any, added: list[str]) -> Split | None:
    """For BERT's kind, which splits at spaces, and for Llama's, whose tokens never span one."""
    model, normalizers = library.model, _parts(library.normalizer, "normalizers")
    if getattr(model, "dropout", None) or not all(map(_UNSPACED.fullmatch, added)):
        return None
    if splitters := {one["type"] for one in _parts(library.pre_tokenizer, "pretokenizers")}:
        blind = {one["type"] for one in normalizers} <= _BLIND_TO_NEIGHBOURS
        return _at_spaces if blind and splitters <= _DROP_SPACES else None
    like_llama = (
        normalizers == _MARKS_STARTS
        and type(model).__name__ == "BPE"
        and not (model.continuing_subword_prefix or model.end_of_word_suffix or model.ignore_merges)
        # With no token for it, an unknown word would vanish, and the spaces round it would meet.
        and model.unk_token is not None
        and library.token_to_id(_START) is not None
        and not any(map(_SPANS_WORDS.search, library.get_vocab()))
    )
    return partial(_before_marks, added) if like_llama else None


def _parts(stage: Any, key: str) -> list[dict[str, Any]]:
    """The settings of each part of a stage, as `tokenizer.json` has them."""
    if stage is None:
        return []
    settings = json.loads(stage.__getstate__())
    return settings.get(key, [settings])


def _at_spaces(texts: pl.Series) -> pl.Series:
    return texts.str.split(" ")


def _before_marks(added: list[str], texts: pl.Series) -> pl.Series:
    """Split where a run of spaces starts. The tokenizer puts that space back before each word.

    A text stays whole if it has an added token, such as `<s>`, which changes the spaces beside it.
    """
    marked = texts
    if (texts.str.starts_with(" ") | texts.str.ends_with(" ")).any():
        marked = texts.str.replace_all("^ | $", _START)
    marked = marked.str.replace_all("  ", f" {_START}", literal=True)
    lists = _at_spaces(marked.str.replace_all(f"{_START} ", 2 * _START, literal=True))
    if added and (whole := texts.str.contains_any(added)).any():
        return pl.select(pl.when(whole).then(pl.concat_list(texts)).otherwise(lists)).to_series()
    return lists


class _Memory:
    """The tokens of the words that were read lately. When it is full, it starts afresh."""

    def __init__(self, encode: Encode) -> None:
        self._encode, self._lock = encode, threading.Lock()
        self._forget()

    def _forget(self) -> None:
        # Word i has the tokens `ids[starts[i] : starts[i + 1]]`. Word 0 is empty, and has none.
        self._known = pl.Series([""]), np.zeros(2, np.int64), np.empty(0, np.int32)
        self._slots, self._bytes = np.zeros(_SLOTS, np.int32), 0  # By hash, the latest word.

    def tokens(self, given: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        slots = (hashes_of(given) % _SLOTS).astype(np.intp)
        with self._lock:
            if self._bytes > _MOST_BYTES:
                self._forget()
            codes = self._slots[slots]
            unread = self._known[0].gather(codes) != given
            if len(places := np.flatnonzero(unread.to_numpy())):
                codes[places] = self._learn(given.filter(unread))
                self._slots[slots[places]] = codes[places]
            _, starts, ids = self._known
        firsts = starts[codes]
        sizes = starts[codes + 1] - firsts
        return sizes, ids[members(firsts, sizes)]

    def _learn(self, unread: pl.Series) -> np.ndarray:
        """Returns their numbers."""
        words, starts, ids = self._known
        # Through a list, since a Series would keep all the texts that its words were cut from.
        new = pl.Series(unread.unique().to_list())
        sizes, found = self._encode(new)
        self._bytes += _PER_WORD * len(new) + int(new.str.len_bytes().sum()) + found.nbytes
        starts = np.append(starts, starts[-1] + sizes.cumsum())
        self._known = pl.concat([words, new], rechunk=True), starts, np.append(ids, found)
        return len(words) + unread.cast(pl.Enum(new)).to_physical().to_numpy().astype(np.int32)
