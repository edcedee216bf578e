"""Vectors at a path or a URL, before they are opened."""

from dataclasses import dataclass, field
from functools import partial

from dextro.engine.execute.base import Executor
from dextro.engine.read.inputs import Input, Origin, ParsedInput, TableInput
from dextro.files.download import download
from dextro.files.location import Location
from dextro.files.streams import Source
from dextro.formats import registry
from dextro.formats.base import ColumnChoice
from dextro.store.layout import is_store
from dextro.store.reading import Store


@dataclass(frozen=True)
class PathOrigin(Origin):
    source: Source
    limit: int | None = None
    ignore_header: bool = False
    columns: ColumnChoice = field(default_factory=ColumnChoice)

    @property
    def name(self) -> str:
        return str(self.source)

    def locations(self) -> list[Location]:
        return registry.files_of(self.source.location)

    def check(self) -> None:
        if not self.source.location.on_the_web:
            self.source.location.require()

    def open(self, executor: Executor, downloads: Location) -> Input:
        source = self.source
        if source.location.on_the_web:  # Web servers need not serve ranges.
            for location in self.locations():
                fetch = partial(_download, location.url, downloads / location.name)
                executor.call(f"Downloading {location.name}", fetch)
            source = Source(downloads / source.location.name, source.member)
        if source.location.is_folder() and is_store(source.location):
            return TableInput(Store.open(source.location).contents().first(self.limit))
        return ParsedInput(
            registry.open_reader(source, self.limit, self.ignore_header, self.columns)
        )


def _download(url: str, target: Location, executor: Executor) -> None:
    download(url, target, progress=executor.progress)
