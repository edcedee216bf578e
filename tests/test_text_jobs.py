"""`embed` and `link`, from file to file."""

import csv
import datetime
import decimal
import gzip
import json
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ROOT, listing, put, unit
from hypothesis import given, settings
from hypothesis import strategies as st

import dextro
from dextro.engine.recovery.lock import lock
from dextro.files.paths import locate
from dextro.store.reading import Store
from dextro.units import parse_size

NAMES = "concept\tterm\n007\tcat\n007\tsmall animal\nc2\tcar\nc2\tfast train\nc3\tmusic\nc4\tzzqk\n"
TEXTS = ["a big cat", "", "qqzx", "the train, at night", "Music", "zzqk"]
CONCEPTS = ["007", "", "", "c2", "c3", "c4"]
MATCH = ["match_concept", "match_term", "match_score"]


@pytest.fixture(autouse=True)
def files():
    put("names.tsv", NAMES)
    put("texts.txt", "\n".join(TEXTS) + "\n")


@pytest.fixture
def link(glove):
    def call(texts, output="out.csv", **options):
        return dextro.link(glove, texts, "names.tsv", output, overwrite=True, **options)

    return call


@pytest.fixture(scope="module")
def many(glove, tmp_path_factory):
    """Four batches of texts."""
    words = (
        np.random.default_rng(0)
        .choice(list(filter(str.isalpha, glove.words)), (26_000, 3))
        .tolist()
    )
    texts = [" ".join(one) for one in words]
    texts[20_000] = "qqzx"
    return put(tmp_path_factory.mktemp("many") / "many.txt", "\n".join(texts)), texts


def cells(path, delimiter=","):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter, strict=True))


def records(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def test_link_keeps_every_line_and_reports_those_with_no_known_token(cli):
    job = ["link", "sample", "texts.txt", "-l", "names.tsv", "-o", "out.csv"]
    shown = cli(*job).out
    assert "2 with no known token (1 empty)" in shown
    assert "row 3: 'qqzx'" in shown
    header, *rows = cells("out.csv")
    assert header == ["text", *MATCH]
    assert [row[0] for row in rows] == TEXTS
    assert [row[1] for row in rows] == CONCEPTS
    assert rows[2] == ["qqzx", "", "", ""]
    assert listing() == ["names.tsv", "out.csv", "out.csv.dextro.json", "texts.txt"]


@pytest.mark.parametrize(("k", "least"), [(3, None), (50, 0.55)])
def test_link_agrees_with_the_linker(glove, link, k, least):
    summary = link("texts.txt", "out.parquet", k=k, min_score=least)
    expected = []
    linked = dextro.Linker(glove, "names.tsv").link(TEXTS, k, least)
    for text, matches in zip(TEXTS, linked, strict=True):
        ranked = [(text, *match, rank) for rank, match in enumerate(matches, 1)]
        expected += ranked or [(text, None, None, None, None)]
    assert pl.read_parquet("out.parquet").rows() == expected
    assert summary.unknown + summary.weak == linked.count([])


def test_min_score_leaves_weak_matches_empty(link):
    assert link("texts.txt", min_score=1).weak == 2
    assert [row[1] for row in cells("out.csv")[1:]] == ["", "", "", "", "c3", "c4"]


def test_embed_writes_the_mean_of_the_tokens_in_every_format(cli, glove):
    put("t.csv", "id,text\n01,big cat\n02,qqzx\n03,\n04,music\n")
    zero = np.zeros(glove.shape[1])
    expected = np.stack([glove[["big", "cat"]].mean(axis=0), zero, zero, glove["music"]])
    for name in ("o.npy", "o.parquet", "o.jsonl.gz", "o.tsv"):
        assert dextro.embed(glove, "t.csv", name).unknown == 2
    rows, table = np.load("o.npy"), pl.read_parquet("o.parquet")
    np.testing.assert_allclose(rows, expected, atol=1e-6)
    assert table["id"].to_list() == ["01", "02", "03", "04"]
    lines = gzip.decompress(Path("o.jsonl.gz").read_bytes()).splitlines()
    for found in (
        table["vector"].to_list(),
        [json.loads(line)["vector"] for line in lines],
        [json.loads(row[2]) for row in cells("o.tsv", "\t")[1:]],
    ):
        np.testing.assert_array_equal(np.float32(found), rows)
    assert cli("embed", "sample", "texts.txt", "-o", "u.parquet", "--unit").code == 0
    found = pl.read_parquet("u.parquet")["vector"].to_numpy()
    np.testing.assert_allclose(found, unit(glove.embed(TEXTS)), atol=1e-6)
    assert cli("inspect", "u.parquet").code == 0


def test_the_table_is_read_once_however_many_the_batches(large, many, monkeypatch):
    expected, reads, chunk = dextro.open(large).embed(many[1]), [], Store._chunk
    monkeypatch.setattr(Store, "_chunk", lambda self, at: reads.append(at) or chunk(self, at))
    summary = dextro.embed(large, many[0], "out.npy")
    assert (summary.batches, sorted(reads)) == (4, list(range(10)))
    assert summary.examples == [{"row": 20_001, "text": "qqzx"}]
    np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-6)


