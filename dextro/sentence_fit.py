"""`fit`, for a sentence-transformers model."""

from typing import Any

from dextro.errors import InputError
from dextro.files.location import Location
from dextro.vectors import Vectors


def fit_model(model: Location, name: str, **given: Any) -> Vectors:
    """`given` has all the other arguments of `fit`, by name."""
    raise InputError("Sentence models cannot be fitted yet.")
