"""A job's input once it is open: its size is known, though its rows may not have been read."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from dextro.engine import digests
from dextro.engine.execute.base import Executor
from dextro.engine.plan.memory import Demand
from dextro.engine.read.columns import reachable, spill_columns
from dextro.engine.read.parse import parse
from dextro.errors import DextroError
from dextro.files.location import Location
from dextro.formats.base import Reader
from dextro.formats.parquet import ParquetReader
from dextro.store.contents import Contents
from dextro.vocabulary import long_word_bytes


class ChangedInputError(DextroError):
    def __init__(self, name: object) -> None:
        super().__init__(
            f"{name} changed while it was being read, so nothing was written. Run the job again."
        )


class Origin(ABC):
    """Where vectors come from. Naming one reads nothing."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def locations(self) -> list[Location]:
        """Everything that is read, and so must not be written."""

    def check(self) -> None:
        """Raise now if it is plain that there is nothing to open."""
        return

    def read_by_tasks(self) -> list[Location]:
        """What a cluster's workers must be able to see."""
        return [one for one in self.locations() if not one.on_the_web and one.exists()]

    @abstractmethod
    def open(self, executor: Executor, downloads: Location) -> "Input": ...


class Input(Origin):
    def open(self, executor: Executor, downloads: Location) -> "Input":
        return self

    @property
    @abstractmethod
    def demand(self) -> Demand:
        """What loading it asks of memory."""

    @property
    @abstractmethod
    def copies_rows(self) -> bool:
        """Whether loading it writes all its rows to scratch space."""

    @abstractmethod
    def fingerprint(self, executor: Executor) -> str: ...

    @abstractmethod
    def load(self, executor: Executor, folder: Location) -> Contents:
        """The words, and a table that the executor's tasks can read."""

    @property
    def is_parquet(self) -> bool:
        return False

    def with_columns(self, contents: Contents, executor: Executor, folder: Location) -> Contents:
        """Add the rest of a table, as `load` does, to contents that a checkpoint kept."""
        return contents

    def annotate(self, contents: Contents) -> Contents:
        """Add what `load` gives besides words and rows, to those that a checkpoint kept."""
        return contents

    def confirm_loaded(self, fingerprint: str, executor: Executor) -> None:
        """Raise if what `load` copied may not be what was fingerprinted."""
        return

    def confirm_used(self, fingerprint: str, executor: Executor) -> None:
        """Likewise at the end of a job, for rows that are read in place without checksums."""
        return


@dataclass(frozen=True)
class TableInput(Input):
    """Rows that can be read where they are: in a store, or in a Python object."""

    contents: Contents

    @property
    def name(self) -> str:
        table = self.contents.table
        return str(table.locations()[0]) if table.shared else "vectors from Python"

    def locations(self) -> list[Location]:
        return self.contents.table.locations()

    def read_by_tasks(self) -> list[Location]:
        return self.locations() if self.contents.table.shared else []

    @property
    def demand(self) -> Demand:
        word_bytes = long_word_bytes(self.contents.words)
        return Demand(*self.contents.table.shape, word_bytes, converts=False)

    @property
    def copies_rows(self) -> bool:
        return False

    def fingerprint(self, executor: Executor) -> str:
        return digests.of_contents(self.contents)

    def load(self, executor: Executor, folder: Location) -> Contents:
        return reachable(self.contents, folder, executor)

    def confirm_used(self, fingerprint: str, executor: Executor) -> None:
        in_memory = not self.locations()  # The caller's own array, which the caller can write to.
        if in_memory and self.fingerprint(executor) != fingerprint:
            raise ChangedInputError("The array")


@dataclass(frozen=True)
class ParsedInput(Input):
    """Rows that a format's reader must go through first."""

    reader: Reader

    @property
    def name(self) -> str:
        return str(self.reader.source)

    def locations(self) -> list[Location]:
        return self.reader.locations()

    @property
    def demand(self) -> Demand:
        return Demand(self.reader.estimate, self.reader.dims, piece_bytes=self.reader.piece_bytes)

    @property
    def copies_rows(self) -> bool:
        return self.reader.copies_rows

    def fingerprint(self, executor: Executor) -> str:
        reader = self.reader
        if all(one.is_file() for one in self.locations()):
            tags = {file: file.tag() for file in self.locations()}
            hashed = iter(digests.of_files([file for file in tags if not tags[file]], executor))
            marks = [tag or next(hashed) for tag in tags.values()]
        else:
            marks = executor.map("", digests.of_piece, [(piece,) for piece in reader.pieces()])
        return digests.of_value([marks, reader.source.member, reader.limit, *reader.choices])

    def load(self, executor: Executor, folder: Location) -> Contents:
        contents = self.annotate(parse(self.reader, folder, executor))
        return self.with_columns(contents, executor, folder)

    @property
    def is_parquet(self) -> bool:
        return isinstance(self.reader, ParquetReader)

    def annotate(self, contents: Contents) -> Contents:
        return self.reader.annotate(contents)

    def with_columns(self, contents: Contents, executor: Executor, folder: Location) -> Contents:
        if isinstance(self.reader, ParquetReader):
            return spill_columns(contents, self.reader, folder, executor)
        return contents

    def confirm_streamed(self, fingerprint: str, stamps: list[object], executor: Executor) -> None:
        """Files whose stamps are as they were before the fingerprint need no second hashing."""
        if None in stamps or stamps != list(map(digests.stamp, self.locations())):
            self.confirm_loaded(fingerprint, executor)

    def confirm_loaded(self, fingerprint: str, executor: Executor) -> None:
        if self.fingerprint(executor) != fingerprint:
            raise ChangedInputError(self.name)
