"""Each step against an independent statement of its maths."""

import numpy as np
import pytest
from helpers import cosines, lengths, random_vectors, same_bits, unit
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import ShrunkCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import dextro
from dextro import Contrast, Lexicon, Retrofit
from dextro.engine import session
from dextro.engine.fit.view import View
from dextro.engine.plan.memory import Plan
from dextro.kernels import averaging, discriminants
from dextro.steps.recipes import PRESETS, STEPS, resolve

LINEAR = ["whiten", "extro", "shrink", "edge", "retro:3", "contrast", "retro:1,extro,extro"]


def adjacency(vectors, lexicon):
    row = {word: index for index, word in enumerate(vectors.words)}
    matrix = np.zeros((len(row),) * 2)
    for word in lexicon.words:
        matrix[row[word], [row[other] for other in lexicon.neighbors(word)]] = 1
    return matrix


def random_lexicon(vectors, links, seed=0, **options):
    pairs = np.random.default_rng(seed).choice(vectors.words, (links, 2))
    return Lexicon.from_edges(map(tuple, pairs.tolist()), **options)


def means_of(graph):
    return graph / np.maximum(graph.sum(axis=1, keepdims=True), 1e-9)


def classes_and_extra_column(vectors, lexicon, rows):
    """What extrofitting gives to LDA: each word's class, and its neighbourhood's mean element."""
    lines = adjacency(vectors, lexicon) + np.eye(len(rows))
    labels = [max(vectors.words[j] for j in np.flatnonzero(line)) for line in lines]
    return labels, means_of(lines) @ rows.mean(axis=1)


@pytest.mark.parametrize("step", ["extro", "shrink"])
def test_lda_gives_the_cosines_of_scikit_learn(monkeypatch, glove, wordnet, step):
    # scikit-learn shrinks neither scatter. One shrinkage is turned off, and with few dimensions
    # and many words the other is slight.
    monkeypatch.setattr(discriminants, "_PSEUDO_ROWS_PER_DIMENSION", 0)
    rows = unit(glove.to_numpy()[:, :10].astype(np.float64))
    vectors = dextro.Vectors.from_numpy(glove.words, rows)
    labels, extra = classes_and_extra_column(glove, wordnet, rows)
    if step == "extro":
        rows = np.column_stack([rows, extra])
    lda = LinearDiscriminantAnalysis(n_components=rows.shape[1] - 1)
    expected = dextro.Vectors.from_numpy(glove.words, lda.fit_transform(rows, labels))
    np.testing.assert_allclose(
        cosines(dextro.fit(vectors, wordnet, step)), cosines(expected), atol=2e-3
    )


def test_whiten_gives_the_cosines_of_a_shrunk_covariance(glove):
    rows = unit(glove.to_numpy().astype(np.float64))
    shrunk = ShrunkCovariance(shrinkage=600 / (len(rows) + 600)).fit(rows)
    expected = (rows - shrunk.location_) @ np.linalg.cholesky(shrunk.precision_)
    np.testing.assert_allclose(
        cosines(dextro.fit(glove, steps="whiten")),
        cosines(dextro.Vectors.from_numpy(glove.words, expected)),
        atol=1e-3,
    )


@given(st.integers(0, 99), st.floats(0.5, 3), st.floats(0.1, 3), st.booleans())
def test_retro_reaches_the_solution_of_its_linear_system(seed, alpha, beta, directed):
    vectors = random_vectors(30, 5, seed)
    lexicon = random_lexicon(vectors, 40, seed, directed=directed)
    pulls = beta * means_of(adjacency(vectors, lexicon))
    system = np.diag(alpha + pulls.sum(axis=1)) - pulls
    expected = np.linalg.solve(system, alpha * unit(vectors.to_numpy()))
    fitted = dextro.fit(vectors, lexicon, Retrofit(200, alpha, beta, normalize=False), unit=True)
    np.testing.assert_allclose(fitted.to_numpy(), expected, atol=1e-5)


