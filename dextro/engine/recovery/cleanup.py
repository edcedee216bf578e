"""What a job leaves behind when it ends, well or badly."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dextro.engine.recovery.lock import Confirm
from dextro.engine.write.output import Destination
from dextro.errors import BusyError, DextroError, GateError, InputError
from dextro.files.location import Location

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def naming_a_full_disk(target: Location) -> Iterator[None]:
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
def cleaning_up(output: Destination, scratch: Location, confirm: Confirm) -> Iterator[None]:
    """Checkpoints stay only if a rerun could get further with them."""
    # If an earlier run left some, a refusal may be only a mistake in this run's options.
    resuming = bool(set(scratch.children()) - {"check", "download"})
    try:
        yield
    except BusyError:
        raise  # The files now belong to the lock's new holder.
    except BaseException as error:
        with suppress(Exception):  # Whatever stays, the next run clears.
            confirm()
            output.tidy()
            full = isinstance(error, OSError) and error.errno in _DISK_FULL
            if (
                full
                or isinstance(error, GateError)
                or (isinstance(error, InputError) and not resuming)
            ):
                scratch.remove()
            for name in scratch.children():
                (scratch / name / "staging").remove()
        raise
    scratch.remove()
