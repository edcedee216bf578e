"""The option that gives texts with their right concepts."""

from typing import Annotated

from typer import Option

Mentions = Annotated[
    list[str] | None,
    Option(
        "--mentions",
        metavar="FILE",
        help="Tables of text and concept, to score linking to the lexicon's concepts.",
    ),
]
