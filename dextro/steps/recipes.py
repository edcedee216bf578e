"""Sequences of steps: from text such as `retro:1,extro`, from a job file, or by a preset's name."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any, TypeAlias

from dextro.errors import InputError
from dextro.steps.attract_repel import AttractRepel
from dextro.steps.base import Step
from dextro.steps.compose import Compose
from dextro.steps.contrast import Contrast
from dextro.steps.counterfit import CounterFit
from dextro.steps.edge import Edge
from dextro.steps.explicit import Explicit
from dextro.steps.extro import Extrofit
from dextro.steps.functional import Functional
from dextro.steps.learn import Learn
from dextro.steps.retro import Retrofit
from dextro.steps.shrink import Shrink
from dextro.steps.whiten import Whiten

_PAPERS = (Retrofit, Extrofit, Shrink, CounterFit, AttractRepel, Explicit, Functional)
STEPS: dict[str, type[Step]] = {
    kind.name: kind for kind in (*_PAPERS, Whiten, Edge, Contrast, Learn, Compose)
}

# Their constants were chosen on the dev splits of MEN and SimVerb, and those of `terms` on linking.
PRESETS: dict[str, tuple[Step, ...]] = {
    "local": (Contrast(pull=0.6, push=0.2, temper=0.25, support=0.5, loose=8, centre=True),),
    "balanced": (
        Edge(power=0.75, stretch=0.15),
        Contrast(pull=1.2, push=0.3, temper=0.25, support=0.3, loose=8, centre=True),
    ),
    "general": (
        Edge(power=0.5, stretch=0),
        Learn(1000, share=0.6, hidden=512, rate=0.005, decay=0.25),
    ),
    "similarity": (
        Edge(power=0.75, stretch=0),
        Learn(share=0.3),
        AttractRepel(length=4),
        Contrast(pull=0.5, push=0.15, temper=0.25, support=0.3, loose=8),
    ),
    "terms": (Compose(),),
}
STRENGTHS = (0.0, 0.25, 0.5, 1.0)
"""Those at which the default tries the map of `balanced`."""
MAX_STEPS = 1000

StepsLike: TypeAlias = str | Step | Iterable[str | Step | Mapping[str, Any]]


def resolve(
    steps: StepsLike | None, preset: str | None = None, rounds: int = 1
) -> tuple[Step, ...]:
    if steps is not None and preset is not None:
        raise InputError("Give steps or a preset, not both.")
    if preset is not None and preset not in PRESETS:
        raise InputError(f"{preset!r} is not a preset. There are {', '.join(PRESETS)}.")
    given = steps if steps is not None else preset or "balanced"
    listed = [given] if isinstance(given, str | Step) else given
    parsed = [step for one in listed for step in _parse(one)]
    if not 1 <= rounds * sum(getattr(step, "times", 1) for step in parsed) <= MAX_STEPS:
        raise InputError(f"The steps times the rounds must come to between 1 and {MAX_STEPS:,}.")
    return tuple(parsed) * rounds


def balanced_at(strength: float) -> tuple[Step, ...]:
    edge, contrast = PRESETS["balanced"]
    assert isinstance(edge, Edge)
    return replace(edge, strength=strength), contrast


def describe(steps: list[str]) -> str:
    """A short name for a list of steps: a preset's name, and `x 8` for eight rounds."""
    if not steps:
        return ""
    period = next(n for n in range(1, len(steps) + 1) if steps[:n] * (len(steps) // n) == steps)
    gentler = {f"balanced at strength {k:g}": balanced_at(k) for k in STRENGTHS if 0 < k < 1}
    names = {tuple(map(str, preset)): name for name, preset in (PRESETS | gentler).items()}
    text, rounds = names.get(tuple(steps[:period]), ",".join(steps[:period])), len(steps) // period
    return f"{text} x {rounds}" if rounds > 1 else text


def _parse(given: str | Step | Mapping[str, Any]) -> list[Step]:
    if isinstance(given, Step):
        return [given]
    if isinstance(given, Mapping):
        constants = dict(given)
        return [_build(str(constants.pop("step", "")), constants)]
    if not isinstance(given, str):
        raise InputError(f"{given!r} is not a step. Write Extrofit() or 'extro'.")
    parts = [part.strip() for part in given.split(",")]
    return [step for part in parts for step in PRESETS.get(part.lower()) or [_from_text(part)]]


def _from_text(text: str) -> Step:
    name, *settings = (part.strip() for part in text.split(":"))
    defaults = {field.name: field.default for field in fields(_kind(name.lower()))}
    constants = {}
    for setting in settings:
        key, value = (
            setting.split("=", 1) if "=" in setting else (next(iter(defaults), ""), setting)
        )
        is_text = isinstance(defaults.get(key.lower()), str)
        constants[key.lower()] = value if is_text else _number(value.lower())
    return _build(name.lower(), constants)


def _number(text: str) -> object:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text, text)


def _kind(name: str) -> type[Step]:
    if name not in STEPS:
        raise InputError(f"{name!r} is not a step. There are {', '.join(STEPS)}.")
    return STEPS[name]


def _build(name: str, constants: dict[str, Any]) -> Step:
    known = [field.name for field in fields(_kind(name))]
    if unknown := sorted(set(constants) - set(known)):
        raise InputError(f"{name} has no constant {unknown[0]!r}. It has {', '.join(known)}.")
    return _kind(name)(**constants)
