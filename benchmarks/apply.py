"""`apply` on a Parquet table of embeddings, beside a pyarrow and NumPy script on a part of it.

python -m benchmarks.apply FOLDER [--rows 5000000]
"""

import argparse
import re
from pathlib import Path

from benchmarks.harness import DEXTRO, cluster, compare, ensure, heading, python, row

DIMS = 384
BLOCK = 20_000
SCRIPT = """
import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
table, matrix = pq.read_table(sys.argv[1]), np.load(sys.argv[2])
rows = table["embedding"].combine_chunks().flatten().to_numpy().reshape(len(table), -1) @ matrix
lists = pa.FixedSizeListArray.from_arrays(rows.reshape(-1), rows.shape[1])
table = table.set_column(table.schema.get_field_index("embedding"), "embedding", lists)
options = {} if sys.argv[4] == "usual" else {"use_dictionary": False, "compression": "none"}
pq.write_table(table, sys.argv[3], **options)
"""


def make_table(path, count, group):
    """An id, a title, a date, a list of tags and an embedding, in row groups of `group` rows."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    values = np.random.default_rng(0).standard_normal(BLOCK * DIMS, np.float32)
    vectors = pa.FixedSizeListArray.from_arrays(values, DIMS)
    tags = pa.array([["new", "sale", "stock"][: index % 4] for index in range(BLOCK)])
    blocks = []
    for start in range(0, count, BLOCK):  # All blocks share one buffer, to save memory.
        ids = np.arange(start, start + BLOCK)
        titles = [f"The title of document {one}" for one in ids]
        columns = {"id": ids, "title": titles, "seen": pa.array(ids, pa.timestamp("ms"))}
        blocks.append(pa.table(columns | {"tags": tags, "embedding": vectors}))
    table = pa.concat_tables(blocks).slice(0, count)
    pq.write_table(table, path, row_group_size=group, use_dictionary=False, compression="none")


def make_maps(store, matrix):
    import numpy as np

    import dextro

    rows = np.random.default_rng(1).normal(0.2, 1, (5000, DIMS))
    fitted = dextro.fit((list(map(str, range(5000))), rows), steps="whiten", output=store)
    np.save(matrix, fitted.contents.fitted.maps[0].matrix.astype(np.float32))


def peak_mib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--part", type=int, default=500_000, help="rows for the script")
    parser.add_argument("--group", type=int, default=1 << 20, help="rows in a row group")
    parser.add_argument("--repeat", type=int, default=1)
    given = parser.parse_args()
    work, out = given.folder, given.folder / "out"
    work.mkdir(parents=True, exist_ok=True)

    def made(function, target, *more):
        call = f"from benchmarks.apply import *; {function}{(str(target), *more)!r}"
        return ensure(target, python(call))

    def table_of(count):
        return made("make_table", work / f"{count}-{given.group}.parquet", count, given.group)

    def show(name, command, count, workers=()):
        found = compare({name: command}, given.repeat, [table_of(count)], out)[name]
        peaks = ", ".join(f"{peak_mib(one):,.0f} MiB" for one in workers) or "-"
        row(name, f"{count:,}", found, f"{1e6 * found.seconds / count:.1f}", peaks)

    matrix, target, part = work / "matrix.npy", out / "out.parquet", min(given.part, given.rows)
    store, table = made("make_maps", work / "maps.zarr", str(matrix)), table_of(given.rows)
    command = [*DEXTRO, "apply", store, table, "-o", target, "--memory", "1GiB"]
    script = [DEXTRO[0], "-c", SCRIPT, table_of(part), matrix, target]
    columns = "Way", "Rows", "Time and peak", "Microseconds a row", "Workers' peaks"
    heading(f"apply, on {DIMS} dimensions and four other columns", *columns)
    show("`dextro apply`", command, given.rows)
    show(
        "`dextro.apply`",
        python(f"dextro.apply{tuple(map(str, (store, table, target)))}"),
        given.rows,
    )
    with cluster() as (address, workers):
        show("Two workers", [*command, "--scheduler", address], given.rows, workers)
    show("The script", [*script, "usual"], part)
    show("The script, with no dictionary or compression", [*script, "tuned"], part)


if __name__ == "__main__":
    main()
