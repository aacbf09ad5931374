"""Naming anomalies, through the learner."""

import random
from itertools import chain

import numpy as np
import pytest

from siameseduo import ActiveLearner, InputError
from siameseduo.checks.classifier.naming import Example, Namer
from siameseduo.checks.deviations import Deviations
from siameseduo.messages.labels import Edit, Label, Undo
from siameseduo.messages.reviews import Review
from tests.checks.usual.sources import DAY, HOUR, MONDAY, daily, during
from tests.monitor.pumps import METHOD, observe, observe_in_pieces, restarted

STEP, START = 600.0, 3 * DAY + 6 * HOUR
SIGNALS = ("flow", "current", "vibration", "temp")  # the first two follow the day
CAVITATION, BEARING = {"flow": -20, "vibration": 25}, {"vibration": 25, "temp": 25}


def pump(name, fault=CAVITATION, size=1, start=START, length=2 * HOUR, signals=SIGNALS):
    times, values = daily(4, STEP, len(signals), seed=sum(name.encode()))
    for signal, shift in fault.items():
        values[during(times, start, length), signals.index(signal)] += shift
    rows = (dict(zip(signals, row, strict=True)) for row in (size * values).tolist())
    return [(name, MONDAY + time, row) for time, row in zip(times.tolist(), rows, strict=True)]


def anomalies(learner, readings):
    return [event for event in observe(learner, readings) if event.type == "anomaly"]


def names(learner, *about, **more):
    events = anomalies(learner, pump(*about, **more))
    assert events
    return {event.label for event in events}


def questions(learner, *sources):
    """Those that ask what an event is."""
    names, times, rows = zip(*sorted(chain(*sources), key=lambda each: each[1]), strict=True)
    outcomes = learner.observe_many(rows, None, names, times)
    return [query for each in outcomes for query in each.queries if query.kind == "name"]


def taught(**settings):
    opened = anomalies(learner := ActiveLearner(METHOD, **settings), pump("first"))[0]
    learner.review(opened.id, "real", "cavitation", "open the inlet")
    return learner, opened


def test_a_fault_named_once_is_known_on_a_larger_sister_at_another_load(tmp_path):
    learner, first = taught()
    sister = pump("sister", size=40, start=START + 6 * HOUR)
    event = anomalies(restarted(learner, tmp_path), sister)[0]
    assert (event.kind, event.label, event.like) == ("opened", "cavitation", first.id)
    assert (event.why, event.note) == (
        "vibration is up and flow is down, as on first",
        "open the inlet",
    )
    assert 2 / 3 <= event.confidence <= 1
    assert learner.classes == ["cavitation"]


@pytest.mark.parametrize(
    "fault",
    [BEARING, {"vibration": 25}, {"flow": -30}, {"flow": 20, "vibration": 25}, {"temp": 30}],
    ids=str,
)
def test_a_fault_that_was_never_taught_stays_unnamed(fault):
    assert names(taught()[0], "other", fault) == {None}


@pytest.mark.parametrize("signals", [SIGNALS[:3], ("current", "flow", "oil", "vibration", "x")])
def test_a_sister_may_have_other_signals(signals):
    assert names(taught()[0], "sister", signals=signals) == {"cavitation"}


def test_each_of_two_faults_gets_its_own_name_and_one_with_two_names_gets_neither():
    learner, _ = taught()
    learner.review(anomalies(learner, pump("worn", BEARING))[0].id, "real", "bearing")
    assert (names(learner, "a"), names(learner, "b", BEARING)) == ({"cavitation"}, {"bearing"})
    rows = learner.kept_event(anomalies(learner, pump("c"))[0].id).deviations
    assert Namer([Example("1", "one", rows), Example("2", "two", rows)]).name(rows[0]) is None


def test_names_that_differ_in_case_are_one():
    learner, _ = taught()
    learner.review(anomalies(learner, pump("second"))[0].id, "real", "Cavitation")
    assert (learner.classes, names(learner, "third")) == (["cavitation"], {"cavitation"})


def test_an_open_event_gets_a_name_that_is_taught_later_and_loses_it_when_that_is_taken_back():
    learner = ActiveLearner(METHOD)
    first, open = (anomalies(learner, pump(n, length=DAY))[0] for n in ("first", "open"))
    told = learner.review(first.id, "real", "cavitation")
    assert [(e.id, e.kind, e.label, e.confidence is None) for e in told] == [
        (first.id, "updated", "cavitation", True),
        (open.id, "updated", "cavitation", False),
    ]
    closed = anomalies(learner, pump("closed"))[0]
    assert closed.label == "cavitation"

    again = learner.review(first.id, None)
    assert [(e.id, e.label, e.why) for e in again] == [
        (first.id, None, None),
        (open.id, None, None),
    ]
    assert again[0].timestamp > told[0].timestamp
    assert learner.kept_event(closed.id).event.label is None
    assert (learner.classes, names(learner, "later")) == ([], {None})


def test_an_undo_puts_back_the_names_that_a_correction_changed():
    learner, first = taught()
    named = anomalies(learner, pump("sister"))[0].id
    now = learner.kept_event(first.id).review.time + 1
    learner._learn(
        [Edit("e", "default", Review(first.id, "default", "real", "air", None, "a", now))]
    )
    assert learner.kept_event(named).event.label == "air"
    learner._learn([Edit("u", "default", Undo("e", "default", "a", now + 1))])
    assert learner.kept_event(named).event.label == "cavitation"


def test_a_wrong_name_goes_when_its_event_is_reviewed_as_false():
    learner, _ = taught()
    event = anomalies(learner, pump("sister", length=DAY))[0]
    assert [each.label for each in learner.review(event.id, "false")] == [None]


