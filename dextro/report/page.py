"""One offline HTML page that shows what fits changed."""

import base64
import gc
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from dextro.budget import Budget, BudgetError, Memory
from dextro.errors import InputError, quoted, require
from dextro.evaluation.inputs import open_within
from dextro.evaluation.linking import check_mentions
from dextro.evaluation.mentions import as_mention_sets
from dextro.evaluation.pairs import as_pair_sets
from dextro.evaluation.scores import MEANS
from dextro.files.paths import PathLike, locate, refuse_to_replace
from dextro.lexicon.coverage import Coverage
from dextro.lexicon.given import as_lexicons
from dextro.lexicon.links import match
from dextro.progress import Progress, silent
from dextro.report.control import is_control
from dextro.report.figures import Plot, panels
from dextro.report.mentions import compare_linking
from dextro.report.movement import Movement, measure_movement, movement_bytes
from dextro.report.plots import draw_neighbors, plot_tradeoff
from dextro.report.scores import score_with_control
from dextro.units import MIB
from dextro.vectors import Vectors
from dextro.version import __version__

_LISTED, _PLOTTED = 10, 100
_PLOTTING = 120 * MIB  # matplotlib, scikit-learn, and the figures that are being drawn.
_PER_IMAGE = MIB  # As text, in the page, and in the page's bytes.
_WORDS_BETWEEN_SWEEPS = 4


def write_report(
    vectors: Any,
    output: PathLike,
    *,
    words: Sequence[str] = (),
    pairs: Any = None,
    mentions: Any = None,
    lexicon: Any = None,
    overwrite: bool = False,
    memory: Memory = None,
    progress: Progress = silent,
) -> None:
    """Write one HTML page that compares embeddings with the first. It needs the `plot` extra.

    Parameters
    ----------
    vectors
        A list of two or more things that `dextro.open` takes, or a dict that names them.
    output
        The path or URL of the page.
    words
        Those whose neighbours to show. By default, a few of the lexicon's that moved far.
    pairs
        Rated pairs, as `evaluate` takes them. By default, WordSim-353.
    mentions
        As `evaluate` takes them. The page lists those that became right, and wrong.
    lexicon
        The concepts that mentions are linked to, or else the lexicon whose words are shown apart.
        By default, those are the words that a store was fitted with.
    overwrite
        Replace an existing page.
    memory
        A size such as `"1GiB"`. Work that would take more is refused before it starts.
    progress
        Called with a label, the work done and its total.
    """
    jinja2, target = require("jinja2", "plot"), locate(output)
    refuse_to_replace(target, overwrite)
    asked = [words] if isinstance(words, str) else list(dict.fromkeys(words))
    budget = Budget.of(memory)
    budget.expect(_PLOTTING + _PER_IMAGE * len(asked) * len(vectors))
    sets = as_pair_sets(pairs or "ws353", progress, budget)
    mention_sets = as_mention_sets(mentions, progress, budget)
    lexicons = as_lexicons(lexicon, progress, budget)
    check_mentions(mention_sets, lexicons, budget)
    embeddings = open_within(vectors, budget, progress)
    given = vectors.values() if isinstance(vectors, dict) else vectors
    files = [locate(one) for one in given if isinstance(one, str | Path)]
    stores = [place for one in embeddings.values() for place in one.contents.table.locations()]
    origins = [one.origin for one in sets] + [one.origin for one in lexicons]
    origins += [one.origin for one in mention_sets]
    refuse_to_replace(target, overwrite, [*files, *stores, *origins])
    (_, first), *others = embeddings.items()
    if not others:
        raise InputError("A report compares two or more embeddings: give the input and a result.")

    embedders = {name: one.embed for name, one in embeddings.items()}
    linking = compare_linking(mention_sets, embedders, lexicons, progress, budget)
    # Held from here on, since the memory that other work frees may not be returned for the plots.
    budget.hold(_PLOTTING + _PER_IMAGE * len(asked) * len(embeddings))
    comparing = max(movement_bytes(first, one) for _, one in others)
    budget.require("this report", comparing)
    try:
        scores, unscored = score_with_control(embeddings, sets, progress, budget), None
    except InputError as error:
        if pairs or isinstance(error, BudgetError):
            raise
        scores, unscored = None, str(error)  # The default set is English, and these may not be.
    has_means = scores is not None and set(MEANS) <= set(scores.evaluation.sets)
    # Beside mentions, the lexicon is what they are linked to, and need not have any links.
    taught = [] if mention_sets else lexicons
    links = match(first.vocabulary, taught, admit=partial(budget.require, "these lexicons"))
    linked, coverage = links.words if taught else None, links.coverage
    del links  # Its graphs are large, and the report does not use them.
    movements = {name: measure_movement(first, one, linked) for name, one in others}
    examples = [] if asked else _examples(embeddings, movements)
    shown = asked or examples or first.vocabulary[:2].to_list()
    records = {name: one.provenance.get("result", {}) for name, one in embeddings.items()}
    template = Path(__file__).with_name("page.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    text = environment.from_string(template).render(
        embeddings=embeddings,
        records=records,
        linking=linking,
        scores=scores,
        unscored=unscored,
        tradeoff=_image(plot_tradeoff(scores.evaluation)) if scores and has_means else None,
        coverage=_coverage(records, coverage),
        picked_from_lexicon=bool(examples),
        neighborhoods=_neighborhoods(embeddings, shown, progress, budget),
        movements=movements,
        provenance={
            name: json.dumps(one.provenance, indent=2, ensure_ascii=False)
            for name, one in embeddings.items()
        },
        version=__version__,
    )
    target.replace(text.encode())


