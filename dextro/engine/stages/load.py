"""Turn the input into words and a table, unless an earlier run already has."""

from dextro.build import build_id
from dextro.engine import digests, sizing
from dextro.engine.recovery.checkpoints import Checkpoints
from dextro.engine.session import Session
from dextro.engine.stages.check import Checked
from dextro.store.contents import Contents


def load(session: Session, checked: Checked) -> tuple[Contents, Checkpoints]:
    identity = digests.of_value([checked.record["job"], checked.record["maths"], build_id()])
    checkpoints = Checkpoints.claim(session.scratch, identity, session.executor)
    (checkpoints.folder if session.job.force else checkpoints.staging).remove()
    fingerprint = checked.record["input"]["fingerprint"]
    if contents := checkpoints.load_import():
        session.summary.status = "resumed"
        contents = checked.input.annotate(contents)
        contents = checked.input.with_columns(contents, session.executor, checkpoints.imported)
        if contents.columns:  # They were read again.
            checked.input.confirm_loaded(fingerprint, session.executor)
        return contents, checkpoints
    sizing.check_disk(session.job, checked.demand, checked.plan, checked.input.copies_rows)
    contents = checked.input.load(session.executor, checkpoints.imported)
    checked.input.confirm_loaded(fingerprint, session.executor)
    if checked.input.copies_rows:
        checkpoints.save_import(contents)
    return contents, checkpoints
