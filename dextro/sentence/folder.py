"""A sentence-transformers model's folder."""

import json

from dextro.files.location import Location


def is_sentence_model(folder: Location) -> bool:
    """One whose first module is a static table is read as vectors with a tokenizer instead."""
    if folder.on_the_web or not (folder / "modules.json").is_file():
        return False
    return "StaticEmbedding" not in json.loads((folder / "modules.json").read())[0]["type"]
