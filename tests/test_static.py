"""Static models and plain safetensors, with model2vec and sentence-transformers as the judges."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import tokenizers
import torch
from helpers import listing, put, same_bits, unit
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import implementations

import dextro
from dextro import Lexicon
from dextro.budget import Budget
from dextro.evaluation.pairs import PairSet
from dextro.evaluation.splits import Sets
from dextro.evaluation.watched import Watched
from dextro.files import hub
from dextro.files.paths import locate
from dextro.jobfile import format_job, read_job
from dextro.report.control import whitened

TEXTS = ["A red car", "the unbelievable bobcat, and its cat", "café ☃ prices", "car"]
GROUPS = [["red car", "crimson automobile"], ["old boat", "ancient ship"], ["cat", "feline animal"]]
KINDS = {
    "wordpiece": implementations.BertWordPieceTokenizer,
    "bytes": implementations.ByteLevelBPETokenizer,
    "unigram": implementations.SentencePieceUnigramTokenizer,
}


def tokenizer_of(kind, words):
    trained, unknown = KINDS[kind](), {"unk_token": "<unk>"} if kind == "unigram" else {}
    trained.train_from_iterator(words[:800] + ["cat car"] * 50, 400, show_progress=False, **unknown)
    return tokenizers.Tokenizer.from_str(trained.to_str())


def table_for(tokenizer):
    return np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), 24)).astype("f4")


def loaders(folder):
    folder = os.path.abspath(folder)
    return StaticModel.from_pretrained(folder), SentenceTransformer(folder, device="cpu")


@pytest.fixture(scope="module")
def model(glove, tmp_path_factory):
    tokenizer, folder = (
        tokenizer_of("wordpiece", glove.words),
        tmp_path_factory.mktemp("m") / "model",
    )
    StaticModel(table_for(tokenizer), tokenizer, normalize=False, max_length=99).save_pretrained(
        folder
    )
    (folder / "README.md").write_text("---\ntags: [a]\nlicense: mit\n---\n")
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_texts_get_model2vecs_rows_and_whole_words_their_names(glove, kind):
    tokenizer = tokenizer_of(kind, glove.words)
    theirs = StaticModel(table_for(tokenizer), tokenizer, normalize=False)
    theirs.save_pretrained("model")
    ours = dextro.open("model")
    np.testing.assert_allclose(ours.embed(TEXTS), theirs.encode(TEXTS), atol=1e-5)
    whole = [word for word in ours.words if word.isalpha()]
    assert "cat" in whole and len(set(ours.words)) == len(theirs.tokens)
    np.testing.assert_allclose(ours[whole], theirs.encode(whole), atol=1e-6)
    rows = unit(theirs.encode(["CAT", "bobcats"]))
    np.testing.assert_allclose(ours.lookup(["CAT", "bobcats"])[0], rows, atol=1e-5)
    assert not ours.embed(["", "  "]).any()


def test_a_fit_is_written_back_for_both_libraries(cli, model):
    put("terms.txt", "".join(", ".join(group) + "\n" for group in GROUPS))
    job = ["fit", model, "--groups", "terms.txt", "-o", "taught-v1.5"]
    assert cli(*job, "--json").json["steps"] == ["compose"]
    ours, before = dextro.open("taught-v1.5"), dextro.open(model)
    assert ours.similarity(*GROUPS[0]) > before.similarity(*GROUPS[0]) + 0.2
    assert ours.fitted_by == "terms"
    static, sentence = loaders("taught-v1.5")
    known = TEXTS[:2]  # sentence-transformers counts the unknown token in.
    np.testing.assert_allclose(static.encode(TEXTS), ours.embed(TEXTS), atol=1e-5)
    np.testing.assert_allclose(sentence.encode(known[:1]), ours.embed(known[:1]), atol=1e-5)
    assert static.max_length == 99

    card = Path("taught-v1.5/README.md").read_text()
    assert "license: mit" in card and "`terms.txt`" in card and str(model.parent) not in card
    assert "up to date" in cli(*job).out
    cli(*job, "--rounds", 2).refused("--overwrite")
    cli(*job, "--add-words", "--overwrite").refused("tokenizer of its own")
    cli(*job, "--limit", 5, "--overwrite").refused("--limit")
    for inside in (model, model / "inner"):
        cli(*job[:-1], inside, "--overwrite").refused("would overwrite the input")
    assert listing() == ["taught-v1.5", "terms.txt"]


def test_a_store_keeps_the_tokenizer(cli, model):
    store, lexicon = dextro.convert(model, "model.zarr"), Lexicon.from_groups(GROUPS)
    assert (store.embed(TEXTS) == dextro.open(model).embed(TEXTS)).all()
    fitted = dextro.fit("model.zarr", lexicon, output="fitted.zarr")
    assert same_bits(fitted, dextro.fit(model, lexicon))
    assert cli("convert", "fitted.zarr", "again", "--format", "model2vec").code == 0
    np.testing.assert_allclose(
        loaders("again")[0].encode(TEXTS), unit(fitted.embed(TEXTS)), atol=1e-5
    )
    assert cli("embed", "again", put("texts.txt", "\n".join(TEXTS)), "-o", "rows.npy").code == 0
    assert (np.load("rows.npy") == fitted.embed(TEXTS)).all()


def test_weights_and_a_mapping_are_folded_in(glove):
    tokenizer, random = tokenizer_of("wordpiece", glove.words), np.random.default_rng(0)
    count, shared = tokenizer.get_vocab_size(), random.integers(-99, 99, (16, 8), np.int8)
    parts = {
        "weights": random.random(count, "f4"),
        "token_mapping": random.integers(16, size=count),
    }
    theirs = StaticModel(shared, tokenizer, normalize=True, **parts)
    theirs.save_pretrained("small")
    dextro.convert("small", "plain")
    assert list(safetensors.numpy.load_file("plain/model.safetensors")) == ["embeddings"]
    for loaded in loaders("plain"):
        np.testing.assert_allclose(loaded.encode(TEXTS[:1]), theirs.encode(TEXTS[:1]), atol=1e-5)


@pytest.mark.parametrize("nested", [False, True])
def test_sentence_transformers_own_layouts(glove, nested):
    tokenizer = tokenizer_of("bytes", glove.words)
    module = StaticEmbedding(tokenizer, table_for(tokenizer))
    theirs = SentenceTransformer(modules=[module], device="cpu", prompts={"query": "q: "})
    theirs.save("theirs", create_model_card=False)
    if nested:
        os.mkdir("theirs/0_StaticEmbedding")
        for name in ("model.safetensors", "tokenizer.json"):
            shutil.move(f"theirs/{name}", "theirs/0_StaticEmbedding")
    dextro.convert("theirs", "ours")
    static, sentence = loaders("ours")
    for loaded in (static, sentence):
        np.testing.assert_allclose(loaded.encode(TEXTS), theirs.encode(TEXTS), atol=1e-5)
    assert sentence.prompts["query"] == "q: "


def test_word_vectors_become_a_model(glove):
    texts = ["A red Car, and the zzzq boat.", "water"]
    dextro.convert(glove, "model", format="model2vec")
    for loaded in loaders("model"):
        np.testing.assert_allclose(loaded.encode(texts), unit(glove.embed(texts)), atol=1e-5)
    assert dextro.open("model").words == [*glove.words, "[UNK]"]

    cased = dextro.Vectors.from_numpy(["US", "us", 'a"\\', "हिन्दी"], np.eye(4))
    dextro.convert(cased, "cased", format="model2vec")
    np.testing.assert_allclose(
        loaders("cased")[0].encode(["US", "us", "हिन्दी"]), np.eye(4)[[0, 1, 3]]
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: os.rename("m/model.safetensors", "m/pytorch_model.bin"), "never loads pickled"),
        (lambda: os.truncate("m/model.safetensors", 5000), "cut short"),
        (lambda: put("m/model.safetensors", "version https://git-lfs"), "no safetensors header"),
        (lambda: put("m/tokenizer.json", "{}"), "not a tokenizer"),
        (lambda: put("m/modules.json", "[{"), "not valid JSON"),
        (lambda: save({"embeddings": np.ones((3, 2), "f4")}), "a row for each"),
        (lambda: save({"encoder.layer": np.ones((3, 2), "f4")}), "not a static model"),
    ],
)
def test_a_damaged_model_is_named(cli, model, damage, message):
    shutil.copytree(model, "m")
    damage()
    cli("convert", "m", "out.zarr").refused(message)
    assert listing() == ["m"]


def save(tensors):
    safetensors.numpy.save_file(tensors, "m/model.safetensors")


def test_plain_safetensors(cli, glove):
    assert same_bits(dextro.convert(glove, "a.safetensors"), glove)
    assert (safetensors.numpy.load_file("a.safetensors")["embeddings"] == glove.to_numpy()).all()
    put("b.words", "x\ny\nz\n")
    for rows in (torch.randn(3, 4).half(), torch.randn(3, 4).bfloat16()):
        safetensors.torch.save_file({"any": rows}, "b.safetensors", {"format": "pt"})
        assert (dextro.open("b.safetensors").to_numpy() == rows.float().numpy()).all()
    safetensors.torch.save_file({"a": rows, "b": rows + 1}, "b.safetensors")
    cli("convert", "b.safetensors", "c.txt").refused("one matrix", "'a', 'b'")


def test_a_hub_name_is_fetched_but_a_mistyped_path_never_is(cli, model, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, **_: asked.append(name) or str(model)
    )
    hub.fetch_model.cache_clear()
    assert cli("convert", "someone/static-v1.5", "out").code == 0 and same_bits("out", model)
    os.mkdir("data")
    for path in ("data/vectors", "secret/vectors.txt", "./a/b", "a/b/c"):
        cli("convert", path, "b.zarr").refused("does not exist")
    assert asked == ["someone/static-v1.5"]
    assert json.loads(Path("out/dextro.json").read_text())["files"]


def test_a_job_file_may_name_a_model_on_the_hub():
    os.makedirs("jobs/data")
    for name, is_name in (("someone/static-v1.5", True), ("data/vectors", False)):
        job = read_job(put("jobs/job.toml", f'vectors = "{name}"\noutput = "models/out"'))
        assert job["vectors"] == (name if is_name else os.path.abspath(f"jobs/{name}"))
        assert job["output"] == os.path.abspath("jobs/models/out")
    written = format_job({"vectors": "someone/static-v1.5", "steps": []}, locate("jobs/job.toml"))
    assert written == 'vectors = "someone/static-v1.5"\n'


def test_tune_and_the_report_s_control_read_pairs_with_the_tokenizer(model):
    vectors, pairs = dextro.open(model), PairSet.read("ws353")
    watched = Watched(vectors, [Sets([pairs], [])], [], Budget())
    (scores,) = watched.scores(vectors.unit_rows(watched.rows))
    assert scores["ws353"] == pytest.approx(dextro.evaluate(vectors, pairs)["ws353"], abs=1e-4)
    control, fitted = whitened(vectors), dextro.fit(vectors, steps="whiten")
    assert control.similarity(*TEXTS[:2]) == pytest.approx(fitted.similarity(*TEXTS[:2]), abs=1e-3)


def test_a_missing_library_is_named(cli, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    cli("convert", model, "a.zarr").refused("pip install '.[models]'")
