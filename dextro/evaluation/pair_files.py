"""Rated pairs of words or of sentences, read from whatever layout their publisher chose."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from statistics import fmean, mode

from dextro.errors import InputError
from dextro.files.streams import Source
from dextro.files.text import (
    Row,
    find_delimiter,
    header_key,
    is_number,
    numbered_lines,
    parse_number,
    read_rows,
    sample_lines,
)

_WORD_COLUMN = re.compile(r"(word|term|w|lemma|verb)[12ab]|first|second|left|right|source|target")
_TEXT_COLUMN = re.compile(r"(sentence|sent|s|text|phrase|question)[12ab]")
_SCORE_COLUMN = re.compile(
    r"score|sim(ilarity|lex999|verb.*)?|human.*|mean.*|av(era)?ge?.*|rating|gold|relatedness"
)
_MEAN_COLUMN = re.compile(r".*(mean|average|avg).*")
_RATER_COLUMN = re.compile(
    r"(annotator|rater|judge|subject|participant|worker|rating|score|[ars])?\d+"
)
_TEXT_SCORE_COLUMN = re.compile(r".*score|label")
_STSB_GENRE = re.compile(r"main-(captions|news|forums?)")
_STSB_COLUMNS = 5, 6, 4  # After the genre, file, year and id: the score, then the sentences.
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def has_several_words(item: str) -> bool:
    return len(item.split(maxsplit=1)) > 1


def mostly_texts(items: Iterable[str]) -> bool:
    """Half is enough, so that words paired with their definitions count."""
    counts = Counter(map(has_several_words, items))
    return 2 * counts[True] >= counts.total() > 0


def read_pairs(source: Source) -> tuple[Iterator[tuple[str, str, float]], str | None]:
    """The pairs and, if there were several columns of numbers, which one the ratings are from.

    The file is read more than once, because its rows would take several times its size.
    """
    rows, delimiter = _rows(source)
    start = next((i for i, (_, cells) in enumerate(rows()) if _is_data(cells)), None)
    if start is None:
        raise InputError(
            f"{source} holds no rated pairs. Each line should be: word word rating. "
            "Divide sentences with tabs or commas."
        )
    top = list(islice(rows(), start + 200))
    first, second, rating = _columns(top, start, source)
    ratings, chosen = _rating_columns(top, start, rating)
    if delimiter != "\t" and mostly_texts(_cells(islice(rows(), start, None), first, second)):
        _refuse_spilled_texts(rows, start, source)
    return _pairs(rows(), start, (first, second, ratings), source), chosen


def _pairs(
    rows: Iterable[Row], start: int, columns: tuple[int, int, list[int]], source: Source
) -> Iterator[tuple[str, str, float]]:
    first, second, ratings = columns
    for index, (line, cells) in enumerate(rows):
        if len(cells) == 1 and cells[0].isdigit() and min(first, second) > 0:
            continue  # A spreadsheet numbered one row too many.
        cells = cells + [""] * (max(first, second, *ratings) + 1 - len(cells))
        # Skip titles and headers, but let a faulty first pair get its error.
        faulty = index == start - 1 and cells[second] and _is_faulty_rating(cells[ratings[0]])
        if index < start and (not faulty or _is_header(cells)):
            continue
        if not cells[first] or not cells[second]:
            raise InputError(
                f"{source}, line {line} needs two words or texts and a rating. "
                "Correct or remove it."
            )
        given = [cells[column] for column in ratings if cells[column]] or [""]  # A rater may pass.
        values = [parse_number(cell, source, line, "rating") for cell in given]
        yield cells[first], cells[second], fmean(values)


def _rating_columns(top: list[Row], start: int, usual: int) -> tuple[list[int], str | None]:
    """A column named as the mean, else those named as raters, else the usual one."""
    numeric = [index for index, cell in enumerate(top[start][1]) if is_number(cell)]
    header = next((cells for _, cells in reversed(top[:start]) if len(cells) > usual), [])
    keys = [header_key(cell) for cell in header]
    means = [i for i in numeric if i < len(keys) and _MEAN_COLUMN.fullmatch(keys[i])]
    raters = [i for i, key in enumerate(keys) if i >= usual and _RATER_COLUMN.fullmatch(key)]
    if len(raters) > 1 and usual in raters and not means:
        return (
            raters,
            f"the mean of {len(raters)} columns, {header[raters[0]]} to {header[raters[-1]]}",
        )
    column = means[0] if means and not _SCORE_COLUMN.fullmatch(keys[usual]) else usual
    if len(numeric) < 2 and len(raters) < 2:
        return [column], None
    return [column], f"the column {header[column]}" if header else f"column {column + 1}"


def _rows(source: Source) -> tuple[Callable[[], Iterator[Row]], str | None]:
    """A function that reads the rows from the top, and their delimiter."""
    sample = sample_lines(source)
    delimiter = find_delimiter(sample)
    comma_ratings = sum(bool(re.fullmatch(r"[^,]+\s\d+,\d+", line)) for line in sample)
    if delimiter == "," and 2 * comma_ratings > len(sample):
        delimiter = None  # Blanks divide the cells, and the commas are decimal marks.
    tabbed_texts = 2 * sum(_holds_texts(line.split("\t")) for line in sample) > len(sample)
    delimiter = "\t" if tabbed_texts else delimiter

    def rows() -> Iterator[Row]:
        found = _tabbed_rows(source) if tabbed_texts else read_rows(source, delimiter)
        return (row for row in found if not _is_comment(row[1]))

    # As in `word word<TAB>rating`, where blanks divide cells too.
    if delimiter == "\t" and all(len(cells) < 3 or _is_header(cells) for _, cells in rows()):
        return lambda: ((line, " ".join(cells).split()) for line, cells in rows()), delimiter
    return rows, delimiter


def _tabbed_rows(source: Source) -> Iterator[Row]:
    """A row a line. STS-B leaves quotes unescaped and unclosed, which would derail a CSV reader."""

    def unquoted(cell: str) -> str:
        whole = _QUOTED.fullmatch(cell)
        return whole[1].replace('""', '"').strip() if whole else cell

    for line, content in numbered_lines(source):
        cells = [unquoted(cell.strip()) for cell in content.rstrip().split("\t")]
        if any(cells):
            yield line, cells


def _holds_texts(cells: list[str]) -> bool:
    return sum(map(has_several_words, cells)) >= 2


def _cells(rows: Iterable[Row], *columns: int) -> Iterator[str]:
    return (cells[i] for _, cells in rows for i in columns if i < len(cells) and cells[i])


def _refuse_spilled_texts(rows: Callable[[], Iterator[Row]], start: int, source: Source) -> None:
    """Unquoted, the `000` of `It costs 1,000` would be taken for the rating."""
    usual = mode(len(cells) for _, cells in islice(rows(), start, None))
    width = next((len(cells) for _, cells in islice(rows(), start) if _named_columns(cells)), usual)
    for line, cells in islice(rows(), start, None):
        if len(cells) > width:
            raise InputError(
                f"{source}, line {line} has {len(cells)} cells, not {width}. "
                "Put quotes round a text or a rating that holds the delimiter."
            )


def _is_comment(cells: list[str]) -> bool:
    if not cells[0].startswith("# ") and _holds_texts(cells) and _is_data(cells):
        return False  # A sentence may open with a hashtag.
    return cells[0].startswith("#") and (" " in cells[0] or cells[0] == "#" or not _is_data(cells))


def _is_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) >= 3 and any(map(is_number, filled)) and not _is_header(cells)


def _is_header(cells: list[str]) -> bool:
    keys = [header_key(cell) for cell in cells]
    word_columns = sum(bool(_WORD_COLUMN.fullmatch(key)) for key in keys)
    numbered = {"word1", "word2"} <= set(keys)  # Its raters may be named 1, 2, 3.
    return numbered or (word_columns >= 2 and any(map(_SCORE_COLUMN.fullmatch, keys)))


def _named_columns(cells: list[str]) -> tuple[list[int], list[int]] | None:
    """If this row names two columns of items: those, and the ones named like a rating."""
    keys = [header_key(cell) for cell in cells]

    def named(pattern: re.Pattern[str]) -> list[int]:
        return [index for index, key in enumerate(keys) if pattern.fullmatch(key)]

    if len(words := named(_WORD_COLUMN)) == 2:
        return words, named(_SCORE_COLUMN)
    if len(texts := named(_TEXT_COLUMN)) == 2:
        return texts, named(_SCORE_COLUMN) or named(_TEXT_SCORE_COLUMN)
    return None


def _is_faulty_rating(cell: str) -> bool:
    """Whether a cell above the first sound rating is a bad rating, and not a column's name."""
    return bool(re.search(r"(?i)^$|(^|\s)\W*\d|^(nan|inf|n/?a)$|^#", cell))


