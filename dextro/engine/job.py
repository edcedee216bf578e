"""What a job is, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dextro.engine.budget import DEFAULT_MEMORY
from dextro.engine.inputs import Input
from dextro.engine.outputs import Output
from dextro.errors import InputError
from dextro.files.location import Location
from dextro.lexicon.lexicon import Lexicon
from dextro.lexicon.links import Coverage
from dextro.progress import Progress, silent
from dextro.steps.base import Step
from dextro.store.contents import Contents, Fitted

Judge = Callable[[Contents | None, Contents], dict[str, Any]]
"""Scores the input and the result before anything is published. It may raise to refuse."""


@dataclass(frozen=True)
class Job:
    """With no steps and no maps to apply, it is a conversion, and rows keep their length."""

    input: Input
    output: Output
    steps: tuple[Step, ...] = ()
    lexicons: tuple[Lexicon, ...] = ()
    antonyms: tuple[Lexicon, ...] = ()
    applies: Fitted | None = None
    overwrite: bool = False
    judge: Judge | None = None
    on_step: Callable[[int, Step, Contents], None] | None = None
    also_reads: tuple[Location, ...] = ()

    @property
    def stages(self) -> list[Step]:
        return [stage for step in self.steps for stage in step.stages()]


@dataclass(frozen=True)
class Resources:
    """How a job runs. None of this changes its result."""

    memory: int | str = DEFAULT_MEMORY
    workers: int | None = None
    scheduler: Any = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--workers must be 1 or more, not {self.workers}.")


@dataclass
class Summary:
    output: str
    status: str = "written"
    """`written`, `resumed` or `current`. A current output was left as it was."""
    words: int = 0
    dimensions: int = 0
    steps: list[str] = field(default_factory=list)
    core: int = 0
    coverage: list[Coverage] = field(default_factory=list)
    repeated_words: int = 0
    non_utf8_words: int = 0
    workers: int = 0
    scores: dict[str, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_record(cls, output: str, record: dict[str, Any]) -> "Summary":
        """From the `result` in an output's provenance."""
        summary = cls(output, "current", **record)
        summary.coverage = [Coverage(**one) for one in record["coverage"]]
        return summary

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"coverage": [one.to_dict() for one in self.coverage]}
