"""Write the result aside, and then make it visible with its provenance."""

from dataclasses import replace
from typing import Any

from dextro.engine.recovery.provenance import describe_result
from dextro.engine.session import Session
from dextro.engine.stages.check import Checked, read_back
from dextro.engine.write.output import Output, Publish
from dextro.errors import quoted
from dextro.files.location import Location
from dextro.formats.parquet_layout import listed
from dextro.store.contents import Contents


def publish(
    session: Session, checked: Checked, source: Contents, result: Contents, staging: Location
) -> None:
    job, summary = session.job, session.summary
    summary.words, summary.dimensions = result.table.shape
    summary.steps = [str(step) for step in job.steps]
    summary.repeated_words, summary.non_utf8_words = source.repeats, source.escaped
    summary.warnings += _left_out(source, job.output) if not job.temporary else []
    summary.warnings += job.output.warnings(result)
    if result.columns and job.output.holds_tables:
        if not job.temporary:  # The caller of such a job sees each word once.
            summary.repeated_words = 0
        joiner = job.output.settings["replace_spaces"]
        result = replace(result, columns=replace(result.columns, joiner=joiner))
    session.confirm_lock()
    make_visible = job.output.write(result, staging, session.executor)
    checked.input.confirm_used(checked.record["input"]["fingerprint"], session.executor)
    if job.judge and (aside := job.output.judged_aside(staging)):
        summary.scores = job.judge(source, read_back(session, aside), summary.evidence)
    finish(session, checked, make_visible, source.provenance)


def finish(
    session: Session, checked: Checked, make_visible: Publish, input_provenance: dict[str, Any]
) -> None:
    job, summary = session.job, session.summary
    summary.workers = session.executor.with_workers(
        summary.workers
    ).workers  # Some may have joined.
    session.confirm_lock()
    steps = {"steps": [step.to_dict() for step in job.steps]}  # The fit may have chosen them.
    make_visible(checked.record | steps | describe_result(summary, input_provenance))
    summary.checksum = job.output.recorded_checksum()


def _left_out(source: Contents, output: Output) -> list[str]:
    name, warnings = output.target.name, []
    if source.numbered and output.settings["format"] not in ("parquet", "npy"):
        warnings.append(f"Not every row has a word, so those of {name} are numbered from 0.")
    if not source.columns or output.holds_tables:
        return warnings
    layout, cure = source.columns.layout(), "Write .parquet or .zarr to keep them."
    others = [one for one in layout.rest.names if source.numbered or one != layout.word]
    if others:
        warnings.append(
            f"{name} cannot hold other columns, and leaves out {listed(others)}. {cure}"
        )
    if source.repeats:
        warnings.append(
            f"{name} has one row for each value of {quoted(str(layout.word))}, and leaves out "
            f"{source.repeats:,} later rows. {cure} --word-column chooses another column."
        )
    return warnings
