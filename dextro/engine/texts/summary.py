"""What a job on texts reports."""

from dataclasses import asdict, dataclass, field
from typing import Any

MOST_EXAMPLES = 5


@dataclass
class Tally:
    """Counts of the texts of one batch, or of them all."""

    texts: int = 0
    unknown: int = 0
    """Texts with no known token, empty ones included. They get a zero row, or no match."""
    empty: int = 0
    examples: list[dict[str, Any]] = field(default_factory=list)
    """The first unknown texts that are not empty: each `text`, and its `row`, counted from 1."""
    weak: int = 0
    """Texts whose best match was under the least score."""

    def add(self, later: "Tally") -> None:
        self.texts += later.texts
        self.unknown += later.unknown
        self.empty += later.empty
        self.weak += later.weak
        self.examples = (self.examples + later.examples)[:MOST_EXAMPLES]


@dataclass
class TextSummary(Tally):
    """What `embed` or `link` did."""

    output: str = ""
    status: str = "written"
    """`written`, `resumed` or `current`. A current output was left as it was."""
    column: str = ""
    """The column that the texts were taken from."""
    dimensions: int = 0
    concepts: int = 0
    names: int = 0
    batches: int = 0
    reused_batches: int = 0
    """The batches that an earlier run had finished."""
    workers: int = 0
    warnings: list[str] = field(default_factory=list)
    checksum: str = ""
    seconds: dict[str, float] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
