"""Readings as a plant sends them."""

import sys

import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo.errors import InputError
from siameseduo.learning.adaptive.options import MEMBERS
from siameseduo.learning.adaptive.scaling import fit_scaling, scaled
from tests.learning.adaptive.streams import blobs, play, taught

LARGEST = sys.float_info.max
# BLAS now and then raises the "invalid" flag on finite input.
pytestmark = pytest.mark.filterwarnings("error:(?!invalid value .* matmul):RuntimeWarning")


def test_raw_units_and_constant_features_do_no_harm():
    def raw(rows):
        return np.column_stack([rows * [1e-9, 1e200, 3] + [0, 0, 1e6], np.full(len(rows), 7)])

    learner, (starters, labels), (rows, truth) = ActiveLearner("adaptive"), blobs(40), blobs(600)
    learner.teach(zip(raw(starters), labels, strict=True))
    played = play(learner, raw(rows), truth)
    assert played.right.mean() > 0.97
    assert played.novel.mean() < 0.01


def test_spikes_poison_nothing_and_do_not_take_the_budget():
    rows, truth = blobs(2500)
    rng = np.random.default_rng(1)
    spiked = rng.random(len(rows)) < 0.03
    sizes = rng.choice([LARGEST, -LARGEST, 1e40, -1e12, 1e3], spiked.sum())
    rows[spiked, rng.integers(3, size=spiked.sum())] = sizes
    played = play(taught(), rows, truth)
    assert played.right[~spiked].mean() > 0.98
    assert played.novel[np.flatnonzero(spiked)[0]]
    assert 0 < np.mean([spiked[row] for _, row, _ in played.queries]) < 0.5
    assert np.isfinite([list(each.probabilities.values()) for each in played.predictions]).all()


def test_missing_values_are_filled_from_the_nearest_example():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=900)
    rows = rng.normal(6 * truth[:, None], 1, (900, 5))
    rows[:, :4][rng.random((900, 4)) < 0.3] = np.nan
    rows[:, 4] = np.where(np.isnan(rows[:, :4]).all(axis=1), rows[:, 4], np.nan)
    learner = ActiveLearner("adaptive", 0.03)
    learner.teach(zip(rows[:30], truth[:30], strict=True))
    played = play(learner, rows[30:], truth[30:])
    assert played.right.mean() > 0.96
    assert played.novel.mean() < 0.02


def test_identical_readings_with_unlike_labels_give_even_odds():
    learner = ActiveLearner("adaptive", 0.1)
    learner.teach([([1.0], "0"), ([1.0], "1")] * 10)
    played = play(learner, np.ones((200, 1)), np.arange(200) % 2)
    assert played.predictions[0].probabilities["0"] == pytest.approx(0.5, abs=0.25)


def test_the_scale_ignores_spikes_and_bounds_every_value():
    rows = np.random.default_rng(0).normal(50, 2, (200, 1))
    clean = fit_scaling(rows)
    rows[:3, 0] = LARGEST, -LARGEST, np.nan
    scaling = fit_scaling(rows)
    assert scaling["scale"] == pytest.approx(clean["scale"], rel=0.1)
    assert scaling["scale"] == pytest.approx(2, rel=0.2)
    points = scaled(scaling, rows)
    assert 2 < points[0] == -points[1] < 8


def test_the_whole_range_of_floats_can_be_scaled():
    rows = np.array([[LARGEST, np.nan], [-LARGEST, np.nan]] * 5)
    scaling = fit_scaling(rows)
    assert np.isfinite([scaling["centre"], scaling["scale"]]).all()
    assert scaled(scaling, rows)[0, 0] > 0 > scaled(scaling, rows)[1, 0]


@pytest.mark.parametrize(
    "settings",
    [
        {"strategy": "random"},
        {"options": {"memory": 1}},
        {"options": {"without": ["nothing"]}},
        {"options": {"encoder": [8]}},
    ],
)
def test_settings_that_it_cannot_use_are_refused(settings):
    with pytest.raises(InputError, match=r"strategy|options"):
        ActiveLearner("adaptive", **settings)


def test_the_siamese_networks_always_have_a_say():
    rng = np.random.default_rng(0)
    learner = ActiveLearner("adaptive")
    learner.teach([(row, "ab"[int(row[0] > 0)]) for row in rng.normal(size=(20, 2))])
    trainer = learner._model.live.trainer
    trainer._stack.fit = lambda lasting: np.zeros_like(trainer.weights()["stack"])
    learner.teach([([1.0, 0.0], "b")])
    assert trainer.weights()["stack"][0] > 0
    assert len(set(learner.observe([1.0, 0.0]).prediction.probabilities.values())) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"without": ["forest"]}, "options.without"), ({"without": MEMBERS}, "must leave one member")],
)
def test_an_option_that_could_do_nothing_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        ActiveLearner(options=options)
