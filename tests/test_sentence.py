"""Sentence models, with sentence-transformers' own loader as the judge."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import listing, put, unit
from scipy.stats import spearmanr

import dextro
from dextro.engine.read import sentence_model
from dextro.sentence.encoder import Encoder

library = pytest.importorskip("sentence_transformers")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

# Concept i is named by its own word beside any of some fillers, which a map can learn to ignore.
TOPICS, FILLERS = [f"t{i}" for i in range(60)], [f"f{i}" for i in range(6)]
GROUPS = {topic.upper(): [f"{topic} {one} {one}" for one in FILLERS] for topic in TOPICS}
MENTIONS = {names.pop(index % 6): id for index, (id, names) in enumerate(GROUPS.items())}
TEXTS = ["t1 f0 f0", "f2", "t7 t8 unheard of", "t3 " * 40]


def load(folder):
    return library.SentenceTransformer(str(folder), device="cpu")


def edit(file, **changes):
    put(file, json.dumps(json.loads(Path(file).read_text()) | changes))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A tiny random BERT, whose rows are not of length 1."""
    import torch
    from sentence_transformers import models
    from transformers import BertConfig, BertModel, BertTokenizerFast

    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "ask", "see", *TOPICS, *FILLERS]
    put(folder / "vocab.txt", "\n".join(words))
    BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), intermediate_size=32, **sizes)).save_pretrained(
        folder
    )
    modules = [
        models.Transformer(str(folder), max_seq_length=16),
        models.Pooling(32),
        models.Dense(32, 32),
    ]
    prompts = {"query": "ask ", "document": "see "}
    model = library.SentenceTransformer(
        modules=modules, device="cpu", prompts=prompts, similarity_fn_name="dot"
    )
    model.save(str(folder / "model"), create_model_card=False)
    return folder / "model"


@pytest.fixture
def model(saved):
    rows = "".join(f"{id}\t{name}\n" for id, names in GROUPS.items() for name in names)
    put("terms.tsv", f"concept\tterm\n{rows}")
    put("said.tsv", "text\tconcept\n" + "".join(f"{a}\t{b}\n" for a, b in MENTIONS.items()))
    return shutil.copytree(saved, "model")


@pytest.mark.parametrize("steps, width", [("linear", None), ("mlp", None), ("mlp", 20)])
def test_the_library_gives_the_adapters_rows_and_keeps_its_settings(model, steps, width):
    edit("model/config_sentence_transformers.json", truncate_dim=width, default_prompt_name="query")
    fitted = dextro.fit(model, "terms.tsv", steps, output="out", adapter="a.safetensors")
    before, after = load(model), load("out")
    rows = after.encode(TEXTS)
    assert rows.shape == (4, width or 32)
    assert np.abs(rows - unit(before.encode(TEXTS))).max() > 0.05
    for adapter in "out", "a.safetensors":
        mapped = dextro.Adapter.load(adapter).transform(before.encode(TEXTS))
        np.testing.assert_allclose(rows, mapped, atol=1e-4)
    np.testing.assert_allclose(fitted.embed(TEXTS), rows, atol=1e-4)
    for setting in "prompts", "default_prompt_name", "max_seq_length", "similarity_fn_name":
        assert getattr(after, setting) == getattr(before, setting)
    assert all(type(one).__module__.startswith("sentence_transformers.") for one in after)
    assert "ranks by cosine" in fitted.summary.warnings[0]


def test_a_fit_chooses_is_gated_and_is_then_current(cli, model):
    put("model/notes.env", "private")
    fit = ["fit", model, "-l", "terms.tsv", "-o", "out", "--mentions", "said.tsv"]
    fit += ["--pairs", put("rated.tsv", "".join(f"t{i}\tt{i + 1}\t{i}\n" for i in range(20)))]
    cli(*fit, "--floor", "rated=1").refused("Nothing was published", code=1)
    assert listing() == ["model", "rated.tsv", "said.tsv", "terms.tsv"]
    summary = cli(*fit, "--json").json
    names, said = summary["evidence"]["names"], summary["scores"]["said"]
    assert summary["steps"] and names["after"] > names["before"] + 0.3
    assert said["after"] > said["before"] + 0.3
    scores = dextro.evaluate([model, "out"], mentions="said.tsv", lexicon="terms.tsv").scores
    assert [one["said"].value for one in scores.values()] == [said["before"], said["after"]]
    assert f"{names['after']:.3f} after" in Path("out/README.md").read_text()
    assert "notes.env" not in listing("out")

    assert "out is up to date: a sentence model" in cli(*fit, "--adapter", "late.onnx").out
    assert os.path.exists("late.onnx")
    cli(*fit, "--floor", "rated=1").refused("left as it is", code=1)
    cli(*fit, "--steps", "mlp").refused("--overwrite")
    assert "every file is whole" in cli("inspect", "out", "--verify").out
    again = dextro.fit(dextro.open("out"), "terms.tsv", "linear")
    assert len(load(again.folder.location.url)) == len(load("out")) + 2


