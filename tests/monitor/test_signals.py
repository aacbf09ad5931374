"""Every signal of every source is watched, from when it appears."""

import numpy as np
import pytest

from siameseduo import ActiveLearner, InputError
from tests.checks.usual.sources import DAY, HOUR, MONDAY
from tests.monitor.pumps import observe

RULES = [{"signals": ["*errors*", "lag"], "above": 5}]


def names(learner, source):
    return set(learner._scoring.monitor.sources[source].signals.layout.places)


def raised(events):
    return [(e.source, e.signals[0].name) for e in events if e.kind == "opened"]


@pytest.mark.parametrize("classes", [["ok"], []], ids=["beside the classifier", "alone"])
def test_a_signal_that_comes_later_and_a_source_with_other_signals_are_watched(classes):
    learner = ActiveLearner(classes=classes, rules=RULES)
    given = [("web", {"cpu": 1}), ("web", {"cpu": 2, "eth1_errors": 9}), ("db", {"lag": 9})]
    events = observe(learner, [(name, MONDAY + at, row) for at, (name, row) in enumerate(given)])
    assert raised(events) == [("web", "eth1_errors"), ("db", "lag")]
    assert learner.counts["unclassified"] == len(classes)


def test_values_sent_one_to_a_message_are_watched_whichever_the_first_source_had():
    def scrapes(source, signals, minutes):
        return [
            (source, MONDAY + 60 * minute, {name: value + minute / 100})
            for minute in minutes
            for name, value in signals.items()
        ]

    learner = ActiveLearner(align=5, rules=RULES)
    readings = scrapes("web", {"cpu": 1, "load": 1}, range(9)) + scrapes("db", {"lag": 1}, range(9))
    readings += scrapes("web", {"cpu": 1, "load": 1, "disk_errors": 9}, range(9, 12))
    readings += scrapes("db", {"lag": 9}, range(9, 12))
    assert raised(observe(learner, readings)) == [("web", "disk_errors"), ("db", "lag")]


@pytest.mark.parametrize("counters", [[], ["*_total"]], ids=["by its name", "by the settings"])
def test_a_total_that_first_appears_above_zero_has_risen(counters):
    learner = ActiveLearner(counters=counters, rules=[{"signals": ["errors_total"], "above": 0}])
    rows = [{"cpu": at % 7} | ({"errors_total": 3} if at >= 20 else {}) for at in range(21)]
    (event,) = observe(learner, [("web", MONDAY + 60 * at, row) for at, row in enumerate(rows)])
    assert (event.signals[0].value, event.signals[0].rate) == (pytest.approx(3 / 60), True)


def test_numbers_sent_as_text_are_read_as_numbers_and_its_words_as_missing():
    texts = ["1", "2.5", "-999", "NaN", "+Inf", "I/O Timeout", None, " 7e0 ", "3"]
    rows = [("db", MONDAY + 60 * at, {"lag": text, "cpu": "4"}) for at, text in enumerate(texts)]
    learner = ActiveLearner(missing=["-999"], rules=[{"signals": ["lag"], "above": 5, "below": 0}])
    opened = [event for event in observe(learner, rows) if event.kind == "opened"]
    assert [(e.signals[0].name, e.signals[0].value) for e in opened] == [("lag", 7)]


def test_include_and_exclude_narrow_it_and_ids_and_times_are_no_signals():
    row = {"cpu": 1, "disk": {"a": 1, "b": 2}, "net": 3, "device_id": 7, "created_at": MONDAY}
    for settings, expected in [
        ({}, {"cpu", "disk.a", "disk.b", "net"}),
        ({"include": ["disk", "n*"], "exclude": ["disk.b"]}, {"disk.a", "net"}),
    ]:
        observe(learner := ActiveLearner(**settings), [("web", MONDAY, row)])
        assert names(learner, "web") == expected


