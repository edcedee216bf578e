"""Where a job's result goes, whatever the format."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from dextro import vocabulary
from dextro.engine.execute.base import Executor
from dextro.errors import InputError, quoted
from dextro.files.location import Location
from dextro.store.columns import without_blanks
from dextro.store.contents import Contents

Publish = Callable[[dict[str, Any]], None]
"""Makes the written result visible, with its provenance."""


@dataclass(frozen=True)
class Destination(ABC):
    """A place that a job publishes to, and what an earlier job left there."""

    target: Location
    settings: dict[str, Any]
    """The options that change its bytes."""

    def locations(self) -> list[Location]:
        return [self.target]

    @abstractmethod
    def exists(self) -> bool:
        """Also raises if what is there is not dextro's to replace."""

    @abstractmethod
    def provenance(self) -> dict[str, Any]:
        """Of the existing output; empty if it has none."""

    @abstractmethod
    def is_whole(self, executor: Executor) -> bool: ...

    @abstractmethod
    def recorded_checksum(self) -> str:
        """Of the existing output's content, as its writer recorded it."""

    def checksum(self) -> str:
        """The same, for what is there now, whoever wrote it."""
        return self.recorded_checksum()

    def in_the_way(self) -> Location:
        """The path that a refusal names, when something is there that dextro did not write."""
        return self.target

    def lacks_extras(self) -> bool:
        """Whether a file that was asked for beside it is missing. Making that loses nothing."""
        return False

    def tidy(self) -> None:
        """Clear away what an unpublished result left outside the scratch folder."""
        return


@dataclass(frozen=True)
class Output(Destination):
    """A destination for words and their rows."""

    @property
    def holds_tables(self) -> bool:
        """Whether it keeps a table's other columns and repeated words."""
        return self.settings["format"] in ("parquet", "store")

    def check(self, contents: Contents) -> None:
        """Refuse, before the fit, vectors that it could not hold."""
        return

    def judged_aside(self, staging: Location) -> Location | None:
        """Where `write` leaves the result, if it must be read back from there to be scored."""
        return None

    def words_to_write(self, words: pl.Series) -> pl.Series:
        if (joiner := self.settings["replace_spaces"]) is None:
            return words
        joined = without_blanks(words, joiner)
        if len(clashes := vocabulary.repeated_rows(joined)):
            raise InputError(
                f"With blanks replaced, two words would both be {quoted(joined[int(clashes[0])])}. "
                "Give --replace-spaces another character."
            )
        return joined

    def warnings(self, result: Contents) -> list[str]:
        return []

    def bytes_per_value(self) -> float:
        return 4

    def printed_per_value(self) -> float:
        """The bytes that encoding makes of a value, if rows are not written as they are."""
        return 0

    def takes_moments(self, dims: int) -> bool:
        return False

    @abstractmethod
    def write(self, contents: Contents, staging: Location, executor: Executor) -> Publish: ...