@pytest.mark.parametrize(("rows", "links"), [(7, 1000), (1000, 5)])
def test_bands_and_slabs_on_disk_change_no_bit(monkeypatch, rows, links):
    vectors, steps = random_vectors(60, 10), "retro:3,contrast,extro,retro:2"
    lexicon = random_lexicon(vectors, 150, directed=True)
    expected = dextro.fit(vectors, lexicon, steps)
    monkeypatch.setattr(averaging, "BAND_ROWS", rows)
    monkeypatch.setattr(averaging, "_BAND_LINKS", links)
    monkeypatch.setattr(session, "make_plan", lambda *_: Plan(2, False, 4))
    assert same_bits(dextro.fit(vectors, lexicon, steps), expected)


def test_a_tolerance_stops_retro_early(glove, wordnet):
    def fit(step):
        return dextro.fit(glove, wordnet, step).to_numpy()

    assert np.array_equal(fit("retro:50:tolerance=1"), fit("retro:1"))
    assert 0 < np.abs(fit("retro:50:tolerance=1e-4") - fit("retro:50")).max() < 1e-3


def test_links_in_several_lexicons_add_their_weights():
    vectors = dextro.Vectors.from_numpy(list("abc"), np.eye(3))
    stacked = [{"a": ["b", "c", "b"], "b": "a"}, {"b": "a"}]
    for lexicon in (stacked, {"a": {"b": 2, "c": 1}}):
        row = dextro.fit(vectors, lexicon, Retrofit(1, normalize=False))["a"]
        np.testing.assert_allclose(row, [1 / 2, 1 / 3, 1 / 6], atol=1e-6)


def test_contrast_follows_its_formula():
    vectors = random_vectors(40, 6)
    near, far = random_lexicon(vectors, 50, 1), random_lexicon(vectors, 20, 2)
    opposed = adjacency(vectors, far)  # Where a pair is in both, the antonym wins.
    mix = 0.7 * means_of(adjacency(vectors, near) * (1 - opposed)) - 0.3 * means_of(opposed)
    rows = unit(vectors.to_numpy())
    fitted = dextro.fit(vectors, near, Contrast(pull=0.7, push=0.3, sweeps=2), antonyms=far)
    expected = unit(rows + mix @ (rows + mix @ rows))
    np.testing.assert_allclose(unit(fitted.to_numpy()), expected, atol=1e-5)

    centred = dextro.fit(vectors, near, Contrast(pull=0.7, push=0.3, centre=True), antonyms=far)
    mean = rows[np.abs(mix).sum(axis=1) > 0].mean(axis=0)
    np.testing.assert_allclose(
        unit(centred.to_numpy()), unit(rows + mix @ (rows - mean)), atol=1e-5
    )


def test_contrast_pulls_less_in_a_loose_lexicon():
    vectors = random_vectors(40, 6)
    clique = Lexicon.from_groups([vectors.words[:33]])
    np.testing.assert_allclose(
        dextro.fit(vectors, clique, "contrast:loose=8").to_numpy(),
        dextro.fit(vectors, clique, "contrast:pull=0.25").to_numpy(),
        atol=1e-6,
    )


def test_edge_whitens_the_differences_along_links(glove, wordnet, antonyms):
    vectors = dextro.Vectors.from_numpy(glove.words, glove.to_numpy()[:, :8])
    rows = unit(vectors.to_numpy().astype(np.float64))

    def power(lexicon, space, exponent):
        heads, tails = np.nonzero(adjacency(vectors, lexicon))
        values, axes = np.linalg.eigh(np.cov((space[heads] - space[tails]).T))
        return space @ axes * values**exponent

    expected = power(antonyms, power(wordnet, rows - rows.mean(axis=0), -0.5), 0.25)
    np.testing.assert_allclose(
        cosines(dextro.fit(vectors, wordnet, "edge", antonyms=antonyms)),
        cosines(dextro.Vectors.from_numpy(glove.words, expected)),
        atol=5e-3,
    )


