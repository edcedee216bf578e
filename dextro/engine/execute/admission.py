"""Check a worker's code and storage before it runs a job's tasks, however late it joins."""

import uuid
from dataclasses import dataclass
from functools import lru_cache

from dextro.build import build_id
from dextro.errors import InputError
from dextro.files.location import Location


class UnsharedStorageError(InputError):
    """A worker cannot see the files that the driver sees."""


@dataclass(frozen=True)
class Admission:
    build: str
    marker: Location | None = None
    """A file that the driver has written, under a name that no other job has used."""
    inputs: tuple[Location, ...] = ()

    def __call__(self) -> None:
        _admit(self)


@lru_cache(maxsize=16)  # A worker is checked once a job. A failure is not cached.
def _admit(admission: Admission) -> None:
    from distributed import get_worker

    if admission.build != build_id():
        raise wrong_build(
            f"The worker at {get_worker().address}", f"dextro {build_id()}", admission
        )
    if problem := storage_problem(admission):
        raise unshared_storage(get_worker().address, problem)


def storage_problem(admission: Admission) -> str | None:
    """What this process cannot do, as words that follow "cannot"."""
    if (marker := admission.marker) is None:
        return None
    doing = ""
    try:
        for location in (marker, *admission.inputs):
            doing = f"see {location}"
            if not location.exists():
                return doing
        doing = f"write beside {marker}"
        marker.sibling(uuid.uuid4().hex).write([b"worker"])
    except Exception as error:  # Each storage library has errors of its own.
        return f"{doing} ({type(error).__name__})"
    return None


def wrong_build(who: str, found: str, admission: Admission) -> InputError:
    return InputError(
        f"{who} has {found}, but this is dextro {admission.build}. Install the same one there."
    )


def unshared_storage(worker: str, problem: str) -> UnsharedStorageError:
    return UnsharedStorageError(
        f"The worker at {worker} cannot {problem}. Workers read and write the files themselves: "
        "use a folder that all machines mount at one path, or an s3:// URL with credentials in "
        "each worker's environment."
    )
