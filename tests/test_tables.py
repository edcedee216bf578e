"""Tables of embeddings: every column and every row gets through, and rows need no words."""

import datetime
import os
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from helpers import listing, put, unit

import dextro
from dextro.engine import digests
from dextro.engine.stages import stream
from dextro.errors import DamagedStoreError, DextroError
from dextro.files.paths import locate

DIMS = 200  # So a chunk has 4,096 rows.
CHOICE = {"word_column": "token", "vector_column": "embedding"}


def lists(rows, dtype=np.float32):
    offsets = np.arange(len(rows) + 1) * rows.shape[1]
    return pa.ListArray.from_arrays(offsets, rows.astype(dtype).reshape(-1))


def matrix(table, name="embedding"):
    return table[name].combine_chunks().flatten().to_numpy().reshape(len(table), -1)


def saved(table, name="in.parquet", **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), name, **options)
    return name


def same_but_for_vectors(name, table):
    found = pq.read_table(name)
    assert found.schema == table.schema
    assert found.drop("embedding").equals(table.drop("embedding"))
    return matrix(found)


@pytest.fixture(scope="module")
def narrow(glove):
    return dextro.Vectors.from_numpy(glove.words, glove.to_numpy()[:, :DIMS])


@pytest.fixture(scope="module")
def fitted(narrow, synonyms):
    return dextro.fit(narrow, synonyms, "retro:1,whiten")


