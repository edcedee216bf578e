"""From a text to a concept: the catalogue's search, and the Linker."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from helpers import put
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

import dextro
from dextro import Lexicon, Linker
from dextro.store.reading import Store
from dextro.text import catalogue, search
from dextro.text.cache import CachedRows
from dextro.text.catalogue import Catalogue

GROUPS = {
    "vehicle": ["car", "motor vehicle", "truck"],
    "feeling": ["love", "warm feeling", "Qqq"],
    "school": ["high school", "student"],
    "height": ["school high"],
    "brand": ["Car", "student"],
    "campus": ["student"],
    "code": ["zzz-9"],
}


@pytest.fixture(scope="module")
def linker(glove):
    return Linker(glove, Lexicon.from_groups(GROUPS))


def concepts(matches):
    return [match.concept for match in matches]


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 14), st.sampled_from([3, 7, 64]), st.booleans())
def test_search_and_ranks_agree_with_brute_force_in_any_tiles(seed, k, width, few):
    random = np.random.default_rng(seed)
    owners = np.repeat(np.arange(12), random.choice([1, 1, 1, 2, 9], 12))
    # Drawn from a small stock, so that names share rows and spellings, and some rows are zero.
    stock = np.vstack([random.normal(size=(6, 8)), np.zeros(8)]).astype(np.float32)
    rows, queries = stock[random.integers(7, size=len(owners))], random.normal(size=(25, 8))
    names = [f"n{i}" for i in random.integers(30, size=len(owners))]
    texts = pl.Series([f"n{i}" for i in random.integers(60, size=25)])
    queries[:3] = 0
    made = Catalogue.of_rows(pl.Series(list("abcdefghijkl")), pl.Series(names), owners, rows.copy())
    right = random.random((25, 12)) < 0.15
    whole = made.search(texts, queries, 12)
    with pytest.MonkeyPatch.context() as patch:
        limits = {"TEXTS": 10, "_TILE_SCORES": 10 * width, "PAIRS": 40, "_FEW_TEXTS": 16 * few}
        for name, value in limits.items():
            patch.setattr(search, name, value)
            patch.setattr(catalogue, name, value, raising=False)
        found, ranks = made.search(texts, queries, k), made.ranks(texts, queries, csr_array(right))
    assert np.array_equal(found.scores[:, :12], whole.scores[:, :k])
    assert np.array_equal(found.names[:, :12], whole.names[:, :k])

    unit = normalize(rows.astype(float))
    means = normalize([unit[owners == one].sum(axis=0) for one in owners])
    assert made.rows == pytest.approx(
        normalize(0.7 * unit + 0.3 * means) * rows.any(axis=1)[:, None], abs=1e-6
    )
    preferred = np.diff(owners, prepend=-1) > 0
    for i, query in enumerate(normalize(queries)):
        cosines = np.where(rows.any(axis=1) & query.any(), (made.rows * query).sum(axis=1), -np.inf)
        scores = np.where(np.array(names) == texts[i], 2 + preferred, cosines)
        best = np.array([scores[owners == one].max() for one in range(12)])
        listed = whole.names[i][whole.names[i] >= 0]
        assert sorted(owners[listed]) == np.flatnonzero(np.isfinite(best)).tolist()
        assert scores[listed] == pytest.approx(np.sort(best)[::-1][: len(listed)], abs=1e-6)
        assert whole.scores[i, : len(listed)] == pytest.approx(scores[listed].clip(-1, 1), abs=1e-6)
        assert ranks[i] == next(iter(np.flatnonzero(right[i, owners[listed]]) + 1), 0)


def test_ties_go_to_the_earlier_concept_and_need_one_product(glove):
    names = {f"c{i}": [f"red car qq{i}"] for i in range(40)}
    linker = Linker(glove, Lexicon.from_groups(names | {"other": ["love", "Love"]}))
    assert concepts(linker.link("a truck", k=3)) == ["c0", "c1", "c2"]
    assert (linker.catalogue.copies == 0).sum() == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("car", ["vehicle", "brand"]),
        ("Car", ["brand", "vehicle"]),
        (" Motor_Vehicle\n", ["vehicle"]),
        ("school high", ["height"]),
        ("student", ["campus", "school", "brand"]),
        ("qqq", ["feeling"]),
        ("ZZZ-9", ["code"]),
    ],
)
def test_a_name_finds_its_own_concept_first(linker, text, expected):
    assert concepts(linker.link(text, k=7, min_score=1)) == expected
    assert concepts(linker.link(text)) == expected[:1]


def test_links_are_lists_of_matches(linker):
    (match,) = linker.link("a warm feeling")
    assert match[:2] == ("feeling", "warm feeling") and 0.5 < match.score < 1
    assert linker.link(iter(["a warm feeling", "xqx", ""])) == [[match], [], []]
    assert linker.link([]) == []
    assert linker.link("a warm feeling", min_score=match.score) == [match]
    assert linker.link("a warm feeling", min_score=match.score + 1e-9) == []
    assert sorted(concepts(linker.link("road", k=10**9))) == sorted(set(GROUPS) - {"code"})


def test_lexicons_merge_by_id_and_loose_words_are_concepts(glove):
    lexicons = [
        Lexicon.from_groups({"1": ["car", "truck"], "2": ["war"]}),
        Lexicon.from_groups({"1": ["bus", "car"]}),
        Lexicon.from_groups([["happy", "glad"]]),
        {"happy": "sad"},
    ]
    made = Linker(glove, lexicons).catalogue
    assert list(zip(made.ids.gather(made.owners), made.names, strict=True)) == [
        *[("1", "car"), ("1", "truck"), ("1", "bus"), ("2", "war")],
        *[("happy", "happy"), ("happy", "glad"), ("sad", "sad")],
    ]


def test_mistakes_get_a_plain_message(glove, linker):
    for call, phrase in [
        (lambda: linker.link("car", k=0), "1 or more"),
        (lambda: linker.link("car", min_score=float("nan")), "must be a number"),
        (lambda: linker.link(["car", None]), "text 2 is None"),
        (lambda: Linker(glove, None), "needs a lexicon"),
        (lambda: Linker(glove, []), "needs a lexicon"),
        (lambda: Linker(glove, {"qqq": "zzz"}), "2 names has a token"),
        (lambda: Linker(glove, {"car": "bus"}, memory="210MiB"), "too small"),
    ]:
        with pytest.raises(dextro.InputError, match=phrase):
            call()


def test_a_catalogue_pickles_and_threads_share_a_linker(glove, linker):
    texts = [f"{a} {b}" for a, b in zip(glove.words[:60], glove.words[900:], strict=False)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda text: linker.link(text, 3), texts)) == linker.link(texts, 3)
    asked = pl.Series(["qqq", *texts]), glove.embed(["qqq", *texts])
    copy = pickle.loads(pickle.dumps(linker.catalogue))
    assert np.array_equal(copy.search(*asked).names, linker.catalogue.search(*asked).names)


@pytest.mark.parametrize("k", [1, 4])
def test_a_lone_text_gets_the_matches_that_it_gets_in_a_batch(glove, k):
    linker = Linker(glove, Lexicon.from_groups(np.reshape(glove.words[:3000], (-1, 3)).tolist()))
    texts = [f"{a} {b}" for a, b in zip(glove.words[:30], glove.words[2985:], strict=False)]
    texts += glove.words[2995:3005]
    assert [linker.link(text, k) for text in texts] == linker.link(texts, k)


def test_a_warm_linker_does_not_read_its_store(large, monkeypatch):
    linker = Linker(large, Lexicon.from_groups(GROUPS))
    linker.link(last := linker.vectors.vocabulary[-1])
    monkeypatch.setattr(Store, "read", None)
    assert linker.link(f"the truck {last}")


@given(st.lists(st.lists(st.integers(0, 11), max_size=9), max_size=12))
def test_a_small_cache_gives_the_rows_of_its_table(glove, calls):
    table = glove.contents.table
    cache = CachedRows(table, 5 * 4 * glove.shape[1])
    for rows in (np.array(call, int) for call in calls):
        assert np.array_equal(cache.take(rows), table.take(rows))


def test_an_ontologys_related_terms_are_no_concepts(glove):
    obo = put("a.obo", '[Term]\nid: A:1\nname: red car\nsynonym: "fast boat" RELATED []\n')
    assert [match.concept for match in dextro.Linker(glove, obo).link("fast boat", k=5)] == ["A:1"]
