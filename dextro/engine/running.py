"""A job from start to end: lock, check, import, fit, judge, write, publish."""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from dextro.engine import fingerprints, importing, planning
from dextro.engine.blas import one_blas_thread
from dextro.engine.budget import Plan
from dextro.engine.cluster import ClusterRunner, build_id, connect
from dextro.engine.core import Tiling, block_bounds
from dextro.engine.fitting import Fitter
from dextro.engine.inputs import Input
from dextro.engine.job import Job
from dextro.engine.lock import Confirm, lock
from dextro.engine.provenance import describe_job, describe_result
from dextro.engine.resources import Resources
from dextro.engine.runner import Runner
from dextro.engine.summary import Summary
from dextro.engine.workspace import Workspace
from dextro.errors import BusyError, DextroError, GateError, InputError
from dextro.files.location import Location
from dextro.files.paths import refuse_to_overlap
from dextro.files.streams import Source
from dextro.formats.base import Reader
from dextro.lexicon.links import Links, match
from dextro.store.contents import Contents, Fitted
from dextro.store.reading import Store
from dextro.units import parse_size

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def run(job: Job, resources: Resources) -> Summary:
    started, target = time.perf_counter(), job.output.target
    memory = parse_size(resources.memory)
    _check(job)
    scratch = target.sibling(f".{target.name}.dextro-scratch")
    with (
        connect(resources.scheduler, resources.workers, resources.progress) as runner,
        _naming_a_full_disk(target),
        lock(target) as confirm,
        _cleaning_up(job, scratch, confirm),
        one_blas_thread(),
    ):
        summary = _Run(job, memory, runner, scratch, confirm, Summary(str(target))).run()
    summary.seconds["total"] = round(time.perf_counter() - started, 3)
    return summary


def _check(job: Job) -> None:
    origins = [lexicon.origin for lexicon in job.lexicons + job.antonyms]
    for written in job.output.locations():
        refuse_to_overlap(written, [*job.input.locations(), *origins, *job.also_reads])
    if isinstance(source := job.input.origin, Source) and not job.input.on_the_web:
        source.location.require()
    for step in job.steps:
        step.check()
        if step.needs_lexicon and not job.lexicons + job.antonyms:
            raise InputError(f"The step {step.name} needs a lexicon. Give one with -l.")


