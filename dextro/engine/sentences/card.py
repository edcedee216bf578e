"""The README of a fitted model."""

import re

from dextro.adapter import NAME_IN_FOLDER
from dextro.engine.summary import Summary
from dextro.sentence.folder import ModelFolder

_HEAD = """---
library_name: sentence-transformers
pipeline_tag: sentence-similarity
tags: [sentence-transformers, dextro]
{licence}---

# A sentence model that was taught a lexicon

```python
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("path/to/this/folder")
rows = model.encode(["a text", "another text"])
```
"""
_MAPPED = (
    "dextro trained a map on the input model's rows, and added it as stock modules. The input's "
    "weights and settings are unchanged. Rows have length 1. Do not compare them with rows of the "
    f"input: embed those texts again, or put their rows through `{NAME_IN_FOLDER}`."
)
_UNCHANGED = "dextro added no map, so texts have the same cosines as in the input model."


def model_card(source: ModelFolder, summary: Summary) -> str:
    facts = [f"Input: {_code(source.name)}. Its licence applies to this model too."]
    facts += [f"Lexicon: {_code(one.name)}, {one.words:,} terms." for one in summary.coverage]
    because = f", because {summary.reason}" if summary.reason else ""
    facts.append(f"Map: {', '.join(summary.steps) or 'none'}{because}.")
    if names := summary.evidence and summary.evidence.names:
        facts.append(
            f"Of {names.names:,} names that a trial did not see, {names.before:.1%} were linked to "
            f"their own concept before, and {names.after:.1%} after. Real texts gain less."
        )
    facts += [
        f"{_code(name)}: {score['before']:.3f} before, {score['after']:.3f} after."
        for name, score in summary.scores.items()
    ]
    head, listed = _HEAD.format(licence=_licence(source)), "".join(f"- {one}\n" for one in facts)
    return f"{head}\n{_MAPPED if summary.steps else _UNCHANGED}\n\n{listed}"


def _licence(source: ModelFolder) -> str:
    card = source.location / "README.md"
    found = card.is_file() and re.search(rb"(?m)^license: [\w.-]+(?=\s*$)", card.read())
    return f"{found[0].decode()}\n" if found else ""


def _code(name: str) -> str:
    """A user's name, which Markdown must not read as markup."""
    return f"`{' '.join(name.replace('`', ' ').split())}`"
