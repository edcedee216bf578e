"""The control: vectors whitened with no lexicon, which shows how much of a gain needs none."""

from dextro.budget import Budget, Memory
from dextro.engine import passes
from dextro.engine.execute.settings import RunSettings
from dextro.engine.fit.view import View
from dextro.engine.plan.memory import Demand
from dextro.engine.queries import threads_for
from dextro.errors import InputError
from dextro.kernels.discriminants import whitening
from dextro.kernels.moments import Moments
from dextro.progress import Progress, silent
from dextro.steps.whiten import Whiten
from dextro.store.contents import Contents
from dextro.store.tables import Table
from dextro.vectors import Vectors


def is_control(vectors: Vectors) -> bool:
    return vectors.fitted_by == str(Whiten())


def whitened(vectors: Vectors, progress: Progress = silent, memory: Memory = None) -> Vectors:
    """A view of the vectors: nothing is written. Raises InputError if they cannot be whitened."""
    table = vectors.contents.table
    moments = vectors.contents.moments or _measure_moments(table, progress, Budget.of(memory))
    if not moments.count:
        raise InputError("All the vectors are zero.")
    view = View.without_core(table, (whitening(moments),), keeps_lengths=True)
    tokenizer_json = vectors.contents.tokenizer_json
    return Vectors.of(Contents(vectors.vocabulary, view, tokenizer_json=tokenizer_json))


def _measure_moments(table: Table, progress: Progress, budget: Budget) -> Moments:
    demand = Demand(*table.shape, solves=True, converts=False)
    with budget.rest("whitening the control") as memory:
        executor = threads_for(demand, RunSettings(memory, progress=progress))
    moments = passes.scan("Whitening the control", table, executor, None, moments=True).moments
    assert moments is not None
    return moments
