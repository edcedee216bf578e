"""What a job on texts asks of memory and of the disk."""

from collections.abc import Sequence
from dataclasses import replace

from dextro.budget import BudgetError
from dextro.engine.plan.memory import Demand
from dextro.engine.session import Workspace
from dextro.engine.texts.batches import Batch, Limits
from dextro.engine.texts.job import TextJob
from dextro.errors import InputError
from dextro.text import pooling
from dextro.units import MIB, format_size

_ARROW = 40 * MIB  # pyarrow, loaded and used.
_PER_WORD = 32  # In the tokenizer's index, and in the list of used rows.
_PER_CUT_BYTE = 26  # A batch may be a single text, which is cut into tokens all at once.
_ENCODED_COPIES = 4  # As columns, as cells, as lines, and compressed.


def keep_to_budget(space: Workspace, job: TextJob, loading: Demand, largest: Limits) -> None:
    work, shape, dims = job.work, (loading.rows, loading.dims), loading.dims
    rows = 4 * dims * largest.rows
    encoded = _output_bytes(job, dims, largest.rows, largest.size)
    task = largest.size + max(
        pooling.working_bytes(largest.rows, largest.size, shape),
        _PER_CUT_BYTE * largest.size,
        rows + work.working_bytes(largest.rows, dims),
        rows + _ENCODED_COPIES * encoded,
    )
    demand = replace(
        loading,
        held_bytes=loading.held_bytes + _ARROW + _PER_WORD * loading.rows + work.held_bytes(dims),
        matching_bytes=work.starting_bytes(shape),
        piece_bytes=max(loading.piece_bytes, task),
    )
    try:
        space.keep_to(demand)
    except BudgetError as error:
        vectors = f"{loading.rows:,} words of {dims} dimensions" if loading.rows else "this model"
        what = f"{work.verb.lower()} these texts with {vectors}"
        raise BudgetError.of(space.memory, what, error.enough) from None


def check_disk(job: TextJob, dims: int, batches: Sequence[Batch], pending: Sequence[Batch]) -> None:
    """The parts that are still to be made, and then the file that they are all joined into."""
    need = sum(_output_bytes(job, dims, one.count, one.size) for one in [*batches, *pending])
    need //= 2 if job.output.compression else 1
    free = job.output.target.free_bytes()
    if free is not None and free < need:
        raise InputError(
            f"The disk of {job.output.target} has {format_size(free)} free, and this job needs "
            f"about {format_size(need)} for the output in parts. Free some, or write elsewhere."
        )


def _output_bytes(job: TextJob, dims: int, texts: int, size: int) -> int:
    added = job.work.added_bytes(dims, job.output.format.bytes_per_value)
    return int(size * job.work.copies + texts * added)