CELL = st.text(st.sampled_from("a0 ,;\t\"'\n\r#é\u2028"), max_size=5)


@settings(max_examples=15)
@given(st.lists(st.lists(CELL, min_size=3, max_size=3), max_size=6), st.sampled_from(",;\t"))
def test_any_cell_comes_out_as_it_went_in(link, rows, delimiter):
    table = [["id", "text", "note"], *rows]
    with open("in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(table)
    link("in.csv")
    assert [row[:3] for row in cells("out.csv")] == table


SAVED = {
    "bom.csv": '\ufeffsep=;\r\nid;Text\r\n007;"cat, big"\r\n \r\n8\r\n',
    "titled.csv": 'Export of May,\n\nid,Job title\n007,"cat, big"\n8,\n',
    "spaced.csv": 'id, text\n007, "cat, big"\n8, \n',
    "excel.txt": "id\ttext\n007\tcat, big\n8\t\n",
    "packed.tsv.gz": gzip.compress(b"id\tquery\n007\tcat, big\t\n8\t"),
    "lines.jsonl": '{"id": "007", "text": "cat, big"}\n\n{"id": "8"}\n',
}


@pytest.mark.parametrize("name", SAVED)
def test_tables_as_people_save_them(link, name):
    summary = link(put(name, SAVED[name]))
    assert [row[:3] for row in cells("out.csv")[1:]] == [["007", "cat, big", "007"], ["8", "", ""]]
    assert bool(summary.warnings) == (name == "titled.csv")


@pytest.mark.parametrize(
    ("name", "header", "texts"),
    [
        ("raw.tsv", "text\tid\n", ['"big" cat', '"car', '5" nail']),
        ("one.csv", "text\n", ["cat, big", "", "car"]),
        ("prose.txt", "", ["text, music, and more", "# cat", " name "]),
        ("long.csv", "text,id\n", ["cat " * 50_000]),
    ],
)
def test_texts_that_look_like_syntax_stay_whole(link, name, header, texts):
    link(put(name, header + "\n".join(texts)), "out.jsonl")
    assert [one["text"] for one in records("out.jsonl")] == texts


def test_two_stray_quotes_join_no_rows_of_a_tsv_file(link):
    link(put("in.tsv", 'id\ttext\n1\t"big cat\n2\tnail 5"\n'))
    assert [row[:2] for row in cells("out.csv")[1:]] == [["1", '"big cat'], ["2", 'nail 5"']]


def test_json_values_keep_their_types(link):
    rows = [
        {"text": "cat", "n": 2**60, "x": 1, "mixed": "007", "deep": {"a": [1, None]}, "ok": True},
        {"text": 12, "n": None, "x": 2.5, "mixed": 2**70, "deep": [], "ok": False},
    ]
    link(put("in.jsonl", "\n".join(map(json.dumps, rows))), "out.jsonl")
    found = records("out.jsonl")
    assert [{key: one[key] for key in rows[0]} for one in found] == rows
    assert found[0]["match_score"] == 1


def test_parquet_types_are_kept_and_can_be_printed(link):
    table = pa.table(
        {
            "about": pa.array(["big cat", None]).dictionary_encode(),
            "small": pa.array([7, None], pa.int8()),
            "price": pa.array([decimal.Decimal("1.50"), None]),
            "at": pa.array([datetime.datetime(2020, 1, 2), None], pa.timestamp("ms", "UTC")),
            "tags": [["a", "b"], None],
            "raw": [b"\xff", None],
        }
    )
    pq.write_table(table, "in.parquet")
    put("in.parquet.gz", gzip.compress(Path("in.parquet").read_bytes()))
    assert link("in.parquet.gz", "out.parquet", k=2).column == "about"
    found, stored = pq.read_table("out.parquet").select(range(6)), pq.read_table("in.parquet")
    assert found.schema == stored.schema
    assert found.to_pylist() == stored.take([0, 0, 1]).to_pylist()
    link("in.parquet")
    printed = ["big cat", "7", "1.50", "2020-01-02 00:00:00.000Z", '["a", "b"]', "ff"]
    assert [row[:6] for row in cells("out.csv")[1:]] == [printed, [""] * 6]
    link("in.parquet", "out.jsonl")
    assert [one["tags"] for one in records("out.jsonl")] == [["a", "b"], None]


def test_clashing_names_lose_nothing_and_formulas_stay_text(link):
    put("names.tsv", NAMES + "=c5\t@house\n")
    summary = link(put("in.csv", "text,match_term,=n,=n\n@house,=1+1,-5,'=x\n"))
    assert cells("out.csv") == [
        ["text", "match_term", "'=n", "'=n_2", *(f"{name}_2" for name in MATCH)],
        ["'@house", "'=1+1", "-5", "'=x", "'=c5", "'@house", "1.0"],
    ]
    assert "match_concept_2" in summary.warnings[0]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "npy"])
