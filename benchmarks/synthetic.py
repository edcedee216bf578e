"""Inputs of shapes that the real data lacks. They serve for time and memory, not for scores.

python -m benchmarks.synthetic vectors WORDS_FILE OUT ROWS DIMS [PREFIX]
python -m benchmarks.synthetic lexicon WORDS_FILE OUT LINKS
python -m benchmarks.synthetic catalogue WORDS_FILE OUT NAMES
python -m benchmarks.synthetic ppdb WORDS_FILE OUT RULES
"""

import sys
from pathlib import Path

import dask.array
import numpy as np
import polars as pl

import dextro


def vectors(words, target, rows, dims, prefix=""):
    """The given words come first, so that real lexicons match. Added ones start with the prefix."""
    added = prefix + "w" + pl.int_range(max(0, int(rows) - len(words)), eager=True).cast(pl.String)
    shape = (int(rows), int(dims))
    values = dask.array.random.default_rng(0).standard_normal(shape, (1 << 16, -1), dtype="f4")
    source = dextro.Vectors.from_dask(pl.concat([words, added])[: int(rows)], values.round(5))
    dextro.convert(source, target, memory="8GiB")


def lexicon(words, target, links):
    """A line for every word, with random neighbours."""
    random, count = np.random.default_rng(0), int(links)
    tails = words.gather(random.integers(len(words), size=count))
    table = pl.DataFrame({"head": words.gather(np.arange(count) % len(words)), "tail": tails})
    lines = table.group_by("head", maintain_order=True).agg(pl.col("tail").str.join(" "))
    lines.write_csv(target, separator=" ", include_header=False, quote_style="never")


def catalogue(words, target, names):
    """Concepts of four names. A name has two words that its concept shares, and two of its own."""
    random, count = np.random.default_rng(0), int(names)
    words = words.filter(words.str.contains("^[a-z]+$"))

    def drawn(size):
        return (len(words) ** random.random(size)).astype(int) - 1  # By Zipf's law.

    concepts = np.arange(count) // 4
    columns = [drawn(count)[concepts], drawn(count), drawn(count)[concepts], drawn(count)]
    tokens = pl.DataFrame({str(i): words.gather(column) for i, column in enumerate(columns)})
    table = tokens.select(concept=concepts, term=pl.concat_str(pl.all(), separator=" "))
    table.write_csv(target, separator="\t")


def ppdb(words, target, rules):
    """PPDB 2.0's rules, between random words."""
    random, words = np.random.default_rng(0), words.filter(words.str.contains("^[a-z]+$"))
    sides = {side: words.gather(random.integers(len(words), size=int(rules))) for side in "ab"}
    rule = pl.format("[NN] ||| {} ||| {} ||| PPDB2.0Score=4.0 ||| 0-0 ||| Equivalence", "a", "b")
    pl.DataFrame(sides).select(rule).write_csv(target, include_header=False, quote_style="never")


if __name__ == "__main__":
    kind, word_list, *arguments = sys.argv[1:]
    listed = pl.Series(Path(word_list).read_text("utf-8").removesuffix("\n").split("\n"))
    makers = {make.__name__: make for make in (vectors, lexicon, catalogue, ppdb)}
    makers[kind](listed, *arguments)
