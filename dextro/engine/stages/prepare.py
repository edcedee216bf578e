"""Settle what is taught, words or phrases, and add the rows that this lacks."""

from collections.abc import Sequence
from dataclasses import replace

from dextro.engine.fit.new_words import with_new_words
from dextro.engine.fit.phrases import mostly_phrases
from dextro.engine.read.inputs import TableInput
from dextro.engine.recovery.checkpoints import Checkpoints
from dextro.engine.session import Session
from dextro.errors import InputError
from dextro.lexicon.lexicon import Lexicon
from dextro.steps.recipes import PRESETS
from dextro.store.contents import Advice, Contents


def prepare(session: Session, contents: Contents, checkpoints: Checkpoints) -> Contents:
    job = session.job
    if job.chooses_rounds and (advice := _advice(contents, job.lexicons)):
        steps = PRESETS[advice.preset] * job.chooses_rounds
        session.job = job = replace(job, steps=steps, chooses_rounds=0)
        session.summary.reason = advice.reason
    if not job.add_words:
        return contents
    if contents.tokenizer_json is not None:
        raise InputError(
            f"{job.origin.name} has a tokenizer of its own, which would never use an added row. "
            "Leave out --add-words."
        )

    loading = TableInput(contents).demand

    def admit(size: int) -> None:
        session.check(replace(loading, matching_bytes=size))

    session.executor.progress("Adding words", 0, 0)
    place = session.executor, checkpoints.folder / "added"
    larger = with_new_words(
        contents, job.lexicons, job.antonyms, job.teaches_phrases, *place, admit
    )
    session.summary.added_words = len(larger.words) - len(contents.words)
    return larger


def _advice(contents: Contents, lexicons: Sequence[Lexicon]) -> Advice | None:
    if contents.advice:
        return contents.advice
    if contents.tokenizer_json is not None:
        return Advice("terms", "the model reads every term as tokens")
    reason = mostly_phrases(contents, lexicons)
    return Advice("terms", reason) if reason else None
