"""What a step is, and what the engine gives it."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

import numpy as np

from dextro.errors import InputError
from dextro.kernels.maps import Map
from dextro.kernels.moments import Moments
from dextro.kernels.nearest import Nearest, Queries
from dextro.progress import Progress

if TYPE_CHECKING:
    from dextro.lexicon.links import Links

T = TypeVar("T")
_NOUNS: dict[type, str] = {int: "a whole number", float: "a number", bool: "true or false, or"}


class Core(Protocol):
    """The unit rows of the words that have a link. They may not fit in memory.

    Each method runs a pure function over tiles of the core, as a Dask graph. In the row
    methods, `aligned` arrays and cores are cut to the same rows and passed after them.
    """

    @property
    def shape(self) -> tuple[int, int]: ...

    def map_rows(self, function: Callable[..., np.ndarray], dims: int, *aligned: Any) -> "Core": ...

    def sum_rows(self, function: Callable[..., T], *aligned: Any) -> T: ...

    def per_row(self, function: Callable[..., np.ndarray], *aligned: Any) -> np.ndarray: ...

    def map_columns(self, function: Callable[..., np.ndarray], *operands: Any) -> "Core": ...

    def to_array(self) -> np.ndarray:
        """All the rows, read-only. A step that calls this counts them in `working_bytes`."""

    def replaced(self, array: np.ndarray) -> "Core": ...


@dataclass(frozen=True)
class Context:
    """What a step is given. The core is the rows of the words that have a link."""

    core: Core
    links: "Links"
    moments: Callable[[], Moments]
    """Of all the rows. Only for a step that `needs_moments`."""
    nearest: Callable[[Queries], Nearest]
    """A pass that searches all the rows."""
    nearest_in_core: Callable[[Queries], Nearest]
    """As `nearest`, among the core alone, giving positions in it."""
    take: Callable[[np.ndarray], np.ndarray]
    """Any rows of the whole vocabulary."""
    progress: Progress
    lengths: np.ndarray | None = None
    """Of the core's rows, as they would be written. Set only for a step that `needs_terms`."""


@dataclass(frozen=True)
class Update:
    """A step's result: a map for every word, new rows for the lexicon's words, or both.

    Parameters
    ----------
    map
        An `Affine` that every row goes through.
    core
        New rows for the lexicon's words, in the order of `context.core`. They outrank the map.
    normalize
        Whether those rows are then scaled to length 1.
    lengths
        New lengths for those rows, from a step that `needs_terms`.
    """

    map: Map | None = None
    core: Core | np.ndarray | None = None
    normalize: bool = True
    lengths: np.ndarray | None = None


@dataclass(frozen=True)
class Sizes:
    rows: int
    dims: int
    core: int
    links: int
    terms: int = 0
    """Of the lexicons, if a step `needs_terms`."""


@dataclass(frozen=True)
class Step(ABC):
    """A method and its constants. The first field is the `n` of `name:n`.

    A subclass is a frozen dataclass with a `name`. Its constants are numbers, booleans or text,
    each with a default. docs/architecture.md has an example.
    """

    name: ClassVar[str]
    needs_moments: ClassVar[bool] = False
    needs_lexicon: ClassVar[bool] = True
    needs_relations: ClassVar[bool] = False
    needs_terms: ClassVar[bool] = False
    """Whether it reads terms as the means of their tokens, from `context.links.phrases`."""
    slow: ClassVar[bool] = False
    """Whether its result is worth a checkpoint of its own."""
    grid: ClassVar[dict[str, tuple[float, ...]]] = {}
    """Values for `dextro tune` to try."""

    def __post_init__(self) -> None:
        """A constant must be of its default's type. One of any other type is the step's affair."""
        for index, field in enumerate(fields(self)):
            value = getattr(self, field.name)
            kind: type = type(field.default)
            if kind is str:
                self._require(isinstance(value, str), f"{field.name} must be text, not {value!r}")
            elif kind in _NOUNS:
                least = 1 if index == 0 and kind is int else 0
                family = numbers.Real if kind is float else numbers.Integral
                self._require(
                    isinstance(value, family) and least <= float(value) < math.inf,
                    f"{field.name} must be {_NOUNS[kind]} {least} or more, not {value!r}",
                )
                object.__setattr__(self, field.name, kind(value))

    @abstractmethod
    def apply(self, context: Context) -> Update:
        """The `Update` that this step makes, from the rows and links in `context`."""

    def checked_update(self, context: Context) -> Update:
        """Run `apply` on the `context`. An array for the core is wrapped, and a bad one refused."""
        update, (count, dims) = self.apply(context), context.core.shape
        self._require(isinstance(update, Update), "apply must return an Update")
        self._require(isinstance(update.map, Map | None), "a map must be an Affine or a Network")
        core, shape = update.core, (count, update.map.dims if update.map else dims)
        if isinstance(core, np.ndarray):
            self._require(core.shape == shape, f"the core must be {shape}, not {core.shape}")
            self._require(bool(np.isfinite(core).all()), "the core must be finite")
            # A copy, since the engine normalises in place what may be a read-only view.
            fresh = core.astype(np.float32, order="C")
            return replace(update, core=context.core.replaced(fresh))
        usable = core is None or (type(core) is type(context.core) and core.shape == shape)
        self._require(usable, f"the core must be an array or a Core of shape {shape}")
        return update

    def output_dims(self, dims: int) -> int:
        """The width of its result, for rows of `dims` dimensions."""
        return dims

    def working_bytes(self, sizes: Sizes) -> int:
        """The memory that it needs at these `sizes`, besides the core's rows and the lexicon."""
        return 0

    def check(self) -> None:
        """Raise now, before any work, if the step cannot run here."""
        return

    def check_definition(self) -> None:
        """Raise for a class that could not be recorded, and so could not be told from another."""
        if not isinstance(getattr(self, "name", None), str):
            raise InputError(f"The step {type(self).__name__} needs a name: name = 'mine'.")
        own = vars(type(self))
        constants = [key for key in own.get("__annotations__", ()) if key not in dir(Step)]
        self._require(
            "__dataclass_fields__" in own or not set(constants) - {"name"},
            "its class must be marked @dataclass(frozen=True)",
        )
        for key, value in (vars(self) | self.to_dict()).items():
            recorded = key in self.to_dict() and isinstance(value, str | int | float)
            self._require(recorded, f"{key} must be a field that holds a number or text")

    def _require(self, holds: bool, rule: str) -> None:
        if not holds:
            raise InputError(f"{self.name}: {rule}.")

    def to_dict(self) -> dict[str, Any]:
        """Its name and constants, as a job file lists them."""
        return {"step": self.name} | {one.name: getattr(self, one.name) for one in fields(self)}

    def __str__(self) -> str:
        """As `--steps` takes it, leaving out defaults."""
        parts = [self.name]
        for index, field in enumerate(fields(self)):
            value = getattr(self, field.name)
            text = f"{value:.15g}" if isinstance(value, int | float) else str(value)
            if index == 0 and type(value) is int:
                parts += [text] if value != field.default or field.name == "sweeps" else []
            elif value != field.default:
                parts.append(f"{field.name}={text}")
        return ":".join(parts)


def single_steps(steps: Iterable[Step]) -> list[Step]:
    """A step whose count is `times` runs as that many steps."""
    singles: list[Step] = []
    for step in steps:
        times = getattr(step, "times", None)
        singles += [step] if times is None else [replace(step, times=1)] * times  # type: ignore[call-arg]
    return singles
