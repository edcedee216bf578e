"""Mentions: reading them, their scores, and the gate, the report and `tune` on them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import put, unit
from sklearn.metrics import label_ranking_average_precision_score, top_k_accuracy_score

import dextro
from dextro.evaluation.gate import Gate
from dextro.evaluation.mentions import MentionSet, as_mention_sets
from dextro.evaluation.splits import Sets
from dextro.files.catalog import SAMPLE
from dextro.progress import silent
from dextro.steps.compose import Compose
from dextro.steps.recipes import resolve
from dextro.text.catalogue import MIX

WORDS = ["car", "auto", "dog", "hound", "fast", "tea"]
ROWS = np.array([[1, 0, 0], [1, 0.1, 0], [0, 1, 0], [0.1, 1, 0], [0, 0, 0.2], [0, 0, 1]], "f4")
CONCEPTS = {"C1": ["fast car"], "C2": ["fast dog"], "C3": ["tea"]}
MENTIONS = [("auto", "C1"), ("hound", "C9|C2"), ("dog", "C1"), ("qqq", "C3"), ("tea", "C9")]
TERMS = "concept\tterm\n" + "".join(f"{id}\t{name}\n" for id, (name,) in CONCEPTS.items())
TABLE = "text\tconcept\n" + "".join(f"{text}\t{concept}\n" for text, concept in MENTIONS)


@pytest.fixture
def tiny():
    put("terms.tsv", TERMS), put("m.tsv", TABLE)
    return dextro.convert((WORDS, ROWS), "tiny.txt")


@pytest.fixture(scope="module")
def terms():
    """A part of the sample's concepts, and the mentions of those."""
    table = pl.read_csv(gzip.decompress((SAMPLE / "terms.tsv.gz").read_bytes()), separator="\t")
    listed = MentionSet.read("sample-mentions")
    pairs = [one for one in zip(listed.texts, listed.concepts, strict=True) if "|" not in one[1]]
    wanted = {concept for _, concept in pairs[:240]} | set(table["concept"].gather_every(40))
    groups = {}
    for concept, term in table.filter(pl.col("concept").is_in(wanted)).rows():
        groups.setdefault(concept, []).append(term)
    return groups, pairs[:240]


def test_every_mention_counts_and_the_gaps_are_reported(cli, tiny):
    arguments = "evaluate", "tiny.txt", "--mentions", "m.tsv", "-l", "terms.tsv"
    score = cli(*arguments, "--json").json["tiny.txt"]["m"]
    assert (score["value"], score["total"], score["known"], score["absent"]) == (0.4, 5, 4, 1)
    assert score["at_5"]["value"] == 0.6
    assert score["reciprocal_rank"]["value"] == pytest.approx((1 + 1 + 1 / 2) / 5)
    shown = " ".join(cli(*arguments).out.split())
    assert "m accuracy at 1 5/5 0.400" in shown and "ws353" not in shown
    assert "with no known token 1 with no concept in the lexicon 1" in shown


def test_scores_agree_with_scikit_learn(glove, terms):
    groups, pairs = terms
    mentions = unit(glove.embed([text for text, _ in pairs]))
    best, embedded = [], unit(glove.embed([name for names in groups.values() for name in names]))
    for rows in np.split(embedded, np.cumsum(list(map(len, groups.values())))[:-1]):
        mixed = unit((1 - MIX) * rows + MIX * unit(rows.mean(axis=0, keepdims=True)))
        best.append((mentions @ mixed.T).max(axis=1))
    cosines, labels = np.array(best).T, np.arange(len(groups))
    right = np.array([list(groups).index(concept) for _, concept in pairs])
    result = dextro.evaluate(glove, mentions=pairs, lexicon=dextro.Lexicon.from_groups(groups))
    (score,) = result.scores[glove.name].values()
    for k, value in {1: result["mentions"], 5: score.at_5.value}.items():
        assert value == pytest.approx(top_k_accuracy_score(right, cosines, k=k, labels=labels))
    expected = label_ranking_average_precision_score(right[:, None] == labels, cosines)
    assert score.reciprocal_rank.value == pytest.approx(expected, abs=1e-3)
    margin = 1.96 * np.sqrt(score.value * (1 - score.value) / len(pairs))
    assert score.interval == pytest.approx((score.value - margin, score.value + margin), abs=0.012)


def test_changes_are_paired(tiny):
    scores = dextro.evaluate({"a": tiny, "b": tiny}, mentions="m.tsv", lexicon="terms.tsv").scores
    for score in (first := scores["b"]["m"], first.at_5, first.reciprocal_rank):
        assert score.change_interval == (0, 0) and score.interval[0] < score.interval[1]


