"""What a job reports."""

from dataclasses import asdict, dataclass, field
from typing import Any

from dextro.engine.evidence.record import Evidence
from dextro.lexicon.coverage import Coverage


@dataclass
class Summary:
    output: str
    status: str = "written"
    """`written`, `resumed` or `current`. A current output was left as it was."""
    words: int = 0
    dimensions: int = 0
    steps: list[str] = field(default_factory=list)
    reason: str = ""
    """Why these steps, if the fit chose them."""
    added_words: int = 0
    """The last rows, which the input did not have."""
    core: int = 0
    other_spellings: int = 0
    """The words of the core that have their links from a spelling in another case."""
    contested: int = 0
    """Pairs that were listed both as synonyms and as antonyms, and were taken as antonyms."""
    coverage: list[Coverage] = field(default_factory=list)
    repeated_words: int = 0
    non_utf8_words: int = 0
    workers: int = 0
    scores: dict[str, Any] = field(default_factory=dict)
    evidence: Evidence | None = None
    warnings: list[str] = field(default_factory=list)
    checksum: str = ""
    """Of the output as this job left it."""
    seconds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_record(cls, output: str, record: dict[str, Any]) -> "Summary":
        """From the `result` in an output's provenance."""
        summary = cls(output, "current", **record)
        summary.coverage = [Coverage(**one) for one in record["coverage"]]
        if record.get("evidence"):
            summary.evidence = Evidence.from_record(record["evidence"])
        return summary

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
