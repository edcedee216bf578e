"""The benchmarks' baseline does dextro's work, and their harness measures what it says."""

import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import cosines

import dextro
from benchmarks import baseline, harness
from dextro.kernels import discriminants


@pytest.mark.parametrize(("steps", "rounds"), [("extro", 1), ("retro:1,extro", 2), ("retro:10", 1)])
def test_the_baseline_and_dextro_agree(monkeypatch, glove, wordnet, steps, rounds):
    # The baseline lacks this guard for small vocabularies, which hardly acts on large ones.
    monkeypatch.setattr(discriminants, "_PSEUDO_ROWS_PER_DIMENSION", 0)
    baseline.write(Path("in.npy"), list(glove.words), glove.to_numpy()[:, :50])
    wordnet.write("lexicon.txt")
    recipe = ["--steps", steps, "--rounds", str(rounds)]
    baseline.main(["in.npy", "lexicon.txt", "-o", "out.npy", *recipe])
    theirs = np.load("out.npy")[::10]
    # dextro keeps the input's axes and lengths, which changes no cosine.
    ours = cosines(dextro.fit("in.npy", "lexicon.txt", steps, rounds=rounds), glove.words[::10])
    np.testing.assert_allclose(ours, theirs @ theirs.T, atol=1e-4)


@pytest.mark.skipif(sys.platform == "win32", reason="The harness needs wait4.")
def test_a_commands_peak_is_its_own_and_its_failure_is_raised():
    bare = [sys.executable, "-I", "-S", "-c"]
    assert harness.measure([*bare, "pass"]).mib < 40 < harness.measure([*bare, "b'x' * 2**26"]).mib
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        harness.measure([*bare, "1 / 0"])
