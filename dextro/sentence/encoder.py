"""Texts to rows, by sentence-transformers itself, on the CPU."""

import gc
import importlib.util
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from dextro.errors import InputError, quoted, require
from dextro.kernels.rows import first_non_finite, ranges
from dextro.sentence.folder import ModelFolder
from dextro.units import MIB

LIBRARY_BYTES = 400 * MIB
"""torch, transformers and sentence-transformers, loaded and used."""
_PER_TOKENIZER_BYTE = 20
_COUNTED_AT_ONCE = 256
_BATCH_TOKENS = 512
_LONGEST_TOKEN = 100  # In letters. A tokenizer reads all of a text before it cuts off the end.


def check_library() -> None:
    """Without the seconds that importing it takes."""
    if importlib.util.find_spec("sentence_transformers") is None:
        require("sentence_transformers", "sentence")


def held_bytes(folder: ModelFolder) -> int:
    return folder.weight_bytes + _PER_TOKENIZER_BYTE * folder.tokenizer_bytes


class Encoder:
    """Loads its model when first used. Threads may share it, and it pickles as its folder."""

    def __init__(self, folder: ModelFolder) -> None:
        self.folder, self._lock = folder, threading.Lock()
        self._loaded: tuple[Any, int] | None = None

    def __reduce__(self) -> tuple[type, tuple[ModelFolder]]:
        return type(self), (self.folder,)

    def _load_once(self) -> tuple[Any, int]:
        with self._lock:
            self._loaded = self._loaded or _load(self.folder)
        return self._loaded

    def unload(self) -> None:
        """Free the model's memory, until it is next used."""
        with self._lock:
            self._loaded = None
        gc.collect()  # Its modules refer to each other.

    @property
    def model(self) -> Any:
        return self._load_once()[0]

    @property
    def dims(self) -> int:
        return min(self.full_dims, self.model.truncate_dim or self.full_dims)

    @property
    def full_dims(self) -> int:
        """What the last module gives, before the model's own `truncate_dim` cuts it."""
        return self._load_once()[1]

    @property
    def working_bytes(self) -> int:
        """Of one call, beside its result: a layer's activations, and its attention."""
        tokens = max(_BATCH_TOKENS, min(self._most_tokens, 8192))
        return 8 * MIB + 96 * tokens * self.full_dims + 16 * tokens**2

    @property
    def _most_tokens(self) -> int:
        return min(self.model.max_seq_length or 1 << 20, 1 << 20)

    def __call__(self, texts: pl.Series, role: str = "") -> np.ndarray:
        """A blank text gets a zero row. A `role`, query or document, picks the model's prompt."""
        encode = getattr(self.model, f"encode_{role}" if role else "encode")
        rows = np.zeros((len(texts), self.dims), np.float32)
        texts = texts.str.slice(0, _LONGEST_TOKEN * self._most_tokens)
        for batch in self._batches(texts):
            given = texts.gather(batch).to_list()
            rows[batch] = encode(given, batch_size=len(batch), show_progress_bar=False)
        if (bad := first_non_finite(rows)) is not None:
            raise InputError(f"{self.folder.name} gives no finite row for {quoted(texts[bad])}.")
        return rows

    def _batches(self, texts: pl.Series) -> Iterator[np.ndarray]:
        """Texts of equally many tokens. The library sorts by letters, which leaves much padding."""
        places = np.flatnonzero(has_text(texts))
        spans = ranges(len(places), _COUNTED_AT_ONCE)
        counts = np.concatenate([[], *(self._count(texts.gather(places[a:b])) for a, b in spans)])
        for count in np.unique(counts):
            alike = places[counts == count]
            size = max(1, _BATCH_TOKENS // max(int(count), 1))
            yield from (alike[start:stop] for start, stop in ranges(len(alike), size))

    def _count(self, texts: pl.Series) -> np.ndarray:
        prepare = getattr(self.model, "preprocess", None) or self.model.tokenize  # Its older name.
        mask = prepare(texts.to_list()).get("attention_mask")
        return texts.str.len_chars().to_numpy() if mask is None else mask.sum(1).numpy()


def has_text(texts: pl.Series) -> np.ndarray:
    return (texts.str.strip_chars() != "").to_numpy()


def _load(folder: ModelFolder) -> tuple[Any, int]:
    """Also returns the width of its last module."""
    library = require("sentence_transformers", "sentence")
    try:
        with _no_progress_bars():
            model = library.SentenceTransformer(
                folder.location.url,
                device="cpu",
                local_files_only=True,
                trust_remote_code=False,
                model_kwargs={"use_safetensors": True},
            ).float()
        # The first call also sets the tokenizer up, which two threads must not do at once.
        row = model.encode("a", show_progress_bar=False, truncate_dim=1 << 30)
    except Exception as error:  # The libraries raise errors of every kind for a faulty folder.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"sentence-transformers could not load {folder.name}: {reason}") from error
    return model, len(row)


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    logging = require("transformers.utils.logging", "sentence")
    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()
