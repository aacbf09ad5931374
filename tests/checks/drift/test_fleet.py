"""Drift, peers, health and rules, through the learner."""

import numpy as np
import pytest

from siameseduo import ActiveLearner, InputError
from tests.checks.drift.cases import (
    DAY,
    EPOCH,
    after,
    days,
    meander,
    observed,
    rhythm,
    server,
    sisters,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def opened(events, type="drift"):
    return [each for each in events if (each.kind, each.type) == ("opened", type)]


@pytest.mark.parametrize("varying", [True, False])
@pytest.mark.parametrize("names", [None, "abcd"])
def test_a_source_that_was_always_worse_than_its_sisters_ranks_first(rng, varying, names):
    day, learner = days(4.1, a_day=24), ActiveLearner()
    fleet = sisters(rng, day, varying=varying)
    if names:
        fleet = {name: dict(zip(names, own.values(), strict=True)) for name, own in fleet.items()}
    observed(learner, day, fleet)
    worst, *others = learner.health()
    assert (worst.source, worst.signals[0].name) == ("fan-07", "c" if names else "vibration")
    assert "where 11 like sources have" in worst.reason
    assert len(others) == 11
    assert not any(signal.peers for each in others for signal in each.signals)


def test_one_that_is_better_or_stands_still_or_has_other_signals_does_not_stand_out(rng):
    day, learner = days(4.1, a_day=24), ActiveLearner()
    fleet = sisters(rng, day, worse=0.5)
    fleet["fan-01"] = {name: values * 0 + values[3] for name, values in fleet["fan-01"].items()}
    fleet["crusher"] = {"vibration": rng.normal(40, 1, len(day))}
    observed(learner, day, fleet)
    assert not any(signal.peers for each in learner.health() for signal in each.signals)


def test_health_puts_events_first_by_severity_and_outlasts_a_save(rng, tmp_path):
    rules = [
        {"signals": ["rpm"], "sources": ["fan-03"], "above": -1},
        {"signals": ["amps"], "sources": ["fan-09"], "above": -1, "severity": "critical"},
    ]
    day, learner = days(3.1, a_day=24), ActiveLearner(rules=rules)
    observed(learner, day, sisters(rng, day))
    assert [each.source for each in learner.health()[:3]] == ["fan-09", "fan-03", "fan-07"]
    assert learner.health()[0].reason.startswith("limit: amps is 0, above its limit of -1")
    learner.save(tmp_path / "model")
    assert ActiveLearner.load(tmp_path / "model").health() == learner.health()


def rooms(rng, day, name="temp"):
    """Six, through a spring."""
    season = 0.3 * after(day, 8)
    return {
        f"room-{n}": {name: 15 + n + season * rng.uniform(0.85, 1.15) + 2 * rhythm(day) + noise}
        for n in range(6)
        for noise in [meander(rng, day, 0.3, 0.1)]
    }


def test_a_season_that_the_fleet_shares_is_no_drift_but_more_than_that_is(rng):
    day = days(30, a_day=24)
    fleet = rooms(rng, day)
    fleet["room-2"]["temp"] += 0.8 * after(day, 20)
    [event] = opened(observed(ActiveLearner(), day, fleet))
    assert event.source == "room-2"
    assert event.timestamp > EPOCH + 20 * DAY


def test_a_leak_that_the_fleet_shares_is_still_a_leak(rng):
    day = days(22, a_day=24)
    assert len(opened(observed(ActiveLearner(), day, rooms(rng, day, "heap_gb")))) == 6


def test_a_filling_disk_is_one_drift_event_that_becomes_critical(rng):
    day = days(23, a_day=48)
    free = np.maximum(500 - 25 * day - 5 * rhythm(day), 0)
    signals = server(rng, day) | {"free_gb": free, "size_gb": np.full(len(day), 800.0)}
    learner = ActiveLearner(
        derived={"disk_percent": "100 * (1 - free_gb / size_gb)"},
        rules=[{"signals": ["free_gb"], "ignore": True}],
    )
    events = observed(learner, day, {"db": signals})
    first, second = (each for each in events if each.timestamp > EPOCH + 10 * DAY)
    assert [(each.type, each.kind, each.severity) for each in (first, second)] == [
        ("drift", "opened", "warning"),
        ("drift", "updated", "critical"),
    ]
    [signal] = first.message()["signals"]
    assert (signal["name"], signal["limit"]) == ("disk_percent", 100)
    assert signal["reaches_at"].startswith("2026-01-25T04")
    assert learner.health()[0].reason.startswith("drift: disk_percent is 100, at its limit of 100")


def test_a_signals_history_is_kept_as_hours_and_days(rng):
    day, learner = days(40, a_day=48), ActiveLearner()
    observed(learner, day, {"a": {"heap": 50 + np.sin(day)}})
    hours, daily, reference, _ = learner.history("a", "heap")
    assert (len(hours), len(daily)) == (14 * 24, 39)
    for points, middle in ((hours, 900), (daily, DAY / 2)):
        times, values = np.array(points).T
        assert values == pytest.approx(50 + np.sin((times + middle - EPOCH) / DAY), abs=0.05)
    assert reference == pytest.approx(50.4, abs=0.5)
    with pytest.raises(InputError, match="did you mean 'heap'"):
        learner.history("a", "haep")


def test_a_rule_that_matches_nothing_is_pointed_out():
    rules = [{"signals": ["temp"], "sources": ["b"], "above": 90}]
    learner = ActiveLearner(rules=rules, derived={"double": "2 * temp"})
    learner.observe({"temp": 1}, source="a")
    assert learner.unmatched == ['the rule "temp on b: above 90" matches nothing']
    learner.observe({"temp": 1}, source="b")
    assert learner.unmatched == []
