"""The errors that dextro raises. Each message names the cause and the cure."""

import importlib
import os
import re
from types import ModuleType

_URL_LOGIN = re.compile(r"(?<!\w)(\w*)://[^\s:/@]*(:(?!:\w+://)\S*)?@")
# Here a lone name before the @ is a container or a user. Elsewhere it may be a token.
_NAMES_BEFORE_HOST = re.compile(r"abfss?|az|wasbs?|oci|s?ftp|ssh|smb|(web)?hdfs")
_URL_QUERY = re.compile(r"(://[^\s?]*)\?[^\s'\"]*[^\s'\":,.)]")
_SECRET_NAME = re.compile(r"SECRET|TOKEN|PASSWORD|ACCESS_KEY|ACCOUNT_KEY|^FSSPEC_\w+_KEY$")


def redact(text: str) -> str:
    """Remove logins and signatures from URLs, and secrets that the environment holds."""
    text = _URL_QUERY.sub(r"\1", _URL_LOGIN.sub(_without_login, text))
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(name):
            text = text.replace(value, "***")
    return text


def _without_login(match: re.Match[str]) -> str:
    protocol, password = match.groups()
    return match[0] if not password and _NAMES_BEFORE_HOST.fullmatch(protocol) else f"{protocol}://"


class DextroError(Exception):
    """A job could not be done. The command line exits with 1."""

    def __init__(self, message: str) -> None:
        """`message` is kept without any password, token or signature that it holds."""
        super().__init__(redact(message))


class InputError(DextroError, ValueError):
    """A file or an option is at fault. The command line exits with 2."""


class NotVectorsError(InputError):
    """A file holds something else, perhaps a lexicon."""


class DamagedStoreError(InputError):
    """Part of a store is missing, cut or corrupt."""


class UnknownWordError(InputError, KeyError):
    """A word is not in the vocabulary."""

    __str__ = Exception.__str__  # KeyError would wrap the message in quotes.


class TransferError(DextroError):
    """A server or the network failed, so another run may succeed."""


class BusyError(DextroError):
    """Another job is writing the same output."""


class GateError(DextroError):
    """A score fell under its floor, so nothing was published.

    Parameters
    ----------
    message
        Which scores fell short.
    scores
        The fit's scores, by set. They are kept in the attribute of this name.
    """

    def __init__(self, message: str, scores: dict[str, dict[str, float]] | None = None) -> None:
        super().__init__(message)
        self.scores = scores or {}


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"This needs {module}. In dextro's folder, run: pip install '.[{extra}]'"
        ) from None


def quoted(word: str, width: int = 60) -> str:
    """A user's word for a message: short, with control characters made visible."""
    return repr(word if len(word) <= width else word[:width] + "...")