def test_with_no_evidence_there_is_no_map(model):
    fitted = dextro.fit(model, {"t1": ["t2"]}, output="out")
    assert not fitted.summary.steps and "--steps mlp" in fitted.summary.warnings[0]
    np.testing.assert_array_equal(load("out").encode(TEXTS), load(model).encode(TEXTS))


def test_links_pull_and_antonyms_push(model):
    before = dextro.open(model)
    after = dextro.fit(model, {"t1": ["t2"]}, "mlp", antonyms={"t3": ["t4"]})
    assert after.similarity("t1", "t2") > before.similarity("t1", "t2")
    assert after.similarity("t3", "t4") < 0.5 < before.similarity("t3", "t4")


def test_a_stopped_fit_keeps_its_batches_and_gives_the_same_model(model, monkeypatch):
    monkeypatch.setattr(sentence_model, "_BATCH_TEXTS", 100)
    whole = dextro.fit(model, "terms.tsv", "linear", output="whole", workers=2).summary
    counts, encode = [], Encoder.__call__

    def counting(self, texts):
        counts.append(len(texts))
        if len(counts) == 3:
            raise KeyboardInterrupt
        return encode(self, texts)

    monkeypatch.setattr(Encoder, "__call__", counting)
    with pytest.raises(KeyboardInterrupt):
        dextro.fit(model, "terms.tsv", "linear", output="out", workers=1)
    assert not os.path.exists("out")
    resumed = dextro.fit(model, "terms.tsv", "linear", output="out", workers=1).summary
    assert (resumed.status, resumed.checksum) == ("resumed", whole.checksum)
    assert counts.count(100) == 4


def test_embed_link_and_evaluate_agree_with_the_library(cli, model):
    oracle = load(model)
    pl.DataFrame({"text": [*TEXTS, " "]}).write_csv("texts.csv")
    assert cli("embed", model, "texts.csv", "-o", "rows.npy", "--json").json["empty"] == 1
    np.testing.assert_allclose(np.load("rows.npy"), [*oracle.encode(TEXTS), [0] * 32], atol=1e-5)
    assert "up to date" in cli("embed", model, "texts.csv", "-o", "rows.npy").out

    singles = dextro.Lexicon.from_groups({topic: [topic] for topic in TOPICS})
    nearest = (unit(oracle.encode(TEXTS)) @ unit(oracle.encode(TOPICS)).T).argmax(axis=1)
    expected = [TOPICS[index] for index in nearest]
    dextro.link(model, "texts.csv", singles, "links.csv")
    assert pl.read_csv("links.csv")["match_concept"].to_list() == [*expected, None]
    assert [one.concept for (one,) in dextro.Linker(model, singles).link(TEXTS)] == expected

    left, right = TOPICS[:20], list(MENTIONS)[:20]
    put("rated.tsv", "".join(f"{left[i]}\t{right[i]}\t{i}\n" for i in range(20)))
    cosines = np.vecdot(unit(oracle.encode(left)), unit(oracle.encode(right)))
    score = cli("evaluate", model, "--pairs", "rated.tsv", "--json").json["model"]["rated"]
    assert score["value"] == pytest.approx(spearmanr(cosines, range(20))[0], abs=1e-5)


def test_a_search_uses_the_models_prompts(model):
    os.makedirs("set/qrels")
    queries = list(MENTIONS)
    for name, texts in ("corpus", TOPICS), ("queries", queries):
        ids = [f"{name[0]}{i}" for i in range(60)]
        pl.DataFrame({"_id": ids, "text": texts}).write_ndjson(f"set/{name}.jsonl")
    judged = "".join(f"q{i}\tc{i}\t1\n" for i in range(60))
    put("set/qrels/test.tsv", f"query-id\tcorpus-id\tscore\n{judged}")
    oracle = load(model)
    cosines = unit(oracle.encode_query(queries)) @ unit(oracle.encode_document(TOPICS)).T
    ahead = (cosines > cosines.diagonal()[:, None]).sum(axis=1)
    expected = np.mean((ahead < 10) / np.log2(ahead + 2))
    assert float(dextro.evaluate(model, search="set", bootstrap=0)) == pytest.approx(expected)


