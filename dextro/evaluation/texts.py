"""Labelled texts from a `label,text` table, as token numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from dextro.budget import Budget
from dextro.errors import InputError
from dextro.files import catalog
from dextro.files.paths import PathLike
from dextro.files.streams import Source
from dextro.files.text import find_delimiter, header_key, read_rows, sample_lines

BATCH = 256
"""The texts that are trained on together."""
_TOKEN = re.compile(r"\w+|[^\w\s]")
_LABEL_COLUMNS = ("label", "class", "category", "target")
_TEXT_COLUMNS = ("text", "content", "sentence", "review", "document")
_LEAST_TEXTS = 20
_USUAL_WORDS = 100_000  # This many distinct words are counted exactly, whatever the budget.
_PER_WORD = 200  # A Python string, in a set and then in a dict.


@dataclass(frozen=True)
class Texts:
    words: list[str]
    tokens: np.ndarray
    """Texts by positions: 1 more than each token's index in `words`, and 0 past the end."""
    labels: np.ndarray
    label_names: list[str]

    def split(self, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows to train on (70%), to stop early by (10%) and to test on (20%), evenly by label."""
        order = np.random.default_rng(seed).permutation(len(self.labels))
        order = order[np.argsort(self.labels[order], kind="stable")]
        slot = np.arange(len(order)) % 10
        testing, stopping = (slot == 3) | (slot == 8), slot == 5
        return order[~testing & ~stopping], order[stopping], order[testing]


def _columns(cells: list[str]) -> tuple[int, int] | None:
    keys = [header_key(cell) for cell in cells]
    found = [
        next((keys.index(n) for n in names if n in keys), -1)
        for names in (_LABEL_COLUMNS, _TEXT_COLUMNS)
    ]
    return None if -1 in found else (found[0], found[1])


@dataclass(frozen=True)
class TextFile:
    """A table that has been checked and sized, but whose tokens are not yet in memory."""

    source: Source
    max_tokens: int
    count: int
    longest: int
    words: int
    """How many are distinct. An overestimate, if the set of them would not fit in the budget."""
    label_names: list[str]

    @classmethod
    def survey(cls, path: PathLike, max_tokens: int, budget: Budget) -> "TextFile":
        source = catalog.find_local(path)
        words, unkept, longest = set[str](), 0, 0
        counts, lines = Counter[str](), dict[str, int]()
        for line, label, tokens in _tokenized(source, max_tokens):
            counts[label] += 1
            lines.setdefault(label, line)
            longest = max(longest, len(tokens))
            if len(words) < _USUAL_WORDS or budget.fits(_PER_WORD * len(words)):
                words.update(tokens)
            else:
                unkept += len(set(tokens) - words)
        if counts.total() < _LEAST_TEXTS or len(counts) < 2:
            raise InputError(f"{source} needs at least {_LEAST_TEXTS} texts and two labels.")
        rarest, count = counts.most_common()[-1]
        if count < 2:
            raise InputError(
                f"{source}, line {lines[rarest]}: no other text has the label "
                f"{rarest[:40]!r}, so it cannot be learned. Correct or remove the row."
            )
        if not longest:
            raise InputError(f"{source} has labels, but its column of texts is empty.")
        return cls(source, max_tokens, counts.total(), longest, len(words) + unkept, sorted(counts))

    @property
    def held_bytes(self) -> int:
        """The words, and the tokens with the copy that each epoch takes of them."""
        return _PER_WORD * self.words + self.count * (10 * self.longest + 80)

    def read(self) -> Texts:
        index, codes = dict[str, int](), {name: i for i, name in enumerate(self.label_names)}
        tokens, labels = np.zeros((self.count, self.longest), np.int32), np.empty(self.count, int)
        for row, (_, label, found) in enumerate(_tokenized(self.source, self.max_tokens)):
            tokens[row, : len(found)] = [index.setdefault(word, len(index) + 1) for word in found]
            labels[row] = codes[label]
        return Texts(list(index), tokens, labels, self.label_names)


def _tokenized(source: Source, max_tokens: int) -> Iterator[tuple[int, str, list[str]]]:
    """Each row's line, its label and its first tokens."""
    sample = sample_lines(source)
    headers = [line for line in sample[:10] if _columns(re.split(r"[,;\t|]", line))]
    rows = read_rows(source, find_delimiter(headers[:1] or sample) or ",")
    top = list(islice(rows, 10))
    header = next((i for i, (_, cells) in enumerate(top) if _columns(cells)), None)
    label, text = (header is not None and _columns(top[header][1])) or (0, 1)
    width, top = (2, top) if header is None else (len(top[header][1]), top[header + 1 :])
    for line, cells in chain(top, rows):
        if len(cells) > width or len(cells) <= label or not cells[label]:
            raise InputError(
                f"{source}, line {line} should hold a label and a text. Name the columns label and "
                "text in a header, and put quotes round a text that holds the delimiter."
            )
        plain = unicodedata.normalize("NFC", cells[text].lower()) if text < len(cells) else ""
        tokens = [word[:200] for word in _TOKEN.findall(plain)[:max_tokens]]
        yield line, unicodedata.normalize("NFC", cells[label]), tokens
