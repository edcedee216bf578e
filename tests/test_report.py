from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from helpers import random_vectors

import dextro
from dextro.report.movement import largest_moves

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img/src=x/onerror=1>',
    "$\\frac$",
    "{{7*7}}",
    "\u65e5\u672c",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_offline_page(cli, glove, wordnet):
    fitted = dextro.fit(glove, wordnet, output="out.zarr")
    assert cli("report", "sample", "out.zarr", "--words", "love", "cheap", "-o", "r.html").code == 0
    page = Page(Path("r.html").read_text("utf-8"))
    assert len(page.sources) == 4 and all(one.startswith("data:image/png") for one in page.sources)
    expected = [
        f"{dextro.evaluate(fitted)['ws353']:.3f}",
        "sample-wordnet",
        fitted.provenance["job"],
    ]
    assert all(
        text in page.text for text in expected + [word for word, _ in fitted.most_similar("cheap")]
    )
    cli("report", "sample", "out.zarr", "-o", "r.html").refused("--overwrite")
    cli("report", "sample", "out.zarr", "-o", "out.zarr/zarr.json", "--overwrite").refused(
        "would overwrite"
    )
    cli("report", "sample", "out.zarr", "-o", "x.html", "--words", "qqq").refused("'qqq'")


def test_words_stay_text_in_the_report_and_in_jupyter():
    vectors = dextro.Vectors.from_numpy(HOSTILE, random_vectors(5, 4).to_numpy())
    lexicon = dextro.Lexicon.from_dict({HOSTILE[0]: HOSTILE[1:]})
    named = {HOSTILE[1]: vectors, HOSTILE[2]: dextro.fit(vectors, lexicon, "retro")}
    dextro.write_report(named, "r.html", words=HOSTILE[:3])
    for html in (Path("r.html").read_text("utf-8"), vectors._repr_html_(), lexicon._repr_html_()):
        page = Page(html)
        assert all(word in page.text for word in HOSTILE)
        assert "script" not in page.tags and all(one.startswith("data:") for one in page.sources)


def test_a_rotation_moves_no_word_but_a_swap_does(glove):
    rows = glove.to_numpy()[:, ::-1].copy()
    rows[[10, 4000]] = rows[[4000, 10]]
    moves = largest_moves(glove, dextro.Vectors.from_numpy(glove.words, rows), 3)
    assert {move.word for move in moves[:2]} == {glove.words[10], glove.words[4000]}
    assert moves[2].agreement > 0.95


def test_the_retro_path_shows_start_midway_and_end():
    points, edges = np.array([[0, 0], [0, 0.5], [0.5, 0]]), {0: {1, 2}, 1: {1}}
    retrofitter = dextro.Retrofitter(tol=1e-9)
    figure = dextro.plot_retro_path(points, edges, retrofitter)
    start, _, end = (axes.collections[1].get_offsets() for axes in figure.axes)
    assert np.array_equal(start, points) and np.allclose(end, retrofitter.fit(points, edges))
    assert sum(text.arrow_patch is not None for text in figure.axes[0].texts) == 2
    assert not retrofitter.introspecting and figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(dextro.InputError, match="two columns"):
        dextro.plot_retro_path(np.eye(3), edges)


def test_the_other_plots_show_their_data(glove):
    figure = dextro.plot_neighbors({"a": glove, "b": glove}, "love", k=30)
    assert [len(axes.collections[0].get_offsets()) for axes in figure.axes] == [31, 31]
    assert figure.axes[0].texts[0].get_text() == "love"
    figure = dextro.plot_depth({"deep": [{"men": 0.5}, {"men": 0.7}]})
    assert figure.axes[0].lines[0].get_ydata().tolist() == [0.5, 0.7]
    figure = dextro.plot_tradeoff({"one": (0.8, 0.4)})
    assert figure.axes[0].collections[0].get_offsets().tolist() == [[0.4, 0.8]]
