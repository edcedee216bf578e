import sys
from pathlib import Path

import nbformat
import pytest
from helpers import ROOT
from nbclient import NotebookClient

PLOTS = {"1-quick-start": 1, "2-retrofitting": 3, "3-deep-extrofitting": 1, "4-full-glove": 0}


@pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_the_notebook_runs_and_shows_its_tables_and_plots(path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", str(Path(sys.prefix, "share/jupyter")))
    notebook = NotebookClient(nbformat.read(path, 4), timeout=300).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert sum("image/png" in data for data in shown) == PLOTS[path.stem]
    assert any("<table>" in data.get("text/html", "") for data in shown)
