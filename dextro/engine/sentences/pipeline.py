"""A fit of a sentence model from start to end: check, embed, teach, score, publish."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dextro.adapter import NAME_IN_FOLDER
from dextro.budget import BudgetError
from dextro.build import build_id
from dextro.engine import digests
from dextro.engine.evidence.record import Evidence
from dextro.engine.execute.admission import UnsharedStorageError
from dextro.engine.execute.settings import RunSettings
from dextro.engine.recovery.checkpoints import Checkpoints
from dextro.engine.recovery.provenance import describe_result
from dextro.engine.recovery.rerun import is_current, refuse_foreign_output
from dextro.engine.sentences.job import ModelJob, Taught
from dextro.engine.sentences.teaching import linked_terms, teach, teaching_bytes
from dextro.engine.session import Workspace, open_workspace
from dextro.engine.summary import Summary
from dextro.errors import DextroError
from dextro.files.location import Location
from dextro.files.paths import refuse_to_overlap
from dextro.formats.model_card import write_card
from dextro.kernels.maps import Map, apply_maps
from dextro.kernels.rows import normalize
from dextro.lexicon.terms import Terms
from dextro.sentence.encoder import Encoder
from dextro.sentence.folder import ModelFolder
from dextro.sentence.writing import write_model
from dextro.store.contents import Fitted

_TERMS_COMPARED = 16
_ROUNDING = 1e-3
_USAGE = """from sentence_transformers import SentenceTransformer

SentenceTransformer("this-folder").encode(["a text"])"""
_MAPPED = (
    "A map was trained on the input model's rows, and added as stock modules. The input's weights "
    "and settings are unchanged. Rows have length 1. Do not compare them with rows of the input: "
    f"embed those texts again, or put their rows through `{NAME_IN_FOLDER}`."
)


def run(job: ModelJob, settings: RunSettings) -> Summary:
    refuse_to_overlap(job.output.target, job.reads())
    with open_workspace(job.output, settings) as space:
        with space.timing("check"):
            refuse_foreign_output(job)
            record = job.describe(job.model.fingerprint(space.executor))
            current = is_current(job, record, space.executor)
        if current:
            summary = Summary.from_record(str(job.output.target), job.output.provenance()["result"])
        else:
            summary = _make(job, space, record)
        summary.checksum, summary.seconds = job.output.recorded_checksum(), space.seconds
    return summary


def _make(job: ModelJob, space: Workspace, record: dict[str, Any]) -> Summary:
    summary, fingerprint = Summary(str(job.output.target)), record["input"]["fingerprint"]
    with space.timing("read"):
        job.model.admit(space.memory, _lexicon_bytes(job) + _listing_bytes(job))
        terms, summary.coverage = linked_terms(job.lexicons, job.antonyms)
        _share_storage(job, space, summary)
        space.executor.progress(f"Loading {job.model.name}", 0, 0)
        _keep_to_budget(job, space, terms)
    # The rows depend on the model and the terms alone, so a rerun with other steps keeps them.
    identity = digests.of_value([fingerprint, terms.names.to_list(), build_id()])
    checkpoints = Checkpoints.claim(space.scratch, identity, space.executor)
    (checkpoints.folder if job.force else checkpoints.staging).remove()
    with space.timing("embed"):
        label = f"Embedding {len(terms.names):,} terms"
        rows, reused = job.model.embed(label, terms.names, checkpoints.folder, space.executor)
        job.model.confirm_used(fingerprint, space.executor)
    with space.timing("fit"):
        job.model.encoder.unload()  # Training needs only the rows, and is the job's peak.
        had_lengths = not np.allclose(np.vecdot(rows, rows), 1, atol=_ROUNDING)
        result = teach(normalize(rows), terms, job.lesson, space.executor.progress)
    summary.status, summary.workers = "resumed" if reused else "written", space.executor.workers
    summary.dimensions, summary.steps, summary.reason = rows.shape[1], result.steps, result.reason
    summary.evidence = Evidence(None, None, result.names)
    summary.warnings += _warnings(job, result.maps, had_lengths)
    taught = Taught(result.maps, summary.evidence, terms.names, rows)
    if job.judge:
        with space.timing("score"):
            summary.scores = job.judge(taught)
    with space.timing("write"):
        staged = checkpoints.staging / "folder"
        provenance = record | describe_result(summary, job.model.provenance)
        _write(job, taught, provenance, staged)
        job.model.confirm_used(fingerprint, space.executor)
        space.confirm_lock()
        job.output.publish(staged, provenance)
    return summary


def _share_storage(job: ModelJob, space: Workspace, summary: Summary) -> None:
    try:
        files = job.model.read_by_tasks()
        space.executor = space.executor.using_storage(space.scratch / "check", files)
    except UnsharedStorageError:
        if not job.temporary:
            raise
        space.executor = space.executor.local()
        summary.warnings.append("The cluster cannot see this machine's files, so the job ran here.")


def _lexicon_bytes(job: ModelJob) -> int:
    return sum(one.edges.footprint.held for one in job.lexicons + job.antonyms)


def _listing_bytes(job: ModelJob) -> int:
    return sum(one.edges.footprint.phrasing for one in job.lexicons + job.antonyms)


def _keep_to_budget(job: ModelJob, space: Workspace, terms: Terms) -> None:
    model = job.model.demand
    demand = replace(
        model,
        held_bytes=model.held_bytes + _lexicon_bytes(job),
        links=terms.links.nnz + terms.antonyms.nnz,
        matching_bytes=teaching_bytes(len(terms.names), model.dims, job.lesson),
    )
    try:
        space.keep_to(demand)
    except BudgetError as error:
        what = f"teaching {job.model.name} {len(terms.names):,} terms"
        raise BudgetError.of(space.memory, what, error.enough) from None


def _warnings(job: ModelJob, maps: Sequence[Map], had_lengths: bool) -> list[str]:
    if not maps:
        return ["The model was written with no map. To train one anyway, pass --steps mlp."]
    similarity = job.model.encoder.model.similarity_fn_name
    if had_lengths and similarity != "cosine":
        return [
            f"The input's rows differ in length, and its similarity is {similarity}. The result's "
            "all have length 1, so it ranks by cosine."
        ]
    return []


def _write(job: ModelJob, taught: Taught, provenance: dict[str, Any], folder: Location) -> None:
    source, maps = job.model.encoder, tuple(taught.maps)
    write_model(source, maps, job.unit, folder)
    source.unload()  # The budget counts one model.
    # Load the copy and compare, since a faulty one would show only as worse matches, long after.
    written = Encoder(ModelFolder.open(folder, job.output.target.name))
    rows = normalize(written(taught.names[:_TERMS_COMPARED]))
    if not np.allclose(rows, apply_maps(taught.rows[:_TERMS_COMPARED], maps), atol=_ROUNDING):
        raise DextroError(
            f"A copy of {job.model.name} does not give the rows that were scored, so nothing was "
            "published. Save the model again with sentence-transformers, and fit that."
        )
    if maps:
        fitted = Fitted(taught.rows.shape[1], maps, np.empty(0, np.int64))
        (folder / NAME_IN_FOLDER).write([job.encode_adapter(fitted)])
    note = _MAPPED if maps else "No map was added, so texts have the input model's cosines."
    write_card(folder, source.folder.location, provenance, "sentence-transformers", _USAGE, note)
