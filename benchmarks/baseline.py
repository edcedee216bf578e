"""The speed baseline: dextro's maths, all in memory, as an expert with enough RAM would write it.

    python -m benchmarks.baseline VECTORS LEXICON -o OUT [--steps retro:1,extro] [--rounds 8]

VECTORS and OUT are clean GloVe text, or .npy with a .words file beside it. LEXICON has a word and
its neighbours on each line. It uses NumPy, SciPy and polars, and nothing of dextro. It leaves out
dextro's guards for small or low-rank vocabularies, and the rotation back onto the input's axes.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp

Graph = sp.csr_matrix
BLOCK = 16384


def read(path: Path) -> tuple[list[str], np.ndarray]:
    if path.suffix == ".npy":
        return path.with_suffix(".words").read_text("utf-8").split("\n"), np.load(path)
    with path.open("rb") as file:
        dims = file.readline().count(b" ")
    schema = {"word": pl.String} | {str(i): pl.Float32 for i in range(dims)}
    table = pl.read_csv(path, separator=" ", has_header=False, quote_char=None, schema=schema)
    return table["word"].to_list(), table.drop("word").to_numpy(order="c", writable=True)


def write(path: Path, words: list[str], rows: np.ndarray) -> None:
    if path.suffix == ".npy":
        path.with_suffix(".words").write_text("\n".join(words), "utf-8")
        np.save(path, rows)
        return
    table = pl.from_numpy(rows).insert_column(0, pl.Series("word", words))
    table.write_csv(path, separator=" ", include_header=False, quote_style="never")


def read_graph(path: Path, index: dict[str, int]) -> Graph:
    """Row i lists the neighbours of word i. Every link goes both ways."""
    heads, tails = [], []
    for line in path.read_text("utf-8").split("\n"):
        head, *rest = line.split(" ")
        if head in index:
            found = [index[word] for word in rest if word in index and word != head]
            heads += [index[head]] * len(found)
            tails += found
    graph = Graph((np.ones(len(heads), "f4"), (heads, tails)), shape=(len(index),) * 2)
    graph = Graph(graph + graph.T)
    graph.data[:] = 1
    return graph


def degrees(graph: Graph) -> np.ndarray:
    return np.diff(graph.indptr)


def averaging(graph: Graph) -> Graph:
    return Graph(sp.diags(1 / np.maximum(degrees(graph), 1).astype("f4")) @ graph)


def normalize(rows: np.ndarray) -> np.ndarray:
    """Scale each row to unit length, in place. A zero row stays zero."""
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-30)[:, None]
    return rows


def gram(rows: np.ndarray) -> np.ndarray:
    blocks = (rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK))
    return sum((block.T @ block).astype("f8") for block in blocks)


def whitener(covariance: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(covariance)
    keep = values > 1e-9 * values[-1]
    return vectors[:, keep] / np.sqrt(values[keep])


def project(rows: np.ndarray, mean: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    out = rows @ matrix.astype("f4")
    out -= (mean @ matrix).astype("f4")
    return out


def moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = rows.mean(0, dtype="f8")
    return mean, gram(rows) / len(rows) - np.outer(mean, mean)


def classes(graph: Graph, words: list[str]) -> Graph:
    """Class-by-word membership: a word joins the last head, by spelling, of its lines."""
    heads = sorted(np.flatnonzero(degrees(graph)), key=words.__getitem__)
    lines = (graph + sp.identity(len(words), "f4", "csr"))[heads].tocoo()
    label = np.full(len(words), -1)
    np.maximum.at(label, lines.col, lines.row)
    members = np.flatnonzero(label >= 0)
    _, dense = np.unique(label[members], return_inverse=True)
    shape = (dense.max() + 1, len(words))
    return Graph((np.ones(len(members), "f4"), (dense, members)), shape=shape)


def discriminate(rows: np.ndarray, membership: Graph, dims: int) -> np.ndarray:
    class_of, members = membership.nonzero()
    residuals = rows[members] - (averaging(membership) @ rows)[class_of]
    freedom = len(members) - membership.shape[0]
    mean, covariance = moments(rows)
    white = whitener(covariance)
    within, axes = np.linalg.eigh(white.T @ gram(residuals) @ white / freedom)
    within = (freedom * within + dims * within.mean()) / (freedom + dims)
    matrix = (white @ axes / np.sqrt(within))[:, :dims]
    matrix *= np.sign(matrix[np.abs(matrix[:dims]).argmax(0), np.arange(matrix.shape[1])])
    return project(rows, mean, matrix)


def extro(rows: np.ndarray, graph: Graph, membership: Graph) -> np.ndarray:
    own = rows.mean(1)
    shared = (graph @ own + own) / (degrees(graph) + 1).astype("f4")
    return discriminate(np.column_stack([rows, shared - own]), membership, rows.shape[1])


def retro(rows: np.ndarray, graph: Graph, sweeps: int) -> np.ndarray:
    heads = np.flatnonzero(degrees(graph))
    anchor, mix = rows[heads], averaging(graph)[heads]
    for _ in range(sweeps):
        rows[heads] = (anchor + mix @ rows) / 2
    return rows


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("lexicon", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--steps", default="extro", help="of extro[:TIMES] and retro[:SWEEPS]")
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args(arguments)

    words, rows = read(args.vectors)
    index = {word: row for row, word in enumerate(words)}
    graph = read_graph(args.lexicon, index)
    membership = classes(graph, words)
    normalize(rows)
    for step in args.steps.split(",") * args.rounds:
        name, _, count = step.partition(":")
        if name == "retro":
            rows = normalize(retro(rows, graph, int(count or 10)))
        elif name == "extro":
            for _ in range(int(count or 1)):
                rows = normalize(extro(rows, graph, membership))
        else:
            parser.error(f"{name} is not a step of the baseline")
    write(args.output, words, rows)


if __name__ == "__main__":
    main()
