"""The test for phrases: does a name that a trial fit never saw find its own concept?"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from dextro.engine.evidence.held_out import standard_error
from dextro.engine.evidence.record import HeldOutNames
from dextro.engine.fit.loop import Fitter, State
from dextro.kernels.graphs import Graph, degrees
from dextro.lexicon.links import Links
from dextro.lexicon.terms import Terms
from dextro.text.catalogue import Catalogue

_HELD_NAMES = 1000
_HELD_SHARE = 0.2
_LEAST_HELD = 2
MOST_NAMES = 40_000
"""Of a larger lexicon, the held-out names choose among a sample of the concepts."""


@dataclass(frozen=True)
class NameTest:
    held: np.ndarray
    """Positions among the terms. Empty if the lexicon can spare none."""
    choices: Graph
    """The concepts to choose among, by the names that are left to them."""
    right: Graph
    """Held-out names by choices."""

    @classmethod
    def of(cls, terms: Terms) -> "NameTest":
        random = np.random.default_rng(0)
        held = _names_to_hold(terms, random)
        # A term that is in no concept is one by itself, and its links are its right answers.
        count = len(terms.names)
        alone = np.setdiff1d(np.flatnonzero(degrees(terms.links)), terms.concepts.names)
        singles = sparse.eye_array(count, dtype=np.float32, format="csr")[alone]
        concepts = Graph(sparse.vstack([terms.members, singles]))
        right = Graph(concepts.T)[held] + terms.links[held] @ concepts.T
        shown = Graph(concepts.multiply(~np.isin(np.arange(count), held)))
        shown.eliminate_zeros()

        order = np.lexsort((random.random(shown.shape[0]), right.sum(axis=0) == 0))
        order = order[degrees(shown)[order] > 0]
        sizes = degrees(shown)[order]
        kept = np.sort(order[np.cumsum(sizes) - sizes < MOST_NAMES])
        right = Graph(right[:, kept])
        answerable = degrees(right) > 0
        return cls(held[answerable], shown[kept], right[answerable])

    def hiding(self, links: Links) -> Links:
        """Without the held-out names, also where one is a single word that has links of its own."""
        assert links.phrases is not None
        tokens = links.phrases.pooling[self.held]
        words = links.token_places[tokens[degrees(tokens) == 1].indices]
        shown = ~np.isin(np.arange(len(links.phrases.terms.names)), self.held)
        return replace(links.without(words), phrases=links.phrases.only(shown))

    def hits(self, fitter: Fitter, state: State) -> np.ndarray:
        """For each held-out name, whether linking gives a right concept first."""
        phrases, lengths = fitter.links.phrases, fitter.lengths_in(state)
        assert phrases is not None and lengths is not None
        places, names = fitter.links.token_places, phrases.terms.names
        weights = (lengths[places] / lengths.max()).astype(np.float32)
        table = state.core.to_array()[places] * weights[:, None]
        return self.hits_by(names, lambda terms: phrases.pooling[terms] @ table)

    def hits_by(self, names: pl.Series, rows_of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The same, given a function that makes new rows for the terms at some positions."""
        shown, count = self.choices.indices, self.choices.shape[0]
        owners = np.repeat(np.arange(count), degrees(self.choices))
        ids = pl.int_range(count, eager=True).cast(pl.String)
        rows, asked = rows_of(shown), rows_of(self.held)
        catalogue = Catalogue.of_rows(ids, names.gather(shown), owners, rows)
        found = catalogue.search(names.gather(self.held), asked).names[:, 0]
        return (found >= 0) & (self.right[np.arange(len(found)), owners[found]] > 0)

    def scored(self, before: np.ndarray, after: np.ndarray) -> HeldOutNames:
        error = standard_error(after.astype(float) - before)
        among = self.choices.shape[0]
        return HeldOutNames(len(before), among, float(before.mean()), float(after.mean()), error)

    @property
    def measurable(self) -> bool:
        return len(self.held) >= _LEAST_HELD and self.choices.shape[0] > 1


def _names_to_hold(terms: Terms, random: np.random.Generator) -> np.ndarray:
    """A concept keeps its preferred name."""
    concepts, may_go = terms.concepts, terms.with_synonym.copy()
    may_go[concepts.names[np.cumsum(concepts.sizes) - concepts.sizes]] = False
    count = min(_HELD_NAMES, int(_HELD_SHARE * terms.with_synonym.sum()))
    return np.sort(random.permutation(np.flatnonzero(may_go))[:count])
