"""Where a job runs, and with how much."""

from dataclasses import dataclass
from typing import Any

from dextro.engine.budget import DEFAULT_MEMORY
from dextro.errors import InputError
from dextro.progress import Progress, silent


@dataclass(frozen=True)
class Resources:
    """None of these changes a result."""

    memory: int | str = DEFAULT_MEMORY
    workers: int | None = None
    scheduler: Any = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--workers must be 1 or more, not {self.workers}.")
