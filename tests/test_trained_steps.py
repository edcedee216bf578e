"""The steps that minimise a loss: their gradients, and that they do what they are for."""

import os
import threading
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from helpers import lengths, links_of, random_vectors, same_bits, unit
from scipy import sparse
from scipy.stats import ortho_group
from threadpoolctl import threadpool_info

import dextro
from dextro import Functional, Lexicon
from dextro.evaluation.textcnn import TextCNN, set_gradients
from dextro.kernels.losses import counterfit_gradient, explicit_loss, learn_loss, margin_loss
from dextro.kernels.perceptron import layers_in
from dextro.kernels.relations import Relation, fit_relation
from dextro.progress import silent
from dextro.steps.halves import TwoThreads
from dextro.steps.training import Batch, Trainee, Training, train

TRAINED = [
    "counterfit",
    "attract-repel:1",
    "learn:150:hidden=64",
    "explicit:200:hidden=64:layers=2:rate=0.001",
]


def numeric_gradient(loss, point):
    gradient = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        step = np.zeros_like(point)
        step[index] = 1e-6
        gradient[index] = (loss(point + step) - loss(point - step)) / 2e-6
    return gradient


def test_the_gradient_of_counter_fitting():
    random = np.random.default_rng(0)
    points = unit(random.normal(size=(12, 5)))
    kind = np.triu(random.integers(4, size=(12, 12)), 1)
    kind, before = kind + kind.T, random.uniform(0.01, 0.5, (12, 12))
    before = before + before.T

    def loss(moving):
        every = unit(np.vstack([moving, points[8:]]))
        s = every @ every.T
        terms = (1 - s) * (kind == 1) + np.maximum(s, 0) * (kind == 2)
        return (terms + np.maximum(before - s, 0) * (kind == 3)).sum() / 2

    graphs = [sparse.csr_array(m[:8] * 1.0) for m in (kind == 1, kind == 2, before * (kind == 3))]
    gradient, counts = counterfit_gradient(points, *graphs)
    np.testing.assert_allclose(gradient, numeric_gradient(loss, points[:8]), atol=1e-6)
    s = points @ points.T
    active = (kind == 1) | (kind == 2) & (s > 0) | (kind == 3) & (s < before)
    assert counts.tolist() == active[:8].sum(axis=1).tolist()


@pytest.mark.parametrize(("sign", "margin"), [(1, 0.6), (-1, 0)])
def test_the_gradient_of_attract_repel(sign, margin):
    rows, negatives = (
        np.random.default_rng(1).normal(size=(8, 4)),
        np.array([2, 5, 7, 0, 1, 2, 3, 3]),
    )

    def loss(rows):
        s = unit(rows) @ unit(rows).T
        return sum(max(0, margin + sign * (s[i, negatives[i]] - s[i, i ^ 1])) for i in range(8))

    value, gradient = margin_loss(rows, negatives, sign, margin)
    assert value == pytest.approx(loss(rows)) and value > 0
    np.testing.assert_allclose(gradient, numeric_gradient(loss, rows), atol=1e-6)


def unit_batches(*shape):
    inputs, outputs = np.random.default_rng(2).normal(size=(2, *shape))
    return [rows / np.linalg.norm(rows, axis=-1, keepdims=True) for rows in (inputs, outputs)]


def assert_same_loss(found, formula, outputs):
    value, gradient = found
    assert value == pytest.approx(formula(outputs), rel=1e-9)
    np.testing.assert_allclose(gradient, numeric_gradient(formula, outputs), atol=1e-6)


@pytest.mark.parametrize("linked", [0, 4, 10])
def test_the_loss_of_learn_follows_its_formula(linked):
    keep, repel, margin, sharpness = 0.7, 1.3, 0.2, 3.0
    inputs, outputs = unit_batches(20, 4)

    def formula(rows):
        pairs = rows.reshape(10, 2, 4)
        links, antonyms = pairs[:linked], pairs[linked:]
        total = sum(keep * (1 - x @ y) / len(rows) for x, y in zip(inputs, rows, strict=True))
        for head, tail in links:  # How unlikely its own tail is, among the batch's tails.
            odds = sum(np.exp(sharpness * head @ other) for _, other in links)
            total -= np.log(np.exp(sharpness * head @ tail) / odds) / len(links)
        return total + sum(repel * max(0, a @ b + margin) / len(antonyms) for a, b in antonyms)

    # Some antonyms are already far enough apart, and some are not.
    assert {a @ b > -margin for a, b in outputs.reshape(10, 2, 4)[4:]} == {False, True}
    constants = {"keep": keep, "repel": repel, "margin": margin, "sharpness": sharpness}
    assert_same_loss(learn_loss(inputs, outputs, linked, **constants), formula, outputs)


