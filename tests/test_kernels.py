from functools import reduce
from operator import add

import numpy as np
import pytest
from helpers import unit
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from dextro.engine.execute.threads import Threads
from dextro.engine.plan.memory import Capacity, Demand, make_plan, needed
from dextro.errors import InputError
from dextro.kernels import ranks
from dextro.kernels.moments import Moments
from dextro.kernels.nearest import Nearest, Queries, _improve_by_screening, improve
from dextro.kernels.rows import ranges
from dextro.store.tables import ArrayTable, Selection
from dextro.units import parse_size

seeds = st.integers(0, 2**16)


@given(seeds, st.integers(1, 60))
def test_moments_agree_with_numpy_for_any_chunking(seed, height):
    rows = np.random.default_rng(seed).normal(1, 2, (50, 4)).astype(np.float32)
    moments = reduce(add, (Moments.of(rows[a:b]) for a, b in ranges(50, height)))
    np.testing.assert_allclose(moments.mean, rows.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(moments.covariance, np.cov(rows.T, ddof=0), atol=1e-4)


@given(seeds, st.integers(1, 400), st.integers(1, 12))
def test_nearest_agrees_with_a_full_sort_for_any_chunking(seed, height, k):
    # Quarters multiply exactly, so ties are real, and must go to the earlier row.
    rows = np.random.default_rng(seed).choice([-0.25, 0.25], (300, 16)).astype(np.float32)
    queries, best = Queries(rows[:7], np.arange(7), k), Nearest.none(7, k)
    for start, stop in ranges(300, height):
        improve(best, queries, rows[start:stop], start)
    scores = rows[:7] @ rows.T
    np.fill_diagonal(scores, -np.inf)
    assert np.array_equal(best.rows, np.argsort(-scores, kind="stable")[:, :k])


@pytest.mark.parametrize(("floor", "screens"), [(0.8, True), (0.7, False)])
def test_screening_finds_what_a_full_sort_does(floor, screens):
    # Eighths multiply exactly, so ties are real. At the lower floor, too few pairs are ruled out.
    random = np.random.default_rng(0)
    rows = random.choice([-0.125, 0.125], (400, 64)).astype(np.float32)[
        random.integers(400, size=3000)
    ]
    rows[random.random(rows.shape) < 0.04] *= -1
    rows[[5, 2000]] = 0
    queries, best = Queries(rows[:900], np.arange(900), 3, floor), Nearest.none(900, 3)
    for start, stop in ranges(3000, 1700):
        improve(best, queries, rows[start:stop], start)
    scores = rows[:900] @ rows.T
    np.fill_diagonal(scores, -np.inf)
    order = np.argsort(-scores, kind="stable")[:, :3]
    expected = np.where(np.take_along_axis(scores, order, 1) >= floor, order, -1)
    assert np.array_equal(best.rows, expected)
    assert 0.5 < (expected >= 0).mean() < 1
    done = _improve_by_screening(Nearest.none(900, 3), queries, rows, 0)
    assert (done == 900) == screens


class Written(str):
    """Shows the order in which it was added up."""

    def __add__(self, other):
        return Written(f"({self}+{other})")


@given(st.integers(1, 100), st.integers(2, 8))
def test_batching_changes_neither_the_order_of_a_map_nor_the_tree_of_a_sum(count, size):
    class Batching(Threads):
        def batch_size(self, items):
            return size

    items = [(index,) for index in range(count)]
    assert Batching(2).map("", str, items) == list(map(str, range(count)))
    assert Batching(2).sum("", Written, items) == Threads(1).sum("", Written, items)


def test_nearest_finds_nothing_under_its_floor():
    rows = unit(np.array([[1, 0], [1, 0.1], [1, 1], [0, 0]], np.float32))
    best = Nearest.none(1, 3)
    improve(best, Queries(rows[:1], np.array([0]), 3, floor=0.9), rows, 0)
    assert best.rows.tolist() == [[1, -1, -1]]


@given(seeds)
def test_resampled_spearman_agrees_with_scipy_despite_ties(seed):
    random = np.random.default_rng(seed)
    left, right = random.integers(6, size=(2, 40)).astype(float)
    assert ranks.spearman(left, right) == pytest.approx(spearmanr(left, right)[0], abs=1e-12)
    counts = ranks.resamples(40, 3, random)
    found = ranks.correlation(
        ranks.centred_ranks(left, counts), ranks.centred_ranks(right, counts), counts
    )
    expected = [spearmanr(left.repeat(c), right.repeat(c))[0] for c in counts.astype(int)]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@given(st.sets(st.integers(0, 29), max_size=20), st.data())
def test_a_selection_reads_what_deleting_rows_leaves(skipped, data):
    rows = np.arange(60, dtype=np.float32).reshape(30, 2)
    kept = np.delete(rows, sorted(skipped), axis=0)
    table = Selection(ArrayTable(rows), len(kept), np.array(sorted(skipped), int))
    start = data.draw(st.integers(0, len(kept) - 1))
    stop = data.draw(st.integers(start + 1, len(kept)))
    assert np.array_equal(table.read(start, stop), kept[start:stop])


@given(
    st.integers(1, 10**8),
    st.integers(1, 2048),
    st.floats(0, 1),
    st.integers(1, 64),
    st.integers(27, 36),
)
def test_a_plan_fits_its_budget_or_names_one_that_does(rows, dims, share, workers, bits):
    core = int(rows * share)
    demand, memory = Demand(rows, dims, core=core, links=5 * core, solves=True), 2**bits
    try:
        plan = make_plan(demand, memory, Capacity(workers))
    except InputError as error:
        memory = parse_size(str(error).split("--memory ")[1].split()[0])
        assert memory > 2**bits
        plan = make_plan(demand, memory, Capacity(workers))
    assert needed(demand, plan) <= memory
    assert 1 <= plan.workers <= workers
