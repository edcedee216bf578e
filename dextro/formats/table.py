"""Read vectors from CSV and TSV tables, as pandas, R, NumPy and TensorBoard write them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from dextro.errors import InputError, quoted
from dextro.files.location import Location
from dextro.files.spreadsheet import unguarded
from dextro.files.streams import LongLineError, Source, line_blocks
from dextro.files.text import is_number
from dextro.formats.base import BLOCK_BYTES, Block, Piece, Probe, Reader, as_float32, check_dims
from dextro.formats.table_layout import TableLayout, find_layout
from dextro.formats.word_list import read_words, word_list
from dextro.limits import MAX_LINE_BYTES
from dextro.vocabulary import as_words

METADATA = "metadata.tsv"


@dataclass(frozen=True)
class TableReader(Reader):
    layout: TableLayout
    word_file: Location | None

    @classmethod
    def open(cls, probe: Probe) -> "TableReader | None":
        source = probe.source
        find_words = partial(_word_file, source.location)  # Only for a table with no words.
        if not probe.name or not (layout := find_layout(probe, find_words)):
            return None
        word_file = find_words() if layout.word is None else None
        if layout.word is None and word_file is None:
            raise InputError(
                f"{source} holds only numbers, and no words. Put its words, one a line, in "
                f"{word_list(source.location)} or {source.location.sibling(METADATA)}."
            )
        check_dims(len(layout.values), source)
        estimate, dims = probe.limited(int(probe.size / layout.line_bytes) + 1), len(layout.values)
        return cls(source, dims, estimate, None, probe.limit, True, layout, word_file)

    def locations(self) -> list[Location]:
        return [self.source.location, *filter(None, [self.word_file])]

    def pieces(self) -> Iterator[Piece]:
        words, done = None if self.word_file is None else _words_in(self.word_file), 0
        for line, data in self._blocks():
            piece = partial(self._parse, data, line)
            if words is None and self.limit is None:
                yield piece
                continue
            block = piece()  # Here the next block depends on how many rows this one has.
            rows = block.rows[: self.limit and self.limit - done]
            own = block.words[: len(rows)] if words is None else words[done : done + len(rows)]
            if len(own) == len(rows):
                yield partial(Block, own, rows)
            if (done := done + len(rows)) == self.limit:
                break
        if words is not None and (done > len(words) or (done < len(words) and done != self.limit)):
            raise InputError(
                f"{self.source} has {done:,} rows, but {self.word_file} has {len(words):,} words."
            )

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        """Whole rows, with the number of their first line. A quoted word may span lines."""
        line, held = self.layout.skipped_lines + 1, b""
        with self.source.open() as stream:
            for _ in range(self.layout.skipped_lines):
                stream.file.readline(MAX_LINE_BYTES)
            try:
                for data in line_blocks(stream.file, BLOCK_BYTES, MAX_LINE_BYTES):
                    if self.layout.delimiter == " ":  # R writes a quote in a word as \".
                        data = re.sub(rb'\\"(?! )', b'""', data)
                    if not held and data.count(b'"') % 2:
                        held = data
                        continue
                    yield line, held + data
                    line, held = line + (held + data).count(b"\n"), b""
            except LongLineError:
                raise InputError(
                    f"{self.source} has a line of over {MAX_LINE_BYTES:,} bytes."
                ) from None
        if held:
            yield line, held

    def _parse(self, data: bytes, line: int) -> Block:
        layout, names = self.layout, [str(index) for index in range(self.layout.width)]
        schema = dict.fromkeys(names, pl.String) | {str(i): pl.Float32 for i in layout.values}
        try:
            table = pl.read_csv(
                # Under a header, polars cannot take the first word for a compressed stream's mark.
                layout.delimiter.join(names).encode() + b"\n" + data.removeprefix(b"\xef\xbb\xbf"),
                separator=layout.delimiter,
                schema=schema,
                decimal_comma=layout.decimal_comma,
            ).filter(~pl.all_horizontal(pl.all().is_null()))
        except pl.exceptions.PolarsError:
            table = None
        used = [names[index] for index in (layout.word, *layout.values) if index is not None]
        if table is None or any(table.select(used).null_count().row(0)):
            table = pl.DataFrame(list(self._checked_rows(data, line)), schema, orient="row")
        rows = table.select(names[index] for index in layout.values).to_numpy(order="c")
        if layout.word is None:
            words = pl.select(pl.format("row {}", pl.int_range(line, line + len(rows)))).to_series()
        else:
            words = as_words(unguarded(table[names[layout.word]]), self.source)
        return Block(words, as_float32(words, np.asarray(rows), self.source))

    def _checked_rows(self, data: bytes, first_line: int) -> Iterator[list[str | float]]:
        """Row by row: for stray blanks, and to find what is at fault."""
        layout, values = self.layout, set(self.layout.values)
        text = io.StringIO(data.decode("utf-8-sig", "backslashreplace"))
        lines = (line.strip(" \r\n") + "\n" for line in text)
        reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in filter(any, reader):
                where = f"{self.source}, line {first_line + reader.line_num - 1}"
                if len(cells) != layout.width:
                    raise InputError(
                        f"{where} has {len(cells)} cells where the other rows have {layout.width}. "
                        "Put quotes round a word that holds the delimiter. Is the file cut?"
                    )
                for index, cell in enumerate(cells):
                    if not cell and (index in values or index == layout.word):
                        raise InputError(f"{where} has an empty cell. Correct or remove the row.")
                    if index in values and not is_number(cell.strip()):
                        raise InputError(
                            f"{where} has {quoted(cell)}, which is not a number. "
                            "Correct or remove the row."
                        )
                yield [
                    float(c.replace(",", ".")) if i in values else c for i, c in enumerate(cells)
                ]
        except csv.Error as error:
            line = first_line + reader.line_num - 1
            raise InputError(f'{self.source}, line {line}: {error}. Check for a stray ".') from None


def _word_file(matrix: Location) -> Location | None:
    """gensim names the projector's files NAME_tensor.tsv and NAME_metadata.tsv."""
    paired = matrix.sibling(matrix.name.replace("tensor.tsv", METADATA))
    places = (word_list(matrix), paired, matrix.sibling(METADATA), matrix.sibling("meta.tsv"))
    return next((place for place in places if place != matrix and place.exists()), None)


def _words_in(file: Location) -> pl.Series:
    """The projector's metadata has a header exactly if it has several columns."""
    lines = read_words(Source(file))
    if not file.name.endswith(".tsv") or not len(lines) or "\t" not in lines[0]:
        return lines
    names = lines[0].lower().split("\t")
    ranked = [name for name in ("word", "token", "term", "label", "name") if name in names]
    column = names.index(ranked[0]) if ranked else 0
    cells = lines[1:].str.split("\t").list.get(column, null_on_oob=True)
    if cells.has_nulls():
        raise InputError(f"{file}, line {cells.is_null().arg_true()[0] + 2} has too few cells.")
    return cells
