"""spaCy pipelines in and out. spaCy builds them, and its own loader judges the results."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import listing, put, same_bits, unit
from hypothesis import given
from hypothesis import strategies as st

import dextro
from dextro.engine.write import to_folder
from dextro.files.location import Location
from dextro.formats.spacy.ids import SYMBOLS, ids_of
from dextro.formats.spacy.pipeline import installed_pipeline

spacy = pytest.importorskip("spacy")

SHARED = {"auto-mobile": "car", "Car": "car", "ice cream": "food", "straße\n": "road"}
TEXT = "The big car stopped on the road near a number of houses"


@pytest.fixture(scope="module")
def built(glove, tmp_path_factory):
    """As in the real ones, the rows are not in the keys' order. The last row has no key."""
    folder, nlp = tmp_path_factory.mktemp("pipelines"), spacy.blank("en")
    rows = np.random.default_rng(0).permutation(len(glove))
    data = np.ones((len(glove) + 1, glove.to_numpy().shape[1]), np.float32)
    data[rows] = glove.to_numpy()
    data[:, 0] = -0.0
    nlp.vocab.vectors = vectors = spacy.vectors.Vectors(data=data)
    row_of = dict(zip(glove.words, rows, strict=True))
    for word, row in (row_of | {word: row_of[other] for word, other in SHARED.items()}).items():
        vectors.add(nlp.vocab.strings.add(word), row=row)
    nlp.to_disk(folder / "plain")
    small = {"width": 8, "depth": 1, "embed_size": 50, "pretrained_vectors": True}
    tagger = nlp.add_pipe("tagger", config={"model": {"tok2vec": small}})
    for label in "ABC":
        tagger.add_label(label)
    example = spacy.training.Example.from_dict(nlp.make_doc("a car"), {"tags": ["A", "B"]})
    tagger.initialize(lambda: [example], nlp=nlp)
    nlp.update([example])
    nlp.to_disk(folder / "tagger")
    return folder


@pytest.fixture
def plain(built):
    return shutil.copytree(built / "plain", Path("plain"))


@pytest.fixture
def pair():
    return put("pair.txt", "big small\n")


def vectors_in(folder):
    return spacy.vocab.Vocab().from_disk(Path(folder) / "vocab").vectors


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    found = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return {name: data for name, data in found.items() if name != "dextro.json"}


def changed_files(one, other):
    one, other = files_in(one), files_in(other)
    return {name for name in one | other if one.get(name) != other.get(name)}


@given(st.lists(st.text(max_size=40), min_size=1))
def test_ids_are_spacys(words):
    words += ["number", "x" * 8000, "a\0", "\0" * 8]
    assert ids_of(pl.Series(words)).tolist() == list(map(spacy.strings.get_string_id, words))


def test_symbols_are_spacys():
    assert {name: number for number, name in enumerate(SYMBOLS)} == spacy.symbols.IDS


def test_every_key_is_a_word_in_the_keys_order(built, glove):
    opened, theirs = dextro.open(built / "plain"), vectors_in(built / "plain")
    assert opened.words == [*glove.words, *SHARED] and "number" in opened.words
    assert opened.to_numpy().tobytes() == np.array([theirs[w] for w in opened.words]).tobytes()
    assert dextro.open(built / "plain", limit=7).words == glove.words[:7]


@pytest.mark.parametrize("recast", [np.float64, np.asfortranarray])
def test_other_matrices_are_read_and_converted_exactly(built, plain, recast):
    with open("plain/vocab/vectors", "wb") as file:
        np.save(file, recast(vectors_in(built / "plain").data))
    assert same_bits(plain, built / "plain")
    dextro.convert(plain, "copy")
    assert not changed_files(plain, "copy")


def test_a_fit_keeps_components_keys_and_untaught_rows(built, cli):
    job = ["fit", built / "tagger", "-l", "sample-synonyms", "-o", "out", "--json"]
    assert "(tagger)" in cli(*job).json["reason"]
    assert changed_files(built / "tagger", "out") == {"vocab/vectors"}
    old, nlp = vectors_in(built / "tagger"), spacy.load("out")
    assert all(token.tag_ for token in nlp(TEXT))
    by_word = dextro.fit(built / "tagger", "sample-synonyms", preset="local")
    taught = {old.find(key=by_word.words[row]) for row in by_word.contents.fitted.core_rows}
    moved = (nlp.vocab.vectors.data.view("u4") != old.data.view("u4")).any(axis=1)
    assert len(taught) / 2 < moved.sum() and set(np.flatnonzero(moved)) <= taught
    found = [token.vector for token in nlp("big number")]
    np.testing.assert_allclose(found, by_word[["big", "number"]], atol=1e-6)
    assert cli(*job).json["status"] == "current"


