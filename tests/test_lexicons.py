import gzip
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import networkx
import numpy as np
import polars as pl
import pytest
from helpers import links_of, listing, put, same_bits
from hypothesis import given
from hypothesis import strategies as st
from wordnet_fixture import write_wordnet

import dextro
from dextro import Lexicon, Retrofit, vocabulary

AB_AC = {("a", "b"), ("a", "c")}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("l.txt", "a b c\n"),
        ("l.txt", "a b\na c\n"),
        ("l.txt", "\ufeff# my words\r\n\r\n a  b\tc \r\nlonely\r\na a b"),
        ("l.txt", "a b\ra c\r"),
        ("l.txt", "a\xa0b\na\u3000c\n"),
        ("l.txt", "a\tb c\n"),
        ("l.txt", "a b synonym\na c hypernym\n"),
        ("l.txt", "a b 0.5\na c 1\n"),
        ("l.txt", "Word\tSynonym\na\tb\na\tc\n"),
        ("l.txt.gz", gzip.compress(b"a b c\n", mtime=0)),
        ("l.csv", "a,b\na,c\n"),
        ("l.csv", "a,b,c,,\n,,,,\n"),
        ("l.csv", '\ufeff"Word 1","Word 2","Weight"\r\n"a","b","1"\r\n"a", "c", 2\r\n'),
        ("l.csv", "sep=;\nsource;target;weight\na;b;0,5\na;c;1,25\n"),
        ("l.csv", "My synonyms,\n,\nword,synonym\na,b\na,c\n"),
        ("l.csv", "Wort,Synonym,Gewicht\na,b,1\na,c,2\n"),
        ("l.csv", 'word,synonyms\na,"b, c"\n'),
        ("l.csv", ",word1,word2,notes\n0,a,b,fine\n1,a,c,\n"),
        ("l.tsv", "weight\ttail\thead\n1\tb\ta\n1\tc\ta\n0\td\ta\n"),
        ("l.tsv", "a\tb\tsynonym\na\tc\thypernym\n"),
    ],
)
def test_files_as_people_save_them(name, data):
    assert links_of(Lexicon.read(put(name, data))) == AB_AC


@pytest.mark.parametrize(
    ("name", "data", "count"),
    [
        ("l.txt", "1,000 2,000\n, ;\n3,000 4,000\n", 3),
        ("l.csv", "up,down,1\nhead,tail,2\nin,out,1\n", 3),
        ("l.csv", "left,right,antonym\nup,down,antonym\n", 2),
        ("l.csv", "up,down\nfirst,second\n", 2),
    ],
)
def test_links_that_look_like_layout_are_links(name, data, count):
    assert len(Lexicon.read(put(name, data))) == count


def test_odd_words_are_ordinary():
    lexicon = Lexicon.read(put("l.txt", 'mp3 c++ "\n\x1d \x16\n#tag null\nx\xa0y 007\n'))
    expected = {("mp3", "c++"), ("mp3", '"'), ("\x1d", "\x16"), ("#tag", "null"), ("x\xa0y", "007")}
    assert links_of(lexicon) == expected
    lexicon = Lexicon.read(put("l.csv", 'word1,word2\n"ice cream","sweet, cold"\nNA,null\n'))
    assert links_of(lexicon) == {("ice cream", "sweet, cold"), ("NA", "null")}


