"""The plots. Each returns a matplotlib Figure: show it in a notebook, or call `savefig`."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dextro.errors import InputError, require
from dextro.evaluation.scores import MEANS, Evaluation
from dextro.opening import open_all
from dextro.report.figures import COLOURS, GREY, Plot, label_points, panels
from dextro.retrofitter import Retrofitter
from dextro.vectors import Vectors

_CLOSEST = 10


def plot_retro_path(
    X: Any, edges: Mapping[int, Iterable[int]], retrofitter: Retrofitter | None = None
) -> Plot:
    """Plot how retrofitting moves points in a plane: at the start, midway and at the end.

    Parameters
    ----------
    X
        An array or a frame of shape (points, 2). A frame's index names the points.
    edges
        `edges[i]` are the row numbers that pull row i.
    retrofitter
        The settings to retrofit with. It is not changed.

    Returns
    -------
    Figure
        Three panels.
    """
    start = np.asarray(X, float)
    if start.ndim != 2 or start.shape[1] != 2:
        raise InputError(f"X must have two columns to be plotted, but its shape is {start.shape}.")
    retrofitter = copy.copy(retrofitter or Retrofitter())
    retrofitter.introspecting = True
    retrofitter.fit(start, edges)
    path = [start, *retrofitter.all_Y]
    names = [str(name) for name in (X.index if hasattr(X, "iloc") else range(len(start)))]
    colours = [COLOURS[row % len(COLOURS)] for row in range(len(start))]
    last = len(path) - 1
    shown = {"Start": 0, "Midway": max(last // 2, min(last, 1)), "End": last}
    arrow = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 5, "shrinkB": 5}
    shortest_arrow = 0.1 * np.ptp(start, axis=0).max()
    figure, grid = panels(3, 3.4, 3.3, sharex=True, sharey=True)
    for axes, (title, index) in zip(grid, shown.items(), strict=True):
        points = path[index]
        axes.scatter(*start.T, s=40, facecolors="none", edgecolors=colours, alpha=0.4)
        axes.scatter(*points.T, s=60, c=colours, zorder=3)
        for head, tails in edges.items():
            for tail in tails:
                if np.linalg.norm(points[tail] - points[head]) > shortest_arrow:
                    axes.annotate("", points[tail], points[head], arrowprops=arrow)
        axes.set(title=title + (f": iteration {index}" if index else ""), aspect="equal")
        axes.margins(0.18)
    styles = [{"color": colour} for colour in colours]
    for axes, index in zip(grid, shown.values(), strict=True):
        label_points(axes, path[index], names, styles, drop=False)
    return figure


def plot_neighbors(vectors: Any, word: str, k: int = 100, seed: int = 0) -> Plot:
    """Plot a word's nearest neighbours, laid out by t-SNE.

    Parameters
    ----------
    vectors
        Anything that `dextro.open` takes, a list of those, or a dict that names them.
    word
        The word at the centre.
    k
        The number of neighbours.
    seed
        For t-SNE.

    Returns
    -------
    Figure
        A panel for each embedding. Neighbours that the first one lacks are orange.
    """
    embeddings = open_all(vectors)
    found = {name: one.most_similar(word, k) for name, one in embeddings.items()}
    first = {near for near, _ in next(iter(found.values()))}
    figure, grid = panels(len(embeddings), 5.2, 5)
    for axes, (name, one) in zip(grid, embeddings.items(), strict=True):
        draw_neighbors(axes, name, one, [word, *(near for near, _ in found[name])], first, seed)
    return figure


def draw_neighbors(
    axes: Any, title: str, vectors: Vectors, words: list[str], familiar: set[str], seed: int = 0
) -> None:
    """The first word is the centre. Words that are not `familiar` stand out."""
    rows, _ = vectors.lookup(words)
    if len(words) > 3 and rows.shape[1] > 1:
        manifold = require("sklearn.manifold", "plot")
        perplexity = min(15, (len(words) - 1) / 3)
        layout = manifold.TSNE(
            perplexity=perplexity, metric="cosine", method="exact", max_iter=500, random_state=seed
        )
        points = layout.fit_transform(rows)
    else:
        points = np.pad(rows, ((0, 0), (0, 1)))[:, :2]
    colours = ["black"] + [COLOURS[word not in familiar] for word in words[1:]]
    axes.scatter(*points.T, s=[90] + [12] * (len(words) - 1), c=colours, alpha=0.3, linewidths=0)
    axes.set_title(title, parse_math=False)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#d0d4da")
    axes.margins(0.1)
    styles = [
        {
            "color": colour,
            "size": 8.5 if rank else 13,
            "weight": "bold" if rank <= _CLOSEST else "normal",
        }
        for rank, colour in enumerate(colours)
    ]
    label_points(axes, points, [word[:30] for word in words], styles, drop=True)


def plot_depth(series: Mapping[str, Sequence[Mapping[str, float] | Evaluation]]) -> Plot:
    """Plot scores against depth: the number of times that some steps were repeated.

    Parameters
    ----------
    series
        For each line's label, its scores at depth 0, 1, 2 and so on. Each is an `Evaluation`, or
        a dict from a set's name to a score.

    Returns
    -------
    Figure
        A panel for each set.
    """
    if not series or not all(series.values()):
        raise InputError("Give at least one series, each with the scores of at least one depth.")
    first = next(iter(series.values()))[0]
    sets = first.sets if isinstance(first, Evaluation) else list(first)
    figure, grid = panels(len(sets), 3.7, 3.1)
    for axes, name in zip(grid, sets, strict=True):
        for index, (label, depths) in enumerate(series.items()):
            colour, values = COLOURS[index % len(COLOURS)], [scores[name] for scores in depths]
            axes.plot(values, "o-", markersize=4, color=colour, label=label)
        axes.set_title(name, parse_math=False)
        axes.set(xlabel="depth", ylabel="Spearman")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.grid(alpha=0.25)
    across = min(len(series), 2 * min(len(sets), 3) - 1)
    legend = figure.legend(
        grid[0].lines, list(series), loc="outside lower center", ncols=across, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def plot_tradeoff(
    scores: Evaluation | Mapping[str, tuple[float, float]], highlight: Iterable[str] = ()
) -> Plot:
    """Plot embeddings' scores on relatedness (Gen) against those on similarity (Spec).

    Parameters
    ----------
    scores
        An `Evaluation` on the sets men, ws353, simlex and simverb; or a dict from an embedding's
        name to `(gen, spec)`.
    highlight
        The names of the embeddings to stand out.

    Returns
    -------
    Figure
        A point for each embedding.
    """
    if isinstance(scores, Evaluation):
        if not set(MEANS) <= set(scores.sets):
            raise InputError("This plot needs scores on the sets men, ws353, simlex and simverb.")
        scores = {
            name: (row["gen"].value, row["spec"].value) for name, row in scores.scores.items()
        }
    marked = set(highlight)
    names = sorted(scores, key=lambda name: name not in marked)
    points = np.array([scores[name][::-1] for name in names])
    colours = [COLOURS[name in marked] for name in names]
    figure, (axes,) = panels(1, 7, 4.4)
    axes.scatter(*points.T, s=42, c=colours, zorder=3)
    axes.set(xlabel="Spec: similarity (SimLex, SimVerb)", ylabel="Gen: relatedness (MEN, WS-353)")
    axes.grid(alpha=0.25)
    axes.margins(0.15)
    styles = [
        {"color": c, "size": 9.5, "weight": "bold" if n in marked else "normal"}
        for n, c in zip(names, colours, strict=True)
    ]
    label_points(axes, points, names, styles, drop=False)
    return figure