@pytest.fixture(scope="module")
def wide(narrow, tmp_path_factory):
    """The sample and 900 repeats in random order, among columns of many types."""
    random = np.random.default_rng(0)
    owners = random.permutation(np.r_[: len(narrow), random.integers(0, 2000, 900)])
    count = len(owners)
    columns = {
        "n": pa.array(range(count), pa.int16()),
        "embedding": lists(narrow.to_numpy()[owners]),
        "title": [None if i % 7 == 0 else f"t{i}" for i in range(count)],
        "token": np.array(narrow.words)[owners],
        "other": [[0.5, i] for i in range(count)],
        "nested": [{"tags": ["a"] * (i % 3), "price": Decimal(i) / 4} for i in range(count)],
        "seen": pa.array(range(count), pa.timestamp("ms", "Europe/Paris")),
        "kind": pa.array(["x", "y"] * (count // 2)).dictionary_encode(),
    }
    path = tmp_path_factory.mktemp("wide") / "wide.parquet"
    saved(pa.table(columns, metadata={"owner": "me"}), path, row_group_size=2500)
    return path, pq.read_table(path), owners


def test_convert_keeps_a_table_directly_and_through_a_store(wide):
    path, table, _ = wide
    dextro.convert(path, "direct.parquet", **CHOICE)
    stored = dextro.convert(path, "t.zarr", **CHOICE)
    assert (len(stored), stored.summary.repeated_words, stored.summary.warnings) == (5000, 0, [])
    dextro.convert(dextro.convert("t.zarr", "u.zarr"), "back.parquet")
    for name in ("direct.parquet", "back.parquet"):
        np.testing.assert_array_equal(same_but_for_vectors(name, table), matrix(table))
        assert pq.read_schema(name).metadata[b"owner"] == b"me"
        assert dextro.open(name).words == stored.words  # It remembers the choice.
    dextro.convert("t.zarr", "first.parquet", limit=4500)
    first = pq.read_table("first.parquet")
    assert len(set(first["token"].to_pylist())) == 4500
    assert first["embedding"].equals(table["embedding"][: len(first)])


def test_a_fit_keeps_the_table_and_gives_a_repeat_its_first_rows_result(wide, synonyms):
    path, table, _ = wide
    alone = dextro.open(path, **CHOICE)
    alone = dextro.fit((alone.words, alone.to_numpy()), synonyms, "retro:1,extro")
    dextro.fit(path, synonyms, "retro:1,extro", output="out.parquet", **CHOICE)
    rows = same_but_for_vectors("out.parquet", table)
    np.testing.assert_array_equal(rows, alone[table["token"].to_pylist()])


@pytest.mark.parametrize("steps", ["retro:1", "retro:1,whiten"])
def test_a_repeat_with_another_vector_is_mapped_and_follows_its_word(narrow, steps):
    words, lexicon = narrow.words[:600], {narrow.words[10]: [narrow.words[500]]}
    rows = narrow[words]
    later = np.array([3 * rows[10], rows[300], 0 * rows[10], rows[300]])
    names = [*words, words[10], words[20], words[10], words[10]]
    saved({"word": names, "embedding": lists(np.vstack([rows, later]))})
    result = dextro.fit("in.parquet", lexicon, steps)
    dextro.convert(result, "out.parquet")
    found = matrix(pq.read_table("out.parquet"))
    np.testing.assert_allclose(found[600], 3 * found[10], atol=1e-4)
    np.testing.assert_allclose(found[601], found[300], atol=1e-4)  # Neither word has a link.
    assert not found[602].any()
    neighbour = unit(dextro.apply(result, rows[500:501]).to_numpy())[0]
    assert unit(found)[603] @ neighbour > unit(found)[300] @ neighbour + 0.1


def test_apply_streams_what_the_slow_way_gives(wide, narrow, fitted, monkeypatch):
    path, table, owners = wide
    expected = dextro.apply(fitted, narrow).to_numpy()[owners]
    dextro.convert(dextro.apply(fitted, path, **CHOICE), "slow.parquet")
    hashed, of_range = [], digests._of_range
    monkeypatch.setattr(digests, "_of_range", lambda *span: hashed.append(span) or of_range(*span))
    summary = dextro.apply(fitted, path, "out.parquet", vector_column="embedding").summary
    assert (summary.words, len(hashed), "read" in summary.seconds) == (len(table), 1, False)
    for name in ("out.parquet", "slow.parquet"):
        np.testing.assert_allclose(same_but_for_vectors(name, table), expected, atol=1e-5)
    again = dextro.apply(fitted, path, "out.parquet", vector_column="embedding")
    assert again.summary.status == "current" and again.shape == (len(table), DIMS)


def test_a_stream_publishes_nothing_from_a_bad_or_changing_input(cli, fitted, monkeypatch):
    rows = np.ones((5000, DIMS))
    rows[4500, 3] = np.nan
    with pytest.raises(DextroError, match=r"row 4,501: the vector .* NaN"):
        dextro.apply(fitted, saved({"v": lists(rows)}), "out.parquet")
    finish = stream.write_tables

    def write_and_change(*arguments):
        finish(*arguments)
        saved({"v": lists(2 * rows[:9])})

    monkeypatch.setattr(stream, "write_tables", write_and_change)
    with pytest.raises(DextroError, match="changed while it was being read"):
        dextro.apply(fitted, saved({"v": lists(rows[:9])}), "out.parquet")
    assert [name for name in listing() if not name.startswith(".")] == ["in.parquet"]


def test_a_cluster_writes_the_same_bytes(wide, fitted, synonyms):
    from distributed import Client

    path, opened = wide[0], dextro.open(wide[0], **CHOICE)
    local = {"processes": False, "n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    for place in ("here", "there"):
        with Client(**local) if place == "there" else open(os.devnull) as client:
            on = {"scheduler": client if place == "there" else "threads"}
            dextro.apply(fitted, path, f"{place}/a.parquet", **CHOICE, **on)
            dextro.fit(opened, synonyms, "retro:1", output=f"{place}/f.parquet", **on)
    for name in ("a.parquet", "f.parquet"):
        assert Path("here", name).read_bytes() == Path("there", name).read_bytes()


def test_other_outputs_say_what_they_leave_out(cli, wide):
    options = ["--word-column", "token", "--vector-column", "embedding"]
    said = " ".join(cli("convert", wide[0], "out.npy", *options).err.split())
    assert "leaves out 'n', 'title', 'other', 'nested', 'seen', 'kind'" in said
    assert "leaves out 900 later rows" in said
    cli("convert", wide[0], "x.zarr").refused("--vector-column", "'embedding'")
    cli("convert", wide[0], "x.zarr", *options[2:]).refused("--word-column", "'title'")
    cli("convert", wide[0], "x.zarr", "--word-column", "seen").refused("no column 'seen' of text")


def test_integer_ids_stay_integers_unless_words_are_added():
    rows = np.random.default_rng(0).normal(size=(3, 4))
    frame = pandas.DataFrame({"id": [7, 8, 3], "n": [1, 2, 3], "embedding": list(rows)})
    frame.set_index("id").to_parquet("in.parquet")
    assert dextro.fit("in.parquet", {"7": "8"}, "retro:1", output="o.parquet").words == list("783")
    found = pandas.read_parquet("o.parquet")
    assert found.index.tolist() == [7, 8, 3] and found["embedding"][3].dtype == np.float64
    dextro.fit("in.parquet", {"7": "new"}, "retro:1", output="p.parquet", add_words=True)
    found = pandas.read_parquet("p.parquet")
    assert found.index.tolist() == ["7", "8", "3", "new"]
    assert found["n"].fillna(0).tolist() == [1, 2, 3, 0]
    dextro.convert("in.parquet", "exact.parquet")
    np.testing.assert_array_equal(matrix(pq.read_table("exact.parquet")), rows)


def test_metadata_that_states_the_old_type_is_dropped_and_blanks_are_replaced():
    words = pa.array(["a b", "c", "a b"]).dictionary_encode()
    columns = {"w": words, "embedding": lists(np.eye(3), np.int8)}
    saved(pa.table(columns, metadata={"huggingface": "{}", "owner": "me"}))
    dextro.convert("in.parquet", "out.parquet", replace_spaces="_")
    found = pq.read_table("out.parquet")
    assert found.schema.metadata == {b"owner": b"me"} and found["w"].type == words.type
    assert found["w"].to_pylist() == ["a_b", "c", "a_b"]
    np.testing.assert_array_equal(matrix(found), np.eye(3, dtype=np.float32), strict=True)


def test_a_folder_as_spark_leaves_it(cli):
    far = datetime.datetime(9999, 12, 31)
    places = ["y=9/c=a%2Fb/part-2.parquet", "y=9/c=a%2Fb/part-10.parquet"]
    places += ["y=10/c=__HIVE_DEFAULT_PARTITION__/000000_0"]
    for index, place in enumerate(places):
        columns = {"id": [index], "v": [[1.0, index]], "until": [far]} | (
            {"note": ["late"]} if index == 2 else {}
        )
        saved(columns, f"t/{place}", use_deprecated_int96_timestamps=True)
    saved(pq.read_table(f"t/{places[2]}").slice(0, 0), "t/y=9/c=a%2Fb/part-0.parquet")
    for name in ("_SUCCESS", ".part-2.parquet.crc", "README.md"):
        put(f"t/{name}", "")
    assert cli("convert", "t", "out.parquet", "--word-column", "id").code == 0
    assert pq.read_table("out.parquet").to_pydict() == {
        "id": [0, 1, 2],
        "v": [[1, 0], [1, 1], [1, 2]],
        "until": [far] * 3,
        "note": [None, None, "late"],
        "y": [9, 9, 10],
        "c": ["a/b", "a/b", None],
    }
    os.rename("t/y=10", "t/y=11")
    cli("convert", "t", "out.parquet", "--word-column", "id").refused("other inputs")
    cli("convert", "t", "t/out.parquet").refused("would overwrite")
    put("t/part-3.parquet", "")
    cli("inspect", "t").refused("part-3.parquet is a cut")
    saved({"id": ["text"], "v": [[1.0, 2.0]]}, "t/part-3.parquet")
    cli("inspect", "t").refused("not parts of one table")
    for log, kind in (("t/metadata/v1.metadata.json", "Iceberg"), ("t/_delta_log/0", "Delta")):
        os.makedirs(log)
        cli("inspect", "t").refused(f"{kind} table")


def test_a_folder_from_dask():
    import dask.dataframe

    vectors = pandas.array([[1.0, i] for i in range(12)], pandas.ArrowDtype(pa.list_(pa.float32())))
    parts = dask.dataframe.from_pandas(pandas.DataFrame({"key": range(12), "v": vectors}), 12)
    parts.to_parquet("t", write_metadata_file=True)
    assert dextro.convert("t", "out.parquet").words == list(map(str, range(12)))
    assert pq.read_table("out.parquet").equals(pq.read_table("t").sort_by("key"))


def test_apply_takes_rows_with_no_words(cli, narrow, fitted):
    rows = narrow.to_numpy()[:50]
    expected = dextro.apply(fitted, (narrow.words[:50], rows)).to_numpy()
    np.save("in.npy", rows)
    zarr.save("plain", rows)
    ids = saved({"id": [None] + ["same"] * 49, "v": lists(rows)}, "ids.parquet")
    put("out.words", "stale")
    for given in ("in.npy", "plain", saved({"v": lists(rows)}), ids, rows, zarr.open("plain")):
        result = dextro.apply(fitted, given, "out.npy", overwrite=True)
        np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-6)
        assert result.words[-1] == "49" and not Path("out.words").exists()
        assert dextro.apply(fitted, given, "out.npy").summary.status == "current"
    dextro.apply(fitted, rows, "out.parquet")
    assert pq.read_schema("out.parquet").names == ["vector"]
    assert "numbered from 0" in dextro.apply(fitted, ids, "out.zarr").summary.warnings[0]
    dextro.convert("out.zarr", "back.parquet")
    assert pq.read_table("back.parquet")["id"].equals(pq.read_table(ids)["id"])
    cli("convert", "in.npy", "x.zarr").refused("needs its words")
    cli("convert", ids, "x.parquet").refused("row 1 has no word")


@pytest.mark.parametrize("pattern", ["columns-*", "repeats-*"])
def test_a_store_guards_its_table(cli, pattern):
    for note in ("old", "new"):
        saved({"word": ["a", "b", "a"], "note": [note] * 3, "v": lists(len(note) * np.eye(3))})
        dextro.convert("in.parquet", "t.zarr", overwrite=True)
    assert dextro.convert("t.zarr", "a.parquet").summary.status == "written"
    (file,) = Path("t.zarr").glob(pattern)
    for damage in (lambda: file.write_bytes(file.read_bytes()[::-1]), file.unlink):
        damage()
        cli("inspect", "t.zarr", "--verify").refused(file.name, code=1)
        with pytest.raises(DamagedStoreError):
            dextro.convert("t.zarr", "b.parquet")
    assert dextro.convert("in.parquet", "t.zarr", overwrite=True).summary.status == "written"
    assert cli("inspect", "t.zarr", "--verify").code == 0


def test_a_table_goes_through_storage_that_is_not_a_disk(tmp_path):
    root = f"memory://{tmp_path.name}"
    table = pq.read_table(saved({"id": [4, 2, 4], "embedding": lists(np.eye(3))}))
    locate(f"{root}/t/part-0.parquet").write([Path("in.parquet").read_bytes()])
    dextro.convert(f"{root}/t", f"{root}/direct.parquet")
    dextro.convert(f"{root}/direct.parquet", f"{root}/t.zarr")
    dextro.convert(f"{root}/t.zarr", "back.parquet")
    assert pq.read_table("back.parquet").equals(table)


def test_a_resumed_fit_keeps_the_table(wide, synonyms):
    def stop(*_):
        raise KeyboardInterrupt

    job = {"lexicon": synonyms, "steps": "retro:1", "output": "out.parquet", **CHOICE}
    with pytest.raises(KeyboardInterrupt):
        dextro.fit(wide[0], on_step=stop, **job)
    assert dextro.fit(wide[0], **job).summary.status == "resumed"
    same_but_for_vectors("out.parquet", wide[1])
