"""Texts as vectors, and the scores built on them: sentence pairs and search."""

import csv
import gzip
import json
import pickle
import re
import unicodedata
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import links_of, put, unit
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import ndcg_score

import dextro
from dextro.evaluation import search
from dextro.evaluation.pairs import PairSet
from dextro.store.reading import Store
from dextro.text import index, pooling, tokens
from dextro.text.tokens import WordTokenizer, as_texts, candidate_words
from dextro.vocabulary import find_rows, fold, folded

SENTENCES = [
    ("A man is driving a car.", "The man drives a truck, slowly.", 4.25),
    ('"We love music, she said.', "They hate the war.", 0.5),
    ("#love is a happy word", 'A "happy" child', 2.0),
    ("Water is cheap; food is not.", "The school is in the east.", 1.0),
    ("The dog is in the house.", "A dog is at home.", 5.0),
]
SPELLINGS = ["us", "US", "café", "हिन्दी", "won't", "won", "t", "high", "speed", "high-speed"]
SPELLINGS += ["sci-fi", "c", "c++", "new_york", "new", "york", "می\u200cروم"]
SPELLINGS += ["New York City", "york_times", "St._Louis", "u.s.", "york.", "c#", "mp3", "Café"]
SPELLINGS += ["l\u2019été", "北京", "北京大学", "大学", "T恤", "データ", "は", "กิน", "ข้าว", "ข"]


@pytest.fixture
def spellings():
    return dextro.Vectors.from_numpy(SPELLINGS, np.eye(len(SPELLINGS)))


def mean_rows(vectors, texts):
    """For texts that are known words between blanks."""
    return np.array([vectors[text.split()].mean(axis=0) for text in texts])


def random_texts(vectors, count, seed):
    words, random = [w for w in vectors.words[:1500] if w.isalpha()], np.random.default_rng(seed)
    return [" ".join(random.choice(words, random.integers(2, 9))) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("US, us; Us!", ["US", "us", "us"]),
        (unicodedata.normalize("NFD", "(CAFÉ)"), ["café"]),
        ("हिन्दी। می\u200cروم", ["हिन्दी", "می\u200cروم"]),
        ("Won\u2019t 'won'", ["won't", "won"]),
        ("York's qqq-speed", ["york", "speed"]),
        ("high-speed sci\u2011fi", ["high", "speed", "sci-fi"]),
        ("New_York high_speed new york", ["new_york", "high", "speed", "new_york"]),
        ("NEW\n york  city, new. york", ["New York City", "new", "york"]),
        ("new york times-new york", ["new_york", "new_york"]),
        ("St. Louis, the U.S. in york.", ["St._Louis", "u.s.", "york"]),
        ("(C++), c#; c. mp3/high", ["c++", "c#", "c", "mp3", "high"]),
        (unicodedata.normalize("NFD", "Café l\u2019été"), ["Café", "l\u2019été"]),
        ("我在北京大学用mp3听T恤。北京", ["北京大学", "mp3", "T恤", "北京"]),
        (unicodedata.normalize("NFD", "このデータは2つ"), ["データ", "は"]),
        ("ฉันกินข้าวus", ["กิน", "ข้าว", "us"]),
        ("spe\u00aded\u2014high", ["speed", "high"]),
    ],
)
def test_tokens_find_their_rows(spellings, text, words):
    assert spellings.embed(text) == pytest.approx(spellings[words].mean(axis=0))


@given(
    st.lists(st.lists(st.sampled_from(["car", "love", "happy", "qqq"]), max_size=5), max_size=8),
    st.sampled_from([" ", ", ", "\n", "-", " \U0001f600 "]),
    st.integers(1, 40),
)
def test_a_text_is_the_mean_of_its_known_rows_in_any_batches(glove, texts, mark, limit):
    known = [[word for word in text if word != "qqq"] for text in texts]
    expected = [glove[words].sum(axis=0) / max(len(words), 1) for words in known]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pooling, "BATCH_BYTES", limit)
        patch.setattr(pooling, "_BLOCK_VALUES", 2 * glove.shape[1])
        found = glove.embed(mark.join(text).upper() for text in texts)
    assert found == pytest.approx(np.reshape(expected, (-1, glove.shape[1])), abs=1e-5)


