from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import dextro
from dextro.cli import options as shared
from dextro.cli import summary
from dextro.cli.terminal import Terminal
from dextro.errors import DextroError

if TYPE_CHECKING:
    from dextro import Vectors
    from dextro.sentence_model import SentenceModel

_LABELS = {"first_words": "first words", "format": "format version", "chunk_rows": "words a chunk"}


@shared.with_options(*shared.READING, *shared.RUNNING)
def command(
    terminal: Terminal,
    path: Annotated[str, Argument(help="Vectors in any format, a model, or a lexicon.")],
    verify: Annotated[
        bool, Option("--verify", help="Check a .zarr or a sentence model for damage.")
    ] = False,
    layout: Annotated[
        str | None, Option(metavar="NAME", help="Read it as a lexicon in this layout.")
    ] = None,
    **options: Any,
) -> None:
    """Describe vectors, a model or a lexicon.

    For vectors or a model, it shows what they hold and how dextro made them, if it did. For a
    lexicon, it shows how the file is understood, with examples.
    """
    from dextro.cli import inspect_lexicon
    from dextro.sentence_model import SentenceModel

    found = inspect_lexicon.vectors_or_lexicon(terminal, path, layout, options)
    if isinstance(found, SentenceModel):
        _describe_model(terminal, path, found, verify)
    elif isinstance(found, dextro.Vectors):
        _describe(terminal, path, found, verify, options)
    elif verify:
        raise dextro.InputError(f"{path} is a lexicon, so it has no checksums to verify.")
    else:
        inspect_lexicon.describe(terminal, found)


def _describe_model(terminal: Terminal, path: str, model: "SentenceModel", verify: bool) -> None:
    from dextro.engine.summary import Summary
    from dextro.files.model_files import module_kinds

    record = model.provenance
    if verify and not record:
        raise DextroError(f"dextro did not write {path}, or its files have changed since.")
    modules = module_kinds(model.folder.location)
    if terminal.as_json:
        terminal.json({"modules": modules, "verified": verify, "provenance": record})
        return
    rows = [("sentence model", ", ".join(modules))]
    if record:
        rows += _origin(record) + summary.details(Summary.from_record(path, record["result"]))
    terminal.table(rows + [("verified", "every file is whole")] * verify)


def _origin(record: dict[str, Any]) -> list[tuple[str, str]]:
    made = f"{record['created']} by dextro {record['versions']['dextro']}"
    return [("made", made), ("input", record["input"]["name"])]


def _describe(
    terminal: Terminal, path: str, vectors: "Vectors", verify: bool, options: dict[str, Any]
) -> None:
    from dextro.engine.summary import Summary
    from dextro.store.layout import FORMAT
    from dextro.store.reading import Store

    if verify and (faults := vectors.verify(progress=terminal.progress, **options)):
        more = f"; and {len(faults) - 10:,} more" if len(faults) > 10 else ""
        raise DextroError(f"{path} is damaged: {'; '.join(faults[:10])}{more}. Make it again.")
    contents, record = vectors.contents, vectors.provenance
    facts: dict[str, Any] = {
        "words": len(vectors),
        "dimensions": vectors.shape[1],
        "first_words": vectors.vocabulary[:8].to_list(),
    }
    if isinstance(contents.table, Store):
        manifest = contents.table.manifest
        facts.update(format=FORMAT, chunks=len(manifest.checksums), chunk_rows=manifest.height)
        facts |= {"maps": len(contents.fitted.maps)} if contents.fitted else {}
    if terminal.as_json:
        counts = {"repeated_words": contents.repeats, "non_utf8_words": contents.escaped}
        terminal.json(facts | counts | {"verified": verify, "provenance": record})
        return
    rows = [
        (_LABELS.get(name, name), " ".join(value) if isinstance(value, list) else f"{value:,}")
        for name, value in facts.items()
    ]
    made = Summary(path, repeated_words=contents.repeats, non_utf8_words=contents.escaped)
    if record:
        rows += _origin(record)
        made = Summary.from_record(path, record["result"])
    terminal.table(rows + summary.details(made) + [("verified", "every chunk is whole")] * verify)
