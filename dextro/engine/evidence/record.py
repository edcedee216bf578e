"""What a fit can show about itself with no rated pairs. docs/default.md explains each figure."""

from dataclasses import dataclass
from typing import Any

from dextro.errors import InputError


@dataclass(frozen=True)
class HeldOut:
    """Mean reciprocal ranks of the nearest linked word, for words that a trial fit did not see."""

    words: int
    among: int
    before: float
    whitened: float | None
    after: float
    error: float
    """The standard error of `after - before`."""
    listed: float
    """In the real result, which did see these words' links."""


@dataclass(frozen=True)
class HeldOutNames:
    """The share of the names that a trial fit did not see which are linked to their own concept."""

    names: int
    among: int
    """The concepts that each chooses among."""
    before: float
    after: float
    error: float
    """The standard error of `after - before`."""


@dataclass(frozen=True)
class Drift:
    """How far a sample of the words outside the lexicon moved."""

    words: int
    cosine: float | None
    """The mean, to a word's own input row. None if the dimension changed."""
    neighbors_kept: float


@dataclass(frozen=True)
class Evidence:
    held_out: HeldOut | None
    """None if the lexicon has too few links to spare any, or if it was taught as phrases."""
    drift: Drift | None
    """None if every word is in the lexicon."""
    names: HeldOutNames | None = None
    """In place of `held_out`, for a lexicon that was taught as phrases."""

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Evidence":
        held, drift, names = (record.get(key) for key in ("held_out", "drift", "names"))
        return cls(
            HeldOut(**held) if held else None,
            Drift(**drift) if drift else None,
            HeldOutNames(**names) if names else None,
        )

    def figure(self, name: str) -> float:
        """One of `FIGURES`, for the quality gate."""
        if name == "neighbors-kept":
            return self.drift.neighbors_kept if self.drift else 1.0
        if not (held := self.held_out or self.names):
            raise InputError(f"The lexicon has too few links to measure {name}. Remove that floor.")
        return held.after - (held.before if name == "held-out-gain" else 0)


FIGURES = ("held-out", "held-out-gain", "neighbors-kept")
