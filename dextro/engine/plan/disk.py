"""The disk space that a job needs."""

from dataclasses import dataclass

from dextro.engine.plan.memory import Demand, Plan
from dextro.kernels.rows import chunk_height

_PER_WORD = 12  # A short word, in the output's word list.


@dataclass(frozen=True)
class DiskNeed:
    output: float
    scratch: float

    @classmethod
    def of(
        cls, demand: Demand, plan: Plan, row_bytes: float, steps: int, copies_input: bool
    ) -> "DiskNeed":
        """`row_bytes` is what a row takes in the output."""
        rows = demand.rows + chunk_height(demand.dims)  # A store pads its last chunk.
        output = rows * row_bytes + _PER_WORD * demand.rows + demand.word_bytes
        # Two checkpoints of the core and, if it is on disk, the tiles of one step.
        cores = 4 * demand.dims * demand.core * (2 if plan.core_in_memory else 5)
        fold_weights = 8 * demand.rows * steps
        return cls(output, cores + fold_weights + 4 * demand.rows * demand.dims * copies_input)

    @property
    def total(self) -> float:
        return self.output + self.scratch
