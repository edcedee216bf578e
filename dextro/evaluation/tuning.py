"""A greedy search over steps and their constants, reported on items that it did not see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

from dextro.budget import DEFAULT_MEMORY, Budget, Memory
from dextro.engine.evidence.standalone import Matched, Rehearsals
from dextro.engine.execute.blas import one_blas_thread
from dextro.engine.execute.settings import RunSettings
from dextro.errors import InputError
from dextro.evaluation.inputs import open_within
from dextro.evaluation.linking import check_mentions
from dextro.evaluation.splits import Sets
from dextro.evaluation.watched import Watched
from dextro.files.temporary import TemporaryFolder
from dextro.lexicon.given import as_lexicon_lists
from dextro.progress import Progress, silent
from dextro.steps import recipes
from dextro.steps.base import Step

Recipe = tuple[Step, ...]
_MOVES = recipes.resolve(
    "whiten,extro,edge,retro:1,contrast:pull=0.5:push=0.15:temper=0.25,compose"
)
_LEAST_GAIN = 0.002


@dataclass(frozen=True)
class Trial:
    """One list of steps that `tune` tried, and its scores."""

    steps: Recipe
    dev: dict[str, float]
    """By set, on the items that `tune` chooses by."""
    held_out: dict[str, float]
    """By set, on the items that play no part in choosing."""

    @property
    def objective(self) -> float:
        """The mean of `dev`, which `tune` maximises."""
        return fmean(self.dev.values())

    def __str__(self) -> str:
        return ",".join(map(str, self.steps)) or "(the input)"

    def to_dict(self) -> dict[str, Any]:
        return {"steps": str(self), "dev": self.dev, "held_out": self.held_out}


@dataclass(frozen=True)
class Tuning:
    """The result of `tune`."""

    best: Trial
    """The trial with the highest `objective`."""
    tradeoffs: dict[str, Trial]
    """`input`, `control` (whitening), `default` and `best`; with several sets, `best for` each."""
    trials: list[Trial]
    """All of them, in the order tried."""

    @property
    def steps(self) -> Recipe:
        """Those of the best trial, as `fit` takes them."""
        return self.best.steps


def tune(
    vectors: Any,
    lexicon: Any,
    pairs: Any = None,
    *,
    mentions: Any = None,
    antonyms: Any = None,
    test: Any = None,
    max_steps: int = 4,
    seed: int = 0,
    memory: Memory = DEFAULT_MEMORY,
    workers: int | None = None,
    progress: Progress = silent,
) -> Tuning:
    """Search for the steps and constants that score best on your own pairs or mentions.

    Parameters
    ----------
    vectors
        Anything that `dextro.open` takes, but a sentence model.
    lexicon, antonyms
        As `fit` takes them.
    pairs, mentions
        The sets to choose by, as `evaluate` takes them. At least one is needed.
    test
        Sets of either kind to report on. Where it has none of a kind, a third of each of the
        sets above is held out.
    max_steps
        The most steps to choose.
    seed
        For picking the held-out thirds.
    memory
        A size such as `"1GiB"`. Work that would take more is refused before it starts.
    workers
        The number of threads. By default, one for each CPU, as memory allows.
    progress
        Called with a label, the work done and its total.

    Returns
    -------
    Tuning
        Pass its `steps` to `fit`. `best.held_out` has their scores on the held-out sets.
    """
    if max_steps < 1:
        raise InputError(f"--max-steps must be 1 or more, not {max_steps}.")
    budget = Budget.of(memory)
    lexicons, opposites = as_lexicon_lists((lexicon, antonyms), progress, budget)
    if not lexicons or (not pairs and mentions is None):
        raise InputError("Tuning needs a lexicon (-l), and rated pairs (--pairs) or --mentions.")
    readers = partial(Sets.read, pairs, mentions), partial(Sets.read_either, test)
    sets, tests = budget.each(lambda read: read(progress, budget), readers)
    budget.require("these sets")
    dev, held_out = sets.split(tests, seed)
    check_mentions(dev.mentions + held_out.mentions, lexicons, budget)
    (source,) = open_within([vectors], budget, progress).values()
    folder = TemporaryFolder()
    watched = Watched(source, (dev, held_out), lexicons, budget)
    admit = partial(budget.require, "these lexicons and sets")
    matched = Matched.of(source.contents, lexicons, opposites, bool(dev.mentions), admit)
    trials = dict[Recipe, Trial]()

    def attempt(steps: Recipe) -> Trial:
        if steps not in trials:
            trials[steps] = Trial(steps, *watched.scores(rehearsals.result(steps)))
            progress("Trying steps", len(trials), 0)
        return trials[steps]

    with one_blas_thread(), budget.rest("tuning on these vectors") as rest:
        settings = RunSettings(rest, workers)
        rehearsals = Rehearsals(source.contents, matched, watched.rows, folder.location, settings)
        tradeoffs = {"input": attempt(()), "control": attempt(recipes.resolve("whiten"))}
        tradeoffs["default"] = attempt(rehearsals.default_steps())
        _refine(tradeoffs["default"], attempt)
        _grow(attempt, rehearsals.can_fit, max_steps)
    progress("Trying steps", len(trials), len(trials))
    folder.remove()
    short = (trial for steps, trial in trials.items() if 1 <= len(steps) <= max_steps)
    allowed = [trial for trial in short if rehearsals.can_fit(trial.steps)]
    tradeoffs["best"] = best = _best(allowed)
    for name in best.dev if len(best.dev) > 1 else ():
        tradeoffs[f"best for {name}"] = max(allowed, key=lambda trial: trial.dev[name])
    return Tuning(best, tradeoffs, list(trials.values()))


def _best(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.objective)


def _grow(
    attempt: Callable[[Recipe], Trial], can_fit: Callable[[Recipe], bool], max_steps: int
) -> None:
    """Append the step that helps most, refine its constants, and go on while that gains."""
    current = attempt(())
    while len(current.steps) < max_steps:
        candidates = filter(can_fit, ((*current.steps, move) for move in _MOVES))
        longer = _best(list(map(attempt, candidates)))
        longer = _refine(longer, attempt, first=len(current.steps))
        if longer.objective < current.objective + _LEAST_GAIN:
            return
        current = longer


def _refine(trial: Trial, attempt: Callable[[Recipe], Trial], first: int = 0) -> Trial:
    """One constant at a time, from the given step on."""
    for index in range(first, len(trial.steps)):
        for name, values in trial.steps[index].grid.items():
            before, step, after = trial.steps[:index], trial.steps[index], trial.steps[index + 1 :]
            changed = ((*before, replace(step, **{name: value}), *after) for value in values)
            trial = _best([trial, *map(attempt, changed)])
    return trial