def test_a_table_with_no_rows_gives_one_with_none(glove, suffix):
    assert dextro.embed(glove, put("in.csv", "id,text\n"), f"o.{suffix}").texts == 0
    read = {"csv": pl.read_csv, "parquet": pl.read_parquet, "jsonl": records, "npy": np.load}
    assert len(read[suffix](f"o.{suffix}")) == 0


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("a.csv", "id,what\n1,cat\n", {}, "--column with one of: 'id', 'what'"),
        ("a.csv", "title,description\na,b\n", {}, "--column with one of"),
        ("a.csv", "big cat\ncar\n", {}, "no header"),
        ("a.csv", "id,text\n1,cat\n", {"column": "job"}, "no column 'job'. It has: 'id', 'text'"),
        ("a.csv", "id,text\n1,cat\n2,big, cat\n", {}, "line 3 has 3 cells"),
        ("a.csv", 'id,text\n1,"cat\n2,car\n', {}, "line 2.*stray"),
        ("a.txt", b"cat\ncaf\xe9\n", {}, "line 2 is not UTF-8"),
        ("a.txt", "", {}, "is empty"),
        ("a.jsonl", '{"text": "cat"}\n{"text": \n', {}, "line 2 is not valid JSON"),
        ("a.jsonl", '{"text": "\\ud83d"}\n', {}, "line 1 is not valid JSON"),
        ("a.parquet", b"PAR1\x15cut", {}, "cut or corrupt"),
        ("a.txt", "cat", {"min_score": 80}, "from -1 to 1"),
        ("a.txt", "cat", {"output": "out.npy"}, "End it in .csv"),
        ("a.csv", "text\ncat", {"output": "a.csv"}, "would overwrite the input"),
        ("a.txt", "cat", {"output": "names.tsv"}, "would overwrite the input"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(link, name, data, options, message):
    put(name, data)
    before = {file: Path(file).read_bytes() for file in listing()}
    with pytest.raises(dextro.InputError, match=message):
        link(name, **options)
    assert {file: Path(file).read_bytes() for file in listing()} == before


def test_texts_at_a_url(link):
    handler = partial(SimpleHTTPRequestHandler, directory=os.getcwd())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        link(f"http://127.0.0.1:{server.server_port}/texts.txt", "memory://jobs/out.csv")
        server.shutdown()
    assert [
        row[1] for row in cells(put("o", locate("memory://jobs/out.csv").read()))[1:]
    ] == CONCEPTS


def test_a_rerun_does_only_what_has_changed(cli):
    job = partial(cli, "link", "sample", "texts.txt", "-l", "names.tsv", "-o", "out.csv")
    first = job("--json").json
    assert "out.csv is up to date: 6 texts" in job().out
    assert job("--json").json["examples"] == first["examples"]
    assert job("--force", "--json").json["status"] == "written"
    job("-k", 2).refused("other inputs", "--overwrite")
    for changed in ("out.csv", "texts.txt", "names.tsv"):
        put(changed, Path(changed).read_text() + "c5\thouse\n")
        job().refused("--overwrite")
        assert job("--overwrite", "--json").json["status"] == "written"
    with lock(locate("out.csv")):
        job().refused("Another dextro job", code=1)


def test_texts_that_change_while_they_are_read_are_not_published(link):
    def change(label, *_):
        if label == "Reading texts.txt":
            put("texts.txt", "other\n")

    with pytest.raises(dextro.DextroError, match="changed while"):
        link("texts.txt", progress=change)
    assert not Path("out.csv").exists()


KILLED_MIDWAY = """
import os, sys, dextro
def progress(label, done, total):
    if label.startswith("Linking") and done == 2:
        os.kill(os.getpid(), 9)
dextro.link(*sys.argv[1:], workers=1, overwrite=True, progress=progress)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_killed_job_keeps_the_old_output_and_its_finished_batches(large, many):
    job = [large, many[0], "names.tsv"]
    dextro.link(*job, "clean.csv")
    put("out.csv", "old")
    assert subprocess.run([sys.executable, "-c", KILLED_MIDWAY, *job, "out.csv"]).returncode == -9
    assert Path("out.csv").read_text() == "old"
    parts = [one.with_name("part") for one in Path().glob(".out.csv.*/*/batches/*/tally")]
    parts[0].write_bytes(parts[0].read_bytes()[:-9])
    summary = dextro.link(*job, "out.csv", overwrite=True)
    assert (summary.status, summary.texts) == ("resumed", 26_000)
    assert 1 <= summary.reused_batches < len(parts)
    assert Path("out.csv").read_bytes() == Path("clean.csv").read_bytes()
    assert not [name for name in listing() if name.startswith(".")]


def test_a_cluster_writes_the_same_bytes(large, many):
    from distributed import LocalCluster

    jobs = {
        "csv.gz": partial(dextro.link, large, many[0], "names.tsv", k=2),
        "parquet": partial(dextro.embed, large, many[0]),
    }
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        for suffix, job in jobs.items():
            job(f"there.{suffix}", scheduler=cluster.scheduler_address)
            job(f"here.{suffix}", workers=1)
            assert Path(f"there.{suffix}").read_bytes() == Path(f"here.{suffix}").read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="measures resident memory")
def test_the_advised_budget_is_kept(cli, large, many):
    job = ["embed", large, many[0], "-o", "out.jsonl", "--memory"]
    refusal = cli(*job, "200MiB")
    refusal.refused("too small for embedding these texts")
    advice = refusal.err.partition("--memory ")[2].removesuffix(" or more.\n")
    command = [sys.executable, ROOT / "tests/peak.py", sys.executable, "-m", "dextro", *job, advice]
    code, peak = map(int, subprocess.check_output(command).split())
    assert code == 0
    assert peak <= parse_size(advice)
