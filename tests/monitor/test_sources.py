"""One state for each source: it outlives a restart, and has one limit."""

import pytest

from siameseduo import ActiveLearner, InputError
from siameseduo.monitor import sources
from tests.monitor.pumps import START, brief, observe, readings, restarted, taught

WINDOW = {"size": 250, "summaries": ["mean"]}


def test_a_long_window_is_no_silence_and_a_restart_splits_no_fault(tmp_path):
    fifths = [(s, START + (at - START) / 5, row) for s, at, row in readings("a" * 2000)]
    learner = taught(window=WINDOW, silent_after=20)
    events = observe(learner, fifths[:1100])
    events += observe(restarted(learner, tmp_path), fifths[1100:])
    assert [(event.kind, event.label) for event in events] == [("opened", "a")]


def test_a_restart_keeps_the_readings_that_will_set_a_baseline(tmp_path):
    observe(learner := taught(baseline=100), readings("." * 90))
    assert brief(observe(restarted(learner, tmp_path), readings("a" * 240, 90))) == [
        ("opened", "a", 100, 160)
    ]


@pytest.mark.parametrize("limit", ["SOURCES", "SOURCE_BYTES"])
def test_at_the_limit_the_quietest_source_makes_room(monkeypatch, limit):
    observe(one := taught(hold=2), readings("aaa"))
    size = one._scoring.monitor.sources["pump"].size
    monkeypatch.setattr(sources, limit, {"SOURCES": 3, "SOURCE_BYTES": 3.5 * size}[limit])
    learner, events = taught(hold=2), []
    for number in range(10):
        events += observe(learner, readings("aaa", 3 * number, f"pod-{number}"))
    opened = [event.source for event in events if event.kind == "opened"]
    closed = [(event.source, event.reason) for event in events if event.kind == "closed"]
    assert opened == [f"pod-{number}" for number in range(10)]
    assert closed == [(name, "forgotten") for name in opened[:7]]
    assert learner.counts["forgotten_at_limit"] == 7
    assert list(learner._model.events.items) == opened[7:]


def test_a_source_that_has_gone_is_forgotten_and_its_silence_closes():
    learner = taught(silent_after=10, forget_after=100)
    events = observe(learner, readings("..", source="pod") + readings("." * 200))
    assert brief(events) == [("opened", "silent", 1, 11), ("closed", "silent", 1, 101)]
    assert (events[1].reason, learner.counts["forgotten"]) == ("forgotten", 1)


def test_a_step_is_past_the_limit_where_every_feature_was_constant():
    learner = ActiveLearner("actiq", budget=0, normal=["ok"], baseline=20, tolerance=4)
    flat = [("pump", START + second, {"x": 5, "y": 0}) for second in range(200)]
    observe(learner, flat[:100])
    learner.teach_range("pump", START, START + 99, "ok", [each[1:] for each in flat[:100]])
    assert observe(learner, flat[100:]) == []
    step = [("pump", START + second, {"x": 6, "y": 0}) for second in range(200, 300)]
    assert brief(observe(learner, step)) == [("opened", "novel", 200, 260)]


def test_a_feature_that_comes_later_gets_its_baseline_then():
    learner = ActiveLearner(budget=0, baseline=5, include=["x", "y"])
    rows = [{"x": 1}] * 20 + [{"x": 3, "y": 7}] * 5
    learner.observe_many(rows, None, ["pump"] * 25, range(25))
    assert learner._model.baselines.at("pump", 30)["baseline"] == {"x": 1, "y": 7}


def test_an_overhaul_lets_a_fault_that_goes_on_open_a_new_event():
    (first,) = observe(learner := taught(), readings("a" * 100))
    assert [(e.id, e.reason) for e in learner.reset_source("pump")] == [(first.id, "overhaul")]
    assert brief(observe(learner, readings("a" * 100, 100))) == [("opened", "a", 100, 160)]


def test_turning_events_off_closes_those_that_are_open(tmp_path):
    observe(learner := taught(), readings("a" * 100))
    learner = restarted(learner, tmp_path, normal=[], detect=False)
    (closed,) = observe(learner, readings(".", source="other"))
    assert (closed.source, closed.kind, closed.reason) == ("pump", "closed", "turned off")
    assert not learner._model.events.items


def test_a_bad_row_loses_no_query_or_event_made_before_it():
    def run(spoilt):
        learner = taught(budget=0.2)
        _, times, rows = zip(*readings(".a" * 20 + "a" * 400), strict=True)
        if spoilt:
            with pytest.raises(InputError, match="not a number"):
                learner.observe_many([*rows[:-1], {"heat": "warm"}], None, None, times)
            rows, times = rows[-1:], times[-1:]
        outcomes = learner.observe_many(rows, None, None, times)
        queries = [query.timestamp for outcome in outcomes for query in outcome.queries]
        return queries, [event for outcome in outcomes for event in outcome.events]

    queries, events = run(spoilt=True)
    assert queries and events
    assert (queries, events) == run(spoilt=False)