def spelled(words, texts):
    positions, rows = WordTokenizer(as_texts(words)).rows(as_texts(texts))
    return [(position, words[row]) for position, row in zip(positions, rows, strict=True)]


def vocabularies(letters, size):
    return st.lists(
        st.text(letters, min_size=1, max_size=size), min_size=1, max_size=25, unique=True
    )


@given(vocabularies("北京大", 4), st.lists(st.text("北京大", max_size=12), max_size=4))
def test_the_longest_match_is_taken_from_the_left(words, texts):
    pattern = re.compile("|".join(sorted(words, key=len, reverse=True)))
    expected = [(at, word) for at, text in enumerate(texts) for word in pattern.findall(text)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokens, "CUT_BYTES", 20)
        assert spelled(words, texts) == expected


@given(st.sampled_from(["aAeé\u0301É", "iI\u0131\u0130", "\u03c3\u03c2\u03a3ß"]), st.data())
def test_a_token_matches_as_a_word_of_a_lexicon_does(letters, data):
    words, wanted = (data.draw(vocabularies(letters, 2)) for _ in range(2))
    wanted = [unicodedata.normalize("NFC", word) for word in wanted if word[0].isalpha()]
    rows = find_rows(as_texts(words), as_texts(wanted))
    assert spelled(words, wanted) == [(at, words[row]) for at, row in enumerate(rows) if row >= 0]
    assert folded(as_texts(words)).to_list() == list(map(fold, words))


@given(st.lists(st.text("aAb\u0301北 _-.+'\u2019", max_size=12), max_size=4), st.data())
def test_candidate_words_and_unknown_tokens_are_true_to_the_tokenizer(texts, data):
    pieces = {text[i : i + n] for text in texts for i in range(len(text)) for n in range(1, 6)}
    pieces |= {piece.lower().replace("\u2019", "'") for piece in pieces}
    words = data.draw(st.lists(st.sampled_from(sorted(pieces | {"x"})), min_size=1, unique=True))
    tokenizer, found = WordTokenizer(as_texts(words)), spelled(words, texts)
    rows = find_rows(as_texts(words), as_texts(candidate_words(as_texts(texts))))
    assert spelled([words[row] for row in np.unique(rows[rows >= 0])], texts) == found

    new = tokenizer.unknown(as_texts(texts))["token"].unique().to_list()
    assert not set(new) & set(words)
    assert WordTokenizer(as_texts(words + new)).unknown(as_texts(texts)).is_empty()
    assert set(new) <= {word for _, word in spelled(words + new, texts)}


def test_unknown_tokens_are_listed_and_counted(spellings):
    texts = as_texts(["Sci-Fi in New York", "?", "Qq-speed 在北京", "qq"])
    tokenizer = pickle.loads(pickle.dumps(spellings.contents.tokenizer))
    assert tokenizer.unknown(texts).rows() == [(0, "in"), (2, "qq"), (2, "在"), (3, "qq")]
    assert spellings.known_tokens(texts).tolist() == [2, 0, 2, 0]
    assert spellings.known_tokens("new, new") == 2
    turkish = WordTokenizer(pl.Series(["irak", "\u0131rak"]))
    assert turkish.unknown(as_texts("Irak Ev"))["token"].to_list() == ["Irak", "ev"]


def test_words_that_share_a_hash_are_told_apart():
    words = pl.Series(["cat", "dog", "Dog"])
    hits = index.StringIndex(words, fold, [index.hashes_of(["dog"] * 3)]).find(["Dog"])
    assert (hits.rows.tolist(), hits.exact.tolist()) == ([1, 2], [False, True])


