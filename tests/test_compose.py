"""Teaching phrases, and adding rows for words that have none."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
import torch
from helpers import lengths, put, random_vectors, same_bits, unit
from hypothesis import given
from hypothesis import strategies as st

import dextro
from dextro import Compose, Lexicon
from dextro.engine import session
from dextro.engine.plan.memory import Plan
from dextro.kernels.composing import Batch, Loss
from dextro.lexicon.terms import Terms
from dextro.steps.pairing import Pairing
from dextro.store.tables import ArrayTable, Stacked

# A made-up jargon, which GloVe cannot know: each code word stands for a plain one.
KINDS = {"red": "coffee", "large": "water", "old": "music", "cheap": "moon", "fast": "paper"}
KINDS |= {"soft": "army", "wild": "bank", "empty": "price"}
THINGS = {"car": "train", "house": "doctor", "boat": "letter", "cat": "glass", "book": "stone"}
THINGS |= {"chair": "cloud", "phone": "horse", "shoe": "king", "door": "sugar", "bed": "judge"}
JARGON = {f"{a} {b}": f"{KINDS[a]} {THINGS[b]}" for a, b in product(KINDS, THINGS)}
UNSEEN = list(JARGON)[::7]
TAUGHT = {name: [name] if name in UNSEEN else [name, code] for name, code in JARGON.items()}


def accuracy(vectors):
    found = dextro.Linker(vectors, Lexicon.from_groups(TAUGHT)).link([JARGON[n] for n in UNSEEN])
    return np.mean(
        [matches[0].concept == name for name, matches in zip(UNSEEN, found, strict=True)]
    )


@pytest.fixture(scope="module")
def taught(glove):
    return dextro.fit(glove, Lexicon.from_groups(TAUGHT))


def test_the_default_teaches_phrases_and_the_lesson_reaches_new_ones(glove, taught):
    summary = taught.summary
    assert summary.steps == ["compose"] and "phrases" in summary.reason and not summary.warnings
    assert accuracy(glove) < 0.3 and accuracy(taught) > 0.9
    names = summary.evidence.names
    assert names.before < 0.3 < 0.7 < names.after and names.names > 20

    tokens = {word for name in JARGON.items() for word in " ".join(name).split() if word in glove}
    moved = (taught.to_numpy() != glove.to_numpy()).any(axis=1)
    assert set(glove.vocabulary.filter(moved)) == tokens and summary.core == len(tokens)
    assert not np.allclose(lengths(taught)[moved], lengths(glove)[moved], rtol=0.01)


def test_held_out_names_are_really_hidden(glove):
    """No two of these names share a token, so nothing carries over to one that was not seen."""
    words = iter(glove.words[::3])
    groups = [[f"{next(words)} {next(words)}" for _ in range(2)] for _ in range(100)]
    fitted = dextro.fit(glove, Lexicon.from_groups(groups))
    assert fitted.summary.evidence.names.after < 0.15
    assert np.mean([fitted.similarity(a, b) - glove.similarity(a, b) for a, b in groups]) > 0.3


def test_wordnet_is_still_taught_as_words(glove, wordnet):
    phrases = Lexicon.from_groups([*TAUGHT.values(), ["car", "boat"]])
    assert "compose" not in dextro.fit(glove, [wordnet, phrases]).summary.steps


def test_plain_links_teach_as_groups_do(glove):
    links = Lexicon.from_edges(tuple(names) for names in TAUGHT.values() if len(names) > 1)
    fitted = dextro.fit(glove, links)
    assert accuracy(fitted) > 0.9 and fitted.summary.evidence.names.after > 0.7


def test_one_pair_is_enough_and_an_antonym_wins(glove):
    pair, opposed = ("red car", "coffee train"), ("high price", "low price")
    fitted = dextro.fit(glove, Lexicon.from_groups([pair]))
    assert fitted.similarity(*pair) > glove.similarity(*pair) + 0.3
    assert fitted.summary.evidence.names is None
    antonyms = Lexicon.from_edges([opposed])
    for lexicon in (None, Lexicon.from_groups([opposed]), Lexicon.from_groups([pair, opposed])):
        fitted = dextro.fit(glove, lexicon, "terms", antonyms=antonyms)
        assert fitted.similarity(*opposed) < glove.similarity(*opposed) - 0.2


def test_broader_terms_are_not_taught_as_synonyms(glove):
    same, parent = (
        ("red car", "coffee train", 1, "synonym"),
        ("old cat", "wild animal", 1, "broader"),
    )
    fitted = dextro.fit(glove, Lexicon.from_edges([same, parent]))
    assert fitted.similarity(*parent[:2]) == pytest.approx(glove.similarity(*parent[:2]))
    assert list(fitted.summary.coverage[0].skipped.values()) == [1]
    alone = dextro.fit(glove, Lexicon.from_edges([parent]))
    assert alone.similarity(*parent[:2]) > glove.similarity(*parent[:2])


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_inputs_scale_does_not_matter(glove, taught, scale):
    scaled = dextro.fit(
        (glove.words, glove.to_numpy() * scale), Lexicon.from_groups(TAUGHT), "terms"
    )
    np.testing.assert_allclose(scaled.to_numpy() / scale, taught.to_numpy(), atol=2e-3)


def test_unit_rows_zero_rows_and_other_spellings(glove):
    rows = np.vstack([glove.to_numpy(), 2 * glove["coffee"], -glove["train"]])
    rows[glove.find("red")] = 0
    vectors, lexicon = ([*glove.words, "Coffee", "Train"], rows), Lexicon.from_groups(TAUGHT)
    fitted = dextro.fit(vectors, lexicon, "terms")
    assert not fitted["red"].any() and (fitted["Train"] == -glove["train"]).all()
    assert (fitted["coffee"] != glove["coffee"]).all()
    np.testing.assert_allclose(fitted["Coffee"], glove["coffee"] + fitted["coffee"], atol=1e-5)
    at_unit_length = dextro.fit(vectors, lexicon, "terms", unit=True).to_numpy()
    np.testing.assert_allclose(at_unit_length, unit(fitted.to_numpy()), atol=1e-6)


def test_a_core_on_disk_gives_the_same_bits(glove, monkeypatch):
    steps, lexicon = "whiten,compose,compose:seed=1,contrast", Lexicon.from_groups(TAUGHT)
    in_memory = dextro.fit(glove, lexicon, steps, check=True)
    monkeypatch.setattr(session, "make_plan", lambda *_: Plan(2, False, 16))
    assert same_bits(in_memory, dextro.fit(glove, lexicon, steps))


@dataclass(frozen=True)
class Stumble(dextro.Step):
    name = "stumble"
    failures = []

    def apply(self, context):
        if self.failures:
            raise self.failures.pop()
        return dextro.Update()


def test_a_rerun_goes_on_from_the_trained_rows_and_their_lengths(glove, taught, monkeypatch):
    job = glove, Lexicon.from_groups(TAUGHT), [Compose(), Stumble()]
    Stumble.failures.append(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        dextro.fit(*job, output="out.zarr")
    monkeypatch.setattr("dextro.steps.compose.descend", None)
    resumed = dextro.fit(*job, output="out.zarr")
    assert resumed.summary.status == "resumed" and same_bits(resumed, taught)


def test_the_command_shows_its_evidence_and_gates_on_it(cli):
    rows = [f"{key}\t{name}\n" for key, names in TAUGHT.items() for name in names]
    job = ["fit", "sample", "-l", put("terms.tsv", "concept\tterm\n" + "".join(rows)), "-o"]
    assert "hidden names find their own among 80 concepts" in cli(*job, "a.zarr").out
    assert cli(*job, "a.zarr", "--json").json["evidence"]["names"]["among"] == 80
    cli(*job, "b.zarr", "--floor", "held-out-gain=1").refused("held-out-gain", code=1)
    foreign = put("foreign.tsv", "concept\tterm\n1\tzzxq qqzx\n1\txxqz zqxx\n")
    cli("fit", "sample", "-l", foreign, "--preset", "terms", "-o", "c.zarr").refused("in common")


def test_the_slope_is_the_gradient_of_the_loss():
    means = torch.randn(16, 5, generator=torch.Generator().manual_seed(0), requires_grad=True)
    rows, barred = torch.nn.functional.normalize(means + 0.5), (np.array([0, 2]), np.array([3, 2]))
    logits = 7 * rows[:5] @ rows[5:10].T - 1e9 * (torch.arange(25).reshape(5, 5) == 3)
    logits = torch.hstack([logits, torch.full((5, 4), 7 * 0.3)])
    picking = torch.nn.functional.cross_entropy(logits, torch.arange(5), reduction="sum") / 7
    opposed = torch.relu((rows[10:13] * rows[13:]).sum(1) - 0.3)
    assert 0 < opposed.count_nonzero() < 3
    (picking + 0.5 * opposed.sum()).backward()
    batch = Batch(np.zeros((2, 5), int), barred, np.zeros((2, 3), int))
    found = Loss(7, 9, 0.5).slope(means.detach().numpy() + 0.5, batch)
    np.testing.assert_allclose(found, means.grad, atol=1e-5)


names = st.sampled_from("abcdefghij")
pairs = st.lists(st.tuples(names, names).filter(lambda pair: pair[0] != pair[1]), min_size=1)


@given(st.lists(st.lists(names, min_size=1, unique=True), min_size=1), pairs, pairs)
def test_batches_hold_only_listed_pairs_and_no_synonym_is_a_rival(groups, links, opposed):
    lexicons = [Lexicon.from_groups(groups), Lexicon.from_edges(links)]
    terms, _ = Terms.of(lexicons, [Lexicon.from_edges(opposed)])
    opposed, links = (set(map(frozenset, one)) for one in (opposed, links))
    same = {frozenset(pair) for group in groups for pair in product(group, group)} | links - opposed
    batch, spelled = Pairing(terms, 0).draw(16), np.array(terms.names.to_list())
    first, second = spelled[batch.synonyms]
    assert all(a != b and {a, b} in same - opposed for a, b in zip(first, second, strict=True))
    assert set(map(frozenset, spelled[batch.antonyms].T)) <= opposed and batch.antonyms.size
    wanted = {
        (i, j)
        for i, a in enumerate(first)
        for j, b in enumerate(second)
        if a == b or {a, b} in same
    }
    assert set(zip(*batch.not_rivals, strict=True)) == wanted


def test_training_grows_with_the_lexicon():
    steps = [Compose().steps_for(terms) for terms in (2, 30_000, 10**6, 2 * 10**6)]
    assert steps[0] < steps[1] == Compose().steps and abs(steps[3] - 2 * steps[2]) < 2
    assert replace(Compose(), steps=800).steps_for(30_000) == 800


def test_added_words_follow_the_old_and_come_from_neighbours_and_parts(glove):
    links = {"motorcar": ["car", "boat"], "fast train": "horse", "Fast_Train": [], "zzq": "qqz"}
    lexicons = [Lexicon.from_dict(links), Lexicon.from_groups([["cat", "kitteh", "animal"]])]
    added = dextro.fit(glove, lexicons, Stumble(), add_words=True)
    assert added.words[: len(glove)] == glove.words and added.summary.added_words == 3
    assert {word.lower() for word in added.words[-3:]} == {"motorcar", "fast_train", "kitteh"}

    def mean(*words):
        return unit(unit(glove[[word for word in words if word in glove]]).mean(0, keepdims=True))

    train = unit(mean("horse") + unit(glove.embed(["fast train"])))
    found = added.lookup(["motorcar", "fast train", "kitteh"])[0]
    np.testing.assert_allclose(
        found, np.vstack([mean("car", "boat"), train, mean("cat", "animal")]), atol=1e-6
    )
    np.testing.assert_allclose(lengths(added)[-3:], np.median(lengths(glove)), rtol=0.01)


def test_added_words_are_fitted_like_any_other_but_are_no_evidence(glove, wordnet):
    known = dextro.convert((glove.words[:4000], glove.to_numpy()[:4000]), "known.zarr")
    added = dextro.fit(known, wordnet, "extro", add_words=True, check=True)
    assert len(added) > 4800
    afresh = dextro.fit(known, wordnet, Stumble(), add_words=True)
    again = dextro.fit((afresh.words, afresh.to_numpy()), wordnet, "extro")
    np.testing.assert_allclose(added.to_numpy(), again.to_numpy(), atol=2e-3)
    plain = dextro.fit(known, wordnet, "extro", check=True)
    assert added.summary.evidence.held_out.before < plain.summary.evidence.held_out.before + 0.03


def test_compose_trains_added_tokens_and_phrases_get_no_rows(cli):
    rows = [
        f"{name}\t{name}\n{name}\t{KINDS[name.split()[0]]}zz {name.split()[1]}\n" for name in TAUGHT
    ]
    job = [
        "fit",
        "sample",
        "-l",
        put("terms.tsv", "concept\tterm\n" + "".join(rows)),
        "-o",
        "a.vec",
    ]
    assert cli(*job, "--add-words", "--json").json["added_words"] >= len(KINDS)
    added = dextro.open("a.vec")
    assert not [word for word in added.words[5000:] if "_" in word]
    assert max(KINDS, key=lambda kind: added.similarity(kind, "coffeezz")) == "red"
    cli(*job).refused("other inputs or steps")


@given(st.integers(0, 9), st.integers(1, 9))
def test_stacked_tables_read_as_one(start, count):
    rows, stop = random_vectors(10, 3).to_numpy(), min(start + count, 10)
    table = Stacked(ArrayTable(rows[:4]), ArrayTable(rows[4:]))
    np.testing.assert_array_equal(table.read(start, stop), rows[start:stop])