@contextmanager
def _naming_a_full_disk(target: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _DISK_FULL:
            raise
        raise DextroError(
            f"The disk is full ({error.strerror}), so {target} was not written. Anything that "
            "was there before is unchanged. Free some space and run again."
        ) from None


@contextmanager
def _cleaning_up(job: Job, scratch: Location, confirm: Confirm) -> Iterator[None]:
    """Checkpoints stay only if a rerun could get further with them."""
    try:
        yield
    except BusyError:
        raise  # The files now belong to the lock's new holder.
    except BaseException as error:
        with suppress(Exception):  # Whatever stays, the next run clears.
            confirm()
            job.output.tidy()
            full = isinstance(error, OSError) and error.errno in _DISK_FULL
            if full or isinstance(error, InputError | GateError):
                scratch.remove()
            for name in scratch.children():
                (scratch / name / "staging").remove()
        raise
    scratch.remove()


@dataclass
class _Run:
    job: Job
    memory: int
    runner: Runner
    scratch: Location
    confirm: Confirm
    summary: Summary

    def run(self) -> Summary:
        job, output = self.job, self.job.output
        with self._timing("check"):
            exists = output.exists()
            if exists and not job.overwrite and not output.provenance():
                raise InputError(f"{output.target} exists. Pass --overwrite to replace it.")
            source = self._reachable(job.input)
            opened = source.open()
            self._plan(opened, None, check_disk=False)
            described = describe_job(job, source.fingerprint(opened, self.runner))
            if exists and self._is_current(described["job"]):
                return self._current()
        identity = fingerprints.of_value([described["job"], build_id()])
        workspace = Workspace.claim(self.scratch, identity, self.runner)
        workspace.staging.remove()
        with self._timing("read"):
            contents = self._load(opened, workspace)
        words = output.words_to_write(contents.words)
        with self._timing("fit"):
            result = self._fit(contents, workspace) if job.steps or job.applies else contents
        if job.judge:
            with self._timing("score"):
                self.summary.scores = job.judge(contents, result)
        self._summarize(contents, result)
        with self._timing("write"):
            result = replace(result, words=words)
            publish = output.write(result, workspace.staging, self.runner.overlapping())
            self.confirm()
            publish(described | describe_result(self.summary, contents.provenance))
        return self.summary

    def _reachable(self, source: Input) -> Input:
        if isinstance(self.runner, ClusterRunner):
            in_place = isinstance(source.origin, Source) or isinstance(source.origin.table, Store)
            shared = source.locations() if in_place and not source.on_the_web else []
            present = [location for location in shared if location.exists()]
            self.runner.check_storage(self.scratch / "check", present)
        if source.on_the_web:
            return source.downloaded(self.scratch / "download", self.runner)
        return source

    def _is_current(self, fingerprint: str) -> bool:
        output = self.job.output
        output.tidy()
        same_job = output.provenance().get("job") == fingerprint
        if same_job and output.is_whole(self.runner):
            return True
        if self.job.overwrite or (same_job and not output.target.exists()):
            return False
        why = "has changed since dextro wrote it" if same_job else "came from other inputs or steps"
        raise InputError(f"{output.target} exists, and {why}. Pass --overwrite to replace it.")

    def _current(self) -> Summary:
        summary = Summary.from_record(self.summary.output, self.job.output.provenance()["result"])
        if self.job.judge:  # The floors may have changed since.
            opened = Input(Source(self.job.output.target)).open()
            if isinstance(opened, Reader):
                opened = importing.import_file(opened, self.scratch / "scoring", self.runner)
            summary.scores = self.job.judge(None, opened)
        return summary

    def _plan(
        self, opened: Contents | Reader, links: Links | None, check_disk: bool = True
    ) -> Plan:
        demand = planning.demand_of(self.job, opened, links)
        plan = planning.plan_memory(demand, self.memory, self.runner)
        if check_disk:
            imports = isinstance(opened, Reader) and opened.copies_rows
            planning.check_disk(self.job, demand, plan, imports)
        self.runner = self.runner.with_workers(plan.workers)
        return plan

    def _load(self, opened: Contents | Reader, workspace: Workspace) -> Contents:
        if isinstance(opened, Contents):
            self._plan(opened, None)
            if self.runner.remote and not isinstance(opened.table, Store):
                return importing.share(opened, workspace.imported)
            return opened
        if contents := workspace.load_import():
            self.summary.status = "resumed"
            return contents
        self._plan(opened, None)
        contents = importing.import_file(opened, workspace.imported, self.runner)
        if opened.copies_rows:
            workspace.save_import(contents)
        return contents

    def _fit(self, contents: Contents, workspace: Workspace) -> Contents:
        job, stages, dims = self.job, self.job.stages, contents.table.shape[1]
        if job.applies and job.applies.input_dims != dims:
            raise InputError(
                f"{job.input.name} has {dims} dimensions, but the store was fitted on vectors "
                f"of {job.applies.input_dims}. Its maps apply only to that same space."
            )
        typed = any(step.needs_relations for step in stages)
        links = match(contents.words, job.lexicons, job.antonyms, typed)
        self.summary.coverage, self.summary.core = list(links.coverage), len(links.rows)
        plan = self._plan(contents, links)
        folder = None if plan.core_in_memory else workspace.folder / "tiles"
        tiling = Tiling(block_bounds(links.rows, dims), plan.slab_width, self.runner, folder)
        fitter = Fitter(contents.table, links, self.runner, workspace.folder)

        if state := workspace.load_state(tiling):
            self.summary.status = "resumed"
        else:
            state = fitter.start(tiling, contents.moments, any(s.needs_moments for s in stages))
            state = replace(state, maps=job.applies.maps if job.applies else ())
        fitter = fitter.ignoring_zero_rows(state)
        for step in stages[state.done :]:
            if step.needs_moments and state.outer is None:
                state = fitter.measure(state)
                workspace.save_state(state)
            state = fitter.advance(state, step)
            if step.slow:
                workspace.save_state(state)
            if job.on_step:
                job.on_step(state.done, step, Contents(contents.words, fitter.view(state)))
        fitted = Fitted(dims, state.maps, links.rows)
        return Contents(contents.words, fitter.shared_view(state), fitted=fitted)

    def _summarize(self, contents: Contents, result: Contents) -> None:
        summary = self.summary
        summary.words, summary.dimensions = result.table.shape
        summary.steps = [str(step) for step in self.job.steps]
        summary.repeated_words, summary.non_utf8_words = contents.repeats, contents.escaped
        summary.workers = self.runner.workers

    @contextmanager
    def _timing(self, phase: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.summary.seconds[phase] = round(time.perf_counter() - started, 3)
