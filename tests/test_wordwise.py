"""A static model's tokens are its tokenizer's own, however the texts are cut and remembered."""

import random
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, trainers

from dextro.text import subwords, wordwise
from dextro.text.subwords import SubwordTokenizer

WORDS = ["the", "cat", "cats", "sat", "on", "a", "mat", "Red", "car", "~"]
ODDITIES = ["<s>", "<unk>", "\u2581", "\t", "\n", "\u0301", "\uff5e", "\u4e2d", "\u2603", "\0", "."]


@pytest.fixture(autouse=True)
def few_texts_are_cut_into_words(monkeypatch):
    monkeypatch.setattr(subwords, "_FEW_BYTES", 1)


def trained(kind):
    """`spanning` is as `llama`, but has tokens of several words."""
    options = {"vocab_size": 90, "special_tokens": ["<unk>", "<s>"], "show_progress": False}
    if kind == "bert":
        tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
        tokenizer.normalizer = normalizers.Sequence(
            [normalizers.NFKC(), normalizers.BertNormalizer()]
        )
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.train_from_iterator(WORDS, trainers.WordPieceTrainer(**options))
        return tokenizer
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True))
    marks = [normalizers.Prepend("\u2581"), normalizers.Replace(" ", "\u2581")]
    tokenizer.normalizer = normalizers.Sequence(marks)
    corpus = [*WORDS, *[" ", "   "] * 9, *["the cat", "on a"] * 9 * (kind == "spanning")]
    tokenizer.train_from_iterator(corpus, trainers.BpeTrainer(**options))
    return tokenizer


def messy_texts(seed):
    draw = random.Random(seed)
    parts = [*WORDS * 3, *ODDITIES, *" " * 35]
    return ["".join(draw.choices(parts, k=draw.randrange(14))) for _ in range(400)]


def theirs(tokenizer, texts):
    encoded = tokenizer.encode_batch(texts, add_special_tokens=False)
    kept = [(at, one) for at, one in enumerate(encoded) if not texts[at].isspace()]
    return [(at, id) for at, one in kept for id in one.ids if id != tokenizer.token_to_id("<unk>")]


def ours(tokenizer, texts):
    positions, rows = tokenizer.rows(pl.Series(texts, dtype=pl.String))
    return list(zip(positions.tolist(), rows.tolist(), strict=True))


@pytest.mark.parametrize("kind", ["bert", "llama", "spanning"])
@pytest.mark.parametrize(
    "change",
    [
        lambda one: None,
        lambda one: one.enable_truncation(4),
        lambda one: one.enable_truncation(4, direction="left"),
        lambda one: one.add_tokens(["the cat"]),
        lambda one: one.add_tokens([AddedToken("at", lstrip=True, rstrip=True), "car."]),
    ],
)
def test_tokens_are_the_librarys(kind, change, monkeypatch):
    monkeypatch.setattr(subwords, "_BATCH_TEXTS", 100)
    monkeypatch.setattr(wordwise, "_SLOTS", 64)
    monkeypatch.setattr(wordwise, "_MOST_BYTES", 9000)
    change(library := trained(kind))
    tokenizer = SubwordTokenizer.read(library.to_str(), "test")
    with_no_fence = [text.replace("\uff5e", "") for text in messy_texts(1)]
    groups = [messy_texts(0), with_no_fence, [], ["", " "], [" "], ["the cat sat on a red mat"]]
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda texts: ours(tokenizer, texts), groups))
    assert found == [theirs(library, texts) for texts in groups]


@pytest.mark.parametrize("kind", ["bert", "llama"])
def test_the_library_reads_a_word_once(kind, monkeypatch):
    read, encode = [], subwords._encode
    monkeypatch.setattr(
        subwords, "_encode", lambda one, texts: read.extend(texts) or encode(one, texts)
    )
    tokenizer = SubwordTokenizer.read(trained(kind).to_str(), "test")
    for texts in ["the mat", "a mat"], ["mat on mat", "cat"]:
        ours(tokenizer, texts)
    assert " ".join(read).count("mat") == 1
