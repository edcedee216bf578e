"""Each format's reading and writing, beside gensim. Groups of `benchmarks.speed`."""

import json
import shutil
import subprocess
import sys
import zipfile

from benchmarks.harness import DEXTRO, compare, empty, heading, python, row, store_of, warm

# gensim's load and save are timed inside its process, so its imports do not count against it.
GENSIM = """
import json, resource, sys, time
from gensim.models import KeyedVectors
source, target = sys.argv[1:]
binary, started = source.endswith(".bin"), time.perf_counter()
vectors = KeyedVectors.load_word2vec_format(source, binary=binary)
loaded = time.perf_counter()
vectors.save_word2vec_format(target, binary=binary)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
peak /= 2**20 if sys.platform == "darwin" else 2**10
print(json.dumps([loaded - started, time.perf_counter() - loaded, peak]))
"""
UNZIP = """
import sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as archive, archive.open(archive.namelist()[0]) as file:
    while file.read(1 << 20): pass
"""


def formats(args):
    beside = "gensim: read, write, peak", "gensim / dextro: read, write"
    heading("Formats", "Words", "Format", "Read", "Write", *beside)
    out, held = args.work / "out", args.work / "formats"
    for size in args.sizes:
        store = store_of(args.inputs / f"glove-{size}.npy", args.work)
        for suffix in ("txt", "vec", "bin", "parquet", "npy", "zarr"):
            file = out / f"v.{suffix}"
            write = compare({"": [*DEXTRO, "convert", store, file]}, args.repeat, [store], out)[""]
            # A store opens without reading its rows, so it is read through to be comparable.
            reading = python(f"dextro.open({str(file)!r})" + ".verify()" * (suffix == "zarr"))
            read, theirs = compare({"": reading}, args.repeat, [file])[""], ["-", "-"]
            if suffix in ("vec", "bin"):
                empty(held)
                warm([file])
                command = [sys.executable, "-c", GENSIM, file, held / file.name]
                load, save, peak = json.loads(subprocess.check_output(command))
                shutil.rmtree(held)
                theirs = [
                    f"{load:.1f} s, {save:.1f} s, {peak:,.0f} MiB",
                    f"{load / read.seconds:.1f}, {save / write.seconds:.1f}",
                ]
            row(size, f".{suffix}", read, write, *theirs)


def zipped(args):
    heading("Zipped text", "Words", "Unzipping alone, to nowhere", "dextro reading it", "Ratio")
    for size in args.sizes:
        text, archive = args.inputs / f"glove-{size}.txt", args.work / f"glove-{size}.zip"
        if not archive.exists():
            with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as opened:
                opened.write(text, text.name)
        both = {
            "unzip": [sys.executable, "-c", UNZIP, archive],
            "ours": python(f"dextro.open({str(archive)!r})"),
        }
        unzip, ours = compare(both, args.repeat, [archive]).values()
        row(size, f"{unzip.seconds:.1f} s", ours, f"{ours.seconds / unzip.seconds:.2f}")
