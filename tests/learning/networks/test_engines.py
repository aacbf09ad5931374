"""The compiled engine is held to the torch one, on the same rows and the same weights."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest

from siameseduo import ActiveLearner, InputError
from siameseduo.learning.networks.engines import engine_named
from siameseduo.learning.networks.network import Adam, Network
from siameseduo.learning.networks.pairs import balanced_pairs

COMPILED, TORCH = engine_named("compiled"), engine_named("torch")


def problem(sizes, shared, rectified=False):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(4), 9)
    points = (rng.random((36, sizes[0])) + labels[:, None] / 4).astype(np.float32)
    network = Network.he_normal(sizes, shared, rng)
    return network, Adam.fresh(network, 0.003, 1e-3, rectified), points, labels, rng


def assert_trained_alike(network, adam, train):
    results = []
    for engine in (COMPILED, TORCH):
        own, optimiser = copy.deepcopy((network, adam))
        for _ in range(3):  # the optimiser's state carries on
            train(engine, own, optimiser)
        results.append((own, optimiser))
    (fast, fast_adam), (reference, reference_adam) = results
    assert np.abs(reference.parameters - network.parameters).max() > 1e-4
    assert fast_adam.steps == reference_adam.steps > 0
    np.testing.assert_allclose(fast.parameters, reference.parameters, atol=3e-5)
    np.testing.assert_allclose(fast_adam.first, reference_adam.first, atol=1e-5)
    np.testing.assert_allclose(fast_adam.second, reference_adam.second, atol=1e-6)


@pytest.mark.parametrize("rectified", [False, True])
@pytest.mark.parametrize(
    ("sizes", "shared"), [([5, 16, 8, 1], 2), ([8, 6, 1], 0), ([3, 7, 4, 1], 1)]
)
def test_pairs_train_alike(sizes, shared, rectified):
    network, adam, points, labels, rng = problem(sizes, shared, rectified)
    pairs, alike = balanced_pairs(labels, rng)
    # Shuffled: a batch of points paired with themselves has gradients that are rounding alone.
    order = rng.permutation(len(pairs))
    assert_trained_alike(
        network,
        adam,
        lambda engine, *net: engine.train_pairs(*net, points, pairs[order], alike[order]),
    )


@pytest.mark.parametrize("rectified", [False, True])
def test_classes_train_alike(rectified):
    network, adam, points, labels, _ = problem([5, 16, 8, 4], 2, rectified)
    points, labels = np.tile(points, (3, 1)), np.tile(labels, 3)
    assert_trained_alike(
        network, adam, lambda engine, *net: engine.train_classes(*net, points, labels)
    )


@pytest.mark.parametrize("sizes", [[5, 8, 1], [5, 8, 6, 1]])
def test_scores_agree(sizes):
    network, _, points, _, rng = problem(sizes, 1)
    network.parameters += rng.normal(0, 0.1, len(network.parameters)).astype(np.float32)
    encoded = TORCH.encode(network, points)
    np.testing.assert_allclose(COMPILED.encode(network, points), encoded, atol=1e-5)
    np.testing.assert_allclose(
        COMPILED.logits(network, points), TORCH.logits(network, points), atol=1e-5
    )
    fast, reference = (
        e.similarity(network.head(), encoded, encoded[:7]) for e in (COMPILED, TORCH)
    )
    assert fast.shape == (36, 7)
    np.testing.assert_allclose(fast, reference, atol=1e-5)


def test_a_model_moves_between_engines(tmp_path):
    learner = ActiveLearner("siameseduo", budget=0.5, engine="torch")
    learner.teach([([0.1, 0.2], "a"), ([0.2, 0.1], "a"), ([0.9, 0.8], "b"), ([0.8, 0.9], "b")])
    learner.answer(learner.observe([0.2, 0.2]).queries[0].id, "a")
    learner.save(tmp_path / "model")
    moved = ActiveLearner.load(tmp_path / "model", engine="compiled")
    expected = learner.observe([0.7, 0.7]).prediction.probabilities
    assert moved.observe([0.7, 0.7]).prediction.probabilities == pytest.approx(expected, abs=1e-5)


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(InputError, match="device 'cuda:99' cannot be used"):
        ActiveLearner("siameseduo", device="cuda:99")


def test_the_compiled_engine_is_cached_and_needs_no_torch():
    program = (
        "import sys; from siameseduo import ActiveLearner\n"
        "learner = ActiveLearner('siameseduo'); learner.teach([([0], 'a'), ([1], 'b')])\n"
        "learner.observe([0.5]); assert 'torch' not in sys.modules"
    )
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    for _ in range(2):
        run = subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True, check=True
        )
        if b"data saved" not in run.stdout:  # an earlier test has filled the cache
            break
    assert b"data loaded" in run.stdout
    assert b"data saved" not in run.stdout


def test_he_normal_is_cut_at_two_deviations():
    weights, biases = next(Network.he_normal([200, 300], 0, np.random.default_rng(0)).layers())
    assert weights.std() == pytest.approx(0.1, rel=0.02)
    assert np.abs(weights).max() == pytest.approx(0.2 / 0.8796, rel=0.01)
    assert not biases.any()
