"""Digests of the code that makes a result, so that a fix reaches a job that runs every night."""

import inspect
from contextlib import suppress
from types import CodeType

from dextro.build import digest_of
from dextro.engine import digests
from dextro.steps.base import Step

_READING_AND_WRITING = ("formats", "vocabulary.py", "kernels/rows.py", "engine/read")
_FITTING = ("kernels", "steps", "lexicon", "text", "engine/fit", "engine/evidence", "engine/stages")
_ON_TEXTS = ("kernels", "lexicon", "text", "files", "engine/texts", "sentence")
_ON_MODELS = (
    "kernels",
    "steps",
    "lexicon",
    "text",
    "sentence",
    "engine/evidence",
    "engine/sentences",
)


def maths_version(steps: tuple[Step, ...], computes: bool) -> str:
    """From the source itself, since a number that is raised by hand can be forgotten."""
    own = digest_of(_READING_AND_WRITING + (_FITTING if computes else ()))
    return digests.of_value([own, [_class_digest(type(step)) for step in dict.fromkeys(steps)]])


def text_maths_version() -> str:
    """Likewise for `embed` and `link`."""
    return digest_of(_READING_AND_WRITING + _ON_TEXTS)


def model_maths_version() -> str:
    """Likewise for a fit of a sentence model."""
    return digest_of(("engine/read", *_ON_MODELS))


def class_name(step: Step) -> str:
    return f"{type(step).__module__}.{type(step).__qualname__}"


def _class_digest(kind: type) -> list[object]:
    """Of a user's class: its methods as loaded, and its module's source for what they call."""
    parts: list[object] = []
    for one in kind.__mro__:
        if issubclass(one, Step) and not one.__module__.startswith("dextro."):
            methods = (value for value in vars(one).values() if inspect.isfunction(value))
            parts += [_code_digest(method.__code__) for method in methods]
            with suppress(OSError, TypeError):  # A notebook has no source file.
                parts.append(inspect.getsource(inspect.getmodule(one)))  # type: ignore[arg-type]
    return parts


def _code_digest(constant: object) -> object:
    if isinstance(constant, CodeType):
        return [constant.co_code.hex(), constant.co_names, *map(_code_digest, constant.co_consts)]
    # A set prints in an order that differs from one process to the next.
    return sorted(map(repr, constant)) if isinstance(constant, frozenset) else repr(constant)
