"""The README.md of a model's folder, in the form that the Hugging Face hub shows."""

import re
from pathlib import PurePath
from typing import Any

from dextro.files.location import Location

_LICENSE = re.compile(r"\A---\r?\n(?:(?!---).*\n)*?(license: *[\w.-]+)")


def write_card(
    folder: Location,
    source: Location | None,
    provenance: dict[str, Any],
    library: str,
    usage: str,
    note: str = "",
) -> None:
    """The input's licence goes with it. A card is for sharing, so it has names but no paths."""
    head = [f"library_name: {library}", "tags: [sentence-transformers, dextro]"]
    head += _copy_license(source, folder) if source else []

    result = provenance["result"]
    facts = {"Made from": _name(provenance["input"]["name"]), "Dimensions": result["dimensions"]}
    if taught := [_name(one["name"]) for one in provenance["lexicons"] + provenance["antonyms"]]:
        facts |= {"Taught": ", ".join(taught), "Steps": _code(",".join(result["steps"]) or "none")}
    if names := (result.get("evidence") or {}).get("names"):
        task = f"Held-out names that find their concept, of {names['names']:,}"
        facts[task] = f"{names['before']:.3f} before, {names['after']:.3f} after"
    for name, score in result.get("scores", {}).items():
        facts[f"Score on {_code(name)}"] = (
            f"{score['before']:.3f} before, {score['after']:.3f} after"
        )

    lines = ["---", *head, "---", "", "# Text embeddings", ""]
    lines += [f"Made by dextro {provenance['versions']['dextro']}. It loads without dextro.", ""]
    lines += [note, ""] if note else []
    lines += [f"- {label}: {value}" for label, value in facts.items()]
    lines += ["", "```python", usage, "```", "", "The licences of its inputs still apply.", ""]
    (folder / "README.md").write(["\n".join(lines).encode()])


def _copy_license(source: Location, folder: Location) -> list[str]:
    """Copy a model's licence files, and return the line of its card that names the licence."""
    for name in source.children():
        if name.upper().startswith(("LICENSE", "LICENCE", "NOTICE")) and (source / name).is_file():
            (folder / name).write([(source / name).read()])
    card = source / "README.md"
    found = card.is_file() and _LICENSE.match(card.read().decode("latin-1"))
    return [found[1]] if found else []


def _name(path: str) -> str:
    """The last part of a path, or a model's name if the path is in the hub's cache."""
    cached = re.search(r"models--([\w.-]+?)--([\w.-]+)", path)
    return _code(f"{cached[1]}/{cached[2]}" if cached else PurePath(path).name)


def _code(text: str) -> str:
    """As text, whatever markup it holds."""
    return "`" + re.sub(r"[`\s]+", " ", text) + "`"