@pytest.mark.parametrize(
    ("name", "data", "phrase"),
    [
        ("l.csv", "word1,word2,weight\na,b,1\na,c,high\n", "line 3: the weight is 'high'"),
        ("l.csv", "word1,word2,weight\na,b,\n", "line 2: the weight is missing"),
        ("l.csv", "word1,word2,weight\na,b,-1\n", "negative"),
        ("l.csv", 'word1,word2,weight\na,b,"1,234"\n', "decimals or thousands"),
        ("l.csv", "word1,word2,weight\na,b,0,5\n", "4 cells under a header of 3"),
        ("l.csv", 'a,b\na,"c\nb,c\n', 'stray "'),
        ("l.txt", b"a b\ncaf\xe9 c\n", "line 2 is not UTF-8"),
        ("l.txt", "a b\n".encode("utf-16"), "UTF-16"),
        ("l.txt", "", "is empty"),
        ("l.txt", "a\nb\n", "holds no links"),
        (
            "l.txt",
            "hund katze\n",
            "no word in common with the vectors. It has 'hund', 'katze'; the vectors have 'a'",
        ),
        ("l.txt", "a hund\n", "no link between"),
        ("l.txt", "a 1 2 3\nb 3 4 5\n", "several columns of numbers"),
        ("l.txt", b"a " * (10 << 20), "longer than"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_faulty_files_are_named_and_nothing_is_written(cli, name, data, phrase):
    put("in.txt", "a 1 0\nb 0 1\nc 1 1\n")
    cli("fit", "in.txt", "-l", put(name, data), "-o", "out.zarr").refused(name, phrase)
    assert listing() == sorted(["in.txt", name])


def test_a_workbook_is_named(cli):
    with zipfile.ZipFile("l.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", "")
    cli("fit", "sample", "-l", "l.xlsx", "-o", "out.zarr").refused("spreadsheet", "CSV")


def test_groups_link_every_word_to_every_other():
    expected = {(a, b) for group in ("abc", "de") for a in group for b in group if a != b}
    assert links_of(Lexicon.read(put("g.txt", "a b c\n\nd e\nf\n"), "groups")) == expected
    assert links_of(Lexicon.read(put("g.csv", "a,b,c\nd,e,\n"), "groups")) == expected
    assert links_of(Lexicon.from_groups([list("abc"), list("de")])) == expected


def test_links_go_both_ways_unless_directed(cli):
    put("in.txt", "a 1 0\nb 0 1\n"), put("l.txt", "a b\n")
    job = ["fit", "in.txt", "-l", "l.txt", "--steps", "retro:1", "-o"]
    cli(*job, "both.zarr"), cli(*job, "one.zarr", "--directed")
    assert dextro.open("both.zarr")["b"] == pytest.approx([0.5**0.5] * 2)
    assert dextro.open("one.zarr")["b"].tolist() == [0, 1]


def test_every_form_of_a_weighted_lexicon_gives_the_same_fit():
    vectors = dextro.Vectors.from_numpy(list("abc"), np.eye(3))
    pl.DataFrame({"source": ["a", "a"], "target": ["b", "c"], "weight": [3, 1]}).write_parquet(
        "l.parquet"
    )
    graph = networkx.Graph([("a", "b", {"weight": 3}), ("a", "c", {})])
    for form in (
        "l.parquet",
        put("l.csv", "a,b,3\na,c,1\nb,a,2\n"),
        graph,
        {"a": {"b": 3, "c": 1}},
    ):
        row = dextro.fit(vectors, form, Retrofit(1, normalize=False))["a"]
        assert row.tolist() == [0.5, 0.375, 0.125]
    assert Lexicon.from_networkx(networkx.DiGraph([("a", "b")])).directed


@pytest.mark.parametrize(
    "table", ["word1,word2,relation\na,b,Synonym\na,c,Antonym\n", "word,synonyms,antonyms\na,b,c\n"]
)
def test_links_typed_as_antonyms_push(table):
    vectors = dextro.Vectors.from_numpy(list("abc"), np.eye(3))
    expected = dextro.fit(vectors, {"a": "b"}, "contrast", antonyms={"a": "c"})
    assert expected["a"][2] < 0
    assert same_bits(dextro.fit(vectors, put("l.csv", table), "contrast"), expected)


def test_matching_is_exact_first_and_then_the_earliest_like_row(cli):
    words = ["PARIS", "Paris", "paris", "ice cream", "caf\xe9", "x"]
    dextro.convert((words, np.eye(6)), "in.zarr")
    put("l.txt", "x paris pAris Ice_Cream cafe\u0301 missing\n")
    summary = cli(
        "fit", "in.zarr", "-l", "l.txt", "--steps", "retro:1", "-o", "out.zarr", "--json"
    ).json
    assert np.flatnonzero(dextro.open("out.zarr")["x"]).tolist() == [0, 2, 3, 4, 5]
    counts = {"words": 6, "matched": 5, "by_folding": 3, "links": 5, "usable_links": 4}
    assert summary["coverage"][0].items() >= counts.items()
    assert cli("lexicon", "unmatched", "in.zarr", "-l", "l.txt").out == "missing\n"


WORD_LISTS = st.lists(st.text("abAI_ \xa0\xe9\xc9\u0130\u0301\u03a3", max_size=3), max_size=30)


@pytest.mark.parametrize("hashes", [2, 1 << 62])
@given(st.lists(WORD_LISTS, max_size=3), WORD_LISTS)
def test_words_get_distinct_codes_even_if_their_hashes_clash(hashes, batches, asked):
    hashes_of, table = vocabulary._hashes_of, vocabulary.WordCodes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vocabulary, "_hashes_of", lambda words: hashes_of(words) % hashes - 1)
        codes = [table.add(pl.Series(batch, dtype=pl.String)).tolist() for batch in batches]
        found = table.find(pl.Series(asked, dtype=pl.String)).tolist()
    known = table.words.to_list()
    assert sorted(known) == sorted(set().union(*batches))
    assert codes == [list(map(known.index, batch)) for batch in batches]
    assert found == [known.index(word) if word in known else -1 for word in asked]


@given(WORD_LISTS)
def test_a_list_of_words_folds_as_each_does_alone(words):
    series = pl.Series(words, dtype=pl.String).sort()
    folded = vocabulary.folded(series)
    assert folded.to_list() == list(map(vocabulary.fold, sorted(words)))
    assert folded.sort().to_list() == sorted(folded) and series.to_list() == sorted(words)


@pytest.mark.parametrize("name", ["l.csv", "l.tsv", "l.parquet", "l.csv.gz"])
@given(st.lists(st.tuples(*[st.text("ab \"',;=+-@\xe9", min_size=1, max_size=4)] * 2), min_size=1))
def test_written_tables_read_back(name, pairs):
    pairs = {(a.strip(), b.strip()) for a, b in pairs if a.strip() and b.strip()} | {("x", "y")}
    lexicon = Lexicon.from_edges(sorted(pairs))
    lexicon.write(name, overwrite=True)
    assert links_of(Lexicon.read(name)) == {(a, b) for a, b in pairs if a != b}


def test_a_spreadsheet_gets_no_formula():
    Lexicon.from_dict({"=1+1": "@cmd"}).write("l.csv")
    assert Path("l.csv").read_text() == "word1,word2\n'=1+1,'@cmd\n"


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("synonyms", "auto car\ncar auto\nglad happy\nhappy glad\n"),
        ("antonyms", "glad sad\nhappy sad\nsad glad happy\n"),
        (
            "all",
            "auto car motor_vehicle\ncar auto motor_vehicle\n"
            "glad happy\nhappy glad\nmotor_vehicle auto car\n",
        ),
    ],
)
def test_wordnet_from_a_folder_or_an_archive(cli, kind, expected):
    write_wordnet(Path("wn/dict"))
    with tarfile.open("wn.tar.gz", "w:gz") as tar, zipfile.ZipFile("wn.zip", "w") as archive:
        tar.add("wn")
        for path in Path("wn/dict").iterdir():
            archive.write(path)
    for source in ("wn", "wn/dict", "wn.tar.gz", "wn.zip"):
        assert (
            cli("lexicon", "wordnet", source, "--kind", kind, "-o", "l.txt", "--overwrite").code
            == 0
        )
        assert Path("l.txt").read_text() == expected


