"""The functions that make vectors: `fit`, `convert`, `apply` and `retrofit`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

from dextro import opening
from dextro.adapting import maps_of, with_adapter
from dextro.engine import queries
from dextro.engine.execute.settings import RunSettings
from dextro.engine.job import Job
from dextro.engine.pipeline import run
from dextro.engine.read.paths import PathOrigin
from dextro.engine.write.output import Output
from dextro.engine.write.targets import TEXT_FORMATS, format_of, make_output
from dextro.errors import DamagedStoreError, InputError
from dextro.files.location import Location
from dextro.files.paths import PathLike, locate
from dextro.files.streams import Source
from dextro.files.temporary import TemporaryFolder
from dextro.fit_inputs import read_fit_inputs
from dextro.formats.base import ColumnChoice
from dextro.formats.word_list import row_numbers
from dextro.job_options import JobOptions, refuse_unknown
from dextro.lexicon.given import as_lexicons
from dextro.sentence.folder import is_sentence_model
from dextro.steps import recipes
from dextro.steps.base import Step
from dextro.steps.retro import Retrofit
from dextro.store.contents import Contents
from dextro.vectors import Vectors


class Options(JobOptions, total=False):
    """The keywords of a job that writes vectors."""

    format: str | None
    decimals: int | None
    replace_spaces: str | None


def fit(
    vectors: Any,
    lexicon: Any = None,
    steps: recipes.StepsLike | None = None,
    *,
    output: PathLike | None = None,
    adapter: PathLike | None = None,
    antonyms: Any = None,
    rounds: int = 1,
    preset: str | None = None,
    unit: bool = False,
    add_words: bool = False,
    check: bool = False,
    hold_out: Any = None,
    pairs: Any = None,
    mentions: Any = None,
    floors: Mapping[str, float] | None = None,
    on_step: Callable[[int, Step, Vectors], None] | None = None,
    **options: Unpack[Options],
) -> Vectors:
    """Teach vectors one or more lexicons. With no steps or preset, it chooses its own.

    Parameters
    ----------
    vectors
        Anything that `dextro.open` takes: a path, a URL, a name, a model or a Python object.
    lexicon
        A path, a name such as "wordnet", a `Lexicon`, a dict, a NetworkX graph, or a list of these.
    steps
        Text such as "retro:1,extro", a `Step`, or a list of these.
    output
        Where to write. Its suffix picks the format. With none, the result is temporary.
    adapter
        A .safetensors or .onnx file in which to save the fit's maps too.
    antonyms
        Lexicons of words to push apart, in any form that `lexicon` takes.
    rounds
        How many times to run the steps.
    preset
        In place of steps: "local", "terms", "balanced", "general" or "similarity".
    unit
        Give every row length 1. Otherwise rows keep their input's lengths.
    add_words
        Append rows for the lexicons' words that have none.
    check
        Put evidence from held-out words in the summary, as the default always does.
    hold_out
        Words to keep out of the lexicons: a list, a file, or the name of a set of rated pairs.
    pairs, mentions
        Sets to score before and after the fit, as `evaluate` takes them.
    floors
        The least score for each named set, or for "held-out", "held-out-gain" or "neighbors-kept".
    on_step
        Called as `on_step(count, step, vectors)` after each step. Those vectors are valid only
        during the call.
    **options
        The keywords under Other Parameters, which every job takes.

    Returns
    -------
    Vectors
        The result. Its `summary` has the steps, the coverage, the scores and the evidence.

    Other Parameters
    ----------------
    member, limit, ignore_header, word_column, vector_column
        How to read the vectors, as in `dextro.open`.
    format
        The output's format, whatever its suffix, such as "word2vec" or "model2vec".
    decimals
        Decimals in text output. By default, as many as read back exactly.
    replace_spaces
        Text to write for each blank in a word.
    overwrite
        Replace an existing output, once the new one is whole.
    force
        Run from the start, even if the output is up to date.
    storage_options
        fsspec's options for every URL in the call.
    memory
        The most memory to add to the process, in bytes or as text such as the default, "1GiB".
    workers
        The most threads to use.
    scheduler
        A Dask address or `Client`, or "threads". By default, the current client if there is one.
    progress
        Called as `progress(label, done, total)`.

    Raises
    ------
    GateError
        If a score is under its floor. Nothing is then published.
    """
    inputs = {"lexicon": lexicon, "antonyms": antonyms, "hold_out": hold_out}
    inputs |= {"pairs": pairs, "mentions": mentions, "floors": floors, **options}
    if (model := opening.model_folder(vectors)) and is_sentence_model(model):
        from dextro.sentence_fit import fit_model

        how: dict[str, Any] = {"steps": steps, "preset": preset, "rounds": rounds, "unit": unit}
        how |= {"check": check, "add_words": add_words, "on_step": on_step}
        return fit_model(model, str(vectors), output=output, adapter=adapter, **how, **inputs)
    recipe = recipes.resolve(steps, preset, rounds)
    draft = _Draft.of(vectors, output, options, keep_moments=False)
    if adapter is not None:
        saved = locate(adapter, options.get("storage_options"))
        draft = replace(draft, output=with_adapter(draft.output, saved))
    lexicons, opposites, gate = read_fit_inputs(inputs, draft.settings)
    chooses = steps is None and preset is None

    def watch(count: int, step: Step, contents: Contents) -> None:
        assert on_step is not None
        on_step(count, step, Vectors.of(contents, f"step {count}"))

    return draft.run(
        vectors,
        steps=recipe,
        chooses_rounds=rounds if chooses else 0,
        check=check or chooses or bool(gate and gate.needs_evidence),
        unit=unit,
        add_words=add_words,
        lexicons=lexicons,
        antonyms=opposites,
        judge=gate,
        on_step=watch if on_step else None,
        also_reads=tuple(gate.reads if gate else ()),
    )


def convert(source: Any, target: PathLike, **options: Unpack[Options]) -> Vectors:
    """Copy vectors to another format, exactly.

    Parameters
    ----------
    source
        Anything that `dextro.open` takes.
    target
        Where to write. Its suffix picks the format.
    **options
        As in `fit`.

    Returns
    -------
    Vectors
        The copy, with the job's `summary`.
    """
    return _Draft.of(source, target, options, keep_moments=True).run(source)


def apply(
    store: Any,
    vectors: Any,
    output: PathLike | None = None,
    *,
    unit: bool = False,
    **options: Unpack[Options],
) -> Vectors:
    """Put vectors from a fit's input space through its maps, as if no lexicon listed them.

    Parameters
    ----------
    store
        A fitted store, an `Adapter` or its file, or a model's folder that holds one.
    vectors
        Anything that `dextro.open` takes, or rows with no words, which are numbered from 0.
    output
        Where to write. With none, the result is temporary.
    unit
        Give every row length 1. Otherwise rows keep their lengths if the fit's rows did.
    **options
        As in `fit`.

    Returns
    -------
    Vectors
        The mapped rows, with the job's `summary`.
    """
    fitted, reads = maps_of(store, options.get("storage_options"))
    draft = _Draft.of(vectors, output, options, keep_moments=False)
    if getattr(vectors, "ndim", 0) and not hasattr(vectors, "iloc"):
        if vectors.ndim != 2:
            raise InputError(f"The rows must be a matrix, not of shape {vectors.shape}.")
        bare = opening.open((row_numbers(vectors.shape[0]), vectors), memory=draft.settings.memory)
        vectors = Vectors.of(replace(bare.contents, numbered=True), holds=bare)
    return draft.run(vectors, applies=fitted, unit=unit, also_reads=tuple(reads))


def retrofit(
    vectors: Any, lexicon: Any, output: PathLike, sweeps: int = 10, **options: Unpack[Options]
) -> Vectors:
    """Retrofit as Faruqui's script does: from unit rows, and not normalised at the end.

    Parameters
    ----------
    vectors, lexicon
        As in `fit`.
    output
        Where to write. With no known suffix, it is GloVe text. Text has four decimals.
    sweeps
        How many times each word moves towards its neighbours.
    **options
        As in `fit`.

    Returns
    -------
    Vectors
        The result, with the job's `summary`.
    """
    format = format_of(locate(output)) or "glove"
    usual: Options = {"format": format, "decimals": 4 if format in TEXT_FORMATS else None}
    steps = (Retrofit(sweeps, normalize=False),)
    draft = _Draft.of(vectors, output, usual | options, keep_moments=False)
    lexicon = opening.with_options(lexicon, options.get("storage_options"))
    lexicons = tuple(as_lexicons(lexicon, draft.settings.progress, draft.settings.memory))
    return draft.run(vectors, steps=steps, lexicons=lexicons, unit=True, shares_spellings=False)


@dataclass(frozen=True)
class _Draft:
    """A job's output and options, checked early so that a mistake fails before anything is read."""

    output: Output
    options: Options
    settings: RunSettings
    folder: TemporaryFolder | None

    @classmethod
    def of(
        cls, vectors: Any, output: PathLike | None, options: Options, keep_moments: bool
    ) -> "_Draft":
        refuse_unknown(options, Options)
        given: dict[str, Any] = dict(options)
        settings = RunSettings.among(options)
        folder = TemporaryFolder() if output is None else None
        path = folder.location / "fitted.zarr" if folder else output
        target = locate(path or "", given.get("storage_options"))
        writing = {key: given.get(key) for key in ("format", "decimals", "replace_spaces")}
        destination = make_output(
            target, partial(opening.model_folder, vectors), keep_moments=keep_moments, **writing
        )
        return cls(destination, options, settings, folder)

    def run(self, vectors: Any, **parts: Any) -> Vectors:
        """The vectors are fetched last, so that a small file's error does not wait for them."""
        options, output, holds = self.options, self.output, [self.folder]
        source = opening.in_memory(vectors)
        origin = opening.origin_of(
            opening.with_options(vectors, options.get("storage_options"))
            if source is None
            else source,
            options.get("member"),
            options.get("limit"),
            options.get("ignore_header", False),
            self.settings.progress,
            options.get("word_column"),
            options.get("vector_column"),
        )
        if "applies" in parts and isinstance(origin, PathOrigin):
            origin = replace(origin, columns=replace(origin.columns, needs_words=False))
        parts |= {key: options.get(key, False) for key in ("overwrite", "force")}
        summary = run(Job(origin, output, temporary=bool(self.folder), **parts), self.settings)
        target = output.target

        def load() -> Contents:  # Only if the caller looks: a text file must be parsed again.
            holds.append(opened := _open_rows(target))  # type: ignore[arg-type]
            if output.checksum() != summary.checksum:
                raise DamagedStoreError(
                    f"{target} has been replaced since this job wrote it. Open it again for the "
                    "new rows."
                )
            return opened.contents

        return Vectors(load, "fitted" if self.folder else target.name, summary, holds)


def _open_rows(target: Location) -> Vectors:
    """What a job wrote, which may have no words."""
    if not target.is_file():
        return opening.open(target)
    folder = TemporaryFolder()
    origin = PathOrigin(Source(target), columns=ColumnChoice(needs_words=False))
    return Vectors.of(queries.load(origin, folder.location, RunSettings()), holds=folder)
