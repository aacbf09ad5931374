"""Raw series, which the method reads through convolutions."""

import numpy as np
import pytest
import torch

from siameseduo import ActiveLearner
from siameseduo.errors import InputError
from siameseduo.learning.adaptive import convolutions
from siameseduo.learning.adaptive.convolutions import encoded
from siameseduo.learning.method import Series

LENGTH = 96


def waves(count, seed):
    """Two frequencies at any phase, and the first again on a higher level."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    angles = np.outer(np.array([0.9, 1.2, 0.9])[labels], np.arange(LENGTH))
    rows = np.sin(angles + rng.uniform(0, 7, (count, 1))) + rng.normal(0, 0.7, angles.shape)
    return 500 + rows + (labels == 2)[:, None], labels.astype(str)


def accuracy(learner, rows, labels):
    return np.mean([each.prediction.label for each in learner.observe_many(rows)] == labels)


def test_frequency_and_level_need_no_summaries(tmp_path):
    learner, plain = ActiveLearner(options={"series": LENGTH}), ActiveLearner()
    for each in (learner, plain):
        each.teach(zip(*waves(15, 0), strict=True))
    learner.save(tmp_path / "saved")
    rows, labels = waves(150, 1)
    rows[::2, 40:45] = np.nan
    assert accuracy(ActiveLearner.load(tmp_path / "saved"), rows, labels) > 0.95
    assert accuracy(plain, rows, labels) < 0.9


def test_raw_windows_are_series_without_being_told():
    learner = ActiveLearner(window={"size": LENGTH, "summaries": ["mean", "raw"]})
    names = ["a:mean", *(f"a:{step}" for step in range(LENGTH))]
    rows, labels = waves(15, 0)
    examples = (dict(zip(names, [row.mean(), *row], strict=True)) for row in rows)
    learner.teach(zip(examples, labels, strict=True))
    rows, labels = waves(60, 1)
    outcomes = learner.observe_many({"a": value} for value in rows.ravel())
    assert np.mean([each.prediction.label for each in outcomes if each.scored] == labels) > 0.95


def test_the_compiled_convolutions_equal_torchs():
    rows = waves(4, 0)[0]
    signal, expected = torch.tensor(rows - rows.mean(axis=1, keepdims=True))[:, None] / 2, []
    for weights, bias, dilation in zip(*convolutions._bank(LENGTH, 96), strict=True):
        weights = torch.tensor(weights, dtype=torch.float64)[None, None]
        response = torch.conv1d(signal, weights, padding="same", dilation=int(dilation))[:, 0]
        strength = response.square().mean(1, keepdim=True).sqrt()
        shares = (response / strength + bias).clamp(0, 1).reshape(4, 3, -1).mean(2)
        expected += [strength.sqrt(), shares]
    expected = np.hstack([rows.reshape(4, 16, -1).mean(axis=2), *expected])
    np.testing.assert_allclose(encoded(Series(LENGTH, LENGTH), rows), expected, atol=1e-5)


def test_any_finite_series_gives_finite_features_and_an_empty_one_none():
    rows = np.array([[0.0] * 32, [1.7e308, -1.7e308] * 16, [1e-310, 0] * 16, [np.nan] * 32])
    finite = np.isfinite(encoded(Series(32, 32), rows))
    assert (finite[:3].all(), finite[3].any()) == (True, False)


def test_a_length_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match="40 features are not whole series of 32"):
        ActiveLearner(options={"series": 32}).teach([([0.0] * 40, "a")])
