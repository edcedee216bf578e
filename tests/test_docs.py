"""The docs' examples, run as a reader would: in order, in an empty folder."""

import re
import shlex

import numpy as np
import pytest
from helpers import ROOT, parse_command

import dextro
from dextro.steps.recipes import PRESETS, STEPS, resolve

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page, language):
    lines = "".join(blocks(page, language)).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("dextro ")]


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if re.search("```(sh|python)\n", p.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_examples_run(cli, page):
    for table in blocks(page, "toml"):
        with open("job.toml", "w") as file:
            file.write(table)
    for arguments in commands(page, "sh"):
        outcome = cli(*arguments)
        assert outcome.code == 0, (arguments, outcome.err)
    exec("".join(blocks(page, "python")), {})


def test_commands_that_need_outside_data_parse():
    listed = [arguments for page in PAGES for arguments in commands(page, "text")]
    assert len(listed) > 3
    for arguments in listed:
        parse_command(arguments)


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_presets_are_as_documented():
    rows = re.findall(
        r"^\| `(\w+)` \| `((?:edge|contrast|compose).*)` \|$",
        (ROOT / "docs/methods.md").read_text("utf-8"),
        re.M,
    )
    assert {name: resolve(steps) for name, steps in rows} == PRESETS


def test_the_steps_move_the_words_that_the_manual_says():
    table = (ROOT / "docs/methods.md").read_text("utf-8").partition("## Which words move")[2]
    moves_all = {
        name: scope == "Every"
        for scope, names in re.findall(r"^\| (Every|Only) (.*)", table, re.M)
        for name in re.findall(r"`(.+?)`", names)
    }
    assert set(moves_all) == {*STEPS, *PRESETS}
    for name, steps in PRESETS.items():
        assert moves_all[name] == any(moves_all[step.name] for step in steps), name

    words = [f"w{row}" for row in range(80)]
    rows = np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32)
    lexicon = dict(zip(words[:20], ([word] for word in words[20:40]), strict=True))
    for name in STEPS:
        once = name if name in ("whiten", "edge") else f"{name}:1"
        fitted = dextro.fit((words, rows), lexicon, once, antonyms={"w0": ["w1"]}).to_numpy()
        assert not np.array_equal(fitted[:40], rows[:40]), name
        assert np.array_equal(fitted[40:], rows[40:]) != moves_all[name], name
