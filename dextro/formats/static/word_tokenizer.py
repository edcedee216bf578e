"""A `tokenizer.json` for word vectors, which come with none."""

import json
from collections.abc import Iterator

import polars as pl

from dextro.kernels.rows import ranges

UNKNOWN = "[UNK]"
_WORD = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\x{200c}\x{200d}]*"
_CASED_SHARE = 0.01  # With fewer capitalised words than this, texts are lower-cased.
_SLICE = 1 << 16


def word_tokenizer(words: pl.Series) -> Iterator[bytes]:
    """In parts, since the library would need several copies of a large vocabulary.

    Its tokens are runs of letters and digits. `words` must hold `UNKNOWN`.
    """
    cased = words.filter(words != UNKNOWN).str.contains(r"\p{Lu}").sum() > _CASED_SHARE * len(words)
    normalizers = [{"type": "NFC"}, *([] if cased else [{"type": "Lowercase"}])]
    split = {"type": "Split", "pattern": {"Regex": _WORD}, "behavior": "Removed", "invert": True}
    definition = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": split,
        "model": {"type": "WordLevel", "unk_token": UNKNOWN, "vocab": {}},
    }
    yield json.dumps(definition).removesuffix("}}}").encode()
    for start, stop in ranges(len(words), _SLICE):
        entries = dict(zip(words[start:stop].to_list(), range(start, stop), strict=True))
        yield ((", " if start else "") + json.dumps(entries, ensure_ascii=False)[1:-1]).encode()
    yield b"}}}"
