"""What a job on texts is: everything that decides its result."""

from dataclasses import dataclass
from typing import Any

from dextro.engine import digests
from dextro.engine.read.inputs import Origin
from dextro.engine.recovery.code import text_maths_version
from dextro.engine.texts.output import TableOutput
from dextro.engine.texts.work import Work
from dextro.files.location import Location
from dextro.files.paths import refuse_to_overlap


@dataclass(frozen=True)
class TextJob:
    origin: Origin
    texts: Location
    column: str | None
    work: Work
    output: TableOutput
    overwrite: bool = False
    force: bool = False
    check: bool = False
    """Never set. `is_current` reads it, since a fit may be rerun for its evidence."""

    def refuse_to_overwrite(self, vectors: Origin) -> None:
        inputs = [*vectors.locations(), self.texts, *(one.origin for one in self.work.lexicons)]
        for written in (self.output.target, self.output.card):
            refuse_to_overlap(written, inputs)

    def describe(self, vectors: str, texts: str, column: str) -> dict[str, Any]:
        """Its provenance, from the inputs' fingerprints. Names and run settings play no part."""
        lexicons = self.work.lexicons
        recipe = self.work.settings | {"column": column, "output": self.output.settings}
        marks = [vectors, texts, [one.fingerprint for one in lexicons]]
        return {
            "job": digests.of_value([marks, recipe]),
            "maths": text_maths_version(),
            "input": {"name": self.origin.name, "fingerprint": vectors},
            "texts": {"name": str(self.texts), "fingerprint": texts},
            "lexicons": [{"name": one.name, "fingerprint": one.fingerprint} for one in lexicons],
            **recipe,
        }
