"""The memory plan. It decides how much runs at once, never the result."""

from dataclasses import dataclass

from dextro.budget import LIBRARIES, BudgetError
from dextro.kernels.averaging import BAND_ROWS
from dextro.kernels.rows import chunk_height
from dextro.lexicon.footprint import PER_CORE_WORD, PER_LINK
from dextro.units import MIB

_PER_WORD = 36  # A polars string, its hash while repeats are looked for, and its Parquet form.
_WORD_COPIES = 3  # A long word is held, and copied twice while it is folded or saved.
_PER_LISTED_LINK = 12
_TEXT_TASK = 72 * MIB
_PRINTED_COPIES = 3  # As values, as lines, and waiting for its turn in the file.
_CORE_COPIES = 3
_SLAB_COPIES = 5
_SLAB_WIDTHS = (64, 32, 16, 8, 4)
_CACHED_BYTES = 4 * MIB  # What a thread can count on keeping in the CPU's cache.


@dataclass(frozen=True)
class Demand:
    """The sizes of a job, on which its memory depends."""

    rows: int
    dims: int
    word_bytes: int = 0
    """The bytes of the words that polars keeps outside their 16-byte views."""
    core: int = 0
    listed_links: int = 0
    """The links of any lexicons that `held_bytes` does not count."""
    held_bytes: int = 0
    """Whatever else stays throughout, such as the lexicons."""
    matching_bytes: int = 0
    """What matching the lexicons needs, before any row is read."""
    links: int = 0
    step_bytes: int = 0
    solves: bool = False
    """Whether any d x d matrix is needed."""
    converts: bool = True
    """Whether a file is parsed or printed."""
    piece_bytes: int = 0
    """What a thread needs to read one piece of the input, if that is unusually much."""
    printed: float = 0
    """The bytes that a value takes in an output file, before compression."""
    at_most: "Demand | None" = None
    """An upper bound, if this demand is only a lower one. A refusal advises enough for it."""


@dataclass(frozen=True)
class Plan:
    workers: int
    core_in_memory: bool
    slab_width: int


@dataclass(frozen=True)
class Capacity:
    """The threads that share one process's budget."""

    threads: int
    fixed: bool = False
    """Whether a plan must use them all."""
    largest_core_in_memory: float = 1.0
    """The largest core that may be kept in memory, as a share of all the rows."""


def vocabulary_bytes(rows: int, word_bytes: int) -> int:
    return _PER_WORD * rows + _WORD_COPIES * word_bytes


def needed(demand: Demand, plan: Plan) -> int:
    """The peak of one process under a plan."""
    square = 8 * (demand.dims + 1) ** 2 if demand.solves else 0
    held = LIBRARIES + vocabulary_bytes(demand.rows, demand.word_bytes) + demand.held_bytes
    held += _PER_LISTED_LINK * demand.listed_links + PER_LINK * demand.links
    held += PER_CORE_WORD * demand.core
    core = 4 * demand.dims * demand.core if plan.core_in_memory else 0
    chunk = 4 * demand.dims * chunk_height(demand.dims)
    printing = 4 * chunk + int(_PRINTED_COPIES * demand.printed * chunk / 4)
    task = max(5 * chunk + 6 * square, printing, demand.piece_bytes)
    task = max(task, _TEXT_TASK) if demand.converts else task
    slab = _SLAB_COPIES * 4 * demand.core * min(plan.slab_width, demand.dims)
    in_a_pass = core + (plan.workers + 1) * task + 8 * square
    in_a_step = _CORE_COPIES * core + plan.workers * max(slab, 3 * chunk) + 12 * square
    return held + max(in_a_pass, in_a_step + demand.step_bytes, demand.matching_bytes)


def make_plan(demand: Demand, memory: int, capacity: Capacity) -> Plan:
    """The fastest plan that fits, or an error with the size needed."""
    workers = capacity.threads
    counts = [workers] if capacity.fixed else range(workers, 0, -1)
    may_hold_core = demand.core <= capacity.largest_core_in_memory * demand.rows
    band = min(demand.core, BAND_ROWS)
    widths = [width for width in _SLAB_WIDTHS if 4 * width * band <= _CACHED_BYTES]
    plans = [Plan(n, kept, w) for kept in (may_hold_core, False) for n in counts for w in widths]
    # A second worker gains more than a core in memory does; further ones gain less.
    plans.sort(key=lambda plan: (plan.workers < min(2, workers), plan.slab_width < 16))
    for plan in plans:
        if needed(demand, plan) <= memory:
            return plan
    least = min(needed(demand.at_most or demand, plan) for plan in plans)
    what = f"{demand.rows:,} words of {demand.dims} dimensions and these steps"
    raise BudgetError.of(memory, what, least)
