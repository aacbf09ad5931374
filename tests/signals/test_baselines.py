import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo.errors import InputError

SETTINGS = {"normal": ["ok"], "baseline": 20, "hold": 5, "clear": 5, "budget": 0}


class Fleet:
    def __init__(self, **settings):
        self.learner, self.time = ActiveLearner(**SETTINGS | settings), 0
        self.rng = np.random.default_rng(0)

    def run(self, source, level, count=40, label=None):
        """Gives the events."""
        rows = (np.array(level) * self.rng.normal(1, 0.01, (count, 2))).tolist()
        times, self.time = range(self.time, self.time + count), self.time + count
        outcomes = self.learner.observe_many(rows, None, [source] * count, times)
        if label:
            self.learner.teach_range(
                source, times[0], times[-1], label, zip(times, rows, strict=True)
            )
        return [(event.kind, event.label) for outcome in outcomes for event in outcome.events]


@pytest.mark.parametrize(
    ("form", "faulty"),
    [("difference", [50, 100]), ("share", [50, 200])],
    ids=["difference", "share"],
)
def test_a_fault_learned_on_one_source_is_known_on_another_at_another_level(form, faulty):
    fleet = Fleet(baseline_as=form, novelty_events=False)
    fleet.run("a", [10, 10], label="ok")
    fleet.run("a", [10, 40], label="rub")
    assert fleet.run("b", [50, 70 if form == "difference" else 50]) == []
    assert fleet.run("b", faulty) == [("opened", "rub")]


def test_an_overhaul_closes_events_and_sets_the_baseline_anew(tmp_path):
    fleet = Fleet()
    fleet.run("a", [10, 10], label="ok")
    assert fleet.run("a", [10, 40]) == [("opened", "novel")]
    fleet.learner.save(tmp_path / "model")
    fleet.learner = ActiveLearner.load(tmp_path / "model")
    assert fleet.run("a", [10, 40]) == []
    assert [event.kind for event in fleet.learner.reset_source("a")] == ["closed"]
    assert fleet.run("a", [12, 12], 80) == []
    assert fleet.run("a", [10, 10]) == [("opened", "novel")]


def test_what_needs_a_baseline_says_so():
    fleet = Fleet()
    with pytest.raises(InputError, match="no baseline yet"):
        fleet.run("a", [10, 10], 5, label="ok")
    with pytest.raises(InputError, match="no baseline and no events"):
        fleet.learner.reset_source("b")
    with pytest.raises(InputError, match="needs `baseline`"):
        ActiveLearner(tolerance=3)


def test_no_event_opens_before_a_normal_class_is_known():
    fleet = Fleet()
    fleet.run("a", [10, 10], label="rub")
    assert fleet.run("a", [10, 10]) == []


def test_a_limit_finds_a_small_change_and_widens_for_a_state_labelled_normal():
    # This method calls nothing novel, so every event here is a limit's.
    fleet = Fleet(tolerance=3.5, method="sklearn.naive_bayes:GaussianNB")
    fleet.run("a", [10, 10], 100, label="ok")
    assert fleet.run("b", [80, 30], 200) == []
    assert fleet.run("b", [72, 30], label="ok") == [("opened", "novel")]
    assert fleet.run("b", [72, 30]) == [("closed", "novel")]
    assert fleet.run("b", [92, 30]) == [("opened", "novel")]


def test_events_do_not_depend_on_how_readings_are_batched():
    rows = np.random.default_rng(0).normal(10, 0.1, (300, 2))
    rows[100:160:2] += 5
    sources, times = ["a", "b"] * 150, [*range(200), *range(400, 500)]

    def events(size):
        learner = ActiveLearner(**SETTINGS, silent_after=50, frozen_after=30)
        learner.teach([([0, 0], "ok"), ([5, 5], "rub")])
        parts = [slice(start, start + size) for start in range(0, 300, size)]
        batches = (
            learner.observe_many(rows[p].tolist(), None, sources[p], times[p]) for p in parts
        )
        return [list(outcome.events) for batch in batches for outcome in batch]

    assert events(1) == (whole := events(300))
    assert {event.type for each in whole for event in each} == {"fault", "silent"}
