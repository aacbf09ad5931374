"""What the siamese networks alone read: ranks, and departures from a source's recent level."""

from dataclasses import replace

import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo.learning.adaptive.departures import Levels
from siameseduo.learning.adaptive.members.ranks import fit_ranks, ranked
from siameseduo.model.entries.report import Report
from siameseduo.model.queries.requests import QueryRequest
from siameseduo.storage.packing import pack, unpack
from tests.learning.adaptive.streams import blobs, play, taught, trainer_of


def wandering(count, seed=0):
    """Three sources whose levels wander far more than class 1 lifts a reading above them."""
    rng = np.random.default_rng(seed)
    levels = rng.normal(0, 0.04, (count // 3, 3, 3)).cumsum(axis=0) + rng.normal(0, 4, (3, 3))
    truth = rng.integers(2, size=count)
    rows = levels.reshape(count, 3) + rng.normal(0, 0.1, (count, 3))
    rows[:, 0] += truth
    return rows, truth, ["a", "b", "c"] * (count // 3)


def learner_without(*parts):
    return ActiveLearner("adaptive", budget=0.03, options={"without": parts}, detect=False)


def test_a_class_that_shows_only_against_the_recent_level_is_learned():
    rows, truth, sources = wandering(6000)
    right = {
        without: play(learner_without(*without), rows, truth, sources=sources).right[3000:].mean()
        for without in [(), ("departures",), ("siamese",)]
    }
    assert right[()] > 0.9
    assert max(right[("departures",)], right[("siamese",)]) < right[()] - 0.1


def test_no_level_is_followed_where_order_means_nothing():
    play(learner := taught(), *blobs(2000))
    assert not trainer_of(learner).weights()["follows"]
    assert trainer_of(learner).state()["memory"]["departures"].shape[1] == 0


def test_a_saved_model_goes_on_from_its_levels(tmp_path):
    rows, truth, sources = wandering(1800)
    play(learner := learner_without(), rows[:1500], truth[:1500], sources=sources)
    learner.save(tmp_path / "model")
    assert trainer_of(learner).weights()["committee"]["departures"]
    went_on, loaded = (
        play(each, rows[1500:], truth[1500:], sources=sources).predictions
        for each in (learner, ActiveLearner.load(tmp_path / "model"))
    )
    assert [each.probabilities for each in went_on] == [each.probabilities for each in loaded]


def test_a_report_carries_the_departures_that_are_known():
    rows, truth, sources = wandering(600)
    play(learner := learner_without(), rows, truth, sources=sources)
    trainer = trainer_of(learner)
    known = trainer._selector.pool.sample[-1]
    report = Report(learner._model.schema, 2)
    report.requests = [QueryRequest(replace(known, departure=None)), QueryRequest(known)]
    without, with_one = (r.candidate for r in Report.read(unpack(pack(report.stored()))).requests)
    assert without.departure is None
    assert with_one.departure.tolist() == known.departure.tolist() != [0, 0, 0]


def test_a_class_that_was_only_taught_is_not_known_by_its_lack_of_departures():
    rng = np.random.default_rng(0)
    rows = rng.normal(0, 0.05, (4000, 3)).cumsum(axis=0) / 10 + rng.normal(0, 0.1, (4000, 3))
    others = ["independent", "correlated", "clusters", "neighbours", "matches", "last_label"]
    learner = learner_without(*others, "smoothing")
    fault = np.array([1.5, 0, 0])
    learner.teach((row + fault, 1) for row in rows[:20])
    play(learner, rows, np.zeros(4000, int))
    assert trainer_of(learner).weights()["committee"]["departures"]
    new = [f"new-{number}" for number in range(100)]  # whose first readings depart from nothing
    normal = learner.observe_many(rows[-100:], sources=new)
    faulty = learner.observe_many(rows[-100:] + fault, sources=[f"{s}!" for s in new])
    assert [each.prediction.label for each in normal].count("0") >= 95
    assert [each.prediction.label for each in faulty].count("1") >= 95


def test_a_level_is_each_sources_own_and_outlasts_spikes_and_gaps():
    values = np.array([[5.0], [np.nan], [1.7e308], [5], [-1.7e308], [7], [np.nan], [7.5]])
    found = Levels(1).follow(values, list("abaabcca"), np.ones(1))
    assert found.ravel() == pytest.approx([0, 0, 8, -0.16, 0, 0, 0, 7.5 - 5.16 + 0.16 / 50])


def test_levels_are_capped_and_batches_make_no_difference():
    rng = np.random.default_rng(0)
    rows, scale = rng.normal(size=(1500, 1024)), np.ones(1024)
    sources = [str(number) for number in rng.integers(1000, size=1500)]
    whole, parts = Levels(1024), Levels(1024)
    split = [parts.follow(rows[n : n + 7], sources[n : n + 7], scale) for n in range(0, 1500, 7)]
    np.testing.assert_array_equal(whole.follow(rows, sources, scale), np.concatenate(split))
    assert len(whole.state()["sources"]) <= 512 < len(set(sources))


def test_ranks_even_out_a_skewed_feature_and_quieten_one_that_tells_nothing():
    rng = np.random.default_rng(0)
    points = np.column_stack([np.sort(rng.lognormal(0, 1.5, 400)), rng.normal(size=400)])
    found = ranked(fit_ranks(points, points, np.arange(400) // 200), points)
    assert np.corrcoef(found[:, 0], np.arange(400))[0, 1] > 0.98
    assert found[:, 0].std() > 5 * found[:, 1].std()
