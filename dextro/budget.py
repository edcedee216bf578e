"""A running account of a command's memory, for the work that no plan covers."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

from dextro.errors import InputError
from dextro.units import MIB, format_size, parse_size

T = TypeVar("T")
R = TypeVar("R")

DEFAULT_MEMORY = "1GiB"
LIBRARIES = 200 * MIB  # Python, NumPy, SciPy, polars and Dask, loaded and used.
# A refusal may come before the vectors are open. This covers a pass over a few million rows.
_UNSEEN = 320 * MIB


class BudgetError(InputError):
    """The work would pass the memory budget. `enough` is a budget that it would not."""

    enough: int

    @classmethod
    def of(cls, memory: float, what: str, enough: int) -> "BudgetError":
        error = cls(
            f"A budget of {format_size(memory)} is too small for {what}. "
            f"Pass --memory {format_size(enough)} or more."
        )
        error.enough = enough
        return error


class Budget:
    """Work is entered here before it is done, so a refusal comes before the memory is used."""

    def __init__(self, memory: int | str | None = None) -> None:
        self._total = math.inf if memory is None else parse_size(memory)
        self._held, self._expected, self._most_working = LIBRARIES, 0, 0
        self._kept = LIBRARIES  # What was held at the last check that passed.
        self._refused = ""

    @classmethod
    def of(cls, memory: "Memory") -> "Budget":
        return memory if isinstance(memory, Budget) else cls(memory)

    def fits(self, size: int) -> bool:
        return not self._refused and self._held + size <= self._total

    def has_room(self, size: int) -> bool:
        """As `fits`, but after a refusal it leaves out the inputs that were only sized."""
        return (self._kept if self._refused else self._held) + size <= self._total

    def hold(self, size: int) -> None:
        """Enter bytes that stay until the command ends. The next `require` checks them."""
        self._held += size

    def expect(self, size: int) -> None:
        """Enter bytes that later work may need. They refuse nothing, but the advice covers them."""
        self._expected += size

    def require(self, what: str, working: int = 0) -> None:
        """Refuse unless `working` bytes fit for a while, beside all that is held."""
        self._most_working = max(self._most_working, working)
        if not self.fits(working):
            raise self.refusal(what)
        self._kept = self._held

    def refusal(self, what: str) -> BudgetError:
        self._refused = self._refused or what
        enough = self._held + self._most_working + self._expected + _UNSEEN
        return BudgetError.of(self._total, self._refused, enough)

    def each(self, read: Callable[[T], R], inputs: Iterable[T]) -> list[R]:
        """Read each input. After a refusal the rest are only sized, so the advice covers them."""
        results = []
        for one in inputs:
            try:
                results.append(read(one))
            except BudgetError:
                if not self._refused:
                    raise
        if self._refused:
            raise self.refusal(self._refused)
        return results

    @contextmanager
    def rest(self, what: str, beside: int = 0) -> Iterator[int | str]:
        """Yield what is left, less `beside`, as the `memory` of work that makes its own plan."""
        try:
            # A plan counts the libraries itself.
            free = self._total - self._held - beside + LIBRARIES
            yield DEFAULT_MEMORY if math.isinf(free) else max(int(free), 1)
        except BudgetError as error:
            if math.isinf(self._total):
                raise
            self._most_working = max(self._most_working, error.enough - LIBRARIES)
            raise self.refusal(what) from None


Memory: TypeAlias = int | str | Budget | None
"""A size, the account of a command that has begun, or None for no bound."""
