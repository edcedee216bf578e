"""The demo's remarks are fixed text, so its measured figures must bear them out."""

import re
from pathlib import Path

from helpers import ROOT, listing

import dextro


def test_the_demo_shows_what_it_says_and_what_the_readme_quotes(cli):
    shown = cli("demo").out
    rows = re.findall(r"(?: +0\.\d{3}){4}$", shown, re.M)
    opposites, held_out, related = ([float(cell) for cell in row.split()] for row in rows)
    assert max(opposites[:3]) < 0.6 and opposites[3] > 0.9
    assert held_out[3] > max(held_out[:3])
    assert related[0] + 0.05 < related[3] < min(related[1:3])
    gained, lost = map(int, re.search(r"(\d+) gained, (\d+) lost", shown).groups())
    assert gained > lost

    near = re.findall(r"^  (\w+) +before +(.*)\n +default +(.*)", shown, re.M)
    table = "".join(f"| {' | '.join(row)} |\n" for row in near)
    assert len(near) == 4 and table in (ROOT / "README.md").read_text("utf-8")
    assert listing() == []


def test_the_sample_is_small():
    files = (Path(dextro.__file__).parent / "sample").iterdir()
    assert sum(path.stat().st_size for path in files) < 4e6