def test_a_map_reaches_every_key_where_no_component_reads_them(built):
    assert dextro.open(built / "plain").contents.advice is None
    expected = dextro.fit(built / "plain", steps="whiten").to_numpy()
    found = dextro.fit(built / "plain", steps="whiten", output="out").to_numpy()
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert (vectors_in("out").data[-1, 1:] == 1).all()


@pytest.mark.parametrize("keys", [["auto-mobile"], ["auto-mobile", "Car", "car"]])
def test_a_shared_row_is_the_mean_of_its_taught_keys(built, keys):
    lexicon = {key: [other] for key, other in zip(keys, ["train", "ship", "horse"], strict=False)}
    own = dextro.fit(built / "plain", lexicon, "retro")[keys]
    dextro.fit(built / "plain", lexicon, "retro", output="out")
    old, new = vectors_in(built / "plain"), vectors_in("out")
    assert new.key2row == old.key2row and not np.allclose(new["car"], old["car"], atol=0.01)
    expected = unit(own.sum(axis=0, keepdims=True))[0] * np.linalg.norm(own, axis=1).mean()
    np.testing.assert_allclose(new["car"], expected, atol=1e-5)


def test_added_words_become_keys(built):
    lexicon = {"car": ["motorcär", "nsubj"]}
    expected = dextro.fit(built / "tagger", lexicon, "retro", add_words=True)
    dextro.fit(built / "tagger", lexicon, "retro", add_words=True, output="out")
    nlp, old = spacy.load("out"), vectors_in(built / "tagger")
    found = [token.vector for token in nlp("motorcär nsubj")]
    np.testing.assert_allclose(found, expected[["motorcär", "nsubj"]], atol=1e-6)
    assert old.key2row.items() < nlp.vocab.vectors.key2row.items()
    assert dextro.open("out").words == expected.words
    assert json.loads(Path("out/meta.json").read_text())["vectors"]["keys"] == old.n_keys + 2


def test_width_and_lengths_may_change_only_if_no_component_reads_them(built, cli):
    narrow = ["-l", "sample-synonyms", "--steps", "shrink", "-o", "out"]
    cli("fit", built / "tagger", *narrow).refused("(tagger)", "299 dimensions")
    cli("fit", built / "tagger", *narrow[:2], "--unit", "-o", "out").refused("--unit")
    assert listing() == []
    assert cli("fit", built / "plain", *narrow).code == 0
    assert vectors_in("out")["car"].shape == (299,)
    assert json.loads(Path("out/meta.json").read_text())["vectors"]["width"] == 299


@pytest.mark.parametrize("option", [["--limit", 100], ["--replace-spaces", "_"]])
def test_keys_are_neither_dropped_nor_renamed(built, cli, option):
    cli("convert", built / "plain", "out", *option).refused("keeps all its", option[0])
    assert listing() == []


def test_other_vectors_are_sent_to_spacy_init(cli):
    cli("convert", "sample", "out", "--format", "spacy").refused("spacy init vectors")


def test_keys_without_strings(plain, cli):
    strings = json.loads((plain / "vocab/strings.json").read_text("utf-8"))
    put(plain / "vocab/strings.json", json.dumps([one for one in strings if one != "horse"]))
    assert f"#{spacy.strings.get_string_id('horse')}" in dextro.open(plain).words
    job = ["fit", plain, "-l", put("l.txt", "car horse\n"), "--add-words", "-o", "out"]
    cli(*job).refused("'horse' cannot be added")
    put(plain / "vocab/strings.json", "[]")
    cli("convert", plain, "v.zarr").refused("lacks the words")


def test_floret_and_no_vectors_are_refused(cli):
    nlp = spacy.blank("xx")
    nlp.to_disk("sm")
    cli("convert", "sm", "out").refused("no word vectors")
    rows = np.ones((9, 4), np.float32)
    nlp.vocab.vectors = spacy.vectors.Vectors(data=rows, mode="floret", minn=2, maxn=3)
    nlp.to_disk("pieces")
    cli("convert", "pieces", "out").refused("floret")