def test_the_loss_of_explicit_follows_its_formula():
    keep, targets = 0.7, [0.0, 2.0, 0.0]
    inputs, outputs = unit_batches(3, 2, 5, 4)

    def distance(a, b):
        return 1 - a @ b

    def formula(rows):
        errors = []
        for old, new, target in zip(inputs, rows, targets, strict=True):
            for end, neighbor in product(range(2), range(1, 5)):
                wanted = target - distance(old[end, 0], old[end, neighbor])
                found = distance(new[0, 0], new[1, 0]) - distance(new[end, 0], new[end, neighbor])
                errors.append((found - wanted) ** 2)
        moves = [distance(inputs[word], rows[word]) for word in np.ndindex(3, 2, 5)]
        return np.mean(errors) + keep * np.mean(moves)

    assert_same_loss(explicit_loss(inputs, outputs, np.array(targets), keep), formula, outputs)


def test_explicit_loss_is_zero_only_at_its_target():
    rows = np.eye(4)[np.array([[[0, 1, 2], [0, 2, 3]]])]
    assert explicit_loss(rows, rows, np.array([0.0]), keep=1)[0] == 0
    assert explicit_loss(rows, rows, np.array([2.0]), keep=1)[0] == 4


def towards(targets, _inputs, outputs):
    return -np.sum(outputs * targets), -targets


@pytest.mark.parametrize("activation", ["gelu", "tanh"])
@pytest.mark.parametrize("count", [1, 9])
def test_training_agrees_with_torch(activation, count):
    rows, targets = unit_batches(count, 4)
    setup = Training((4, 6, 5, 4), activation, updates=12, rate=0.05, decay=0.3, anneal=True)
    batch = Batch(np.arange(count), partial(towards, targets))
    network = train(setup, rows, lambda: batch, np.random.default_rng(0), silent)

    start = Trainee(setup, rows, np.random.default_rng(0), None).parameters
    layers = [
        [torch.tensor(a, requires_grad=True) for a in x] for x in layers_in(start, setup.widths)
    ]
    optimizer = torch.optim.AdamW([a for x in layers for a in x], 0.05, weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 12)
    activate = {"gelu": torch.nn.GELU("tanh"), "tanh": torch.tanh}[activation]

    def mapped():
        hidden = 2 * torch.tensor(rows)
        for matrix, bias in layers[:-1]:
            hidden = activate(hidden @ matrix + bias)
        change = hidden @ layers[-1][0] + layers[-1][1]
        return torch.nn.functional.normalize(torch.tensor(rows) + change / 2)

    for _ in range(12):
        optimizer.zero_grad()
        (-mapped() * torch.tensor(targets)).sum().backward()
        optimizer.step()
        schedule.step()
    assert np.abs(network(rows) - rows).max() > 0.1
    np.testing.assert_allclose(network(rows), mapped().detach(), atol=1e-7)


def test_training_stops_early_with_the_network_that_validated_best():
    rows, targets = unit_batches(6, 4)
    taught, opposite = (Batch(np.arange(6), partial(towards, k * targets)) for k in (1, -1))

    def trained(updates, validation):
        drawn, setup = [], Training((4, 8, 4), "tanh", updates, rate=1e-3)
        draw, random = lambda: drawn.append(1) or taught, np.random.default_rng(0)
        return train(setup, rows, draw, random, silent, validation)(rows), len(drawn)

    stopped, updates = trained(1000, [opposite])
    assert updates == 400 and np.array_equal(stopped, trained(100, [])[0])


def test_the_second_half_runs_beside_the_first_or_is_taken_back():
    with TwoThreads.started() as threads:
        both = threading.Barrier(2, timeout=30)
        assert set(threads.map(lambda _: both.wait(), "ab")) == {0, 1}
        threads._helper.submit(both.wait)  # Stands for a helper that is given no CPU.
        here = threading.get_ident()
        assert threads.map(lambda x: (x, threading.get_ident()), "ab") == (("a", here), ("b", here))
        both.wait()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="CPUs cannot be chosen here")
@pytest.mark.parametrize("steps", ["learn:8:hidden=128", "explicit:8:hidden=64:layers=2:batch=16"])
def test_the_bits_do_not_depend_on_the_cpus(glove, synonyms, antonyms, steps):
    fit, cpus = (
        partial(dextro.fit, glove, synonyms, steps, antonyms=antonyms),
        os.sched_getaffinity(0),
    )
    os.sched_setaffinity(0, {min(cpus)})  # Threads that this one starts inherit it.
    try:
        on_one = fit()
    finally:
        os.sched_setaffinity(0, cpus)
    assert same_bits(on_one, fit())