@pytest.mark.parametrize("steps", [*LINEAR, "balanced"])
def test_row_order_and_line_order_change_no_cosine(glove, wordnet, antonyms, steps):
    random = np.random.default_rng(1)
    words = random.permutation(glove.words).tolist()
    lines = {word: wordnet.neighbors(word)[::-1] for word in random.permutation(wordnet.words)}
    usual = dextro.fit(glove, wordnet, steps, antonyms=antonyms)
    shuffled = dextro.fit((words, glove[words]), lines, steps, antonyms=antonyms)
    np.testing.assert_allclose(
        cosines(shuffled, words[:300]), cosines(usual, words[:300]), atol=1e-3
    )


@pytest.mark.parametrize("steps", ["extro", "extro:2", "shrink", "edge", "balanced"])
@pytest.mark.parametrize("shape", ["one pair", "pairs only", "one clique"])
def test_degenerate_lexicons_give_sound_dimensions(glove, shape, steps):
    groups = {
        "one pair": [["happy", "glad"]],
        "pairs only": list(zip(glove.words[:200], glove.words[200:400], strict=True)),
        "one clique": [glove.words[:500]],
    }[shape]
    fitted = dextro.fit(glove, Lexicon.from_groups(groups), steps, unit=True)
    rows = fitted.to_numpy()
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
    spread = np.linalg.svd(rows, compute_uv=False)
    assert spread[0] / spread[-1] < 20
    assert dextro.evaluate(fitted)["ws353"] > 0.65


@pytest.mark.parametrize("steps", LINEAR)
def test_more_dimensions_than_words(glove, steps):
    words = glove.words[:12]
    lexicon = {words[0]: words[1:3], words[5]: words[6]}
    fitted = dextro.fit((words, glove[words]), lexicon, steps)
    reversed_ = dextro.fit((words[::-1], glove[words[::-1]]), lexicon, steps)
    assert fitted.shape == (12, 299 if steps == "shrink" else 300)
    expected = 1 if steps == "shrink" else np.linalg.norm(glove[words], axis=1)
    np.testing.assert_allclose(lengths(fitted), expected, rtol=1e-5)
    np.testing.assert_allclose(cosines(reversed_, words), cosines(fitted, words), atol=1e-3)


def with_constant_columns(rows):
    return np.column_stack([rows, np.zeros(len(rows)), np.full((len(rows), 2), 0.5)])


@pytest.mark.parametrize("steps", ["whiten", "edge"])
def test_constant_columns_add_no_noise(glove, wordnet, steps):
    rows = unit(glove.to_numpy()[:, :40])
    plain = dextro.fit((glove.words, rows), wordnet, steps)
    fitted = dextro.fit((glove.words, with_constant_columns(rows)), wordnet, steps)
    assert fitted.shape[1] == 43
    np.testing.assert_allclose(cosines(fitted), cosines(plain), atol=1e-3)
    assert np.linalg.matrix_rank(fitted.to_numpy(), tol=1e-2) == 40


def test_constant_columns_only_make_room_for_the_extra_axis_of_extro(monkeypatch, glove, wordnet):
    monkeypatch.setattr(discriminants, "_PSEUDO_ROWS_PER_DIMENSION", 0)
    rows = unit(glove.to_numpy()[:, :10].astype(np.float64))
    labels, extra = classes_and_extra_column(glove, wordnet, rows)
    # LDA that never sees the constant columns, and drops none of its 11 axes.
    lda = LinearDiscriminantAnalysis().fit_transform(np.column_stack([rows, extra]), labels)
    fitted = dextro.fit((glove.words, with_constant_columns(rows)), wordnet, "extro")
    assert fitted.shape[1] == 13
    np.testing.assert_allclose(
        cosines(fitted), cosines(dextro.Vectors.from_numpy(glove.words, lda)), atol=2e-3
    )
    assert np.linalg.matrix_rank(fitted.to_numpy(), tol=1e-2) == 11