def test_a_cluster_gives_the_same_results(model):
    from distributed import Client

    def results(name, **where):
        fitted = dextro.fit(model, "terms.tsv", "linear", output=name, **where)
        linked = dextro.link(name, "said.tsv", "terms.tsv", f"{name}.csv", **where)
        return fitted.summary.checksum, linked.checksum

    here = results("here")
    options = {"processes": False, "n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with Client(**options, protocol="tcp", dashboard_address=None, set_as_default=False) as client:
        assert results("there", scheduler=client) == here


@pytest.mark.parametrize(
    "arguments, phrase",
    [
        ("neighbors model t1", "needs a table of words"),
        ("convert model out.zarr", "needs a table of words"),
        ("tune model -l terms.tsv --mentions said.tsv", "needs a table of words"),
        ("report model model", "needs a table of words"),
        ("embed model said.tsv -o out.npy --limit 5", "--limit does not apply"),
        ("fit model -o out", "needs a lexicon"),
        ("fit model -l terms.tsv -o out.zarr", "written as a folder"),
        ("fit model -l terms.tsv -o model --overwrite", "would overwrite the input"),
        ("fit model -l terms.tsv -o model/inner", "would overwrite the input"),
        (
            "fit model -l terms.tsv -o out --adapter model/model.safetensors --overwrite",
            "the input",
        ),
        ("fit model -l terms.tsv -o out --steps retro", "linear or mlp"),
        ("fit model -l terms.tsv -o out --add-words", "--add-words does not apply"),
        ("fit model -l terms.tsv -o out --floor neighbors-kept=0.5", "Remove the floor"),
        ("fit model -l terms.tsv -o out --memory 500MiB", "Pass --memory"),
    ],
)
def test_what_makes_no_sense_is_refused(cli, model, arguments, phrase):
    cli(*arguments.split()).refused(phrase)
    assert listing() == ["model", "said.tsv", "terms.tsv"]


@pytest.mark.parametrize("folder", ["model", "model/2_Dense"])
def test_weights_in_a_pickle_are_refused(cli, model, folder):
    os.rename(f"{folder}/model.safetensors", f"{folder}/pytorch_model.bin")
    cli("evaluate", model).refused(folder, "only in pytorch_model.bin")


@pytest.mark.parametrize(
    "file, change, phrase",
    [
        ("config.json", {"auto_map": {"AutoModel": "own.Model"}}, "auto_map"),
        ("2_Dense/config.json", {"activation_function": "own.Swish"}, "own.Swish"),
        ("config_sentence_transformers.json", {"model_type": "SparseEncoder"}, "SparseEncoder"),
        ("modules.json", {"type": "own.Dense"}, "runs no code"),
        ("modules.json", {"path": "../elsewhere"}, "outside its folder"),
        ("1_Pooling/config.json", {"pooling_mode": "unheard of"}, "could not load"),
    ],
)
def test_a_model_that_is_not_stock_is_refused(cli, model, file, change, phrase):
    if file == "modules.json":
        *first, last = json.loads(Path(model, file).read_text())
        put(f"model/{file}", json.dumps([*first, last | change]))
    else:
        edit(f"model/{file}", **change)
    cli("fit", model, "-l", "terms.tsv", "-o", "out").refused(phrase)


def test_a_missing_library_is_named(model):
    script = (
        "import sys; sys.modules['sentence_transformers'] = None; import dextro.cli as c; c.main()"
    )
    ran = subprocess.run([sys.executable, "-c", script, "evaluate", model], capture_output=True)
    assert ran.returncode == 2 and b"pip install '.[sentence]'" in ran.stderr


def test_real_minilm_learns_real_synonyms():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        before = dextro.open(name)
    except dextro.InputError:
        if os.environ.get("CI"):
            raise
        pytest.skip("all-MiniLM-L6-v2 could not be downloaded")
    groups = [
        ["heart attack", "myocardial infarction"],
        ["hives", "urticaria"],
        ["itch", "pruritus"],
    ]
    dextro.fit(
        name, dextro.Lexicon.from_groups(dict(zip("ABC", groups, strict=True))), "mlp", output="out"
    )
    after = load("out")
    for pair in groups:
        assert np.vecdot(*after.encode(pair)) > before.similarity(*pair) + 0.05
    others = ["A man plays the guitar.", "Shares fell sharply.", "The cat sleeps."]
    assert np.vecdot(after.encode(others), before.embed(others)).min() > 0.8
