"""Make the result, as a view of the input: by steps, or by an earlier fit's maps."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

from dextro.engine import sizing
from dextro.engine.evidence.choice import choose
from dextro.engine.evidence.trial import NameTrial, Trial, prepare
from dextro.engine.execute.aside import aside
from dextro.engine.fit.core import Tiling
from dextro.engine.fit.loop import Fitter, State
from dextro.engine.fit.phrases import match_phrases
from dextro.engine.fit.result import result_of
from dextro.engine.fit.spellings import share_links
from dextro.engine.fit.view import View
from dextro.engine.read.inputs import TableInput
from dextro.engine.recovery.checkpoints import Checkpoints
from dextro.engine.session import Session
from dextro.engine.stages.repeats import with_repeats_fitted
from dextro.errors import InputError
from dextro.lexicon.links import Links, match
from dextro.progress import Progress
from dextro.store.contents import Contents, Fitted


def fit(session: Session, contents: Contents, checkpoints: Checkpoints) -> Contents:
    job = session.job
    links = _match(session, contents, checkpoints)
    tiling = _tiling(session, contents, checkpoints, links)
    fitter = Fitter.of(contents.table, links, session.executor, checkpoints.folder)
    start = partial(fitter.start, tiling, contents.moments, job.needs_moments)

    state = start() if job.check else None
    with _trial(session, contents, fitter, state) as finish_trial:
        state = checkpoints.load_state(tiling) or state or start()
        if state.done:
            session.summary.status = "resumed"
        fitter = fitter.ignoring_zero_rows(state)
        for step, state in fitter.run(state, session.job.steps, checkpoints.save_state):  # noqa: B020
            if job.on_step:
                so_far = result_of(fitter, state, job.unit)
                job.on_step(state.done, step, Contents(contents.words, so_far))
        trial = finish_trial()

    view = result_of(fitter, state, job.unit)
    if trial:
        session.summary.evidence = trial.evidence(view, session.executor)
    result = _fitted(contents, view)
    if job.output.holds_tables:
        return with_repeats_fitted(result, checkpoints.folder / "firsts", session.executor)
    return result


def maps_to_apply(session: Session, dims: int) -> Fitted:
    job = session.job
    assert job.applies is not None
    if job.applies.input_dims != dims:
        raise InputError(
            f"{job.origin.name} has {dims} dimensions, but the maps were fitted on vectors "
            f"of {job.applies.input_dims}. They apply only to that same space."
        )
    if not job.applies.maps:
        session.summary.warnings.append(
            "The store has no maps, because its fit moved only the lexicon's words. These rows "
            "keep their directions. Read the lexicon's words from the store."
        )
    keeps_lengths = job.applies.keeps_lengths and not job.unit
    return Fitted(dims, job.applies.maps, job.applies.core_rows[:0], keeps_lengths)


def apply_maps(session: Session, contents: Contents) -> Contents:
    fitted = maps_to_apply(session, contents.table.shape[1])
    session.plan(TableInput(contents).demand)
    mapped = partial(View.without_core, maps=fitted.maps, keeps_lengths=fitted.keeps_lengths)
    if columns := contents.columns:
        contents = replace(contents, columns=replace(columns, repeats=mapped(columns.repeats)))
    return _fitted(contents, mapped(contents.table))


def _fitted(contents: Contents, view: View) -> Contents:
    """Whatever else belongs to the words travels on with them."""
    fitted = Fitted(contents.table.shape[1], view.maps, view.core_rows, view.keeps_lengths)
    return replace(contents, table=view, moments=None, fitted=fitted)


def _match(session: Session, contents: Contents, checkpoints: Checkpoints) -> Links:
    job, summary = session.job, session.summary
    typed = any(step.needs_relations for step in job.steps)
    loading = TableInput(contents).demand

    def admit(size: int) -> None:
        session.check(replace(loading, matching_bytes=size))

    if job.teaches_phrases:
        links = match_phrases(contents, job.lexicons, job.antonyms, typed, admit)
    else:
        links = match(contents.words, job.lexicons, job.antonyms, typed, admit)
    if job.shares_spellings:
        links = share_links(links, contents, partial(_tiling, session, contents, checkpoints))
    summary.coverage, summary.core = list(links.coverage), len(links.rows)
    summary.other_spellings, summary.contested = int(links.respelled.sum()), links.contested
    summary.warnings += [one.warning for one in links.coverage if one.mostly_unused]
    return links


def _tiling(session: Session, contents: Contents, checkpoints: Checkpoints, links: Links) -> Tiling:
    """Only now is the size of the core known, so the job is planned again."""
    demand, plan = session.plan(TableInput(contents).demand, links)
    sizing.check_disk(session.job, demand, plan, copies_input=False)
    return Tiling.of(links.rows, demand.dims, plan, session.executor, checkpoints.folder)


def _trial(
    session: Session, contents: Contents, fitter: Fitter, start: State | None
) -> AbstractContextManager[Callable[[], Trial | NameTrial | None]]:
    """The trial fit, if one is wanted. Training takes one CPU, so its trial may take another."""
    if start is None:
        return nullcontext(lambda: None)
    session.executor.progress("Checking on held-out words", 0, 0)
    fitter, steps = fitter.ignoring_zero_rows(start), session.job.steps

    def run(progress: Progress) -> NameTrial:
        executor = replace(fitter.executor, progress=progress)
        return NameTrial.run(replace(fitter, executor=executor), start, steps)

    phrases, in_memory = session.job.teaches_phrases, start.core.tiling.folder is None
    if phrases and in_memory and session.fits_twice(TableInput(contents).demand, fitter.links):
        return aside(run)
    done = run(session.executor.progress) if phrases else _try_blind(session, fitter, start)
    return nullcontext(lambda: done)


def _try_blind(session: Session, fitter: Fitter, start: State) -> Trial:
    """A trial fit without the links of held-out words. The default also chooses its steps here."""
    steps = session.job.steps
    # An added row is made of its links, so it would find them, and they it, without any fit.
    was_there = fitter.links.rows < fitter.base.shape[0] - session.summary.added_words
    test, rehearsal = prepare(replace(fitter, links=fitter.links.only(was_there)), start)
    if rounds := session.job.chooses_rounds:
        choice = choose(test, rehearsal)
        session.job = replace(session.job, steps=choice.steps * rounds)
        session.summary.reason = choice.reason
        steps = choice.rehearsed + choice.steps * (rounds - 1)
    return Trial.run(test, rehearsal, steps)