def by_range(learner, readings, label):
    span = MONDAY + START - HOUR, MONDAY + START + HOUR
    learner.teach_range("first", *span, label, [(time, row) for _, time, row in readings])


def by_reading(learner, readings, label):
    _, time, row = readings[int((START + HOUR) / STEP)]
    learner._learn([Label("r", "default", label, 1 + (label is None), row, "first", time)])


def by_problem(learner, readings, label):
    (kept,) = (
        each
        for each in learner._model.kept.items.values()
        if each.event.source == "first" and not each.is_notice
    )
    learner.review(kept.event.problem, label and "real", label)


def test_a_range_names_the_fault_of_a_source_that_is_unlike_the_models_first():
    learner, readings = ActiveLearner(METHOD), pump("first")
    learner.observe({"volts": 230}, source="rack", timestamp=MONDAY)
    opened = anomalies(learner, readings)[0]
    rows = [(time, row) for _, time, row in readings]
    span = "first", MONDAY + START, MONDAY + START + 2 * HOUR
    for name in ("air in the inlet", "cavitation"):  # the second corrects the first
        learner.teach_range(*span, name, rows)
        assert (learner.kept_event(opened.id).name, learner.classes) == (name, [name])
    assert names(learner, "second") == {"cavitation"}
    learner.teach_range(*span, None)
    assert (learner.kept_event(opened.id).name, learner.classes) == (None, [])
    with pytest.raises(InputError, match="too few usable readings"):
        learner.teach_range("first", 0, 60, "cavitation", rows)


@pytest.mark.parametrize("teach", [by_range, by_reading, by_problem])
def test_a_range_a_reading_and_a_problem_teach_as_an_event_does(teach):
    observe(learner := ActiveLearner(METHOD), readings := pump("first"))
    teach(learner, readings, "cavitation")
    assert names(learner, "sister", start=START + 6 * HOUR) == {"cavitation"}
    healthy = learner.observe(readings[0][2], source="healthy", timestamp=MONDAY)
    assert healthy.prediction.label is None
    teach(learner, readings, None)
    assert names(learner, "third", start=START + 12 * HOUR) == {None}


def test_a_known_fault_pages_sooner():
    small, learner = pump("sister", {"vibration": 3, "temp": 3}), ActiveLearner(METHOD)
    learner.review(anomalies(learner, pump("first", BEARING))[0].id, "real", "bearing")
    known, unknown = (anomalies(each, small)[0] for each in (learner, ActiveLearner(METHOD)))
    assert known.label == "bearing"
    assert known.timestamp < unknown.timestamp


def test_what_hardly_stands_out_of_the_noise_neither_teaches_nor_gets_a_name():
    faint, plain = moved(flow=-2.5), moved(flow=-6)
    assert Namer([Example("e", "leak", [plain])]).name(plain)
    assert Namer([Example("e", "leak", [plain])]).name(faint) is None
    assert Namer([Example("e", "leak", [faint])]).name(plain) is None


def moved(**levels):
    each = [[0, level, abs(level), 1] for level in levels.values()]
    return Deviations.of(list(levels), np.array(each))


def test_calm_holds_back_a_doubtful_name_but_never_outvotes_a_person():
    examples = [Example("e", "leak", [fault := moved(a=9, b=9)])]
    doubtful = moved(a=9, b=9, c=3.5)
    assert Namer(examples).name(doubtful)
    assert Namer(examples, lambda: [moved(a=7, b=7, c=7)]).name(doubtful) is None
    assert Namer(examples, lambda: [fault] * 100).name(fault).confidence > 0.99


def test_the_calm_after_an_anomaly_is_kept_apart_from_what_people_taught():
    learner, first = taught()
    kept = learner.kept_event(first.id)
    assert np.abs(kept.calm.each[:, 1]).max(initial=0) < 4 < np.abs(kept.deviations[0].each).max()


def test_it_asks_what_an_event_is_only_once_someone_has_named_one():
    assert questions(ActiveLearner(METHOD), pump("worn", BEARING)) == []
    learner, _ = taught()
    assert questions(learner, pump("known")) == []
    (query,) = questions(learner, pump("worn", BEARING))
    assert learner.kept_event(query.event).event.source == "worn"
    learner.answer(query.id, "bearing")
    assert names(learner, "next", BEARING) == {"bearing"}


def test_one_review_withdraws_its_own_question_and_those_that_it_answers():
    learner, _ = taught()
    fleet = [pump(f"p{n}", BEARING, start=START + 5 * n * HOUR) for n in range(2)]
    asked = questions(learner, *fleet)
    assert len(asked) == len(learner._model.log.open) == 2
    learner.review(asked[0].event, "real", "bearing")
    assert learner._model.log.open == {}


@pytest.mark.parametrize(
    ("settings", "most"), [({}, 10), ({"questions_per_day": 3}, 3), ({"budget": 0}, 0)]
)
def test_the_days_questions_are_limited(settings, most):
    learner, _ = taught(**settings)
    fleet = [pump(f"p{n}", BEARING, start=START + n * HOUR, length=STEP * 2) for n in range(14)]
    questions(learner, *fleet)
    assert len(learner._model.log.open) == most


def test_batches_and_restarts_change_no_name(tmp_path):
    readings = pump("sister", length=6 * HOUR)
    whole = observe(taught()[0], readings)
    assert observe_in_pieces(taught()[0], readings, random.Random(0), 200, tmp_path) == whole
    assert whole[-1].label == "cavitation"
