"""What a job is: everything that decides its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from dextro.engine.evidence.record import Evidence
from dextro.engine.read.inputs import Origin
from dextro.engine.write.output import Output
from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.paths import refuse_to_overlap
from dextro.lexicon.lexicon import Lexicon
from dextro.steps.base import Step
from dextro.store.contents import Contents, Fitted

Judge = Callable[[Contents | None, Contents, Evidence | None], dict[str, Any]]
"""Scores the input and the result before anything is published. It may raise to refuse."""


@dataclass(frozen=True)
class Job:
    """With no steps and no maps to apply, it is a conversion, and rows keep their length."""

    origin: Origin
    output: Output
    steps: tuple[Step, ...] = ()
    lexicons: tuple[Lexicon, ...] = ()
    antonyms: tuple[Lexicon, ...] = ()
    applies: Fitted | None = None
    chooses_rounds: int = 0
    """If set, `steps` only sizes the job: the fit chooses its own, and repeats them this often."""
    check: bool = False
    unit: bool = False
    add_words: bool = False
    shares_spellings: bool = True
    overwrite: bool = False
    force: bool = False
    """Whether to run from the start even if the output is current."""
    temporary: bool = False
    """Whether dextro chose the output's place, in this machine's temporary folder."""
    judge: Judge | None = None
    on_step: Callable[[int, Step, Contents], None] | None = None
    also_reads: tuple[Location, ...] = ()

    @property
    def teaches_phrases(self) -> bool:
        return any(step.needs_terms for step in self.steps)

    @property
    def may_teach_phrases(self) -> bool:
        return self.teaches_phrases or bool(self.chooses_rounds)

    @property
    def needs_moments(self) -> bool:
        """The check on held-out words compares with whitening. The one on names does not."""
        whitens = self.check and not self.teaches_phrases
        return whitens or any(step.needs_moments for step in self.steps)

    @property
    def may_stream(self) -> bool:
        """Whether it writes Parquet, and no row's result depends on another row."""
        settings = self.output.settings
        alone = not self.steps and not self.judge and settings["replace_spaces"] is None
        return alone and settings["format"] == "parquet"

    def refuse_mistakes(self) -> None:
        """Raise for whatever can be seen to be wrong before anything is locked or read."""
        lexicons = self.lexicons + self.antonyms
        reads = [*self.origin.locations(), *(one.origin for one in lexicons), *self.also_reads]
        self.refuse_to_overwrite(reads)
        self.origin.check()
        for step in self.steps:
            step.check_definition()
            step.check()
            if step.needs_lexicon and not lexicons:
                raise InputError(f"The step {step.name} needs a lexicon. Give one with -l.")

    def refuse_to_overwrite(self, inputs: Sequence[Location | None]) -> None:
        for written in self.output.locations():
            refuse_to_overlap(written, inputs)