@pytest.mark.parametrize(
    "text",
    [
        'text,concept\n"a, b",X:0001|X:0002\n=c,X:0003\n',
        "\ufeffTitle\r\n\r\nConcept ID;Mention;n\r\nX:0001 | X:0002;a, b;\r\n;;\r\nX:0003;'=c;x",
        "id\ttext\tconcept\n1\ta, b\tX:0001|X:0002\nid\ttext\tconcept\n2\t=c\tX:0003\n",
        "a, b\tX:0001|X:0002\n=c\tX:0003\n",
        "X:0001|X:0002\ta, b\nX:0003\t=c\n",
    ],
)
def test_tables_as_people_save_them(text):
    read = MentionSet.read(put("m.csv", text))
    assert read.texts.to_list() == ["a, b", "=c"]
    assert read.right_ids().rows() == [(0, "X:0001"), (0, "X:0002"), (1, "X:0003")]


def test_mentions_from_python():
    columns = {"concept": ["A|B", "7"], "text": ["one", "two"]}
    given = [("one", ["A", "B"]), ("two", 7)], {"one": "A|B", "two": "7"}
    sets = as_mention_sets([*given, pd.DataFrame(columns), pl.DataFrame(columns)])
    assert len({one.name for one in sets}) == 4
    for one in sets:
        assert one.texts.to_list() == ["one", "two"]
        assert one.right_ids().rows() == [(0, "A"), (0, "B"), (1, "7")]
    for faulty in ([], {"one": None}, {"one": []}, [("one", "A", 1)], {"one": float("nan")}):
        with pytest.raises(dextro.InputError):
            dextro.evaluate("sample", mentions=faulty, lexicon={"a": "b"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text,concept\nauto,D1\n", "none of its concepts, such as 'D1'. Its ids are like 'C1'"),
        ("text,concept\nauto,C1\nhound,\n", "line 3 needs a text and a concept"),
        ("text,concept\nauto,C1,C2\n", "line 2 has 3 cells, not 2"),
        ("what,which\nauto,C1\n", "needs a header"),
        ("text,concept\n", "no mentions"),
    ],
)
def test_faulty_mentions_are_refused_before_the_vectors_are_opened(cli, text, message):
    files = "--mentions", put("m.csv", text), "-l", put("terms.tsv", TERMS)
    cli("evaluate", "absent.txt", *files).refused(message)


def test_mentions_need_a_lexicon_and_room(cli, tiny):
    cli("evaluate", "tiny.txt", "--mentions", "m.tsv").refused("-l")
    terms = dextro.Lexicon.from_groups(CONCEPTS)
    with pytest.raises(dextro.InputError, match=r"too small for linking to 3 names"):
        dextro.evaluate(tiny, mentions="m.tsv", lexicon=terms, memory="210MiB")
    gate = Gate.build(None, None, silent, "m.tsv", [terms], memory="210MiB")
    with pytest.raises(dextro.InputError, match=r"too small for linking to 3 names"):
        gate(None, tiny.contents, None)


def test_groups_go_by_their_first_name_beside_word_pairs(cli, tiny):
    files = "--groups", put("g.txt", "car auto\ndog hound\n"), "--mentions"
    files += (put("g.csv", "text,concept\nfast hound,dog\nfast auto,dog\n"), "--pairs")
    files += (put("p.txt", "car auto 9\ndog hound 8\ncar tea 1\n"),)
    scores = cli("evaluate", "tiny.txt", *files, "--json").json["tiny.txt"]
    assert scores["g"]["value"] == 0.5 and scores["p"]["by_lexicon"]["both"][1] == 2


def test_the_report_lists_what_was_gained_and_lost(cli, tiny, monkeypatch):
    monkeypatch.setattr("dextro.report.page.draw_neighbors", lambda *given: None)
    rows = np.vstack([ROWS, ROWS[5]])  # An added row, and an `auto` that has become a dog.
    rows[1] = ROWS[3]
    dextro.convert(([*WORDS, "qqq"], rows), "after.zarr")
    put("m.tsv", TABLE.replace("auto", "<auto>"))
    files = "--mentions", "m.tsv", "-l", "terms.tsv", "--words", "qqq"
    assert cli("report", "tiny.txt", "after.zarr", *files).code == 0
    gained, lost = Path("report.html").read_text("utf-8").split("</details>")[:2]
    assert "1 gained" in gained and "1 lost" in lost and "which count as wrong: 1." in gained
    assert gained.rindex("qqq") < gained.index("no match") < gained.index('"up">tea')
    assert lost.index("&lt;auto&gt;") < lost.index('"up">fast car') < lost.index('"down">fast dog')
    cli("report", "tiny.txt", "after.zarr", *files, "-o", "m.tsv", "--overwrite").refused(
        "would overwrite"
    )


