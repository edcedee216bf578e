"""Adapters, against `apply`, ONNX Runtime, and the lines of NumPy in their manual page."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import ROOT, lengths, listing, put, random_vectors, same_bits

import dextro
from dextro import Adapter, InputError
from dextro.adapting import encode_adapter
from dextro.engine.write.output import Output
from dextro.engine.write.with_adapter import OutputWithAdapter
from dextro.files.location import Location
from dextro.kernels.maps import ACTIVATIONS, Affine, Network
from dextro.store.contents import Fitted

DIMS = 12
VECTORS = random_vectors(200, DIMS)
ROWS = VECTORS.to_numpy()[:8] * np.float32([1, 0, 1e-30, 1e30, 7, 1e-9, 1e12, 0.1])[:, None]
LEXICON = dextro.Lexicon.from_groups([VECTORS.words[i : i + 3] for i in range(0, 150, 3)])


def layer(inputs, outputs):
    random = np.random.default_rng([inputs, outputs])
    return random.normal(0, 1, (inputs, outputs)), random.normal(0, 0.3, outputs)


def network(activation, *hidden, dims=DIMS):
    layers = map(layer, (dims, *hidden), (*hidden, dims))
    weights, biases = (tuple(map(np.float32, part)) for part in zip(*layers, strict=True))
    return Network(weights, biases, activation, 0.6)


LINEAR = Affine(*layer(DIMS, DIMS))
CHAINS = {
    "linear": [LINEAR],
    **{name: [network(name, 20)] for name in ACTIVATIONS},
    "long": [LINEAR, LINEAR, network("gelu", 9, 7), network("relu"), LINEAR],
    "narrower": [Affine(*layer(DIMS, 5)), network("tanh", 8, dims=5)],
    "to zero": [Affine(np.zeros((DIMS, DIMS)), np.zeros(DIMS)), LINEAR],
}
each_chain = pytest.mark.parametrize("maps", CHAINS.values(), ids=list(CHAINS))
each_length = pytest.mark.parametrize("keeps", [True, False])


def assert_same_rows(found, expected):
    scale = np.abs(expected).max(axis=1, keepdims=True)
    assert (found.dtype, found.shape) == (np.float32, expected.shape)
    assert (np.abs(found - expected) <= 2e-5 * scale).all()


def fit(output="out.zarr", adapter="a.safetensors", steps="edge", **options):
    return dextro.fit(VECTORS, LEXICON, steps, output=output, adapter=adapter, **options)


def content(path="a.safetensors"):
    return Path(path).read_bytes()


@each_chain
@each_length
def test_one_row_and_many_are_mapped_as_apply_maps_them(maps, keeps):
    dextro.save_adapter(Adapter(maps, keeps), "a.safetensors")
    adapter, rows = Adapter.load("a.safetensors"), ROWS.copy()
    expected = dextro.apply("a.safetensors", (list("abcdefgh"), ROWS)).to_numpy()
    assert_same_rows(adapter.transform(rows), expected)
    assert_same_rows(np.array([adapter.transform(row) for row in rows]), expected)
    assert_same_rows(adapter.transform(rows[:1]), expected[:1])
    assert adapter.transform(rows[:0]).shape == (0, adapter.output_dims)
    assert not expected[1].any()
    assert rows.tobytes() == ROWS.tobytes()


@each_chain
@each_length
def test_onnx_runtime_gives_the_same_rows(maps, keeps):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    adapter = dextro.save_adapter(Adapter(maps, keeps), "a.onnx")
    onnx.checker.check_model("a.onnx", full_check=True)
    session = runtime.InferenceSession("a.onnx", providers=["CPUExecutionProvider"])
    for rows in (ROWS, ROWS[:1], ROWS[:0]):
        assert_same_rows(session.run(["mapped"], {"rows": rows})[0], adapter.transform(rows))


@each_chain
@each_length
def test_the_manuals_lines_of_numpy_give_the_same_rows(maps, keeps):
    page = (ROOT / "docs/adapters.md").read_text("utf-8").partition("## The file")[2]
    lines, names = page.split("```python\n")[1].partition("```")[0], {}
    assert "import dextro" not in lines
    exec(lines, names)
    adapter, rows = dextro.save_adapter(Adapter(maps, keeps), "a.safetensors"), ROWS[[0, 1, 4, 7]]
    assert_same_rows(np.float32(names["adapt"]("a.safetensors", rows)), adapter.transform(rows))


def test_the_exact_gelu_is_exact():
    values = np.linspace(-20, 20, 4001, dtype=np.float32)
    expected = [value * (1 + math.erf(value / math.sqrt(2))) / 2 for value in values.tolist()]
    np.testing.assert_allclose(ACTIVATIONS["gelu_erf"](values), expected, atol=1e-6)


def test_any_kind_of_array_is_taken():
    adapter, rows = Adapter([LINEAR], True), np.arange(-40_000, 200_000).reshape(-1, DIMS) % 97
    expected = adapter.transform(np.float32(rows))
    frozen = np.asfortranarray(rows, np.float32)
    frozen.flags.writeable = False
    for given in (frozen, rows.tolist(), *(rows.astype(kind) for kind in ("f2", "f8", "g", ">f4"))):
        assert_same_rows(adapter.transform(given), expected)
        assert_same_rows(adapter.transform(given[-1])[None], expected[-1:])
    for given in (rows, rows[0]):
        np.testing.assert_allclose(
            np.linalg.norm(adapter.transform(given, unit=True), axis=-1), 1, 1e-5
        )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:, 1:], r"row of 12 values.*\(8, 11\)"),
        (ROWS[0][:, None], "row of 12 values"),
        (ROWS[None], "row of 12 values"),
        ([[1.0] * DIMS, [1.0]], "differ in width"),
        (["a query"], "real numbers"),
        (ROWS + 0j, "real numbers"),
        (ROWS[0] * np.nan, "index 0 holds NaN"),
        ([ROWS[0], [np.inf] * DIMS], "index 1 holds NaN, infinity"),
        ([1e300] * DIMS, "too large"),
        ([3.4e38] * DIMS, "too large for float32 once mapped"),
    ],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        Adapter([LINEAR], True).transform(rows)


def test_mapping_imports_little_and_another_process_writes_the_same_bytes():
    dextro.save_adapter(Adapter(CHAINS["long"], True), "a.safetensors")
    heavy = ["polars", "scipy", "dask", "zarr", "pyarrow", "torch", "pandas", "fsspec", "onnx"]
    script = (
        "import sys, dextro; adapter = dextro.Adapter.load('a.safetensors');"
        f"adapter.transform([1.0] * {DIMS}); adapter.transform([[1.0] * {DIMS}] * 2);"
        f"assert not (found := set({heavy}) & set(sys.modules)), found;"
        "sys.stdout.buffer.write(adapter.to_bytes())"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == content()


@pytest.mark.parametrize(
    ("tensors", "about", "second_map", "message"),
    [
        ({"map0.bias0": np.zeros(3, "f4")}, {}, {}, "shapes of map 0"),
        ({"map0.weight0": np.zeros((), "f4")}, {}, {}, "shapes of map 0"),
        ({"map1.weight0": np.zeros((3, 20), "f4")}, {}, {}, "shapes of map 1"),
        ({"map1.bias1": np.full(DIMS, np.nan, "f4")}, {}, {}, "map 1 .* NaN"),
        ({"other": np.zeros(1, "f4")}, {}, {}, "belong to no map"),
        ({}, {"format": 2}, {}, "format 2"),
        ({}, {"keeps_lengths": "no"}, {}, "keeps_lengths"),
        ({}, {}, {"layers": 10**12}, "lacks 'map1.weight2'"),
        ({}, {}, {"kind": "tree"}, "unknown kind"),
        ({}, {}, {"activation": "swish"}, "unknown activation 'swish'"),
        ({}, {}, {"share": math.nan}, "cannot be blended"),
    ],
)
def test_a_damaged_adapter_is_refused(tensors, about, second_map, message):
    put("a.safetensors", Adapter([LINEAR, network("relu", 20)], True).to_bytes())
    with safetensors.safe_open("a.safetensors", "np") as file:
        about = json.loads(file.metadata()["dextro"]) | about
    about["maps"][1] |= second_map
    tensors = safetensors.numpy.load(content()) | tensors
    put("b.safetensors", safetensors.numpy.save(tensors, {"dextro": json.dumps(about)}))
    with pytest.raises(InputError, match=f"b.safetensors is not a usable adapter.*{message}"):
        Adapter.load("b.safetensors")


def test_other_files_are_refused():
    whole = Adapter([LINEAR], True).to_bytes()
    for data in (b"", whole[:30], whole[:-1], b"\xff" * 99, safetensors.numpy.save({"a": ROWS})):
        with pytest.raises(InputError, match=r"x\.safetensors is not a"):
            Adapter.load(put("x.safetensors", data))
    for path, message in {
        "none.safetensors": "does not exist",
        put("a.onnx", b"\x08\x08"): "other runtimes",
        ".": "holds no dextro-adapter",
    }.items():
        with pytest.raises(InputError, match=message):
            Adapter.load(path)


@pytest.mark.parametrize("unit", [False, True])
def test_a_real_fits_adapter_stands_for_its_store(cli, glove, wordnet, unit):
    options = {"output": "out.zarr", "adapter": "a.safetensors", "unit": unit}
    dextro.fit(glove, wordnet, "edge,extro", **options)
    shown = cli("adapter", "out.zarr", "-o", "model/dextro-adapter.safetensors", "--json").json
    assert (shown["maps"], shown["keeps_lengths"]) == (2, not unit)
    assert "2 maps" in cli("adapter", "model", "-o", "b.safetensors").out
    assert content("b.safetensors") == content()

    expected, adapter = dextro.apply("out.zarr", glove), Adapter.load("model")
    assert_same_rows(adapter.transform(glove.to_numpy()), expected.to_numpy())
    np.testing.assert_allclose(lengths(expected), 1 if unit else lengths(glove), 1e-5)
    for given in (adapter, "a.safetensors", Path("model")):
        assert same_bits(dextro.apply(given, glove), expected)


def test_the_command_replaces_nothing_unasked(cli):
    fit()
    put("mine.safetensors", "mine")
    cli("adapter", "out.zarr", "-o", "mine.safetensors").refused("--overwrite")
    assert content("mine.safetensors") == b"mine"
    for target in ("a.safetensors", "out.zarr/a.safetensors"):
        source = target.partition("/")[0]
        cli("adapter", source, "-o", target, "--overwrite").refused("overwrite the input")
    cli("adapter", "out.zarr", "-o", "a.pt").refused(".safetensors or .onnx")
    for more in (["--overwrite"], []):
        assert cli("adapter", "out.zarr", "-o", "mine.safetensors", *more).code == 0
    assert content("mine.safetensors") == content()


@pytest.mark.parametrize("output", ["out.zarr", "out.npy"])
def test_a_fit_is_current_only_with_its_adapter(output):
    fit(output)
    whole, files = content(), listing()
    assert fit(output).summary.status == "current"
    os.remove("a.safetensors")
    assert fit(output).summary.status == "written"
    assert content() == whole

    put("a.safetensors", other := Adapter([LINEAR], True).to_bytes())
    with pytest.raises(InputError, match=r"a\.safetensors exists"):
        fit(output)
    assert content() == other
    assert fit(output, overwrite=True).summary.status == "written"
    assert (content(), listing()) == (whole, files)


def test_adapters_can_be_on_other_storage(tmp_path):
    remote = f"memory://{tmp_path.name}/a.safetensors"
    fitted = fit(adapter=remote)
    assert (
        Adapter.load(remote).to_bytes() == dextro.save_adapter(fitted, "a.safetensors").to_bytes()
    )
    assert fit(adapter=remote).summary.status == "current"


def test_a_bad_adapter_path_fails_before_the_fit(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    put("mine.safetensors", "mine")
    os.mkdir("folder.safetensors")
    for adapter, message in {
        "a.bin": "must end in",
        "a.onnx": r"pip install '\.\[onnx\]'",
        "out.zarr/a.safetensors": "outside the output",
        "mine.safetensors": "mine.safetensors exists",
        "folder.safetensors": "is a folder",
        "mine.safetensors/a.safetensors": "Cannot write",
    }.items():
        with pytest.raises(InputError, match=message):
            fit(adapter=adapter, on_step=lambda *_: pytest.fail("The fit began."))
    assert listing() == ["folder.safetensors", "mine.safetensors"]

    dextro.convert(VECTORS, "in.npy")
    os.symlink("in.npy", "link.safetensors")
    with pytest.raises(InputError, match="overwrite the input"):
        dextro.fit("in.npy", LEXICON, "edge", adapter="link.safetensors", overwrite=True)


@pytest.mark.parametrize("output", ["out.zarr", "out.npy"])
def test_rows_and_adapter_change_together(monkeypatch, output):
    fit(output, steps="whiten")
    old, files, move = content(), listing(), Location.move

    def failing_at(name):
        def failing(self, target):
            if target.name == name:
                raise OSError("The disk went away.")
            move(self, target)

        return failing

    with monkeypatch.context() as patch:
        patch.setattr(Location, "move", failing_at("zarr.json" if "zarr" in output else output))
        with pytest.raises(OSError, match="went away"):
            fit(output, overwrite=True)
        assert content() == old
        # This also stops the clean-up, as a kill would.
        patch.setattr(Location, "move", failing_at("a.safetensors"))
        with pytest.raises(OSError, match="went away"):
            fit(output, overwrite=True)
    assert fit(output, overwrite=True).summary.status == "current"
    assert listing() == files
    fit(None, "expected.safetensors")
    assert content() == content("expected.safetensors") != old


def test_a_fit_with_no_maps_is_kept_and_says_so(cli):
    fit()
    fitted = fit(steps="retro", overwrite=True)
    assert "has no maps" in fitted.summary.warnings[-1]
    assert fitted.shape == VECTORS.shape
    assert listing() == ["out.zarr"]
    again = fit(steps="retro").summary
    assert again.status == "current"
    assert "has no maps" in again.warnings[-1]
    cli("adapter", "out.zarr", "-o", "a.safetensors").refused("no maps")
    with pytest.raises(InputError, match="no maps"):
        encode_adapter(Fitted(DIMS, (), np.empty(0)), ".safetensors")


def test_the_wrapper_passes_on_all_that_an_output_does():
    methods = {name for name in dir(Output) if not name.startswith("_")}
    assert methods <= set(vars(OutputWithAdapter))
