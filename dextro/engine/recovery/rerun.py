"""What to do about an output that is already there."""

from typing import Any, Protocol

from dextro.engine.execute.base import Executor
from dextro.engine.write.output import Destination
from dextro.errors import InputError


class Request(Protocol):
    """The part of any job that says what may become of its output."""

    @property
    def output(self) -> Destination: ...
    @property
    def overwrite(self) -> bool: ...
    @property
    def force(self) -> bool: ...
    @property
    def check(self) -> bool: ...


def refuse_foreign_output(job: Request) -> None:
    """An output with no provenance cannot be current, so this needs no look at the input."""
    output = job.output
    if output.exists() and not job.overwrite and not output.provenance():
        raise InputError(f"{output.in_the_way()} exists. Pass --overwrite to replace it.")


def is_current(job: Request, record: dict[str, Any], executor: Executor) -> bool:
    """Whether there is nothing to do. Raises if there is, and the output may not be replaced."""
    output = job.output
    if not output.exists():
        return False
    output.tidy()
    old = output.provenance()
    if old.get("job") != record["job"]:
        why = "came from other inputs or steps"
    elif not output.target.exists():  # A kill came between a file's card and the file.
        return False
    elif not output.is_whole(executor):
        why = "has changed since dextro wrote it"
    elif job.force:
        return False
    elif old.get("maths") != record["maths"]:
        why = "was made by another version of dextro or of a step"
    elif output.lacks_extras():
        return False
    else:  # Writing the same rows again, this time with their evidence, loses nothing.
        return not job.check or bool(old["result"].get("evidence"))
    if job.overwrite:
        return False
    raise InputError(f"{output.target} exists, and {why}. Pass --overwrite to replace it.")