@pytest.fixture
def narrow(glove, terms):
    """Files of narrow vectors, concepts, and two sets of mentions."""
    groups, pairs = terms
    dextro.Lexicon.from_groups(groups).write("terms.tsv", "concepts")
    for name, part in {"dev.csv": pairs[:120], "test.csv": pairs[120:]}.items():
        pl.DataFrame(part, ["text", "concept"], orient="row").write_csv(name)
    dextro.convert((glove.words, glove.to_numpy()[:, :24]), "in.zarr")


def accuracy(vectors, lexicon="terms.tsv"):
    return float(dextro.evaluate(vectors, mentions="test.csv", lexicon=lexicon, bootstrap=0))


def test_the_gate_on_mentions(cli, narrow):
    job = 'vectors = "in.zarr"\nlexicons = "terms.tsv"\nmentions = "test.csv"\nadd_words = true\n'
    fit = "fit", "--config", put("job.toml", job), "--steps", "compose:steps=30", "-o"
    cli(*fit, "out.zarr", "--floor", "test=0.99").refused("under its floor of 0.99", code=1)
    assert not Path("out.zarr").exists()
    scores = cli(*fit, "out.zarr", "--floor", "test=0.1", "--json").json["scores"]["test"]
    counts = {"pairs": 120, "total": 120, "counts": "mentions"}
    assert scores == {"before": accuracy("in.zarr"), "after": accuracy("out.zarr")} | counts
    cli(*fit, "test.csv", "--overwrite").refused("would overwrite")
    cli(*fit, "new.zarr", "--floor", "other=0.1").refused("the sets are: test")


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr(Compose, "grid", {"rate": (0.04,)})
    monkeypatch.setattr(Compose, "steps_for", lambda self, terms: 10)
    monkeypatch.setattr("dextro.evaluation.tuning._MOVES", resolve("whiten,retro:1,compose"))


def test_tune_measures_what_fit_and_evaluate_give(narrow, short_search):
    found = dextro.tune("in.zarr", "terms.tsv", mentions="dev.csv", test="test.csv", max_steps=2)
    assert found.tradeoffs["input"].held_out == {"test": accuracy("in.zarr")}
    kinds = {tuple(step.name for step in trial.steps): trial for trial in found.trials[1:]}
    assert ("retro",) in kinds and any(len(kind) == 2 and "compose" in kind for kind in kinds)
    for trial in kinds.values():
        fitted = dextro.fit("in.zarr", "terms.tsv", trial.steps)
        assert trial.held_out["test"] == accuracy(fitted), str(trial)


def test_tune_on_a_lexicon_of_phrases_alone(cli, narrow, terms, short_search):
    groups = {id: [f"{name} thing" for name in names] for id, names in terms[0].items()}
    dextro.Lexicon.from_groups(groups).write("phrases.tsv", "concepts")
    tune = "tune", "in.zarr", "-l", "phrases.tsv", "--mentions", "dev.csv", "--max-steps", 2
    found = cli(*tune, "--test", "test.csv", "ws353", "--json").json["tradeoffs"]
    assert found["default"]["held_out"]["test"] == accuracy(
        dextro.fit("in.zarr", "phrases.tsv"), "phrases.tsv"
    )
    fit = "fit", "--config", "job.toml", "--mentions", "test.csv", "--pairs", "ws353", "--json"
    scores = {name: score["after"] for name, score in cli(*fit).json["scores"].items()}
    assert scores == pytest.approx(found["best"]["held_out"], abs=1e-3)
    cli(*tune, "--test", "dev.csv", "-o", "other.toml").refused("0 mentions to tune on")


def test_no_text_is_both_tuned_and_reported_on():
    texts = [f"text {number}" for number in range(150)]
    mentions = MentionSet.of((text, "C") for text in texts + [one.upper() for one in texts[:30]])
    parts = Sets([], [mentions]).split(Sets([], []), seed=0)
    dev, held = (part.mentions[0].texts.str.to_lowercase() for part in parts)
    assert set(dev).isdisjoint(held) and len(dev) + len(held) == 180 and 60 <= len(held) < 90


def test_the_sample_mentions_are_not_among_the_sample_terms():
    names = {name for one in dextro.Lexicon.read("sample-terms").concepts() for name in one.names}
    assert names.isdisjoint(MentionSet.read("sample-mentions").texts)
