"""Open the input, size the job, and find out whether its output is already there."""

from dataclasses import dataclass, replace
from typing import Any

from dextro.engine import digests
from dextro.engine.execute.admission import UnsharedStorageError
from dextro.engine.execute.threads import Threads, available_cpus
from dextro.engine.plan.memory import Demand, Plan
from dextro.engine.read.inputs import Input
from dextro.engine.read.paths import PathOrigin
from dextro.engine.recovery.provenance import describe_job
from dextro.engine.recovery.rerun import is_current, refuse_foreign_output
from dextro.engine.session import Session
from dextro.engine.summary import Summary
from dextro.files.location import Location
from dextro.files.streams import Source
from dextro.store.contents import Contents


@dataclass(frozen=True)
class Checked:
    input: Input
    demand: Demand
    plan: Plan
    record: dict[str, Any]
    """The job's provenance, with its fingerprint under `job`."""
    current: bool
    streams: bool
    """Whether rows can go from the input straight to the output."""
    stamps: list[object]
    """If they can, what shows whether the input's files change meanwhile: see `digests.stamp`."""


def check(session: Session) -> Checked:
    job = session.job
    refuse_foreign_output(job)
    _share_storage(session)
    opened = job.origin.open(session.executor, session.scratch / "download")
    job.refuse_to_overwrite(opened.locations())  # Only now are all its files known.
    streams = opened.is_parquet and job.may_stream
    stamps = list(map(digests.stamp, opened.locations())) if streams else []
    demand, plan = session.plan(replace(opened.demand, rows=0) if streams else opened.demand)
    record = describe_job(job, opened.fingerprint(session.executor))
    current = is_current(job, record, session.executor)
    return Checked(opened, demand, plan, record, current, streams, stamps)


def _share_storage(session: Session) -> None:
    try:
        inputs = session.job.origin.read_by_tasks()
        session.executor = session.executor.using_storage(session.scratch / "check", inputs)
    except UnsharedStorageError:
        if not session.job.temporary:
            raise
        session.executor = Threads(available_cpus(), session.executor.progress)
        session.summary.warnings.append(
            "The cluster's workers cannot see this machine's files, so the job ran here. To use "
            "them, give an output on storage that they share."
        )


def read_back(session: Session, written: Location) -> Contents:
    folder = session.scratch / "scoring"
    return PathOrigin(Source(written)).open(session.executor, folder).load(session.executor, folder)


def report_current(session: Session) -> Summary:
    """The summary of the run that wrote the output, scored again: the floors may have changed."""
    job = session.job
    summary = Summary.from_record(session.summary.output, job.output.provenance()["result"])
    if job.judge:
        summary.scores = job.judge(None, read_back(session, job.output.target), summary.evidence)
    summary.checksum = job.output.recorded_checksum()
    session.summary = summary
    return summary