def _columns(rows: list[Row], start: int, source: Source) -> tuple[int, int, int]:
    """The columns of the first item, the second item and the rating."""
    body = [cells for _, cells in rows[start : start + 200]]
    headers = list(filter(None, (_named_columns(cells) for _, cells in rows[:start])))
    if _STSB_GENRE.fullmatch(body[0][0]) and not headers:
        return _STSB_COLUMNS

    def share(index: int, numeric: bool) -> float:
        cells = [row[index] for row in body if index < len(row) and row[index]]
        return sum(is_number(cell) == numeric for cell in cells) / len(body)

    width = range(max(map(len, body)))
    words = [index for index in width if share(index, numeric=False) > 0.5]
    numbers = numeric = [index for index in width if share(index, numeric=True) >= 0.5]
    texts = [index for index in words if mostly_texts(_cells(rows[start : start + 200], index))]
    if len(texts) >= 2:
        later = [index for index in numeric if index > texts[1]]
        # Single words before two sentences are ids or labels, unless they have the only rating.
        if later or not any(words[1] < index < texts[0] for index in numeric):
            words, numbers = texts, later or numeric[-1:]
    for named, rated in headers:
        if not set(named) & set(numeric):
            words = named
            numbers = [index for index in rated if index in numeric] or numeric
    if len(words) < 2 or not numbers:
        raise InputError(
            f"{source} needs two columns of words or texts and one of ratings, but line "
            f"{rows[start][0]} is {' '.join(body[0])[:60]!r}."
        )
    return words[0], words[1], next((index for index in numbers if index > words[1]), numbers[0])
