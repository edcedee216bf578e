"""A job's promises: the same bits however it runs, clear refusals, safe to repeat."""

import errno
import json
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import listing, put, same_bits, unit
from threadpoolctl import threadpool_info

import dextro
from dextro.engine import session
from dextro.engine.plan.memory import Plan
from dextro.files.location import Location

EVERY_KIND = "retro:2:tolerance=0.02,extro,shrink,edge,contrast,whiten"
FIT = ["fit", "in.txt", "-l", "l.txt", "--steps", "retro:1,extro", "-o"]


@pytest.fixture
def inputs():
    put("in.txt", "a 1 0 2\nb 0 1 1\nc 1 1 0\nd 2 1 3\ne 0 5 1\n")
    put("l.txt", "a b\nc d\n")
    return ["in.txt", "l.txt"]


@pytest.fixture(scope="module")
def usual(large, wordnet, antonyms):
    return dextro.fit(large, wordnet, EVERY_KIND, antonyms=antonyms, scheduler="threads")


@pytest.mark.parametrize("plan", [Plan(1, True, 4), Plan(5, True, 32), Plan(3, False, 16)], ids=str)
def test_the_same_bits_under_any_plan(monkeypatch, large, wordnet, antonyms, usual, plan):
    monkeypatch.setattr(session, "make_plan", lambda *_: plan)
    fitted = dextro.fit(large, wordnet, EVERY_KIND, antonyms=antonyms)
    assert fitted.summary.workers == plan.workers and same_bits(fitted, usual)


def test_the_smallest_budget_that_is_named_works_and_gives_the_same_bits(
    large, wordnet, antonyms, usual
):
    memory, refusals = "64MiB", 0
    for _ in range(3):  # The core's size is known only once the lexicon is matched.
        try:
            fitted = dextro.fit(large, wordnet, EVERY_KIND, antonyms=antonyms, memory=memory)
            break
        except dextro.InputError as error:
            memory, refusals = str(error).split("--memory ")[1].split()[0], refusals + 1
    assert refusals and same_bits(fitted, usual)


def test_the_budget_counts_the_copies_of_long_words():
    rows = np.ones((10_000, 2), np.float32)
    short, long = ([f"{row:0{width}}" for row in range(len(rows))] for width in (5, 4000))
    dextro.convert((short, rows), "short.zarr", memory="300MiB")
    with pytest.raises(dextro.InputError, match="too small"):
        dextro.convert((long, rows), "long.zarr", memory="300MiB")


def test_the_budget_counts_the_length_of_printed_values(cli):
    job = ["convert", "sample", "out.txt", "--memory", "400MiB"]
    cli(*job, "--decimals", 40).refused("too small")
    assert cli(*job, "--decimals", 4).code == 0


@pytest.mark.parametrize("name", ["in.txt", "in.npy"])
def test_the_same_bits_from_a_file_as_from_a_store(large, wordnet, antonyms, usual, name):
    dextro.convert(large, name)
    assert same_bits(dextro.fit(name, wordnet, EVERY_KIND, antonyms=antonyms), usual)


def test_a_core_of_every_word_runs_from_disk(monkeypatch, glove):
    ring = dict(zip(glove.words, glove.words[1:], strict=False))
    expected = dextro.fit(glove, ring, "retro:3,extro,counterfit:2")
    monkeypatch.setattr(session, "make_plan", lambda *_: Plan(2, False, 32))
    assert same_bits(dextro.fit(glove, ring, "retro:3,extro,counterfit:2"), expected)


def test_k_projections_cost_k_passes_after_import(large, wordnet):
    labels = {}
    dextro.fit(
        large,
        wordnet,
        "retro:1,extro",
        rounds=3,
        progress=lambda label, *_: labels.setdefault(label),
    )
    assert list(labels)[1:] == ["Pass 2", "Pass 3", "Writing fitted.zarr"]


def test_the_library_is_silent_and_restores_blas(capfd, glove, wordnet):
    before = threadpool_info()
    dextro.fit(glove, wordnet, "extro", output="out.txt").most_similar("love")
    assert capfd.readouterr() == ("", "") and threadpool_info()[: len(before)] == before


@pytest.mark.parametrize("output", ["out.zarr", "out.txt", "out.npy", "out.parquet"])
def test_repeating_a_job(cli, inputs, output):
    def status(*extra):
        return cli(*FIT, output, "--json", *extra).json["status"]

    assert status() == "written"
    first, stamp = dextro.open(output).to_numpy(), os.stat(output).st_mtime_ns
    os.utime("in.txt", (0, 0))
    assert status() == status("--overwrite") == status("--workers", 1) == "current"
    assert os.stat(output).st_mtime_ns == stamp

    cli(*FIT, output, "--rounds", 2).refused("other inputs or steps", "--overwrite")
    put("l.txt", "a b\nc e\n")
    cli(*FIT, output).refused("--overwrite")
    put("l.txt", "a b\nc d\n"), put("in.txt", Path("in.txt").read_text().replace("5", "6"))
    os.utime("in.txt", (0, 0))
    cli(*FIT, output).refused("--overwrite")
    assert np.array_equal(dextro.open(output).to_numpy(), first)
    assert status("--overwrite") == "written"
    assert not np.array_equal(dextro.open(output).to_numpy(), first)
    assert not [name for name in listing() if name.startswith(".")]


