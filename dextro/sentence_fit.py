"""`fit`, for a sentence-transformers model."""

from functools import partial
from typing import Any

from dextro.adapter import NAME_IN_FOLDER
from dextro.adapting import encode_adapter, save_adapter, writable_suffix
from dextro.engine.execute.settings import RunSettings
from dextro.engine.read.sentence_model import ModelInput
from dextro.engine.sentences.job import ModelJob
from dextro.engine.sentences.pipeline import run
from dextro.engine.summary import Summary
from dextro.engine.write.targets import format_of
from dextro.engine.write.to_folder import CardedFolder
from dextro.errors import InputError
from dextro.evaluation.sentence_gate import SentenceGate
from dextro.files.location import Location
from dextro.files.paths import locate, refuse_to_overlap, refuse_to_replace
from dextro.files.temporary import TemporaryFolder
from dextro.fit_inputs import read_fit_inputs
from dextro.sentence.folder import ModelFolder
from dextro.sentence.training import LESSONS, Lesson
from dextro.sentence_model import SentenceModel
from dextro.vectors import Vectors

_OPTIONS = {
    *("lexicon", "antonyms", "hold_out", "steps", "unit", "check", "output", "adapter"),
    *("pairs", "mentions", "floors", "overwrite", "force", "storage_options"),
    *vars(RunSettings()),
}


def fit_model(model: Location, name: str, **given: Any) -> Vectors:
    """`given` has all the other arguments of `fit`, by name."""
    _refuse_other_options(given)
    source, lesson = SentenceModel(ModelFolder.open(model, name)), _lesson(given["steps"])
    settings, storage = RunSettings.among(given), given.get("storage_options")
    temporary = TemporaryFolder() if given["output"] is None else None
    output = _output(temporary.location / "fitted" if temporary else locate(given["output"]))

    lexicons, antonyms, gate = read_fit_inputs(given, settings)
    if not lexicons + antonyms:
        raise InputError("A sentence model needs a lexicon to learn from. Give one with -l.")
    if gate and "neighbors-kept" in gate.floors:
        raise InputError("A sentence model has no words. Remove the floor on neighbors-kept.")

    job = ModelJob(
        ModelInput(source.encoder),
        output,
        lexicons,
        antonyms,
        lesson,
        partial(encode_adapter, suffix=".safetensors"),
        judge=SentenceGate(gate, source) if gate else None,
        temporary=bool(temporary),
        also_reads=gate.reads if gate else (),
        **{key: given.get(key, False) for key in ("unit", "overwrite", "force")},
    )
    adapter = None if given["adapter"] is None else locate(given["adapter"], storage)
    if adapter:
        _check_adapter(adapter, job)
    summary = run(job, settings)
    result = SentenceModel(ModelFolder.open(output.target, output.target.name), temporary)
    if gate and summary.status == "current":  # The floors may have changed.
        summary.scores = gate(None, result, summary.evidence)
    if adapter:
        _save_adapter(adapter, job, summary)
    result.summary = summary
    return result


def _refuse_other_options(given: dict[str, Any]) -> None:
    for key, value in given.items():
        unset = value is None or value is False or (key, value) == ("rounds", 1)
        if key not in _OPTIONS and not unset:
            raise InputError(
                f"--{key.replace('_', '-')} does not apply to a sentence model, whose fit trains "
                "one map and writes a folder."
            )


def _lesson(steps: Any) -> Lesson | None:
    if steps is None:
        return None
    name = steps[0] if isinstance(steps, list | tuple) and len(steps) == 1 else steps
    if not isinstance(name, str) or name.lower() not in LESSONS:
        raise InputError(
            f"For a sentence model, --steps is {' or '.join(LESSONS)}, not {steps!r}. The other "
            "steps need a table of words."
        )
    return LESSONS[name.lower()]


def _output(target: Location) -> CardedFolder:
    if format_of(target):
        raise InputError(
            f"{target} names a table of words, and a sentence model is written as a folder. Leave "
            "out the suffix. For the rows of some texts, use dextro embed."
        )
    return CardedFolder(target.followed(), {})


def _check_adapter(adapter: Location, job: ModelJob) -> None:
    """Refuse a bad path early. A rerun may find its own adapter there: `save_adapter` compares."""
    writable_suffix(adapter)
    refuse_to_overlap(adapter, job.reads())
    if adapter.overlaps(job.output.target):
        raise InputError(f"The adapter {adapter} needs a path outside {job.output.target}.")
    refuse_to_replace(adapter, job.overwrite or (job.output.target / NAME_IN_FOLDER).exists())


def _save_adapter(adapter: Location, job: ModelJob, summary: Summary) -> None:
    """Copy it from the published folder, so that a rerun completes a job that was killed here."""
    if summary.steps:
        save_adapter(job.output.target, adapter, overwrite=job.overwrite)
    else:
        adapter.remove()  # An earlier fit's map would be wrong for this model.
        summary.warnings.append(f"There is no adapter at {adapter}, because there is no map.")