def test_a_text_has_the_same_bits_in_any_batch(glove, monkeypatch):
    texts = [" ".join(random_texts(glove, 5, seed)) for seed in range(20)]
    alone = [glove.embed(text) for text in texts]
    monkeypatch.setattr(pooling, "_BLOCK_VALUES", 50 * glove.shape[1])
    assert np.array_equal(glove.embed(texts), alone)


def test_a_batch_reads_each_chunk_once(glove, large, monkeypatch):
    stored, texts, reads, read = dextro.open(large), random_texts(glove, 500, 0), [], Store.read
    monkeypatch.setattr(Store, "read", lambda *call: reads.append(call) or read(*call))
    assert stored.embed(texts) == pytest.approx(mean_rows(glove, texts), abs=1e-5)
    assert len(reads) == 10


def test_similarity_prefers_a_row_of_its_own(spellings):
    assert spellings.similarity("c++", "c") == 0
    assert spellings.similarity("New York", "new_york") == 1
    assert spellings.similarity("york, new, " * 1000, "new") == pytest.approx(0.5**0.5)
    with pytest.raises(dextro.UnknownWordError, match="no row for 'qqq zzz'"):
        spellings.similarity("new", "qqq zzz")
    with pytest.raises(dextro.InputError, match="text 2 is None"):
        spellings.embed(["new", None])


def test_one_word_is_not_a_list_of_letters(glove):
    assert glove.find("love").tolist() == [glove.words.index("love")]
    assert glove.lookup("love")[0] == pytest.approx(unit(glove[["love"]]))
    lexicon = dextro.Lexicon.from_edges([("ab", "c"), ("a", "b")])
    assert links_of(lexicon.without("ab")) == {("a", "b")}
    for flat in ("big", ["big", "large"]):
        with pytest.raises(dextro.InputError, match="list of words"):
            dextro.Lexicon.from_groups(flat)


def test_sentence_pairs_score_as_scipy_does(glove):
    left, right = random_texts(glove, 60, 1), random_texts(glove, 60, 2)
    ratings = np.random.default_rng(0).integers(6, size=60)
    cosines = np.vecdot(unit(mean_rows(glove, left)), unit(mean_rows(glove, right)))
    triples = [*zip(left, right, ratings, strict=True), ("qqq zzz", "the car", 3)]
    score = dextro.evaluate(glove, triples).scores["vectors"]["pairs"]
    assert score.value == pytest.approx(spearmanr(cosines, ratings).statistic)
    assert (score.pairs, score.total) == (60, 61)


def test_a_word_set_with_a_few_phrases_stays_a_word_set(glove):
    words = [("car", "truck", 8), ("love", "hate", 2), ("happy", "glad", 9)]
    result = dextro.evaluate(glove, {"w": [*words, ("a car", "the truck", 1)], "s": SENTENCES})
    assert [(one.pairs, one.total) for one in result.scores["vectors"].values()] == [(3, 4), (5, 5)]


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{a}\t{b}\t{s}\n"),
        ("", "main-news\theadlines\t2015\t0007\t{s}\t{a}\t{b}\n"),
        (
            "The dev split\n",
            "main-forums\tanswers\t2015\t0007\t{s}\t{a}\t{b}\tA source\tIts licence\n",
        ),
        ("index\tgenre\tsentence1\tsentence2\tscore\n", "7\tmain-news\t{a}\t{b}\t{s}\n"),
        ("", "p7\t7\t{s}\t{a}\t{b}\n"),
        ("", "news\tbbc\t7\t{a}\t{b}\t{s}\n"),
        ("", "{qa},{qb},{s}\r\n"),
        ("sentence1,sentence2,score\n", "{qa},{qb},{s}\n"),
        ("label;Sentence A;Sentence B;idx\n", "{s};{qa};{qb};7\n"),
        ("", "{qa}\t{qb}\t{s}\n"),
    ],
)
def test_every_layout_gives_the_same_sentences(header, line):
    def escaped(text):
        return '"' + text.replace('"', '""') + '"'

    lines = (line.format(a=a, b=b, s=s, qa=escaped(a), qb=escaped(b)) for a, b, s in SENTENCES)
    pairs = PairSet.read(put("set.txt", header + "".join(lines)))
    assert list(zip(pairs.left, pairs.right, pairs.ratings, strict=True)) == SENTENCES


