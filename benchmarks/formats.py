"""Each format's reading and writing, beside gensim. A group of `benchmarks.speed`."""

import json
import subprocess
import sys
import zipfile

from benchmarks.harness import DEXTRO, compare, heading, python, row

_ALLOWANCE = 5
# gensim's load and save are timed inside its process, so its imports do not count against it.
GENSIM = """
import json, sys, time
from gensim.models import KeyedVectors
source, target = sys.argv[1:]
binary, started = source.endswith(".bin"), time.perf_counter()
vectors = KeyedVectors.load_word2vec_format(source, binary=binary)
loaded = time.perf_counter()
vectors.save_word2vec_format(target, binary=binary)
print(json.dumps([loaded - started, time.perf_counter() - loaded]))
"""
UNZIP = """
import sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as archive, archive.open(archive.namelist()[0]) as file:
    while file.read(1 << 20): pass
"""


def formats(bench):
    size = bench.sizes[0]
    beside = "gensim: read, write", "gensim / dextro: read, write"
    heading(f"Formats at {size}", "Format", "Read", "Write", *beside)
    for suffix in () if bench.prepare else ("txt", "vec", "bin", "parquet", "npy", "zarr"):
        with bench.attempt(f".{suffix}"):
            row(f".{suffix}", *write_and_read(bench, bench.store(size), bench.out / f"v.{suffix}"))
    zipped(bench, size)


def write_and_read(bench, store, file):
    write = bench.compare({"": [*DEXTRO, "convert", store, file]}, [store], _ALLOWANCE)[""]
    # A store opens without reading its rows, so it is read through to be comparable.
    reading = python(f"dextro.open({str(file)!r})" + ".verify()" * (file.suffix == ".zarr"))
    read = compare({"": reading}, bench.repeat, [file], allowance=_ALLOWANCE)[""]
    if file.suffix not in (".vec", ".bin"):
        return read, write, "-", "-"
    command = [sys.executable, "-c", GENSIM, file, file.with_stem("gensim")]
    load, save = json.loads(subprocess.check_output(command))
    ratios = f"{load / read.seconds:.1f}, {save / write.seconds:.1f}"
    return read, write, f"{load:.1f} s, {save:.1f} s", ratios


def zipped(bench, size):
    heading(f"Zipped text at {size}", "Unzipping alone, to nowhere", "dextro reading it", "Ratio")
    text, archive = bench.npy(size).with_suffix(".txt"), bench.work / f"glove-{size}.zip"
    if not archive.exists():
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as opened:
            opened.write(text, text.name)
    both = {
        "unzip": [sys.executable, "-c", UNZIP, archive],
        "ours": python(f"dextro.open({str(archive)!r})"),
    }
    unzip, ours = bench.compare(both, [archive], _ALLOWANCE).values()
    row(f"{unzip.seconds:.1f} s", ours, f"{ours.seconds / unzip.seconds:.2f}")
