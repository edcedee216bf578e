"""Turn the input into words and a table, unless an earlier run already has."""

from functools import partial

from dextro.build import build_id
from dextro.engine import digests, sizing
from dextro.engine.recovery.checkpoints import Checkpoints
from dextro.engine.recovery.importing import load_or_resume
from dextro.engine.session import Session
from dextro.engine.stages.check import Checked
from dextro.store.contents import Contents


def load(session: Session, checked: Checked) -> tuple[Contents, Checkpoints]:
    identity = digests.of_value([checked.record["job"], checked.record["maths"], build_id()])
    checkpoints = Checkpoints.claim(session.scratch, identity, session.executor)
    (checkpoints.folder if session.job.force else checkpoints.staging).remove()
    source, fingerprint = checked.input, checked.record["input"]["fingerprint"]
    check_disk = partial(
        sizing.check_disk, session.job, checked.demand, checked.plan, source.copies_rows
    )
    contents, resumed = load_or_resume(
        source, fingerprint, checkpoints, session.executor, check_disk
    )
    if resumed:
        session.summary.status = "resumed"
    return contents, checkpoints
