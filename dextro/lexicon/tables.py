"""Lexicon files with columns: CSV, TSV and Parquet edges, with optional weights and relations."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import polars as pl

from dextro.errors import InputError
from dextro.files.streams import Source
from dextro.files.text import Row, header_key, is_comment, is_number, parse_number, read_rows
from dextro.lexicon.edges import EdgeBuilder, Edges
from dextro.lexicon.lines import add_lines

ANTONYM = "antonym"
_ROLES = {
    "head": r"(head|source|src|from|left|first|subject|lemma|entry|key)(word|term)?"
    r"|(word|term|phrase|node|w)[1a]?",
    "tail": r"(tail|target|dst|to|right|second|object|related|similar|other)(word|term)?s?"
    r"|(synonym|neighbou?r|paraphrase|alternative|variant)s?\d*|(word|term|phrase|node|w)([2-9]|b)",
    "antonym": r"(antonym|opposite)s?\d*",
    "weight": r"weights?|score|strength|similarity|confidence|count|frequency",
    "relation": r"(relation(ship)?|rel|edge|link)(type)?|type|kind|label",
}
_RELATION = re.compile(
    r"(syn|ant|hyper|hypo|mer|hol|trop|cohyp)(o?nym(s|y|of)?)?|opposites?|similar(to)?"
    r"|related(to)?|isa|partof|derivation|paraphrase|equivalence|entailment"
)
_FORMULA = re.compile(r"'*[=+\-@]")
_BATCH = 100_000


@dataclass(frozen=True)
class Columns:
    head: int
    tails: tuple[int, ...] | None
    """None means every column after the head."""
    antonyms: tuple[int, ...] = ()
    weight: int | None = None
    relation: int | None = None
    lists: bool = False
    """Whether a cell may list several words, as under the heading `synonyms`."""
    width: int | None = None


def relation_name(text: str) -> str:
    return (
        ANTONYM
        if re.fullmatch(r"ant(onym(s|y|of)?)?|opposites?", header_key(text))
        else text.lower()
    )


def named_columns(cells: Sequence[str]) -> Columns | None:
    """The columns that a header names, if these cells are a header."""
    keys = [header_key(cell) for cell in cells]
    found = {
        role: tuple(i for i, key in enumerate(keys) if re.fullmatch(pattern, key))
        for role, pattern in _ROLES.items()
    }
    tails = found["tail"] or (() if found["antonym"] else found["head"][1:2])
    if not found["head"] or not (tails or found["antonym"]):
        return None
    lists = any(keys[index].endswith("s") for index in tails + found["antonym"])
    weight, relation = (next(iter(found[role]), None) for role in ("weight", "relation"))
    return Columns(found["head"][0], tails, found["antonym"], weight, relation, lists, len(cells))


def _guessed_columns(rows: list[Row], source: Source) -> tuple[Columns, int]:
    """The columns of a table whose header, if any, uses unknown names; and the rows to skip."""
    body = [cells for _, cells in rows if len(cells) > 1]
    width = max(map(len, body), default=2)

    def mostly(index: int, test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(_cell(row, index))) for row in body) > len(body)

    numeric = [index for index in range(width) if mostly(index, is_number)]
    head = 1 if width > 2 and numeric[:1] == [0] and 1 not in numeric else 0  # A row number.
    weights = [index for index in numeric if index > head + 1]
    typed = [
        i for i in range(head + 2, width) if mostly(i, lambda c: _RELATION.fullmatch(header_key(c)))
    ]
    if len(weights) > 1:
        raise InputError(
            f"{source} has several columns of numbers. If it is a lexicon, name its columns in a "
            "header: word1, word2, and optionally weight and relation."
        )
    if not weights and not typed:
        return Columns(head, None), 0
    columns = Columns(head, (head + 1,), (), min(weights, default=None), min(typed, default=None))
    first = next(i for i, (_, cells) in enumerate(rows) if len(cells) > 1)
    label = _cell(rows[first][1], columns.weight)
    return columns, first + 1 if label.isalpha() and label.lower() not in ("nan", "inf") else 0


def read_table(source: Source, delimiter: str | None, groups: bool) -> Edges:
    rows = (row for row in read_rows(source, delimiter) if not is_comment(row[1], delimiter))
    builder = EdgeBuilder()
    if groups:
        while lines := [cells for _, cells in islice(rows, _BATCH)]:
            add_lines(builder, pl.Series(lines, dtype=pl.List(pl.String)), True, source)
        return builder.build()
    top = list(islice(rows, 200))
    columns, skip = _header(top) or _guessed_columns(top, source)
    links = _links(chain(top[skip:], rows), columns, source)
    while batch := list(islice(links, _BATCH)):
        heads, tails, weights, relations = zip(*batch, strict=True)
        builder.add(
            builder.encode(heads),
            builder.encode(tails),
            None if columns.weight is None else weights,
            relations if columns.relation is not None or columns.antonyms else None,
        )
    return builder.build()


def _header(top: list[Row]) -> tuple[Columns, int] | None:
    """A header may follow a title and notes, which are narrower than it or hold no link."""
    for index, (_, cells) in enumerate(top[:10]):
        if columns := named_columns(cells):
            above = [row for _, row in top[:index] if len(row) >= len(cells)]
            sure = len(cells) > 2 or any(map(str.isdigit, "".join(cells)))
            if not above or sure or all(row[0].endswith(":") for row in above):
                return columns, index + 1
    return None


def _cell(cells: Sequence[str], index: int | None) -> str:
    return cells[index] if index is not None and index < len(cells) else ""


def _links(
    rows: Iterable[Row], columns: Columns, source: Source
) -> Iterator[tuple[str, str, float, str]]:
    for line, cells in rows:
        head = _cell(cells, columns.head)
        rest = range(columns.head + 1, len(cells))
        synonyms = list(rest if columns.tails is None else columns.tails)
        if columns.width and len(cells) > columns.width:
            if columns.width - 1 not in synonyms:
                raise InputError(
                    f"{source}, line {line} has {len(cells)} cells under a header of "
                    f"{columns.width}. Put quotes round a cell that holds the delimiter."
                )
            synonyms += range(columns.width, len(cells))
        relation = _cell(cells, columns.relation)
        relation = relation and relation_name(relation)
        tails = [(_cell(cells, index), relation) for index in synonyms]
        tails += [(_cell(cells, index), ANTONYM) for index in columns.antonyms]
        if columns.lists:
            tails = [(w.strip(), kind) for cell, kind in tails for w in re.split("[,;|]", cell)]
        tails = [pair for pair in tails if pair[0]]
        if head and tails:
            weight = (
                1.0
                if columns.weight is None
                else _weight(_cell(cells, columns.weight), source, line)
            )
            for tail, kind in tails:
                yield _unguarded(head), _unguarded(tail), weight, kind


def _weight(cell: str, source: Source, line: int) -> float:
    weight = parse_number(cell, source, line, "weight")
    if weight < 0:
        raise InputError(
            f"{source}, line {line}: the weight {cell} is negative. To push words apart, list "
            "them as antonyms."
        )
    return weight


def _guarded(word: str) -> str:
    """A spreadsheet would run a cell that starts with `=`. After an apostrophe it is text."""
    return f"'{word}" if _FORMULA.match(word) else word


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[0] == "'" and _FORMULA.match(cell) else cell


def read_parquet(source: Source) -> Edges:
    try:
        with source.open() as stream:
            table = pl.read_parquet(stream.file.read())
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{source} is a cut or corrupt Parquet file: {error}") from None
    return edges_from_frame(table, source)


def edges_from_frame(table: pl.DataFrame, origin: object) -> Edges:
    columns = named_columns(table.columns)
    text = [
        i for i, kind in enumerate(table.dtypes) if kind in (pl.String, pl.Categorical, pl.Enum)
    ]
    if columns is None and len(text) == 2 and table.width <= 3:
        numbers = [i for i, kind in enumerate(table.dtypes) if kind.is_numeric()]
        columns = Columns(text[0], (text[1],), weight=next(iter(numbers), None))
    if columns is None or columns.tails is None:
        raise InputError(
            f"{origin} needs the columns word1 and word2, and optionally weight and relation. "
            f"It has: {', '.join(table.columns[:12])}."
        )
    builder, typed = EdgeBuilder(), columns.relation is not None or bool(columns.antonyms)
    for index in columns.tails + columns.antonyms:
        kind = pl.lit(ANTONYM if index in columns.antonyms else "")
        if columns.relation is not None and index in columns.tails:
            kind = pl.nth(columns.relation).cast(pl.String).fill_null("")
        weight = pl.lit(1) if columns.weight is None else pl.nth(columns.weight)
        links = table.select(
            head=pl.nth(columns.head),
            tail=pl.nth(index),
            weight=weight.cast(pl.Float32, strict=False),
            kind=kind,
        )
        if links["tail"].dtype == pl.List:
            links = links.explode("tail")
        links = links.drop_nulls(["head", "tail"]).cast({"head": pl.String, "tail": pl.String})
        sound = (links["weight"].is_finite() & (links["weight"] >= 0)).fill_null(False)
        if not sound.all():
            head, tail, *_ = links.filter(~sound).row(0)
            raise InputError(f"{origin}: the link {head!r}, {tail!r} needs a weight of 0 or more.")
        names = {name: relation_name(name) for name in links["kind"].unique()}
        builder.add(
            builder.encode(links["head"]),
            builder.encode(links["tail"]),
            None if columns.weight is None else links["weight"].to_numpy(),
            map(names.__getitem__, links["kind"]) if typed else None,
        )
    return builder.build()


def edges_to_frame(edges: Edges) -> pl.DataFrame:
    columns = {"word1": edges.words.gather(edges.heads), "word2": edges.words.gather(edges.tails)}
    if edges.weights is not None:
        columns["weight"] = pl.Series(edges.weights)
    if edges.relations is not None:
        columns["relation"] = pl.Series(edges.relation_names, dtype=pl.String).gather(
            edges.relations
        )
    return pl.DataFrame(columns).unique().sort(list(columns))


def format_table(edges: Edges, delimiter: str) -> str:
    table, buffer = edges_to_frame(edges), io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter, lineterminator="\n")
    writer.writerow(table.columns)
    for row in table.iter_rows():
        writer.writerow(_guarded(c) if isinstance(c, str) else f"{c:.8g}" for c in row)
    return buffer.getvalue()