def test_wordnet_relations_and_faults(cli):
    write_wordnet(Path("wn"))
    cli("lexicon", "wordnet", "wn", "--kind", "rich", "-o", "l.tsv")
    lines = Path("l.tsv").read_text().splitlines()
    assert {
        "car\tmotor_vehicle\thypernym",
        "happy\tjolly\tsimilar",
        "car\tdrive\tderivation",
    } < set(lines)
    cli("lexicon", "wordnet", "wn", "-o", "l.tsv").refused("--overwrite")
    cli("lexicon", "wordnet", "wn", "--kind", "full", "-o", "l.txt").refused("antonyms")
    cli("lexicon", "wordnet", ".", "-o", "l.txt").refused("holds no data.noun")
    put("wn/data.verb", "00000001 29 v zz\n")
    cli("lexicon", "wordnet", "wn", "-o", "l.txt").refused("data.verb, line 1")


def test_ppdb(cli):
    rules = (
        "[NN] ||| car ||| auto ||| PPDB2.0Score=4.5 x=1 ||| 0-0 ||| Equivalence\n"
        "[NN] ||| car ||| motor vehicle ||| PPDB2.0Score=2.1 ||| 0-0 ||| ForwardEntailment\n"
        "[JJ] ||| hot ||| cold ||| PPDB2.0Score=3.9 ||| 0-0 ||| Exclusion\n"
        "[NP] ||| the [NN,1] ||| a [NN,1] ||| PPDB2.0Score=5 ||| 0-0 ||| Equivalence\n"
    )
    put("ppdb.gz", gzip.compress(rules.encode()))
    for options, expected in [
        ([], "car auto motor_vehicle\n"),
        (["--min-score", "3"], "car auto\n"),
        (["--antonyms"], "hot cold\n"),
    ]:
        assert cli("lexicon", "ppdb", "ppdb.gz", "-o", "l.txt", "--overwrite", *options).code == 0
        assert Path("l.txt").read_text() == expected
    assert links_of(Lexicon.from_ppdb(put("v1", "[X] ||| a ||| b ||| p=1 ||| 0-0\n"))) == {
        ("a", "b")
    }
    cli("lexicon", "ppdb", put("bad", rules + "oops\n"), "-o", "x.txt").refused("line 5")