@pytest.mark.parametrize("count", [1, 7])
def test_the_classifier_has_the_whole_batchs_gradient_from_its_halves(count):
    random = np.random.default_rng(0)
    model = TextCNN(random.normal(size=(20, 6)).astype(np.float32), 3, trainable=True)
    tokens, labels = (
        torch.tensor(random.integers(n, size=s)) for n, s in [(20, (count, 10)), (3, count)]
    )
    loss = torch.nn.functional.cross_entropy(model(tokens), labels)
    expected = torch.autograd.grad(loss, list(model.parameters()))
    with TwoThreads.started() as threads:
        set_gradients(model, tokens, labels, threads)
    torch.testing.assert_close([one.grad for one in model.parameters()], list(expected))


def test_a_network_that_diverges_is_refused(glove, synonyms):
    with pytest.raises(dextro.DextroError, match="NaN or infinite"):
        dextro.fit(glove, synonyms, "learn:5:hidden=8:rate=1e30").to_numpy()


def mean_cosine(vectors, lexicon):
    heads, tails = zip(*sorted(links_of(lexicon)), strict=True)
    return np.vecdot(unit(vectors[heads]), unit(vectors[tails])).mean()


@pytest.mark.parametrize("steps", TRAINED)
def test_synonyms_gain_on_antonyms(glove, synonyms, antonyms, steps):
    def gap(vectors):
        return mean_cosine(vectors, synonyms) - mean_cosine(vectors, antonyms)

    fitted = dextro.fit(glove, synonyms, steps, antonyms=antonyms)
    assert gap(fitted) > gap(glove) + 0.1
    assert same_bits(fitted, dextro.fit(glove, synonyms, steps, antonyms=antonyms, workers=1))


@pytest.mark.parametrize("step", ["attract-repel:1", "learn:20:hidden=16", "explicit:20:hidden=16"])
def test_the_seed_matters(glove, synonyms, step):
    assert not same_bits(
        dextro.fit(glove, synonyms, step), dextro.fit(glove, synonyms, f"{step}:seed=1")
    )


@pytest.mark.parametrize("step", [*TRAINED, "functional", "general", "similarity"])
def test_each_combines_with_other_steps_on_one_pair(step):
    vectors = random_vectors(40, 6)
    fitted = dextro.fit(vectors, {"w0001": "w0002"}, f"extro,{step},retro:1,extro")
    np.testing.assert_allclose(lengths(fitted), lengths(vectors), rtol=1e-5)


def test_training_changes_no_global_setting(glove, synonyms):
    before = threadpool_info(), np.random.get_state()[1].copy()
    dextro.fit(glove, synonyms, "learn:5:hidden=8")
    assert threadpool_info()[: len(before[0])] == before[0]
    assert np.array_equal(np.random.get_state()[1], before[1])


def test_counter_fitting_is_held_by_neighbours_outside_the_lexicon():
    vectors = dextro.Vectors.from_numpy(["a", "twin", "b"], [[1, 0, 0], [1, 0, 0.1], [0, 1, 0]])
    held, free = (dextro.fit(vectors, {"a": "b"}, f"counterfit:radius={r}") for r in (0.2, 0))
    assert held["a"][0] > free["a"][0] + 0.05
    assert np.array_equal(held["twin"], free["twin"])


def planted(noise):
    random = np.random.default_rng(3)
    rotation, tails = ortho_group.rvs(8, random_state=4), unit(random.normal(size=(400, 8)))
    return rotation, np.vstack([tails @ rotation + random.normal(0, noise, tails.shape), tails])


def test_functional_recovers_a_planted_rotation_and_shift():
    rotation, rows = planted(0.01)
    rows[:400] += 0.3
    links = sparse.csr_array(sparse.eye(800, k=400))
    matrix, offset = fit_relation(Relation.of(links), rows, prior=0)
    np.testing.assert_allclose(matrix, rotation, atol=0.01)
    np.testing.assert_allclose(offset, 0.3, atol=0.01)


def test_functional_keeps_a_planted_relation_that_retro_destroys():
    rotation, rows = planted(0.1)
    vectors = dextro.Vectors.from_numpy(map(str, range(800)), rows)
    lexicon = Lexicon.from_edges((str(i), str(i + 400), 1, "capital of") for i in range(400))

    def error(vectors):
        rows = unit(vectors.to_numpy())
        return np.linalg.norm(rows[400:] @ rotation - rows[:400], axis=1).mean()

    assert error(dextro.fit(vectors, lexicon, "functional")) < 0.5 * error(vectors)
    assert error(dextro.fit(vectors, lexicon, "retro")) > 2 * error(vectors)


def test_functional_with_identity_maps_is_retro(glove, wordnet, synonyms):
    pairs = sorted(links_of(wordnet))[::3]
    typed = Lexicon.from_edges((a, b, 1 + i % 2, f"type{i % 3}") for i, (a, b) in enumerate(pairs))
    np.testing.assert_allclose(
        dextro.fit(glove, [typed, synonyms], Functional(alpha=2, identity=True)).to_numpy(),
        dextro.fit(glove, [typed, synonyms], "retro:alpha=2").to_numpy(),
        atol=1e-5,
    )
