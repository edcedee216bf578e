"""Vectors as pandas, R, NumPy and the TensorBoard projector save them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import put, random_vectors, same_bits
from hypothesis import given
from hypothesis import strategies as st

import dextro
from dextro.formats import table

PETS = (["cat", "dog"], np.array([[0.1, 0.2], [0.3, -0.4]], np.float32))
ODD = ["nan", "null", "a,b", 'say "hi"', "new york", "007", "=1+1", "-", "'-", "a;b", '"', "\xe9"]


@pytest.mark.parametrize(
    "text",
    [
        "word\t0\t1\ncat\t0.1\t0.2\ndog\t0.3\t-0.4\n",
        "\t0\t1\ncat\t0.1\t0.2\ndog\t0.3\t-0.4\n",
        "\tword\t0\t1\n0\tcat\t0.1\t0.2\n1\tdog\t0.3\t-0.4\n",
        "0\tcat\t0.1\t0.2\n1\tdog\t0.3\t-0.4\n",
        '"V1" "V2"\n"cat" 0.1 0.2\n"dog" 0.3 -0.4\n',
        '"cat" 0.1 0.2\n"dog" 0.3 -0.4\n',
        '"","word","V1","V2"\n"1","cat",0.1,0.2\n"2","dog",0.3,-0.4\n',
        '"";"V1";"V2"\n"cat";0,1;0,2\n"dog";0,3;-0,4\n',
        "word,V2 ,V1,\ncat,0.2,0.1,\ndog,-0.4,0.3,\n",
        "Pets 2024,,\n,,\nword,0,1\ncat,0.1,0.2\ndog,0.3,-0.4\n",
        "word,,\ncat,0.1,0.2\ndog,0.3,-0.4\n",
        "cat, 0.1, 0.2\ndog, 0.3, -0.4\n",
        "x,y,token\n0.1,0.2,cat\n0.3,-0.4,dog\n",
        "\ufeffsep=,\r\nword,d0,d1\r\ncat,0.1,0.2\r\n,,\r\n\r\ndog,0.3,-0.4",
        "\ufeffcat,0.1,0.2\ndog,0.3,-0.4\n",
    ],
)
def test_tables_give_the_clean_files_rows(text):
    assert same_bits(put("in.txt", text), PETS)
    assert same_bits(put("in.gz", gzip.compress(text.encode())), PETS)
    assert dextro.open("in.txt", limit=1).words == ["cat"]


@pytest.mark.parametrize("style", [".2f", ".2e"])
@pytest.mark.parametrize(("first", "words"), [("word", ["cat"]), ("dog", ["dog", "cat"])])
def test_a_header_may_be_formatted_as_the_values_are(first, words, style):
    header = ",".join(format(number, style) for number in range(12))
    values = [number + 0.5 for number in range(12)]
    found = dextro.open(put("in.csv", f"{first},{header}\ncat,{','.join(map(str, values))}\n"))
    assert found.words == words and found["cat"].tolist() == values


@pytest.mark.parametrize("delimiter", ",\t")
def test_pandas_reads_what_dextro_writes_and_the_reverse(monkeypatch, delimiter):
    monkeypatch.setattr(table, "BLOCK_BYTES", 300)
    words = ODD + random_vectors(50, 6).words
    vectors = (words, random_vectors(len(words), 6).to_numpy())
    name = "out.csv" if delimiter == "," else "out.tsv"
    assert same_bits(dextro.convert(vectors, name), vectors)
    frame = pd.read_csv(name, sep=delimiter, index_col=0, keep_default_na=False)
    assert np.array_equal(frame.to_numpy(np.float32), vectors[1])
    assert list(frame.index[:9]) == [*ODD[:6], "'=1+1", "'-", "''-"]

    words[words.index("'-")] = "two\nlines"
    pd.DataFrame(vectors[1], words).to_csv("in.csv", sep=delimiter)
    assert same_bits("in.csv", vectors)


def test_a_quote_in_a_word_from_r():
    assert dextro.open(put("in.txt", '"V1"\n"\\"" 0.1\n"a\\"b" 0.2\n')).words == ['"', 'a"b']


def test_integer_ids_are_words():
    assert dextro.open(put("a.txt", "17 0.1 0.2\n4 0.3 0.4\n")).words == ["17", "4"]
    assert dextro.open(put("a.csv", "id,x,y\n17,0.1,0.2\n4,0.3,0.4\n")).words == ["17", "4"]


@pytest.mark.parametrize("options", [{}, {"delimiter": "\t"}, {"delimiter": ",", "header": "x y"}])
def test_a_bare_matrix_takes_its_words_from_beside_it(cli, options):
    np.savetxt("in.txt", PETS[1], **options)
    cli("inspect", "in.txt").refused("no words", "in.words", "metadata.tsv")
    put("metadata.tsv", "count\tword\n9\tcat\n4\tdog\n")
    assert same_bits("in.txt", PETS)
    put("in.words", "cat\ndog\nbird\n")
    cli("inspect", "in.txt").refused("2 rows", "3 words")
    put("in.words", "cat\n")
    cli("inspect", "in.txt").refused("2 rows", "1 words")


def test_the_projectors_pair_of_files(cli, glove):
    assert cli("convert", "sample", "out/vectors.tsv", "--format", "projector").code == 0
    assert np.array_equal(np.loadtxt("out/vectors.tsv", np.float32), glove.to_numpy())
    assert Path("out/metadata.tsv").read_text("utf-8").split("\n") == glove.words
    assert same_bits("out/vectors.tsv", glove)
    cli("convert", "sample", "x.tsv", "--format", "nope").refused("not a format", "projector")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("word,a,b\ncat,0.1,0.2\ndog,0.3,0.4\nemu,NA,1\n", "line 4 has 'NA'"),
        ("word,a,b\ncat,0.1,0.2\ndog,0.3,0.4\nemu,1\n", "line 4 has 2 cells"),
        ("word,a,b\ncat,0.1,0.2\ndog,0.3,0.4\nemu,1,2,3\n", "line 4 has 4 cells"),
        ("word,a,b\ncat,0.1,0.2\ndog,0.3,0.4\n,1,2\n", "line 4 has an empty cell"),
        ("word,a,b\ncat,0.1,0.2\ndog,0.3,0.4\nemu,1e39,2\n", "'emu' has a value"),
        ("word,count,V1,V2\ncat,9,0.1,0.2\ndog,4,0.3,0.4\n", "'count' is not named like"),
        ("word,tag,V1,V2\ncat,n,0.1,0.2\ndog,n,0.3,0.4\n", "several columns of text"),
    ],
)
def test_faults_are_named(cli, text, phrase):
    cli("inspect", put("in.csv", text)).refused(phrase)


@given(
    st.lists(st.lists(st.sampled_from([*'a"1,; \t', "0.5", "0", "word"]), max_size=7), max_size=5)
)
def test_any_small_file_gives_rows_or_an_input_error(lines):
    try:
        vectors = dextro.open(put("in.txt", "\n".join(map("".join, lines))))
    except dextro.InputError as error:
        assert "in.txt" in str(error)
    else:
        assert np.isfinite(vectors.to_numpy()).all() and len(vectors.words) == len(vectors)


def test_checkpoints_are_not_taken_for_archives(cli):
    np.savez("in.npz", rows=PETS[1])
    cli("inspect", "in.npz").refused(".npz file", "numpy.save")
    pytest.importorskip("torch").save({"weight": [1.0]}, "in.pth")
    cli("inspect", "in.pth").refused("PyTorch checkpoint", "never loads")