def test_a_lexicon_from_near_neighbours(cli, glove):
    options = ["-k", 3, "--min-cosine", 0.7, "--limit", 900]
    cli("lexicon", "neighbors", "sample", "-o", "l.txt", *options)
    first = dextro.open(glove, limit=900)
    near = first.neighbors(first.words, 3)
    expected = {(word, other) for word in near for other, cosine in near[word] if cosine >= 0.7}
    assert links_of(Lexicon.read("l.txt")) == expected and len(expected) > 100


def test_held_out_words_leave_the_lexicons(cli, glove, wordnet):
    job = ["fit", "sample", "-l", "sample-wordnet", "--steps", "retro", "-o", "out.zarr"]
    assert cli(*job, "--hold-out", "ws353", put("words.txt", "Happy\n")).code == 0
    plain, fitted = dextro.fit(glove, wordnet, "retro:beta=0"), dextro.open("out.zarr")
    moved = [np.abs(fitted[word] - plain[word]).max() > 1e-4 for word in ("love", "happy", "glad")]
    assert moved == [False, False, True]


def test_the_letters_that_folding_skips_need_none():
    letters = pl.Series([chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000])
    skipped = "".join(letters.filter(~letters.str.contains(vocabulary._MAY_CHANGE)))
    assert len(skipped) > 30_000 and vocabulary.fold(skipped) == skipped
    # A letter that combines with the one before it is the end of some character's decomposition.
    endings = {part for one in letters for part in unicodedata.normalize("NFD", one)[1:]}
    assert not endings & set(skipped)