@pytest.mark.parametrize(
    ("output", "part"), [("out.zarr", "out.zarr/vectors/c/0/0"), ("out.txt", "out.txt")]
)
def test_a_changed_output_is_not_taken_for_current(cli, inputs, output, part):
    cli(*FIT, output)
    put(part, b"z" + Path(part).read_bytes()[1:])
    cli(*FIT, output).refused("has changed since", "--overwrite")
    assert cli(*FIT, output, "--overwrite", "--json").json["status"] == "written"


def test_mistakes_get_one_message_and_lose_nothing(cli, inputs):
    put("mine.txt", "precious")
    os.link("in.txt", "linked.txt")
    dextro.convert("in.txt", "in.zarr")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    cli(*FIT, "mine.txt").refused("mine.txt exists", "--overwrite")
    for same in ("in.txt", "./in.zarr/../in.txt", "linked.txt", "l.txt"):
        cli(*FIT, same, "--overwrite").refused("would overwrite the input")
    cli("convert", "in.zarr", "in.zarr", "--overwrite").refused("would overwrite the input")
    cli("convert", "in.zarr", "in.zarr/vectors/x.txt").refused("would overwrite the input")
    cli("convert", "absent.txt", "out.zarr").refused("absent.txt does not exist")
    cli("convert", "absent.txt", "new/folder/out.zarr").refused("absent.txt does not exist")
    cli("fit", "in.txt", "-l", "absent.txt", "-o", "out.zarr").refused("absent.txt does not exist")
    cli("fit", "in.txt", "-o", "out.zarr").refused("needs a lexicon")
    cli("fit", "in.txt", "-l", "l.txt").refused("-o OUTPUT")
    cli("convert", "in.txt", "mine.txt/out.zarr").refused("Cannot write in")
    cli("convert", "nowhere://a/b.txt", "out.zarr").refused("nowhere")
    cli(*FIT, "out.xyz").refused(".zarr", ".txt")
    cli(*FIT, "out.zarr", "--decimals", 2).refused("--decimals")
    cli(*FIT, "out.zarr", "--memory", "lots").refused("not a size")
    cli(*FIT, "out.zarr", "--memory", "10MiB").refused("too small", "Pass --memory")
    cli(*FIT, "out.zarr", "--preset", "general").refused("not both")
    cli(*FIT, "out.zarr", "--bogus").refused("--bogus")
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_a_small_disk_is_refused_before_work(cli, monkeypatch, large):
    monkeypatch.setattr(Location, "free_bytes", lambda _: 10 << 20)
    outcome = cli("convert", large, "out.txt")
    outcome.refused("10MiB free", "needs 15")
    assert "Writing" not in outcome.err and listing() == []


def test_a_disk_that_fills_gets_a_clear_error_and_the_old_output_stays(
    cli, monkeypatch, large, glove
):
    dextro.convert(glove, "out.zarr")
    files, write = sorted(Path().rglob("*")), Location.write

    def filling(self, parts, **options):
        write(self, parts, **options)
        if self.name == "c.6.0":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Location, "write", filling)
    cli("convert", large, "out.zarr", "--overwrite").refused("disk is full", code=1)
    assert sorted(Path().rglob("*")) == files and same_bits("out.zarr", glove)


def test_a_second_writer_is_refused(cli, inputs):
    outcomes = []

    def meanwhile(*_):
        thread = threading.Thread(target=lambda: outcomes.append(cli(*FIT, "out.zarr")))
        thread.start(), thread.join()

    fitted = dextro.fit("in.txt", "l.txt", "extro", output="out.zarr", on_step=meanwhile)
    outcomes[0].refused("Another dextro job", code=1)
    assert fitted.verify() == []


def test_the_gate_publishes_nothing_under_a_floor(cli):
    job = ["fit", "sample", "-l", "sample-wordnet", "-o", "out.zarr", "--overwrite", "--json"]
    summary = cli(*job, "--steps", "extro", "--floor", "ws353=0.75").json
    scores = summary["scores"]["ws353"]
    assert scores["before"] < 0.75 < scores["after"]
    assert scores["after"] == pytest.approx(dextro.evaluate("out.zarr")["ws353"], abs=1e-4)
    assert summary["coverage"][0]["matched"] > 4000 and summary["seconds"]["total"] > 0

    outcome = cli(*job, "--steps", "retro", "--floor", "ws353=0.75")
    outcome.refused("under its floor of 0.75", "Nothing was published", code=1)
    assert json.loads(outcome.out)["status"] == "refused"
    assert dextro.open("out.zarr").provenance["result"]["steps"] == ["extro"]
    assert listing() == ["out.zarr"]
    cli(*job, "--steps", "extro", "--floor", "ws353=0.95").refused("left as it is", code=1)
    cli(*job, "--floor", "mine=0.5").refused("--pairs")