DAMAGE = {
    "cut": lambda path: put(path, path.read_bytes()[: path.stat().st_size // 2 + 1] + b"\n["),
    "pickled": lambda path: put(path, pickle.dumps(np.ones((2, 2)))),
    "missing": Path.unlink,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "name", ["vocab/vectors", "vocab/key2row", "vocab/strings.json", "config.cfg", "meta.json"]
)
def test_a_damaged_file_is_named(plain, cli, name, damage):
    DAMAGE[damage](plain / name)
    cli("convert", plain, "out").refused(Path(name).name, "Install the pipeline again")
    assert listing() == ["plain"]


def test_keys_must_lead_to_rows(plain, cli):
    with open("plain/vocab/vectors", "wb") as file:
        np.save(file, np.ones((3, 4), np.float32))
    cli("convert", plain, "out").refused("has 3 rows")


def test_a_package_is_read_without_its_code_or_spacy(built, monkeypatch):
    package = Path("site/en_pipeline")
    shutil.copytree(built / "tagger", package / "en_pipeline-0.0.0")
    shutil.copy(built / "tagger/meta.json", package)
    put(package / "__init__.py", "raise SystemExit('imported')")
    script = "import sys; sys.modules['spacy'] = None; from dextro.cli import main; main()"
    subprocess.run([sys.executable, "-c", script, "convert", package, "out"], check=True)
    assert not changed_files(built / "tagger", "out")
    monkeypatch.syspath_prepend(package.parent.absolute())
    assert installed_pipeline("en_pipeline").path == package.absolute()
    assert not any(map(installed_pipeline, ["json", "sys", "absent", "en_pipeline.x"]))


def test_a_changed_component_is_a_changed_input(plain, cli, pair):
    dextro.convert(plain, "out")
    put(plain / "tokenizer", "other")
    cli("convert", plain, "out").refused("other inputs")
    with pytest.raises(dextro.DextroError, match="changed during the job"):
        dextro.fit(
            plain, pair, "retro", output="new", on_step=lambda *_: put(plain / "tokenizer", "x")
        )
    assert not Path("new").exists()


def test_the_input_is_never_overwritten(plain, cli):
    for target in ("plain", "plain/vocab/new"):
        cli("convert", plain, target, "--overwrite").refused("would overwrite the input")


def test_foreign_files_are_never_replaced(plain, cli):
    shutil.copytree(plain, "theirs")
    cli("convert", plain, "theirs", "--overwrite").refused("did not write it")
    dextro.convert(plain, "out")
    os.symlink("..", "out/link")
    assert same_bits("out", plain)
    os.remove("out/link")
    put("out/vocab/notes.txt", "mine")
    cli("convert", plain, "out", "--overwrite", "--force").refused("vocab/notes.txt")
    assert changed_files(plain, "out") == {"vocab/notes.txt"} and not changed_files(plain, "theirs")


def test_a_private_folder_stays_private(plain):
    os.mkdir("out", 0o700)
    mode = os.stat("out").st_mode
    for _ in range(2):
        dextro.convert(plain, "out", force=True)
        assert os.stat("out").st_mode == mode


@pytest.mark.parametrize("remade", [False, True])
def test_a_kill_between_the_two_renames_loses_nothing(plain, cli, pair, monkeypatch, remade):
    dextro.convert(plain, "out")
    job, move = ["fit", plain, "-l", pair, "--steps", "retro", "-o", "out"], Location.move

    def die_after_retiring(location, target):
        move(location, target)
        if target.name.endswith("dextro-old"):
            killed.setattr(to_folder.CardedFolder, "tidy", lambda _: None)  # A kill tidies nothing.
            raise SystemError

    with monkeypatch.context() as killed, pytest.raises(SystemError):
        killed.setattr(Location, "move", die_after_retiring)
        dextro.fit(plain, pair, "retro", output="out", overwrite=True)
    assert not Path("out").exists()
    if remade:  # As a script's `mkdir -p` would.
        os.mkdir("out")
    cli(*job).refused("--overwrite")
    assert not changed_files(plain, "out")
    assert cli(*job, "--overwrite").code == 0
    assert changed_files(plain, "out") == {"vocab/vectors"}
    assert listing() == ["out", "pair.txt", "plain"]


def test_the_gate_scores_the_rows_as_they_are_written(plain):
    """`auto-mobile` is taught and `car` is not, but the two have one row."""
    rated = put("rated.txt", "car zoo 9\ncar boat 1\ncar road 2\ncar food 3\n")
    lexicon, steps = {"auto-mobile": "zoo"}, "retro:1:beta=9"
    fitted = dextro.fit(plain, lexicon, steps, output="taught", pairs=rated)
    scores = fitted.summary.scores["rated"]
    assert scores["before"] < scores["after"] == dextro.evaluate("taught", rated)["rated"]
    with pytest.raises(dextro.GateError):
        dextro.fit(plain, lexicon, steps, output="refused", pairs=rated, floors={"rated": 1})
    assert not os.path.exists("refused")
