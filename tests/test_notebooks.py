import sys
from pathlib import Path

import nbformat
import pytest
from helpers import ROOT
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.util import run_sync

PLOTS = {
    "1-quick-start": 1,
    "2-retrofitting": 3,
    "3-deep-extrofitting": 1,
    "4-full-glove": 0,
    "5-linking": 0,
}
FRESH_START = """
%reset -f
import os
os.chdir({folder!r})
__spec__ = None  # The reset removes it, and multiprocessing needs it.
"""


@pytest.fixture(scope="module")
def kernel():
    """One for all, since importing the libraries takes longer than most of the notebooks."""
    manager = AsyncKernelManager()
    yield manager
    if manager.has_kernel:
        run_sync(manager.shutdown_kernel)(now=True)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_the_notebook_runs_and_shows_its_tables_and_plots(path, kernel, monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", str(Path(sys.prefix, "share/jupyter")))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # Its threads spin when the cores are shared.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    notebook = nbformat.read(path, 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(FRESH_START.format(folder=str(Path.cwd()))))
    client = NotebookClient(notebook, kernel, timeout=300)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert sum("image/png" in data for data in shown) == PLOTS[path.stem]
    assert any("<table>" in data.get("text/html", "") for data in shown)
