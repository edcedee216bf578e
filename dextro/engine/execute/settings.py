"""The options that say where a job runs, and with how much."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dextro.budget import DEFAULT_MEMORY
from dextro.errors import InputError
from dextro.progress import Progress, silent
from dextro.units import parse_size


@dataclass(frozen=True)
class RunSettings:
    """None of these changes a result."""

    memory: int | str = DEFAULT_MEMORY
    workers: int | None = None
    scheduler: Any = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--workers must be 1 or more, not {self.workers}.")

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "RunSettings":
        """From those of a job's options that are settings."""
        return cls(**{key: options[key] for key in vars(cls()) if key in options})

    @property
    def memory_bytes(self) -> int:
        return parse_size(self.memory)
