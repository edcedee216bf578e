"""Load a job's input, or take what an earlier run of the job imported."""

from collections.abc import Callable

from dextro.engine.execute.base import Executor
from dextro.engine.read.inputs import Input
from dextro.engine.recovery.checkpoints import Checkpoints
from dextro.store.contents import Contents


def load_or_resume(
    source: Input,
    fingerprint: str,
    checkpoints: Checkpoints,
    executor: Executor,
    before_loading: Callable[[], object] = lambda: None,
) -> tuple[Contents, bool]:
    """The contents, and whether they are an earlier run's."""
    folder = checkpoints.imported
    if contents := checkpoints.load_import():
        contents = source.with_columns(source.annotate(contents), executor, folder)
        if contents.columns:  # They were read again.
            source.confirm_loaded(fingerprint, executor)
        return contents, True
    before_loading()
    contents = source.load(executor, folder)
    source.confirm_loaded(fingerprint, executor)
    if source.copies_rows:
        checkpoints.save_import(contents)
    return contents, False
