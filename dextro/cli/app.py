"""The commands, and how errors and signals become messages and exit codes."""

import gc
import json
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from dextro.cli import (
    adapter,
    apply,
    classify,
    convert,
    demo,
    embed,
    evaluate,
    fit,
    inspect,
    lexicon,
    link,
    neighbors,
    report,
    retrofit,
    tune,
)
from dextro.cli.terminal import prepare_streams
from dextro.display import printable
from dextro.errors import DextroError, GateError, InputError, redact
from dextro.version import __version__

_TAKE_MANY = ("--pairs", "--test", "--words", "--hold-out", "--mentions")
_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none.

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for module in (
    demo,
    fit,
    link,
    embed,
    convert,
    evaluate,
    neighbors,
    inspect,
    apply,
    adapter,
    tune,
    report,
    classify,
    retrofit,
):
    app.command(module.__name__.rpartition(".")[2])(module.command)
app.add_typer(lexicon.app, name="lexicon")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"dextro {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Teach word vectors and embedding models a lexicon: a thesaurus, a term list or an ontology.

    Start with: dextro demo
    """


def spread(arguments: Sequence[str]) -> list[str]:
    """`--pairs a b` as `--pairs a --pairs b`, since the parser has no option of many values."""
    out: list[str] = []
    current = None
    for argument in arguments:
        if argument.startswith("-") and out[-1:] != [current]:
            current = argument if argument in _TAKE_MANY and "--" not in out else None
        elif current and out[-1] != current:
            out.append(current)
        out.append(argument)
    return out


class _Stopped(BaseException):
    """Carries a signal's number up through the library's clean-up."""


def _stop(number: int, _frame: object) -> NoReturn:
    # A second one ends the process at once. But a closing terminal may hang up twice by itself.
    signal.signal(number, signal.SIG_IGN if number == _HANG_UP else signal.SIG_DFL)
    raise _Stopped(number)


def run(arguments: Sequence[str]) -> int:
    try:
        app(spread(arguments), prog_name="dextro")
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except _Stopped as stopped:
        print("dextro: stopped. Run the same command again to go on.", file=sys.stderr)
        return 128 + stopped.args[0]
    except (DextroError, OSError, MemoryError) as error:
        return _fail(error, "--json" in arguments)
    except Exception as error:
        # A storage client's own errors are no bug of ours, and may quote credentials.
        if not type(error).__module__.startswith(("botocore", "aiobotocore", "aiohttp")):
            raise
        return _fail(error, "--json" in arguments)
    return 0


def _fail(error: BaseException, as_json: bool) -> int:
    message = redact(_describe(error))
    print(f"dextro: {printable(message)}", file=sys.stderr)
    if as_json:
        scores = {"scores": error.scores} if isinstance(error, GateError) else {}
        print(json.dumps({"status": "refused" if scores else "failed", "error": message} | scores))
    return 2 if isinstance(error, InputError) else 1


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:  # Without Python's "[Errno 13]".
        return f"{error.filename}: {error.strerror}." if error.filename else str(error.strerror)
    return str(error) or type(error).__name__


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN:  # As it is under nohup.
        signal.signal(_HANG_UP, _stop)
    prepare_streams()
    # Looking for cycles among the libraries' objects, as they load and again at exit, would be
    # a fifth of a small job's time.
    gc.set_threshold(20_000)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