@pytest.mark.parametrize("steps", [*LINEAR, "counterfit", "attract-repel", "functional"])
def test_a_zero_row_stays_zero_and_changes_nothing(steps):
    vectors = random_vectors(60, 5)
    lexicon = {
        word: vectors.words[index + 1 : index + 3] for index, word in enumerate(vectors.words[:30])
    }
    rows = np.vstack([vectors.to_numpy(), np.zeros((2, 5))])
    linked = lexicon | {"zero": vectors.words[:3]}
    fitted = dextro.fit(([*vectors.words, "zero", "unlinked"], rows), linked, steps)
    assert not fitted[["zero", "unlinked"]].any()
    expected = dextro.fit(vectors, lexicon, steps)
    np.testing.assert_allclose(cosines(fitted, vectors.words), cosines(expected), atol=1e-3)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_length_of_a_row_does_not_matter(scale):
    vectors, lexicon = random_vectors(50, 4), {"w0001": "w0002"}
    fitted = dextro.fit((vectors.words, vectors.to_numpy() * np.float32(scale)), lexicon, "extro")
    np.testing.assert_allclose(
        cosines(fitted), cosines(dextro.fit(vectors, lexicon, "extro")), atol=1e-4
    )


def test_folded_maps_equal_maps_applied_in_turn(monkeypatch, glove, synonyms):
    vectors = dextro.Vectors.from_numpy(glove.words, glove.to_numpy()[:, :30])
    folded = dextro.fit(vectors, synonyms, "retro:1,extro", rounds=6)
    monkeypatch.setattr(View, "_folded", None)
    in_turn = dextro.fit(vectors, synonyms, "retro:1,extro", rounds=6)
    assert not np.array_equal(folded.to_numpy(), in_turn.to_numpy())
    np.testing.assert_allclose(folded.to_numpy(), in_turn.to_numpy(), atol=5e-3)


def test_the_strength_of_edge_runs_from_the_input_to_its_whole_map(glove, wordnet):
    def at(strength):
        return cosines(dextro.fit(glove, wordnet, f"edge:strength={strength}"))

    np.testing.assert_allclose(at(0), cosines(glove), atol=1e-5)
    np.testing.assert_allclose(at(0.9999), at(1), atol=1e-3)
    assert 0 < np.abs(at(0.5) - at(0)).mean() < np.abs(at(1) - at(0)).mean()


@pytest.mark.parametrize("steps", ["whiten", "extro:4", "edge"])
def test_rounding_noise_in_low_rank_rows_is_not_amplified(large, wordnet, steps):
    source = dextro.open(large)
    rows = source.to_numpy()
    axes = np.linalg.eigh(rows.T @ rows)[1][:, -100:]
    exact = rows @ axes @ axes.T
    one, other = (dextro.fit((source.words, x), wordnet, steps) for x in (exact, exact.round(2)))
    # Each round of extro adds one real direction. In the others, the rows must stay flat.
    spread = np.linalg.eigvalsh(np.cov(unit(other.to_numpy()).T))
    assert spread[:-104].sum() < 1e-3 * spread.sum()
    assert float(dextro.evaluate(other)) == pytest.approx(float(dextro.evaluate(one)), abs=0.02)


@pytest.mark.parametrize("steps", ["extro", "balanced"])
def test_real_glove_gets_better(glove, wordnet, antonyms, steps):
    result = dextro.evaluate([glove, dextro.fit(glove, wordnet, steps, antonyms=antonyms)])
    assert result.scores["fitted"]["ws353"].change_interval[0] > 0


def test_steps_survive_being_written_as_text_and_as_tables():
    steps = (
        *(kind() for kind in STEPS.values()),
        *sum(PRESETS.values(), ()),
        Retrofit(3, 0.123456789),
    )
    assert resolve(",".join(map(str, steps))) == steps
    assert resolve([step.to_dict() for step in steps]) == steps


@pytest.mark.parametrize(
    ("steps", "phrase"),
    [
        ("extra", "not a step"),
        ("retro:0", "1 or more"),
        ("retro:1.5", "whole number"),
        ("retro:gamma=1", "no constant 'gamma'"),
        ("retro:alpha=-1", "0 or more"),
        ("retro:alpha=nan", "0 or more"),
        ("extro:99999999999", "between 1 and"),
        ("shrink:300", "no dimension"),
        ("learn:share=2", "share"),
        ("", "not a step"),
    ],
)
def test_bad_steps_are_named(cli, steps, phrase):
    cli("fit", "sample", "-l", "sample-wordnet", "-o", "out.zarr", "--steps", steps).refused(phrase)
