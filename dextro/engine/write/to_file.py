"""A file of any registered format as a job's output."""

import json
from dataclasses import dataclass
from typing import Any

import polars as pl

from dextro.engine import digests
from dextro.engine.execute.base import Executor
from dextro.engine.write.encode import write_rows
from dextro.engine.write.output import Destination, Output, Publish
from dextro.files.location import Location
from dextro.files.paths import refuse_to_replace
from dextro.formats.base import Format, Writer
from dextro.store.contents import Contents


@dataclass(frozen=True)
class CardedFile(Destination):
    """A file whose provenance is on a card beside it."""

    @property
    def card(self) -> Location:
        return _card_of(self.target)

    def exists(self) -> bool:
        for location in self.locations():
            refuse_to_replace(location, overwrite=True)
        return any(location.exists() for location in self.locations())

    def provenance(self) -> dict[str, Any]:
        return read_card(self.card)

    def is_whole(self, executor: Executor) -> bool:
        found = executor.map("", digests.of_output, [(file,) for file in self._present()])
        return list(map(str, found)) == self.provenance().get("output_fingerprints")

    def recorded_checksum(self) -> str:
        return " ".join(self.provenance()["output_fingerprints"])

    def checksum(self) -> str:
        return " ".join(str(digests.of_output(file)) for file in self._present())

    def _present(self) -> list[Location]:
        return [file for file in self.locations() if file.exists()]

    def publisher(self, staged: list[Location], written: list[digests.FileChecksum]) -> Publish:
        """`staged` has a whole file for each of the first `locations`. Any others are removed."""
        marks = {"output_fingerprints": list(map(str, written))}

        def publish(provenance: dict[str, Any]) -> None:
            # The card goes first. If the file never follows, the fingerprints show that.
            self.card.replace(json.dumps(provenance | marks, indent=2).encode())
            for location in self.locations()[len(staged) :]:
                location.remove()
            for file, location in reversed(list(zip(staged, self.locations(), strict=False))):
                file.move(location)

        return publish


@dataclass(frozen=True)
class FileOutput(CardedFile, Output):
    format: Format
    writer: Writer
    compression: str | None

    def locations(self) -> list[Location]:
        return [self.target, *map(Location.followed, self.format.side_files(self.target))]

    def words_to_write(self, words: pl.Series) -> pl.Series:
        words = super().words_to_write(words)
        self.writer.check(words)
        return words

    def bytes_per_value(self) -> float:
        plain = self.printed_per_value()
        return max(4, plain / 2) if self.compression else plain

    def printed_per_value(self) -> float:
        return self.writer.bytes_per_value

    def write(self, contents: Contents, staging: Location, executor: Executor) -> Publish:
        label, staged = f"Writing {self.target.name}", [staging / "rows"]
        writer = self.writer.carrying(contents)
        executor = executor.overlapping()
        written = [write_rows(label, contents, writer, self.compression, staged[0], executor)]
        for index, data in enumerate(writer.side_data(contents.words)):
            staged.append(staging / f"side{index}")
            staged[-1].replace(data)
            written.append(digests.FileChecksum().after(data))
        return self.publisher(staged, written)


def provenance_of(file: Location) -> dict[str, Any]:
    """From the card beside a file, unless the file has changed since."""
    card = read_card(_card_of(file.followed()))
    # The card of `embed` or `link` tells of texts, not of words and their rows.
    marks = "texts" not in card and card.get("output_fingerprints")
    return card if marks and marks[0] == str(digests.of_output(file)) else {}


def _card_of(file: Location) -> Location:
    """A file has nowhere to keep its provenance, so that goes beside it, on a card."""
    return file.sibling(f"{file.name}.dextro.json")


def read_card(card: Location) -> dict[str, Any]:
    try:
        return dict(json.loads(card.read()))
    except (OSError, ValueError, TypeError):
        return {}
