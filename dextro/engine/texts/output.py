"""A table as a job's output: one file, joined from the parts that the batches became."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from dextro.engine.digests import FileChecksum, of_output
from dextro.engine.execute.base import Executor
from dextro.engine.execute.threads import Threads
from dextro.engine.write.encode import Part, join, patiently
from dextro.engine.write.output import Publish
from dextro.engine.write.targets import refuse_unwritable
from dextro.engine.write.to_file import CardedFile
from dextro.errors import InputError
from dextro.files.checked import read_all_checked
from dextro.files.location import Location
from dextro.files.streams import compress, format_suffix, split_compression
from dextro.formats.texts.writing import TABLE_FORMATS, Parquet, TableFormat


@dataclass(frozen=True)
class TableOutput(CardedFile):
    format: TableFormat
    compression: str | None

    @classmethod
    def at(cls, target: Location, suffixes: Sequence[str]) -> "TableOutput":
        suffix, compression = format_suffix(target.name), split_compression(target.name)[1]
        compressible = [one for one in suffixes if TABLE_FORMATS[one].compressible]
        if suffix not in suffixes:
            raise InputError(
                f"{target} does not name a format that this command writes. End it in "
                f"{', '.join(suffixes)}."
            )
        refuse_unwritable(target, suffix in compressible, ", ".join(compressible))
        settings = {"format": suffix[1:], "compression": compression}
        return cls(target.followed(), settings, TABLE_FORMATS[suffix], compression)

    def encode(self, rows: pa.Table, first: bool, texts: int) -> bytes | memoryview:
        """One part of the file. The first carries the header, which may count all the texts."""
        data = self.format.encode(rows)
        if first and (header := self.format.header(rows.schema, texts)):
            data = header + data
        return compress(data, self.compression) if self.compression else data

    def write(self, parts: list[Location], staging: Location, executor: Executor) -> Publish:
        file = replace(staging / "rows", expected_bytes=sum(part.size() for part in parts))
        if isinstance(self.format, Parquet):
            joining = partial(_join_parquet, [partial(read_all_checked, p) for p in parts], file)
        else:
            joining = partial(join, [partial(_next_part, part, file) for part in parts], file)
        executor.progress(f"Writing {self.target.name}", 0, 0)
        written = executor.call("", partial(patiently, file, joining))
        file.sync()
        return self.publisher([file], [written])


def _next_part(part: Location, file: Location) -> memoryview:
    file.write_behind()  # Then the flush at the end has little left to wait for.
    return read_all_checked(part)


def _join_parquet(parts: Sequence[Part], file: Location, executor: Threads) -> FileChecksum:
    with file.open("wb") as opened:
        Parquet.join(executor.stream(parts), opened)
    return of_output(file)
