"""Results on stdout; progress on stderr, as bars on a terminal and as plain lines in a log."""

import json
import re
import sys
import time
import unicodedata
from collections.abc import Sequence
from typing import Any, Self

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LOG_EVERY_SECONDS = 10


def printable(text: str) -> str:
    """Users' words must not move the cursor or recolour the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(bool(unicodedata.combining(letter)) for letter in text)


class Terminal:
    def __init__(self, as_json: bool = False, quiet: bool = False) -> None:
        self.as_json, self.quiet = as_json, quiet
        self._bars: Any = None
        self._label, self._logged_at = "", 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def progress(self, label: str, done: int, total: int) -> None:
        if self.quiet:
            return
        if sys.stderr.isatty():
            self._draw(label, done, total)
        elif label != self._label or time.monotonic() > self._logged_at + _LOG_EVERY_SECONDS:
            share = f": {done / total:.0%}" if total and label == self._label else ""
            print(
                f"{time.strftime('%H:%M:%S')} {printable(label)}{share}",
                file=sys.stderr,
                flush=True,
            )
            self._logged_at = time.monotonic()
        self._label = label

    def say(self, *lines: str) -> None:
        self._clear()
        for line in lines:
            print(printable(line))

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        cells = [[printable(cell) for cell in row] for row in rows]
        widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
        padded = (
            [cell + " " * (w - _width(cell)) for cell, w in zip(row, widths, strict=True)]
            for row in cells
        )
        self.say(*("   ".join(row).rstrip() for row in padded))

    def json(self, value: object) -> None:
        self._clear()
        print(json.dumps(value, indent=2))

    def _draw(self, label: str, done: int, total: int) -> None:
        if self._bars is None:
            from rich import progress
            from rich.console import Console

            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bars.start()
        if label != self._label or not self._bars.task_ids:
            for old in self._bars.task_ids[:-4]:
                self._bars.remove_task(old)
            self._bars.add_task(printable(label), total=None)
        self._bars.update(self._bars.task_ids[-1], completed=done, total=total or None)

    def _clear(self) -> None:
        if self._bars is not None:
            self._bars.stop()
            self._bars = None
