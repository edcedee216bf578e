"""A job's vectors before they are read: a store, a file, or rows already open."""

from dataclasses import dataclass, replace
from functools import partial

from dextro.engine import fingerprints
from dextro.engine.runner import Runner
from dextro.errors import InputError
from dextro.files.download import download
from dextro.files.location import Location
from dextro.files.remote import RemotePath
from dextro.files.streams import Source
from dextro.formats.base import Reader
from dextro.formats.detect import open_reader
from dextro.formats.npy import NpyReader, word_list
from dextro.store.contents import Contents
from dextro.store.reading import Store
from dextro.store.tables import SegmentTable, Selection, Table


@dataclass(frozen=True)
class Input:
    origin: Source | Contents
    limit: int | None = None
    ignore_header: bool = False

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 1:
            raise InputError(f"--limit must be 1 or more, not {self.limit}.")

    @property
    def name(self) -> str:
        if isinstance(self.origin, Source):
            return str(self.origin)
        table = self.origin.table
        return str(table.root) if isinstance(table, Store) else "vectors from Python"

    def locations(self) -> list[Location]:
        """Everything that is read, and so must not be written."""
        if isinstance(self.origin, Contents):
            return _locations(self.origin.table)
        location = self.origin.location
        return [location, word_list(location)] if location.name.endswith(".npy") else [location]

    @property
    def on_the_web(self) -> bool:
        return isinstance(self.origin, Source) and self.origin.location.on_the_web

    def downloaded(self, folder: Location, runner: Runner) -> "Input":
        """Web servers need not serve ranges, so a file on one is fetched to scratch space."""
        assert isinstance(self.origin, Source)
        for location in self.locations():
            assert isinstance(location, RemotePath)
            fetch = partial(_download, location.url, folder / location.name)
            runner.call(f"Downloading {location.name}", fetch)
        return replace(self, origin=Source(folder / self.origin.location.name, self.origin.member))

    def open(self) -> Contents | Reader:
        """Contents if the rows can be read where they are, else the reader to import them with."""
        if isinstance(self.origin, Contents):
            return self._limited(self.origin)
        location = self.origin.location
        if location.is_folder():
            return self._limited(Store.open(location).contents())
        return open_reader(self.origin, self.limit, self.ignore_header)

    def fingerprint(self, opened: Contents | Reader, runner: Runner) -> str:
        if isinstance(opened, Contents):
            return fingerprints.of_contents(opened)
        files = [opened.source.location, *([opened.words] if isinstance(opened, NpyReader) else [])]
        contents = [file.tag() or fingerprints.of_file(file, runner) for file in files]
        return fingerprints.of_value([contents, opened.source.member, self.limit])

    def _limited(self, contents: Contents) -> Contents:
        if self.limit is None or self.limit >= len(contents.words):
            return contents
        fitted = contents.fitted and replace(
            contents.fitted,
            core_rows=contents.fitted.core_rows[contents.fitted.core_rows < self.limit],
        )
        words, table = contents.words[: self.limit], Selection(contents.table, self.limit)
        return replace(contents, words=words, table=table, moments=None, fitted=fitted)


def _download(url: str, target: Location, runner: Runner) -> None:
    download(url, target, progress=runner.progress)


def _locations(table: Table) -> list[Location]:
    if isinstance(table, Selection):
        return _locations(table.table)
    if isinstance(table, SegmentTable):
        return list(dict.fromkeys(segment.location for segment in table.segments))
    return [table.root] if isinstance(table, Store) else []
