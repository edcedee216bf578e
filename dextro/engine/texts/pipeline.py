"""A job on texts from start to end: check, read, work through the batches, publish."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from dextro.build import build_id
from dextro.engine import digests
from dextro.engine.execute.settings import RunSettings
from dextro.engine.read.inputs import ChangedInputError, Input, ParsedInput
from dextro.engine.read.sentence_model import ModelInput
from dextro.engine.recovery.checkpoints import Checkpoints
from dextro.engine.recovery.importing import load_or_resume
from dextro.engine.recovery.provenance import describe_result
from dextro.engine.recovery.rerun import is_current, refuse_foreign_output
from dextro.engine.session import Workspace, open_workspace
from dextro.engine.texts import embedder, sizing
from dextro.engine.texts.batches import Batch, Limits, split
from dextro.engine.texts.embedder import Embedder
from dextro.engine.texts.job import TextJob
from dextro.engine.texts.output import TableOutput
from dextro.engine.texts.summary import MOST_EXAMPLES, Tally, TextSummary
from dextro.engine.texts.work import Adder
from dextro.files.download import download
from dextro.files.location import Location
from dextro.files.streams import Source
from dextro.formats.static.reading import StaticReader
from dextro.formats.texts.base import TextTable
from dextro.formats.texts.columns import free_names
from dextro.formats.texts.reading import open_texts, texts_of
from dextro.store.contents import Contents
from dextro.text.subwords import NumberedTokenizer

_EXAMPLE_CHARACTERS = 80


def run(job: TextJob, settings: RunSettings) -> TextSummary:
    job.refuse_to_overwrite(job.origin)
    job.origin.check()
    with open_workspace(job.output, settings) as space:
        summary = TextSummary(output=str(job.output.target), seconds=space.seconds)
        with space.timing("check"):
            opened = _open(job, space)
            current = is_current(job, opened.record, space.executor)
        if current:
            vars(summary).update(job.output.provenance()["result"], reused_batches=0)
            summary.status = "current"
        else:
            _make(job, space, opened, summary)
        summary.checksum = job.output.recorded_checksum()
    return summary


@dataclass(frozen=True)
class _Opened:
    vectors: Input
    texts: Location
    """Where they are read, which for a download is scratch space."""
    table: TextTable
    limits: Limits
    record: dict[str, Any]


def _open(job: TextJob, space: Workspace) -> _Opened:
    refuse_foreign_output(job)
    downloads, texts = space.scratch / "download", job.texts
    reads = job.origin.read_by_tasks()
    executor = space.executor = space.executor.using_storage(space.scratch / "check", reads)
    if texts.on_the_web:
        texts = downloads / "texts" / texts.name
        download(job.texts.url, texts, progress=executor.progress)
    texts_mark = _fingerprint(texts, space)
    table = open_texts(Source(texts), job.column, downloads / "unpacked" / texts.name)
    vectors = job.origin.open(executor, downloads)
    job.refuse_to_overwrite(vectors)  # Only now are all their files known.
    if isinstance(vectors, ModelInput):
        vectors.admit(space.memory)
    limits = Limits.of(vectors.demand.dims, job.work.copies)
    limits = limits.for_a_model() if isinstance(vectors, ModelInput) else limits
    sizing.keep_to_budget(space, job, vectors.demand, limits)
    column = table.schema.names[table.column]
    record = job.describe(vectors.fingerprint(space.executor), texts_mark, column)
    return _Opened(vectors, texts, table, limits, record)


def _fingerprint(texts: Location, space: Workspace) -> str:
    with Source(texts).open():  # Refuses a folder or a pipe.
        return texts.tag() or digests.of_file(texts, space.executor.local())


def _make(job: TextJob, space: Workspace, opened: _Opened, summary: TextSummary) -> None:
    # The same bytes under another suffix may give other columns, and so other batches.
    identity = digests.of_value([opened.record["job"], opened.table.schema.names, build_id()])
    checkpoints = Checkpoints.claim(space.scratch, identity, space.executor)
    (checkpoints.folder if job.force else checkpoints.staging).remove()
    fingerprint = opened.record["input"]["fingerprint"]
    with space.timing("read"):
        batches = _read_texts(job, space, opened, checkpoints.folder / "batches")
        tallies = space.executor.map("", Batch.finished, [(batch,) for batch in batches])
        pending = [batch for batch, tally in zip(batches, tallies, strict=True) if tally is None]
        sizing.check_disk(job, opened.vectors.demand.dims, batches, pending)
        contents: Contents | ModelInput
        if isinstance(opened.vectors, ModelInput):
            contents = opened.vectors
        else:
            unnamed = _with_numbered_tokens(opened.vectors)
            contents, _ = load_or_resume(unnamed, fingerprint, checkpoints, space.executor)
    names = free_names(job.work.columns, opened.table.schema.names)
    with space.timing("work"):
        made = []
        if pending:
            folder, executor = checkpoints.folder / "shared", space.executor
            for_names = partial(embedder.embed_names, contents, folder / "names", executor)
            add = job.work.start(for_names, folder, executor)
            embed = embedder.prepare(contents, pending, folder, executor)
            # A rerun trusts finished batches, so none may be made from vectors that changed.
            opened.vectors.confirm_used(fingerprint, executor)
            total = sum(batch.count for batch in batches)
            task = partial(_finish, embed, add, names, job.output, total)
            made = executor.map(f"{job.work.verb} {total:,} texts", task, [(b,) for b in pending])
    fresh = iter(made)
    for tally in tallies:
        summary.add(tally or next(fresh))
    summary.batches, summary.reused_batches = len(batches), len(batches) - len(pending)
    _describe(job, opened, names, summary)
    with space.timing("write"):
        space.confirm_lock()
        parts = [batch.part for batch in batches]
        make_visible = job.output.write(parts, checkpoints.staging, space.executor)
        summary.workers = space.executor.workers
        space.confirm_lock()
        make_visible(opened.record | describe_result(summary, contents.provenance))  # type: ignore[arg-type]


def _read_texts(job: TextJob, space: Workspace, opened: _Opened, folder: Location) -> list[Batch]:
    label, limits = f"Reading {job.texts.name}", opened.limits
    batches = split(label, opened.table, limits, folder, space.executor.progress)
    if _fingerprint(opened.texts, space) != opened.record["texts"]["fingerprint"]:
        raise ChangedInputError(job.texts)
    if (size := max(batch.size for batch in batches)) > limits.size:  # A very long text.
        sizing.keep_to_budget(space, job, opened.vectors.demand, Limits(limits.rows, size))
    return batches


def _with_numbered_tokens(vectors: Input) -> Input:
    if isinstance(vectors, ParsedInput) and isinstance(reader := vectors.reader, StaticReader):
        numbered = NumberedTokenizer(reader.tokenizer.definition, len(reader.tokenizer))
        return replace(vectors, reader=replace(reader, tokenizer=numbered))
    return vectors


def _finish(
    embed: Embedder, add: Adder, names: list[str], output: TableOutput, total: int, batch: Batch
) -> Tally:
    rows = batch.rows()
    texts = texts_of(rows, batch.column)
    added = add(texts, embed(batch))
    if added.sources is not None and len(added.sources) > len(rows):
        rows = rows.take(pl.Series(added.sources).to_arrow())
    for name, column in zip(names, added.columns, strict=True):
        rows = rows.append_column(name, column)
    empty = (texts.str.strip_chars() == "").to_numpy() & added.unknown
    examples = [
        {"row": batch.start + index + 1, "text": texts[index][:_EXAMPLE_CHARACTERS]}
        for index in np.flatnonzero(added.unknown & ~empty)[:MOST_EXAMPLES].tolist()
    ]
    tally = Tally(batch.count, int(added.unknown.sum()), int(empty.sum()), examples, added.weak)
    batch.finish(output.encode(rows, batch.start == 0, total), tally)
    return tally


def _describe(job: TextJob, opened: _Opened, names: list[str], summary: TextSummary) -> None:
    summary.status = "resumed" if summary.reused_batches else "written"
    summary.column, summary.dimensions = opened.record["column"], opened.vectors.demand.dims
    job.work.describe(summary)
    summary.warnings += opened.table.notes
    if names != job.work.columns and job.output.format.keeps_columns:
        taken = next(name for name in job.work.columns if name in opened.table.schema.names)
        summary.warnings.append(
            f"{job.texts} already has a column {taken}, so the result is in {', '.join(names)}."
        )
