"""The package as a user installs it, and its layers."""

import ast
import json
import os
import subprocess
import sys
import zipfile

from helpers import ROOT, put

LAYERS = [
    "errors limits progress version display",
    "build job_options",
    "units kernels",
    "budget files vocabulary",
    "lexicon",
    "text",
    "steps store adapter",
    "formats sentence",
    "engine",
    "vectors retrofitter transformer jobfile",
    "sentence_model",
    "opening",
    "linker adapting",
    "evaluation",
    "fit_inputs",
    "sentence_fit",
    "api report text_jobs",
    "cli",
    "__main__",
]


def test_the_demo_runs_from_a_built_wheel():
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", os.getcwd()],
        cwd=ROOT,
        check=True,
    )
    (wheel,) = os.listdir()
    zipfile.ZipFile(wheel).extractall("installed")
    script = "import dextro.cli; assert 'installed' in dextro.__file__; dextro.cli.main()"
    printed = subprocess.check_output(
        [sys.executable, "-c", script, "demo", "--json"], cwd="installed"
    )
    assert json.loads(printed)["scores"]["default"]["ws353"] > 0.75
    assert os.path.exists("installed/dextro/report/page.html")


def test_the_default_job_needs_no_extra_and_help_loads_no_numpy():
    def run_without(modules, *arguments):
        block = f"import sys; sys.modules.update(dict.fromkeys({modules.split()}))"
        script = f"{block}; from dextro.cli import main; main()"
        return subprocess.run(
            [sys.executable, "-c", script, *arguments], capture_output=True, text=True
        )

    assert "neighbors" in run_without("numpy dask polars", "--help").stdout
    extras, job = (
        "torch matplotlib sklearn s3fs gensim",
        ["fit", "sample", "-l", "sample-wordnet", "-o"],
    )
    assert run_without(extras, *job, "a.zarr").returncode == 0
    assert run_without(extras, *job, "b.zarr", "--steps", "learn:5").returncode == 0
    put("t.csv", "label,text\n" + "a,cat\nb,dog\n" * 10)
    classify = run_without(extras, "classify", "sample", "--data", "t.csv")
    assert "pip install '.[torch]'" in classify.stderr
    assert "pip install '.[plot]'" in run_without(extras, "report", "sample", "a.zarr").stderr


ENGINE_LAYERS = [
    "plan",
    "execute",
    "passes digests",
    "read write fit",
    "evidence queries",
    "job summary",
    "sizing recovery",
    "session",
    "stages texts sentences",
    "pipeline",
]


def imports_within(package):
    """Each file, the part of the package that it is in, and a part that it imports."""
    folder, depth = ROOT / package.replace(".", "/"), package.count(".") + 1
    for path in folder.rglob("*.py"):
        own = path.relative_to(folder).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(package):
                for name in node.module.split(".")[depth:][:1] or [one.name for one in node.names]:
                    yield path, own, name


def levels(layers):
    return {name: index for index, layer in enumerate(layers) for name in layer.split()}


def test_imports_point_one_way_inside_the_engine():
    level = levels(ENGINE_LAYERS)
    for path, own, name in imports_within("dextro.engine"):
        assert name == own or level[name] < level[own], f"{path} imports {name}"


def test_imports_point_one_way():
    level = levels(LAYERS)
    for path, own, name in imports_within("dextro"):
        assert name == own or level.get(name, 0) < level[own], f"{path} imports {name}"