def _coverage(
    records: dict[str, dict[str, Any]], given: Sequence[Coverage]
) -> dict[Coverage, list[str]]:
    """Each lexicon's coverage, and the embeddings that were fitted with it."""
    users: dict[Coverage, list[str]] = {one: [] for one in given}
    for name, record in records.items():
        for coverage in record.get("coverage", ()):
            users.setdefault(Coverage(**coverage), []).append(name)
    return users


def _examples(embeddings: dict[str, Vectors], movements: dict[str, Movement]) -> list[str]:
    """From the first result that has any. A control comes last, since no lexicon moved it."""
    names = sorted(movements, key=lambda name: is_control(embeddings[name]))
    return next((list(movements[name].examples) for name in names if movements[name].examples), [])


def _neighborhoods(
    embeddings: dict[str, Vectors], words: list[str], progress: Progress, budget: Budget
) -> list[dict[str, Any]]:
    found = {}
    for name, one in embeddings.items():
        known = [word for word, row in zip(words, one.find(words), strict=True) if row >= 0]
        with budget.rest("this report") as memory:
            found[name] = one.neighbors(known, _PLOTTED, memory=memory)
    for word in words:
        if not any(word in near for near in found.values()):
            raise InputError(f"None of the embeddings has a row for {quoted(word)}.")
    sections = []
    for done, word in enumerate(words, 1):
        lists = {name: near.get(word, []) for name, near in found.items()}
        familiar, images = [near for near, _ in next(iter(lists.values()))], {}
        for name, near in lists.items():
            if near:  # A figure each, so that a narrow screen can stack them.
                figure, (axes,) = panels(1, 5, 5)
                shown = [word, *(other for other, _ in near)]
                draw_neighbors(axes, name, embeddings[name], shown, set(familiar))
                images[name] = _image(figure)
        tops = {name: near[:_LISTED] for name, near in lists.items()}
        sections.append(
            {"word": word, "tops": tops, "familiar": familiar[:_LISTED], "images": images}
        )
        if done % _WORDS_BETWEEN_SWEEPS == 0:
            gc.collect()  # A figure refers to itself, so its pixels stay until cycles are swept.
        progress("Plotting", done, len(words))
    return sections


def _image(figure: Plot) -> str:
    return "data:image/png;base64," + base64.b64encode(figure.png()).decode()
