"""Labelled texts from a `label,text` table, as token numbers."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np

from dextro.errors import InputError
from dextro.files import catalog
from dextro.files.paths import PathLike
from dextro.files.streams import Source
from dextro.files.text import Row, find_delimiter, header_key, read_rows, sample_lines

_TOKEN = re.compile(r"\w+|[^\w\s]")
_LABEL_COLUMNS = ("label", "class", "category", "target")
_TEXT_COLUMNS = ("text", "content", "sentence", "review", "document")
_LEAST_TEXTS = 20


@dataclass(frozen=True)
class Texts:
    words: list[str]
    tokens: np.ndarray
    """Texts by positions: 1 more than each token's index in `words`, and 0 past the end."""
    labels: np.ndarray
    label_names: list[str]

    @classmethod
    def read(cls, path: PathLike, max_tokens: int) -> "Texts":
        source = catalog.find_local(path)
        sample = sample_lines(source)
        headers = [line for line in sample[:10] if _columns(re.split(r"[,;\t|]", line))]
        delimiter = find_delimiter(headers[:1] or sample) or ","
        labels, texts = _labelled(list(read_rows(source, delimiter)), source)
        index: dict[str, int] = {}
        tokens = np.zeros((len(texts), max_tokens), np.int32)
        for row, text in enumerate(texts):
            found = _TOKEN.findall(unicodedata.normalize("NFC", text.lower()))[:max_tokens]
            numbers = [index.setdefault(word[:200], len(index) + 1) for word in found]
            tokens[row, : len(found)] = numbers
        if not index:
            raise InputError(f"{source} has labels, but its column of texts is empty.")
        names, codes = np.unique(labels, return_inverse=True)
        return cls(list(index), tokens, codes, names.tolist())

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


def _labelled(rows: list[Row], source: Source) -> tuple[list[str], list[str]]:
    header = next((i for i, (_, cells) in enumerate(rows[:10]) if _columns(cells)), None)
    label, text = (header is not None and _columns(rows[header][1])) or (0, 1)
    width, rows = (2, rows) if header is None else (len(rows[header][1]), rows[header + 1 :])
    for line, cells in rows:
        if len(cells) > width or len(cells) <= label or not cells[label]:
            raise InputError(
                f"{source}, line {line} should hold a label and a text. Name the columns label and "
                "text in a header, and put quotes round a text that holds the delimiter."
            )
    labels = [unicodedata.normalize("NFC", cells[label]) for _, cells in rows]
    counts = Counter(labels)
    if len(rows) < _LEAST_TEXTS or len(counts) < 2:
        raise InputError(f"{source} needs at least {_LEAST_TEXTS} texts and two labels.")
    rarest, count = counts.most_common()[-1]
    if count < 2:
        raise InputError(
            f"{source}, line {rows[labels.index(rarest)][0]}: no other text has the label "
            f"{rarest[:40]!r}, so it cannot be learned. Correct or remove the row."
        )
    return labels, [cells[text] if text < len(cells) else "" for _, cells in rows]
