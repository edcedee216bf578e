"""Named data and URLs, against a local HTTP server."""

import hashlib
import os
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import free_port, listing, put
from wordnet_fixture import write_wordnet

import dextro
from dextro.files.catalog import CATALOG

VECTORS = "car 1 0 2\nauto 0 1 1\nhappy 1 1 0\nglad 2 1 3\nsad 0 5 1\nwell 3 3 1\n"
PAIRS = "car auto 9\nhappy glad 8\nhappy sad 1\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    (tmp_path / "web").mkdir()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=tmp_path / "web")
    ) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("DEXTRO_MIRROR", f"http://127.0.0.1:{httpd.server_port}")
        yield SimpleNamespace(host=f"127.0.0.1:{httpd.server_port}", requests=requests)
        httpd.shutdown()


def publish(monkeypatch, name, folder):
    """Serve a folder as the named set's archive, and expect that archive's checksum."""
    entry = CATALOG[name]
    file = Path("web", entry.url.rpartition("/")[2])
    os.replace(
        shutil.make_archive("archive", "zip" if file.suffix == ".zip" else "gztar", folder), file
    )
    algorithm = entry.checksum.partition(":")[0]
    checksum = f"{algorithm}:{hashlib.new(algorithm, file.read_bytes()).hexdigest()}"
    monkeypatch.setitem(CATALOG, name, replace(entry, checksum=checksum))
    return file


def test_names_just_work_and_download_once(cli, server, monkeypatch):
    for folder in ("glove", "simlex/SimLex-999", "men/MEN"):
        Path(folder).mkdir(parents=True)
    put("glove/glove.42B.300d.txt", VECTORS)
    put("simlex/SimLex-999/SimLex-999.txt", PAIRS), put("simlex/SimLex-999/README.txt", "About")
    put("men/MEN/MEN_dataset_lemma_form_full", PAIRS)
    put("men/MEN/MEN_dataset_natural_form_full", "")
    write_wordnet(Path("wn/WordNet-3.0/dict"))
    for name, folder in {
        "glove.42B.300d": "glove",
        "simlex": "simlex",
        "men": "men",
        "wordnet": "wn",
    }.items():
        publish(monkeypatch, name, folder)

    job = ["fit", "glove.42B.300d", "-l", "wordnet", "-o", "out.zarr", "--json"]
    job += ["--pairs", "simlex", "men"]
    outcome = cli(*job)
    assert list(outcome.json["scores"]) == ["simlex", "men"] and outcome.json["core"] == 5
    assert "Downloading glove.42B.300d.zip" in outcome.err
    assert cli(*job).json["status"] == "current" and len(server.requests) == 4


def test_a_wrong_checksum_keeps_nothing(cli, server):
    put("web/glove.42B.300d.zip", "something else")
    cli("inspect", "glove.42B.300d").refused("sha256 differs")
    assert listing(os.environ["DEXTRO_CACHE"]) == []


def test_offline_the_error_says_what_to_fetch_and_where_to_put_it(cli, monkeypatch):
    monkeypatch.setenv("DEXTRO_MIRROR", f"http://127.0.0.1:{free_port()}")
    place = Path(os.environ["DEXTRO_CACHE"], "Mtruk.csv")
    cli("evaluate", "sample", "--pairs", "mturk287").refused(CATALOG["mturk287"].url, str(place))
    put(place, "car,happy,1\nlove,hate,3\ncar,truck,4\n")
    assert cli("evaluate", "sample", "--pairs", "mturk287").code == 0


def test_urls_work_and_their_secrets_are_kept(cli, server):
    put("web/v.txt", VECTORS), put("web/l.txt", "car auto\n")

    def url(name):
        return f"http://user:hunter2@{server.host}/{name}?signature=xyzzy"

    done = cli("fit", url("v.txt"), "-l", url("l.txt"), "-o", "out.zarr")
    failed = cli("convert", url("absent.txt"), "x.zarr")
    failed.refused("404")
    assert dextro.open(url("v.txt")).words == dextro.open("out.zarr").words
    shown = done.out + done.err + failed.err + Path("out.zarr/zarr.json").read_text()
    assert f"{server.host}/v.txt" in shown and "hunter2" not in shown and "xyzzy" not in shown
