"""A model's folder as a job's output."""

import json
import os
import shutil
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dextro.engine import digests
from dextro.engine.execute.base import Executor
from dextro.engine.write.encode import write_rows
from dextro.engine.write.output import Destination, Output, Publish
from dextro.engine.write.to_file import read_card
from dextro.errors import InputError
from dextro.files.location import Location
from dextro.formats.base import Writer
from dextro.formats.folders import FolderWriter
from dextro.store.contents import Contents

CARD = "dextro.json"


@dataclass(frozen=True)
class CardedFolder(Destination):
    """A local folder that holds its provenance, and a checksum for each of its files, on a card.

    It is made aside and renamed into place. No system swaps two folders everywhere, so an old one
    is first renamed away, and `tidy` puts it back if a kill came between the two.
    """

    def __post_init__(self) -> None:
        if not self.target.is_local:
            raise InputError(
                f"{self.target}: a model's folder can only be written on a local disk."
            )
        if os.path.ismount(self.target.path):
            raise InputError(
                f"{self.target} is a mount point, which cannot be replaced. Name a folder in it."
            )

    @property
    def _retired(self) -> Location:
        return self.target.sibling(f".{self.target.name}.dextro-old")

    def exists(self) -> bool:
        self._restore()
        if self._is_vacant():
            return False
        known = {CARD, *self.provenance().get("files", ())}
        foreign = sorted(set(_files_in(self.target)) - known) if self.provenance() else ["it"]
        if foreign:
            raise InputError(
                f"{self.target} exists, and dextro did not write {foreign[0]}, so it will not be "
                "replaced, even with --overwrite. Remove that, or write to another path."
            )
        return True

    def provenance(self) -> dict[str, Any]:
        return read_card(self.target / CARD)

    def is_whole(self, executor: Executor) -> bool:
        return self.checksum() == self.recorded_checksum()

    def recorded_checksum(self) -> str:
        return digests.of_value(self.provenance().get("files"))

    def checksum(self) -> str:
        return digests.of_value(_checksums(self.target))

    def tidy(self) -> None:
        self._restore()
        # Deleted under another name, so that a kill cannot leave half a folder to be put back.
        discarded = self.target.sibling(f".{self.target.name}.dextro-discarded")
        discarded.remove()
        if self._retired.exists() and self.provenance():
            self._retired.move(discarded)
            discarded.remove()

    def _restore(self) -> None:
        if self._retired.exists() and self._is_vacant():
            self._take_place(self._retired)

    def _is_vacant(self) -> bool:
        return not self.target.is_file() and not self.target.children()

    def _take_place(self, folder: Location) -> None:
        if self.target.exists():
            self.target.path.rmdir()  # It fails if someone has just put a file there.
        folder.move(self.target)

    def publish(self, staged: Location, provenance: dict[str, Any]) -> None:
        """`staged` is the whole folder, in the job's scratch space."""
        card = provenance | {"files": _checksums(staged)}
        (staged / CARD).write([json.dumps(card, indent=2).encode()])
        for path in staged.path.rglob("*"):
            Location(str(path)).sync()
        staged.sync()
        self.tidy()
        if self.target.is_folder():  # A private folder stays private.
            shutil.copymode(self.target.path, staged.path)
        if self.exists():
            self.target.move(self._retired)
        self._take_place(staged)
        self.tidy()


@dataclass(frozen=True)
class FolderOutput(CardedFolder, Output):
    writer: FolderWriter

    def check(self, contents: Contents) -> None:
        self.writer.check(replace(contents, words=self.words_to_write(contents.words)))

    def judged_aside(self, staging: Location) -> Location:
        """A folder may score unlike its rows: spaCy merges some, or a tokenizer is added."""
        return staging / "folder"

    def printed_per_value(self) -> float:
        return 4

    def write(self, contents: Contents, staging: Location, executor: Executor) -> Publish:
        label, folder = f"Writing {self.target.name}", self.judged_aside(staging)

        def rows_to(rows: Contents, writer: Writer, file: Location) -> None:
            write_rows(label, rows, writer, None, staging / "rows", executor.overlapping())
            file.path.parent.mkdir(parents=True, exist_ok=True)
            (staging / "rows").move(file)

        self.writer.write(folder, contents, rows_to)
        return partial(self._describe_and_publish, folder)

    def _describe_and_publish(self, folder: Location, provenance: dict[str, Any]) -> None:
        self.writer.describe(folder, provenance)
        self.publish(folder, provenance)


def provenance_in(folder: Location) -> dict[str, Any]:
    """From a folder's card, unless its files have changed since."""
    card = read_card(folder / CARD)
    return card if card and folder.is_local and card.get("files") == _checksums(folder) else {}


def _files_in(folder: Location) -> list[str]:
    found = (path for path in folder.path.rglob("*") if not path.is_dir() or path.is_symlink())
    names = (path.relative_to(folder.path).as_posix() for path in found)
    return sorted(name for name in names if not name.endswith(".DS_Store"))


def _checksums(folder: Location) -> dict[str, str]:
    files = {name: folder / name for name in _files_in(folder) if name != CARD}
    # A link that someone has added may lead to a folder, or nowhere.
    return {name: str(digests.of_output(f)) if f.is_file() else "" for name, f in files.items()}