def test_a_job_file_holds_everything(cli, inputs):
    Path("jobs").mkdir()
    put(
        "jobs/job.toml",
        'vectors = "../in.txt"\nlexicons = ["../l.txt"]\noutput = "out.txt"\nrounds = 2\n'
        'decimals = 3\nmemory = "600MiB"\njson = true\n'
        '[[steps]]\nstep = "retro"\nsweeps = 3\nalpha = 0.5\n[[steps]]\nstep = "extro"\n',
    )
    assert (
        cli("fit", "--config", "jobs/job.toml").json["steps"] == ["retro:3:alpha=0.5", "extro"] * 2
    )
    expected = dextro.fit(
        "in.txt", "l.txt", "retro:3:alpha=0.5,extro", rounds=2, output="x.txt", decimals=3
    )
    assert same_bits("jobs/out.txt", expected)
    outranked = cli("fit", "--config", "jobs/job.toml", "--steps", "whiten", "-o", "y.txt")
    assert outranked.json["steps"] == ["whiten"]
    cli("fit", "--config", put("a.toml", "lexicon = 'x'")).refused("Did you mean lexicons")
    cli("fit", "--config", put("a.toml", "rounds = 'two'")).refused("rounds must be a whole number")
    cli("fit", "--config", put("a.toml", "rounds = ")).refused("not valid TOML")


@pytest.mark.parametrize(
    "steps", ["retro:1,extro,shrink,edge", "edge,learn:20:hidden=16,extro,contrast"]
)
def test_apply_gives_the_rows_that_fit_gives(cli, large, wordnet, steps):
    source = dextro.open(large, limit=6000)
    fitted = dextro.fit(source, wordnet, steps, output="fitted.zarr")
    outside = [word for word in source.words if word.startswith("pad")][::20]
    dextro.convert((outside, 3 * source[outside]), "new.txt")
    assert cli("apply", "fitted.zarr", "new.txt", "-o", "out.vec").code == 0
    scale = 1 if "shrink" in steps else 3
    np.testing.assert_allclose(
        dextro.open("out.vec").to_numpy(), scale * fitted[outside], atol=5e-5
    )
    cli("apply", "fitted.zarr", put("narrow.txt", "a 1 2\n"), "-o", "x.txt").refused(
        "2 dimensions", "300"
    )
    cli("apply", large, "new.txt", "-o", "x.txt").refused("holds no maps")
    cli("apply", "fitted.zarr", "new.txt", "-o", "fitted.zarr", "--overwrite").refused(
        "would overwrite"
    )


def test_on_step_sees_each_depth(glove, wordnet):
    seen = {}
    dextro.fit(
        glove, wordnet, "extro:2,retro:1", on_step=lambda n, _, v: seen.update({n: v[glove.words]})
    )
    for depth, steps in enumerate(["extro", "extro:2", "extro:2,retro:1"], 1):
        np.testing.assert_allclose(
            seen[depth], dextro.fit(glove, wordnet, steps).to_numpy(), atol=1e-5
        )


def test_retrofit_has_the_flags_and_the_output_of_the_original(cli):
    put("in.txt", "US 2 0\nus 0 3\nmp3 0 -5\nalone 3 4\n"), put("l.txt", "US mp3\nmp3 US\n")
    assert cli("retrofit", "-i", "in.txt", "-l", "l.txt", "-n", 30, "-o", "out_vec_file").code == 0
    lines = ["US 0.6667 -0.3333", "us 0.0000 1.0000", "mp3 0.3333 -0.6667", "alone 0.6000 0.8000"]
    assert Path("out_vec_file").read_text().splitlines() == lines


def test_neighbours_are_exact_across_chunks(cli, large):
    vectors = dextro.open(large)
    rows = unit(vectors.to_numpy())
    found = cli("neighbors", large, "love", "pad7", "-k", 25, "--json").json
    for word, near in found.items():
        expected = np.argsort(-(rows @ rows[vectors.words.index(word)]))[1:26]
        assert [one["word"] for one in near] == [vectors.words[row] for row in expected]
    cli("neighbors", large, "qqq").refused("no row for 'qqq'")


def test_words_cannot_steer_the_terminal(cli):
    outcome = cli("neighbors", put("in.txt", "a 1 0\n\x1b[31m[red] 1 1\n"), "a")
    assert "\x1b" not in outcome.out and "\\x1b[31m[red]" in outcome.out
