"""The command line: a thin shell on the library. Commands import what they need when they run."""

from dextro.cli.app import main

__all__ = ["main"]