def test_faulty_sentence_sets_get_a_plain_message(cli):
    sound = "a car,a truck,4\nthe war,my love,1\nthe man,a man,5\n"
    command = "evaluate", "sample", "--pairs"
    cli(*command, put("a.csv", sound + "a car,it costs 1,000,2\n")).refused("line 4", "quotes")
    cli(*command, put("b.csv", sound), "-l", "sample-wordnet").refused("Only word pairs")


def test_a_fit_is_gated_on_sentences_and_holds_out_their_words(cli, glove):
    with open("sts.csv", "w", newline="") as file:
        csv.writer(file).writerows(SENTENCES)
    job = "fit", "sample", "-l", put("links.txt", "car truck\nbig large\n"), "--steps", "retro"
    job += "--pairs", "sts.csv", "-o"
    scores = cli(*job, "a.zarr", "--hold-out", "sts.csv", "--json").json["scores"]["sts"]
    assert scores["before"] == pytest.approx(float(dextro.evaluate(glove, SENTENCES)))
    fitted = dextro.open("a.zarr")
    assert fitted.similarity("car", "truck") == pytest.approx(glove.similarity("car", "truck"))
    assert fitted.similarity("big", "large") > glove.similarity("big", "large") + 0.1
    floor = f"sts={scores['after'] - 0.5}"
    assert cli(*job, "b.zarr", "--floor", floor).code == 0
    upside_down = [(a, b, -rating) for a, b, rating in SENTENCES]
    with pytest.raises(dextro.GateError):
        dextro.fit(glove, steps="whiten", pairs=upside_down, floors={"pairs": 0.9})


