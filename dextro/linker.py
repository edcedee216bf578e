"""The Linker that users hold: from a text to the nearest concepts of a lexicon."""

from typing import Any

from dextro import opening
from dextro.lexicon.given import as_lexicons
from dextro.text.catalogue import Catalogue


class Linker:
    def __init__(self, vectors: Any, lexicon: Any) -> None:
        self.vectors = opening.open(vectors)
        self.catalogue = Catalogue.of(as_lexicons(lexicon), self.vectors.embed)
