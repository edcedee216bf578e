from typing import Annotated, Any

from typer import Argument, Option

import dextro
from dextro.cli import options as shared
from dextro.cli import summary
from dextro.cli.terminal import Terminal
from dextro.errors import InputError


@shared.with_options("unit", *shared.JOB)
def command(
    terminal: Terminal,
    vectors: Annotated[str | None, Argument(help=shared.VECTORS_HELP)] = None,
    lexicons: shared.Lexicons = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="PATH", help=shared.OUTPUT_HELP)
    ] = None,
    adapter: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Also save what the fit does to any vector, as .safetensors or .onnx.",
        ),
    ] = None,
    groups: shared.Groups = None,
    antonyms: shared.Antonyms = None,
    directed: shared.Directed = False,
    layout: shared.Layout = None,
    steps: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="Methods to run in order, such as retro:1,extro or retro:10:alpha=2. retro moves "
            "each listed word towards its synonyms. extro transforms all words so that synonyms "
            "lie closer. docs/methods.md describes these and shrink, whiten, edge, contrast, "
            "compose, learn, counterfit, attract-repel, explicit and functional. For a sentence "
            "model, linear or mlp.",
        ),
    ] = None,
    rounds: Annotated[int | None, Option(metavar="N", help="Repeat the steps N times.")] = None,
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Ready-made steps: local (moves only the lexicon's words), terms (for phrases), "
            "balanced (for a large lexicon), general (for words that it lacks) or similarity (for "
            "strict synonymy). [default: chosen for the lexicon]",
        ),
    ] = None,
    add_words: Annotated[
        bool, Option("--add-words", help="Add vectors for the lexicon's words that have none.")
    ] = False,
    check: Annotated[
        bool, Option("--check", help="Also test the steps on held-out words, as the default does.")
    ] = False,
    hold_out: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Word lists or rated pairs to keep out of the lexicons."),
    ] = None,
    pairs: shared.Pairs = None,
    mentions: shared.Mentions = None,
    floor: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=SCORE",
            help="Write nothing if NAME scores lower, as in simlex=0.6. NAME is a set of pairs or "
            "mentions, or held-out, held-out-gain or neighbors-kept. May repeat.",
        ),
    ] = None,
    config: Annotated[
        str | None, Option(metavar="FILE", help="A TOML job file. Options given here override it.")
    ] = None,
    **options: Any,
) -> None:
    """Improve vectors or a model with a lexicon.

    A lexicon lists terms that belong together: a thesaurus, a catalogue, an ontology or WordNet.
    The fit moves such terms closer. With no --steps or --preset, it chooses its own method, and
    shows how well that works on terms that it held out.

    Example: dextro fit sample -l sample-wordnet -o fitted.zarr
    """
    from dextro.jobfile import read_job

    job = read_job(config) if config else {}
    if steps is not None or preset is not None:
        job = {key: value for key, value in job.items() if key not in ("steps", "preset", "rounds")}
    given = {
        "vectors": vectors,
        "output": output,
        "adapter": adapter,
        "lexicons": lexicons,
        "groups": groups,
        "antonyms": antonyms,
        "directed": directed or None,
        "layout": layout,
        "steps": steps,
        "rounds": rounds,
        "preset": preset,
        "add_words": add_words or None,
        "check": check or None,
        "hold_out": hold_out,
        "pairs": pairs,
        "mentions": mentions,
        "floors": job.get("floors", {}) | dict(map(_floor, floor or ())),
    }
    job |= {key: value for key, value in given.items() if value is not None} | options
    if "vectors" not in job or "output" not in job:
        raise InputError("Name the vectors and the output: dextro fit VECTORS -l LEXICON -o OUTPUT")
    terminal.as_json |= job.pop("json", False)
    terminal.quiet |= job.pop("quiet", False)
    _run(terminal, **job)


def _floor(text: str) -> tuple[str, float]:
    name, _, score = text.rpartition("=")
    try:
        return name, float(score)
    except ValueError:
        raise InputError(f"--floor {text} should read like simlex=0.6") from None


def _run(
    terminal: Terminal,
    lexicons: list[str] | None = None,
    groups: list[str] | None = None,
    directed: bool = False,
    layout: str | None = None,
    hold_out: list[str] | None = None,
    **job: Any,
) -> None:
    from dextro.evaluation.holdout import read_words

    progress = terminal.progress
    read = shared.lexicon_files(lexicons, groups, directed, layout)
    held = [word for path in hold_out or () for word in read_words(path, progress)]
    result = dextro.fit(lexicon=read, hold_out=held, progress=progress, **job)
    summary.show(terminal, result)
