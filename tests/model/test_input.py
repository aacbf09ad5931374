"""A model keeps the input that it was taught with, and says when it is blind."""

import pytest

from siameseduo import ActiveLearner
from siameseduo.model.blindness import blindness
from siameseduo.settings.model import ModelSettings
from tests.monitor.pumps import METHOD, observe, readings, restarted, taught


def labels(learner, heat):
    outcomes = learner.observe_many([{"heat": each} for each in heat], None, ["new"] * len(heat))
    return [outcome.prediction.label for outcome in outcomes]


def causes(learner, *workers):
    each = [ModelSettings(method=METHOD, **settings) for settings in workers]
    return [found.cause for found in blindness(learner._model.published(), each)]


def test_turning_baseline_on_does_not_blind_a_taught_model(tmp_path):
    learner = restarted(taught(), tmp_path, baseline=5)
    assert labels(learner, [10] * 40) == ["a"] * 40
    assert causes(learner, {"normal": ["."], "baseline": 5}) == ["settings_unused"]


def test_a_model_taught_with_baselines_keeps_them_where_the_settings_have_none(tmp_path):
    learner = restarted(taught(baseline=5), tmp_path, baseline=None)
    assert labels(learner, [-50] * 5 + [-40] * 5) == ["."] * 5 + ["a"] * 5


def test_a_join_and_sentinels_travel_with_the_model(tmp_path):
    first = ActiveLearner(include=["a", "b"], join=10)
    first.teach([({"a": 1, "b": 1}, "x")])
    first.save(tmp_path / "first")
    ActiveLearner.load(tmp_path / "first", missing=[-1]).save(tmp_path / "second")
    last = ActiveLearner.load(tmp_path / "second", join=None, missing=[])
    outcomes = last.observe_many([{"a": 1}, {"b": -1}, {"b": 2}], timestamps=[0, 1, 2])
    assert [outcome.scored for outcome in outcomes] == [False, False, True]


def test_a_model_with_nothing_taught_takes_new_settings(tmp_path):
    observe(learner := ActiveLearner(METHOD, budget=0.5), readings("a" * 50))
    learner = restarted(learner, tmp_path, baseline=5)
    assert not learner._model.log.items
    outcomes = learner.observe_many([{"heat": 10}] * 300)
    assert {query.features["heat"] for outcome in outcomes for query in outcome.queries} == {0}


@pytest.mark.parametrize(
    ("workers", "expected"),
    [
        ([{"normal": ["."]}] * 2, []),
        ([{}], []),
        ([{"detect": False}], ["off"]),
        ([{"normal": ["nromal"]}], ["no_normal_class"]),
        (
            [{"normal": [".", "a", "b"], "novelty_events": False, "detect": False}],
            ["no_fault_class"],
        ),
        ([{}, {"normal": ["."]}], ["workers_differ"]),
        ([{"normal": ["."], "window": {"size": 4}}], ["settings_unused"]),
    ],
)
def test_each_way_of_being_blind_has_its_cause(workers, expected):
    assert causes(taught(), *workers) == expected


def test_a_declared_class_with_no_example_is_no_normal_class():
    learner = ActiveLearner(classes=["ok", "hot"], normal=["ok"], hold=0)
    learner.teach([({"heat": 10}, "hot")])
    assert observe(learner, readings("aaa")) == []
    assert causes(learner, {"normal": ["ok"]}) == ["no_normal_class"]
