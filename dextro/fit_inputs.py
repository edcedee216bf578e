"""What a fit reads beside the vectors: its lexicons, and the sets that score its result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dextro import opening
from dextro.engine.execute.settings import RunSettings
from dextro.evaluation.gate import Gate
from dextro.evaluation.holdout import held_out_words
from dextro.lexicon.given import as_lexicon_lists
from dextro.lexicon.lexicon import Lexicon


class FitInputs(NamedTuple):
    lexicons: tuple[Lexicon, ...]
    antonyms: tuple[Lexicon, ...]
    gate: Gate | None


def read_fit_inputs(given: Mapping[str, Any], settings: RunSettings) -> FitInputs:
    """`given` has the arguments of `fit`, by name."""
    progress, memory = settings.progress, settings.memory
    lexicon, antonyms, hold_out, pairs, mentions = (
        opening.with_options(given[key], given.get("storage_options"))
        for key in ("lexicon", "antonyms", "hold_out", "pairs", "mentions")
    )
    held = held_out_words(hold_out, progress)
    lexicons, opposites = (
        tuple(one.without(held) if held else one for one in read)
        for read in as_lexicon_lists((lexicon, antonyms), progress, memory)
    )
    if not (pairs or mentions is not None or given["floors"]):
        return FitInputs(lexicons, opposites, None)
    gate = Gate.build(pairs, given["floors"], progress, mentions, lexicons, memory)
    return FitInputs(lexicons, opposites, gate)
