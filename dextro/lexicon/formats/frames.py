"""Links as a data frame, and so as Parquet."""

from functools import partial
from itertools import product

import polars as pl

from dextro.errors import InputError
from dextro.files.streams import Source
from dextro.lexicon.builder import EdgeBuilder
from dextro.lexicon.formats.base import Bulk, Layout
from dextro.lexicon.formats.columns import Columns, named_columns
from dextro.lexicon.relations import ANTONYM, relation_name

_BATCH = 1 << 18


def _add_parquet(source: Source, builder: EdgeBuilder) -> None:
    try:
        with source.open() as stream:
            data = stream.file.read()
        table = pl.scan_parquet(data)
        builder.make_room(3 * len(data), table.select(pl.len()).collect().item())
        add_frame(table, source, builder)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{source} is a cut or corrupt Parquet file: {error}") from None


def add_frame(table: pl.LazyFrame, origin: object, builder: EdgeBuilder) -> None:
    schema = table.collect_schema()
    columns, kinds = named_columns(schema.names()), schema.dtypes()
    text = [i for i, kind in enumerate(kinds) if kind in (pl.String, pl.Categorical, pl.Enum)]
    if columns is None and len(text) == 2 and len(kinds) <= 3:
        numbers = [i for i, kind in enumerate(kinds) if kind.is_numeric()]
        columns = Columns(text[0], (text[1],), weight=next(iter(numbers), None))
    if columns is None or columns.tails is None:
        raise InputError(
            f"{origin} needs the columns word1 and word2, and optionally weight and relation. "
            f"It has: {', '.join(schema.names()[:12])}."
        )
    typed = columns.relation is not None or bool(columns.antonyms)
    starts = range(0, table.select(pl.len()).collect().item() or 1, _BATCH)
    for index, start in product(columns.tails + columns.antonyms, starts):
        kind = pl.lit(ANTONYM if index in columns.antonyms else "")
        if columns.relation is not None and index in columns.tails:
            kind = pl.nth(columns.relation).cast(pl.String).fill_null("")
        weight = pl.lit(1) if columns.weight is None else pl.nth(columns.weight)
        query = table.slice(start, _BATCH).select(
            head=pl.nth(columns.head),
            tail=pl.nth(index),
            weight=weight.cast(pl.Float32, strict=False),
            kind=kind,
        )
        links = query.collect()
        if links["tail"].dtype == pl.List:
            links = links.explode("tail")
        links = links.drop_nulls(["head", "tail"]).cast({"head": pl.String, "tail": pl.String})
        sound = (links["weight"].is_finite() & (links["weight"] >= 0)).fill_null(False)
        if not sound.all():
            head, tail, *_ = links.filter(~sound).row(0)
            raise InputError(f"{origin}: the link {head!r}, {tail!r} needs a weight of 0 or more.")
        # A relation that has no name, such as a label of 0, says that there is no link.
        names = {name: relation_name(name) for name in links["kind"].unique()}
        links = links.filter(pl.col("kind").is_in([k for k in names if names[k] is not None]))
        builder.add(
            builder.encode(links["head"]),
            builder.encode(links["tail"]),
            None if columns.weight is None else links["weight"].to_numpy(),
            builder.relation_codes(names[kind] or "" for kind in links["kind"]) if typed else None,
        )


PARQUET = Layout(
    "parquet",
    "a Parquet table of links",
    lambda peek: peek.head.startswith(b"PAR1\x15"),
    lambda source: iter([Bulk(partial(_add_parquet, source))]),
)