def write_search_set(documents, queries, judgments):
    """Documents and queries are by id. A document's first word goes in its title."""
    Path("set/qrels").mkdir(parents=True)
    parts = {id: text.partition(" ") for id, text in documents.items()}
    corpus = [{"_id": id, "title": title, "text": text} for id, (title, _, text) in parts.items()]
    asked = [{"_id": id, "text": text} for id, text in queries.items()]
    for name, lines in (("corpus", corpus), ("queries", asked)):
        put(f"set/{name}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    rows = [("query-id", "corpus-id", "score"), *judgments]
    put("set/qrels/test.tsv", "".join("{}\t{}\t{}\n".format(*row) for row in rows))
    return "set"


@pytest.mark.parametrize("batch", [7, 1000])
def test_search_scores_as_scikit_learn_does(glove, monkeypatch, batch):
    monkeypatch.setattr(search, "BATCH_TEXTS", batch)
    documents, queries = random_texts(glove, 50, 1), random_texts(glove, 40, 2)
    grades = np.random.default_rng(0).choice(4, (40, 50), p=[0.7, 0.1, 0.1, 0.1])
    folder = write_search_set(
        {f"d{i}": text for i, text in enumerate(documents)},
        {"unjudged": "a car", **dict(enumerate(queries))},
        [(query, f"d{i}", grade) for (query, i), grade in np.ndenumerate(grades)],
    )
    narrow = dextro.Vectors.from_numpy(glove.words, glove.to_numpy()[:, :20])
    result = dextro.evaluate({"all": glove, "same": glove, "narrow": narrow}, search=folder)
    whole, same, part = (row["set"] for row in result.scores.values())
    for vectors, score in ((glove, whole), (narrow, part)):
        cosines = mean_rows(vectors, queries) @ unit(mean_rows(vectors, documents)).T
        each = [ndcg_score([a], [b], k=10) for a, b in zip(grades, cosines, strict=True)]
        assert score.value == pytest.approx(np.mean(each))
        assert np.ptp(score.interval) == pytest.approx(3.92 * np.std(each) / 40**0.5, rel=0.15)
    assert result.sets == ["set"] and same.change_interval == (0, 0)
    assert part.change_interval[0] < part.change == part.value - whole.value


@pytest.mark.parametrize(
    ("relevant", "expected"), [("other", 1), ("q", 1), ("far", 1 / np.log2(3))]
)
def test_a_query_finds_its_own_id_only_if_that_is_relevant(glove, monkeypatch, relevant, expected):
    monkeypatch.setattr(search, "BATCH_TEXTS", 2)
    documents = {"far": "love music", "other": "red truck", "q": "red car"}
    folder = write_search_set(documents, {"q": "red car"}, [("q", relevant, 1)])
    assert float(dextro.evaluate(glove, search=folder)) == pytest.approx(expected)


def test_unknown_texts_are_reported_and_never_matched(cli):
    judgments = [("a", "blank", 1), ("a", "gone", 1), ("b", "car", 1), ("c", "car", 2)]
    documents, queries = (
        {"blank": "qqq", "car": "a car \ud83d"},
        {"a": "car", "b": "zzz", "c": "car"},
    )
    folder = write_search_set(documents, queries, judgments)
    corpus = Path("set/corpus.jsonl")
    put("set/corpus.jsonl.gz", gzip.compress(corpus.read_bytes()))
    corpus.unlink()
    score = cli("evaluate", "sample", "--search", folder, "--json").json["sample"]["set"]
    assert (score["value"], score["known"], score["total"]) == (pytest.approx(1 / 3), 2, 3)
    assert score["search"] == {"documents": 2, "known_documents": 1, "absent_documents": 1}
    shown = cli("evaluate", "sample", "--search", folder, "--pairs", "ws353").out
    assert "ws353" in shown and "set nDCG@10" in shown and shown.count("no known token") == 2


@pytest.mark.parametrize(
    ("name", "data", "phrase"),
    [
        ("corpus.jsonl", '{"_id": "d", "text": "car"}\n\n{"_id": ', "line 3 is not JSON"),
        ("corpus.jsonl", '{"id": "d", "text": "car"}', 'line 1 needs an "_id"'),
        ("corpus.jsonl", '{"_id": null, "text": "car"}', 'line 1: the "_id"'),
        ("corpus.jsonl", '{"_id": "d", "text": ["car"]}', "must be strings"),
        ("corpus.jsonl", '{"_id": "d", "text": "car"}\n' * 2, "line 2: an earlier line"),
        ("corpus.jsonl", '{"_id": "e", "text": "car"}', "none of the relevant documents"),
        ("corpus.jsonl", "\u00a0\n", "holds no documents"),
        ("queries.jsonl", '{"_id": "q", "text": "car"}\n' * 2, "line 2: an earlier line"),
        ("queries.jsonl", '{"_id": "q", "text": "qqq"}', "knows no word"),
        ("qrels/test.tsv", "q\td\t1\nr\td\t1\n", "no query with the _id 'r'"),
        ("qrels/test.tsv", "q\td\t1\nq\td\t2\n", "line 2: an earlier row"),
        ("qrels/test.tsv", "q\t0\td\t1\n", "line 1 should hold"),
        ("qrels/test.tsv", "q\td\tyes\n", "line 1: the score is 'yes'"),
        ("qrels/test.tsv", "q\td\t0\n", "no document relevant"),
    ],
)
def test_faulty_search_sets_get_a_plain_message(cli, name, data, phrase):
    folder = write_search_set({"d": "a car"}, {"q": "truck"}, [("q", "d", 1)])
    put(f"set/{name}", data)
    cli("evaluate", "sample", "--search", folder).refused(phrase)
