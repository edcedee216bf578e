from typing import Annotated, Any

from typer import Option

import dextro
from dextro.cli import options as shared
from dextro.cli.terminal import Terminal


@shared.with_options(*shared.READING, "memory", "workers", "overwrite")
def command(
    terminal: Terminal,
    vectors: shared.VectorsArgument,
    lexicons: shared.Lexicons = None,
    groups: shared.Groups = None,
    antonyms: shared.Antonyms = None,
    directed: shared.Directed = False,
    layout: shared.Layout = None,
    pairs: shared.Pairs = None,
    mentions: shared.Mentions = None,
    test: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Pairs or mentions to report on. [default: a third of each]"),
    ] = None,
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="The job file to write.")
    ] = "job.toml",
    max_steps: Annotated[int, Option(metavar="N", help="The most steps to choose.")] = 4,
    seed: shared.Seed = 0,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Find the fit that scores best on your own examples.

    It tries steps and their constants on --pairs or --mentions, reports on examples that it held
    out, and writes the best as a job file for dextro fit --config.
    """
    from dextro.evaluation.inputs import open_within
    from dextro.files.paths import locate, refuse_to_replace
    from dextro.jobfile import format_job
    from dextro.lexicon.given import as_lexicon_lists

    target, progress = locate(output), terminal.progress
    lists = lexicons, groups, antonyms, pairs, mentions, test
    inputs = [path for paths in lists for path in paths or ()]
    refuse_to_replace(target, overwrite, map(locate, [vectors, *inputs]))
    fitted = str(target.sibling(f"{target.name.removesuffix('.toml')}.zarr"))
    job: dict[str, Any] = {"vectors": vectors, "lexicons": lexicons, "groups": groups}
    job |= {"antonyms": antonyms, "directed": directed, "layout": layout, "output": fitted}
    job |= options

    budget = shared.take_budget(options)
    files = shared.lexicon_files(lexicons, groups, directed, layout)
    read, opposites = as_lexicon_lists((files, antonyms), progress, budget)
    (opened,) = open_within(vectors, budget, progress, **options).values()
    search: dict[str, Any] = {"mentions": mentions, "test": test, "max_steps": max_steps}
    search |= {"seed": seed, "memory": budget, "workers": options.get("workers")}
    result = dextro.tune(opened, read, pairs, antonyms=opposites, progress=progress, **search)
    steps = [step.to_dict() for step in result.steps]
    target.replace(format_job(job | {"steps": steps}, target).encode())

    trials = len(result.trials)
    if terminal.as_json:
        tradeoffs = {name: trial.to_dict() for name, trial in result.tradeoffs.items()}
        terminal.json({"job_file": str(target), "trials": trials, "tradeoffs": tradeoffs})
        return
    rows = [["", "mean while tuning", *(f"held-out {name}" for name in result.best.held_out)]]
    for name, trial in result.tradeoffs.items():
        scores = trial.objective, *trial.held_out.values()
        rows.append([name, *(f"{score:.3f}" for score in scores)])
    terminal.table(rows)
    terminal.say("")
    terminal.table([[name, str(trial)] for name, trial in result.tradeoffs.items() if trial.steps])
    terminal.say("", f"Wrote the best of {trials} trials. Run it: dextro fit --config {target}")
