"""What a running job holds: its executor, the output's lock, scratch space and the summary."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from dextro.engine import sizing
from dextro.engine.execute.base import Executor
from dextro.engine.execute.blas import one_blas_thread
from dextro.engine.execute.connect import connect
from dextro.engine.execute.settings import RunSettings
from dextro.engine.job import Job
from dextro.engine.plan.memory import Demand, Plan, make_plan, needed
from dextro.engine.recovery.cleanup import cleaning_up, naming_a_full_disk
from dextro.engine.recovery.lock import Confirm, lock
from dextro.engine.summary import Summary
from dextro.engine.write.output import Destination
from dextro.files.location import Location
from dextro.lexicon.links import Links


@dataclass
class Workspace:
    """What every kind of job holds."""

    memory: int
    executor: Executor
    scratch: Location
    confirm_lock: Confirm
    seconds: dict[str, float]
    """By stage. The total is added when the workspace closes."""

    def keep_to(self, demand: Demand) -> Plan:
        """Refuse a job that cannot fit in memory, and keep the executor to what does."""
        plan = make_plan(demand, self.memory, self.executor.capacity)
        self.executor = self.executor.with_workers(plan.workers)
        return plan

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[stage] = round(time.perf_counter() - started, 3)


@dataclass
class Session(Workspace):
    """The workspace of a job that makes vectors."""

    job: Job
    summary: Summary

    def plan(self, loading: Demand, links: Links | None = None) -> tuple[Demand, Plan]:
        demand = sizing.demand_of(self.job, loading, links)
        plan = self.keep_to(demand)
        self.summary.workers = self.executor.workers
        return demand, plan

    def fits_twice(self, loading: Demand, links: Links) -> bool:
        """Whether there are CPUs and memory for two fits at once, with the core in memory."""
        demand, workers = sizing.demand_of(self.job, loading, links), self.executor.local().workers
        twice = replace(demand, core=2 * demand.core, step_bytes=2 * demand.step_bytes)
        return workers > 1 and needed(twice, Plan(workers, True, 64)) <= self.memory

    def check(self, loading: Demand) -> None:
        """Refuse as `plan` does, but leave the executor as it is."""
        make_plan(sizing.demand_of(self.job, loading, None), self.memory, self.executor.capacity)


@contextmanager
def open_workspace(output: Destination, settings: RunSettings) -> Iterator[Workspace]:
    started, memory, target = time.perf_counter(), settings.memory_bytes, output.target
    scratch = target.sibling(f".{target.name}.dextro-scratch")
    with (
        connect(settings) as executor,
        naming_a_full_disk(target),
        lock(target) as confirm,
        cleaning_up(output, scratch, confirm),
        one_blas_thread(),
    ):
        space = Workspace(memory, executor, scratch, confirm, {})
        yield space
    space.seconds["total"] = round(time.perf_counter() - started, 3)


@contextmanager
def open_session(job: Job, settings: RunSettings) -> Iterator[Session]:
    with open_workspace(job.output, settings) as space:
        summary = Summary(str(job.output.target), seconds=space.seconds)
        session = Session(**vars(space), job=job, summary=summary)
        yield session
    session.summary.seconds["total"] = space.seconds["total"]  # A stage may replace the summary.
