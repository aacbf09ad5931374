"""States that last."""

import numpy as np

from siameseduo.learning.adaptive.smoothing import Smoother
from tests.learning.adaptive.streams import CENTRES, blobs, play, taught

TEMPORAL = ["smoothing", "last_label"]


def test_each_source_is_smoothed_by_its_own_past():
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.integers(4, size=(8, 3)), 100, axis=0).ravel()
    rows, sources = rng.normal(CENTRES[truth], 4), ["a", "b", "c"] * 800
    alone, helped = (
        play(taught(spread=4, without=without), rows, truth, sources=sources).right.mean()
        for without in (TEMPORAL, [])
    )
    assert helped > alone + 0.1


def test_the_past_is_ignored_where_order_means_nothing():
    alone, helped = (
        play(taught(spread=3, without=without), *blobs(2000, spread=3)).right.mean()
        for without in (TEMPORAL, [])
    )
    assert helped > alone - 0.015


def test_the_last_label_tells_states_apart_that_readings_do_not():
    truth = np.arange(4000) // 500 % 2
    rows = np.random.default_rng(0).normal(size=(4000, 3))
    learner = taught(classes=1)
    assert play(learner, rows, truth).right[1500:].mean() > 0.85


def test_sources_are_capped_and_batches_make_no_difference():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.ones(100), 3000).astype(np.float32)
    sources = [str(number) for number in rng.integers(2000, size=3000)]
    whole, parts = Smoother(), Smoother()
    once = whole.smooth(probabilities.copy(), sources)
    split = [
        parts.smooth(probabilities[at : at + 7].copy(), sources[at : at + 7])
        for at in range(0, 3000, 7)
    ]
    np.testing.assert_array_equal(once, np.concatenate(split))
    assert whole.state()["sources"] == parts.state()["sources"]
    assert len(whole.state()["sources"]) <= 655 < len(set(sources))