def test_memory_follows_a_sources_own_signals_and_not_the_fleets():
    learner = ActiveLearner(detect=True)
    fleet = [(f"h{n}", MONDAY, {f"h{n}_s{s}": 1 for s in range(8)}) for n in range(50)]
    observe(learner, [*fleet, ("wide", MONDAY, {f"s{s}": 1 for s in range(400)})])
    observe(alone := ActiveLearner(detect=True), fleet[:1])
    sizes = [each._scoring.monitor.sources["h0"].size for each in (learner, alone)]
    assert sizes[0] == sizes[1] < learner._scoring.monitor.sources["wide"].size / 10


def test_a_signal_is_forgotten_with_a_count_long_after_it_goes(tmp_path):
    noise = np.random.default_rng(0).normal(size=(24 * 8, 2)).tolist()
    readings = [
        ("web", MONDAY + HOUR * hour, {"cpu": cpu} | ({"fan": fan} if hour < 24 * 3 else {}))
        for hour, (cpu, fan) in enumerate(noise)
    ]
    learner = ActiveLearner(detect=True, forget_after=4 * DAY)
    events = observe(learner, readings[: 24 * 6])
    assert names(learner, "web") == {"cpu", "fan"}
    events += observe(learner := restarted_plain(learner, tmp_path), readings[24 * 6 :])
    assert (names(learner, "web"), learner.counts["signals_forgotten"]) == ({"cpu"}, 1)
    missing = [(e.kind, e.reason) for e in events if e.type == "missing"]
    assert missing == [("opened", None), ("closed", "forgotten")]


def restarted_plain(learner, folder):
    learner.save(folder / "model")
    return ActiveLearner.load(folder / "model")


def test_a_field_with_a_few_words_is_a_state_and_free_text_is_left_out_with_a_count(tmp_path):
    learner = ActiveLearner(detect=True)
    rows = [{"cpu": at, "mode": "AB"[at % 2], "text": f"job {at} done"} for at in range(90)]
    readings = [("web", MONDAY + at, row) for at, row in enumerate(rows)]
    observe(learner, readings[:60])
    observe(learner := restarted_plain(learner, tmp_path), readings[60:])
    assert (names(learner, "web"), learner.counts["free_text"]) == ({"cpu", "mode"}, 1)


def test_a_sensor_whose_first_value_is_an_error_is_still_a_gauge():
    learner = ActiveLearner(rules=[{"signals": ["lag"], "above": 5}])
    rows = [{"cpu": 1, "lag": lag} for lag in ("E42", 1, "E42", "9")]
    events = observe(learner, [("db", MONDAY + at, row) for at, row in enumerate(rows)])
    assert (raised(events), learner.counts["unreadable"]) == ([("db", "lag")], 1)


@pytest.mark.parametrize(
    ("row", "cause"), [({"cpu": "high"}, "'cpu' is not a number"), ({"id": 4}, "'id' is an id")]
)
def test_a_reading_with_nothing_to_watch_is_refused(row, cause):
    observe(learner := ActiveLearner(detect=True), [("web", MONDAY, {"cpu": 1})])
    with pytest.raises(InputError, match=cause):
        learner.observe(row, source="web", timestamp=MONDAY + 1)


def test_a_monitor_with_no_classes_runs_no_classifier_until_it_is_taught():
    learner = ActiveLearner(detect=True, budget=0.5)
    times = MONDAY + np.arange(400.0)
    rows = [{"heat": at % 10} for at in range(400)]
    before = learner.observe_many(rows[:200], None, ["pump"] * 200, times[:200])
    assert {(o.prediction.label, len(o.queries)) for o in before} == {(None, 0)}
    assert not learner._scoring.monitor.sources["pump"].classifier.size()
    learner.teach([({"heat": 0}, "normal"), ({"heat": 9}, "hot")])
    after = learner.observe_many(rows[200:], None, ["pump"] * 200, times[200:])
    assert {o.prediction.label for o in after} == {"normal", "hot"}
