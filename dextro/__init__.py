"""Teach pretrained word vectors a lexicon, out of core."""

import importlib
from typing import TYPE_CHECKING, Any

from dextro.errors import (
    BusyError,
    DamagedStoreError,
    DextroError,
    GateError,
    InputError,
    UnknownWordError,
)
from dextro.version import __version__

if TYPE_CHECKING:
    from dextro.api import apply, convert, fit, retrofit
    from dextro.evaluation.classification import classify
    from dextro.evaluation.similarity import evaluate
    from dextro.evaluation.tuning import tune
    from dextro.lexicon.lexicon import Lexicon
    from dextro.report.page import write_report
    from dextro.report.plots import plot_depth, plot_neighbors, plot_retro_path, plot_tradeoff
    from dextro.retrofitter import Retrofitter
    from dextro.steps.attract_repel import AttractRepel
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
    from dextro.transformer import ExtrofitTransformer
    from dextro.vectors import Vectors, open

# Imported on first use, so that `dextro --help` need not load NumPy.
_MODULES = {
    "api": "apply convert fit retrofit",
    "evaluation.classification": "classify",
    "evaluation.similarity": "evaluate",
    "evaluation.tuning": "tune",
    "lexicon.lexicon": "Lexicon",
    "report.page": "write_report",
    "report.plots": "plot_depth plot_neighbors plot_retro_path plot_tradeoff",
    "retrofitter": "Retrofitter",
    "steps.attract_repel": "AttractRepel",
    "steps.contrast": "Contrast",
    "steps.counterfit": "CounterFit",
    "steps.edge": "Edge",
    "steps.explicit": "Explicit",
    "steps.extro": "Extrofit",
    "steps.functional": "Functional",
    "steps.learn": "Learn",
    "steps.retro": "Retrofit",
    "steps.shrink": "Shrink",
    "steps.whiten": "Whiten",
    "transformer": "ExtrofitTransformer",
    "vectors": "Vectors open",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dextro' has no attribute {name!r}")
    return getattr(importlib.import_module(f"dextro.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
