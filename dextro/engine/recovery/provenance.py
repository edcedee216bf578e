"""The record that goes with every output. It holds names and fingerprints, never credentials."""

import platform
from datetime import UTC, datetime
from typing import Any

import numpy as np
import xxhash

from dextro.engine import digests
from dextro.engine.job import Job
from dextro.engine.recovery.code import class_name, maths_version
from dextro.engine.summary import Summary
from dextro.kernels.maps import maps_to_arrays
from dextro.version import __version__


def describe_job(job: Job, input_fingerprint: str) -> dict[str, Any]:
    """The result is the same if `job` and `maths` are. Names and run settings play no part."""
    lexicons = {"lexicons": job.lexicons, "antonyms": job.antonyms}
    recipe: dict[str, Any] = {
        "steps": [step.to_dict() for step in job.steps],
        "output": job.output.settings,
    }
    if job.steps or job.applies:
        recipe["unit"] = job.unit or bool(job.applies and not job.applies.keeps_lengths)
    if job.steps:
        recipe |= {"chosen": bool(job.chooses_rounds), "shares_spellings": job.shares_spellings}
        recipe |= {"add_words": True} if job.add_words else {}
    if job.applies:
        state = xxhash.xxh3_128()
        for array in maps_to_arrays(job.applies.maps).values():
            state.update(array.tobytes())
        recipe["applied_maps"] = state.hexdigest()
    marks = [[lexicon.fingerprint for lexicon in group] for group in lexicons.values()]
    classes = [class_name(step) for step in job.steps]
    return {
        "job": digests.of_value([input_fingerprint, marks, recipe, classes]),
        "maths": maths_version(job.steps, computes=bool(job.steps or job.applies)),
        "input": {"name": job.origin.name, "fingerprint": input_fingerprint},
        **{
            role: [{"name": one.name, "fingerprint": one.fingerprint} for one in group]
            for role, group in lexicons.items()
        },
        **recipe,
    }


def describe_result(summary: Summary, input_provenance: dict[str, Any]) -> dict[str, Any]:
    of_this_run = ("output", "status", "checksum", "workers", "seconds")
    result = {key: value for key, value in summary.to_dict().items() if key not in of_this_run}
    return {
        "result": result,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {
            "dextro": __version__,
            "numpy": np.__version__,
            "python": platform.python_version(),
        },
        **({"input_provenance": input_provenance} if input_provenance else {}),
    }
