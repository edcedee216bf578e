"""Whatever dextro exports says what each of its arguments is."""

import inspect
import re
import typing

import pytest
from helpers import ROOT

import dextro

EXPORTS = re.findall(r" as ([A-Za-z]\w*)$", (ROOT / "dextro/__init__.pyi").read_text(), re.M)


def described(doc):
    """The names that head an entry in NumPy's style, or that start a span of `code`."""
    entries = re.findall(r"^((?:\**\w+, )*\**\w+)(?: :.*)?\n {4}\S", doc, re.M)
    return {*re.findall(r"\w+", " ".join(entries)), *re.findall(r"`\**(\w+)[^`]*`", doc)}


def undescribed(function, doc):
    own, shared = described(doc), described(inspect.getdoc(dextro.fit))
    missing = []
    for name, parameter in inspect.signature(function).parameters.items():
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            (options,) = typing.get_args(parameter.annotation)
            referred = shared if "fit" in own else set()
            missing += sorted(set(options.__annotations__) - own - referred)
        elif name not in own and name != "self":
            missing.append(name)
    return missing


def is_ours(function):
    module = getattr(function, "__module__", None) or ""
    return inspect.isroutine(function) and module.startswith("dextro")


def calls(name):
    """The label, function and docstring of an export, and of each method that dextro gives it."""
    export = getattr(dextro, name)
    if not inspect.isclass(export):
        yield name, export, inspect.getdoc(export)
        return
    if not issubclass(export, Exception) or is_ours(export.__init__):
        yield name, export, f"{inspect.getdoc(export)}\n{inspect.getdoc(export.__init__)}"
    for attribute, method in inspect.getmembers(export, is_ours):
        if not attribute.startswith("_"):
            yield f"{name}.{attribute}", method, inspect.getdoc(method) or ""


@pytest.mark.parametrize("name", EXPORTS)
def test_each_argument_is_described(name):
    assert getattr(dextro, name).__doc__
    missing = {label: undescribed(function, doc) for label, function, doc in calls(name)}
    assert not any(missing.values()), str({label: one for label, one in missing.items() if one})


def test_a_name_in_passing_is_no_description():
    def function(words, k, limit, exact): ...

    doc = "Find k words, if `exact`.\n\nParameters\n----------\nlimit\n    The most words."
    assert undescribed(function, doc) == ["words", "k"]
