"""Models by their name on the Hugging Face hub, such as `minishlab/potion-base-8M`."""

import os
import re
from functools import cache
from typing import TypeGuard

from dextro.errors import InputError, require
from dextro.files.location import Location
from dextro.files.model_files import SUFFIXES
from dextro.files.paths import locate

_NAME = re.compile(r"(?P<owner>[A-Za-z0-9][\w-]*)/[A-Za-z0-9][\w.-]*", re.ASCII)
_FILE = re.compile(r".*\.[A-Za-z][A-Za-z0-9]*")  # A suffix, unlike the end of `model-v1.5`.
_WANTED = [*(f"*{suffix}" for suffix in SUFFIXES), "README.md", "LICEN[SC]E*", "NOTICE*"]
_UNWANTED = ["onnx/*", "openvino/*", "coreml/*"]


def is_model_name(given: object) -> TypeGuard[str]:
    """Whatever could be a mistyped path is no name, and so is never sent to the hub."""
    if not isinstance(given, str) or not (name := _NAME.fullmatch(given)):
        return False
    return not _FILE.fullmatch(given) and not os.path.lexists(name["owner"])


@cache
def fetch_model(name: str) -> Location:
    """Its folder in the hub's own cache."""
    hub = require("huggingface_hub", "models")
    try:
        return locate(
            hub.snapshot_download(name, allow_patterns=_WANTED, ignore_patterns=_UNWANTED)
        )
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{name} is no file or folder here, and could not be fetched as a model from the "
            f"Hugging Face hub: {reason}"
        ) from None
