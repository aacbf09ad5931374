"""Late, repeated, future and set-back readings."""

import random
import time

import pytest

from siameseduo import ActiveLearner, InputError
from tests.monitor.pumps import (
    START,
    brief,
    observe,
    observe_in_pieces,
    readings,
    taught,
)

HOUR = 3600
FAULT = readings("." * 100 + "a" * 900 + "." * 100)
ITS_EVENT = [("opened", "a", 100, 160), ("closed", "a", 100, 1060)]


def classifying(**settings):
    """FAULT begins during the warm-up, so to the anomaly check it is its end that is unusual."""
    return taught(detect=False, **settings)


def test_a_fault_is_seen_between_hour_old_normal_readings():
    old = readings("." * len(FAULT), -HOUR)
    mixed = [each for pair in zip(FAULT, old, strict=True) for each in pair]
    assert brief(observe(learner := classifying(), mixed)) == ITS_EVENT
    assert learner.counts["late"] == len(old)


def test_a_run_of_old_readings_does_not_split_an_event():
    mixed = FAULT[:500] + readings("." * 100, -HOUR) + FAULT[500:]
    assert brief(observe(classifying(), mixed)) == ITS_EVENT


def test_an_old_fault_reading_does_not_lengthen_a_blip():
    blip = readings("." * 100 + "aa" + "." * 100)
    assert observe(taught(), blip[:101] + readings("a", -HOUR) + blip[101:]) == []


def test_ten_minutes_sent_twice_give_one_event():
    minutes = readings("." * 100 + "a" * 300 + "." * 200)
    events = observe(learner := taught(), minutes * 2)
    assert brief(events) == [("opened", "a", 100, 160), ("closed", "a", 100, 460)]
    assert learner.counts["late"] + learner.counts["repeated"] == len(minutes)


def test_a_late_reading_is_still_predicted():
    observe(learner := taught(), FAULT[:50])
    assert learner.observe({"heat": 10}, None, "pump", START).prediction.label == "a"


@pytest.mark.parametrize("ahead", [HOUR, time.time() + HOUR - START], ids=["stream", "world"])
@pytest.mark.parametrize("letter", ".a")
def test_a_reading_from_the_future_changes_no_sources_events(ahead, letter):
    fleet = sorted(FAULT + readings("." * len(FAULT), source="other"), key=lambda each: each[1])
    stray = readings(letter, int(500 + ahead))
    events = observe(classifying(silent_after=20), fleet[:1000] + stray + fleet[1000:])
    assert brief(events) == ITS_EVENT


def test_a_blip_that_ends_in_the_future_opens_nothing():
    blip = readings("." * 100 + "a") + readings("a", HOUR) + readings("." * 100, 101)
    assert observe(taught(), blip) == []


def test_a_source_whose_clock_is_fast_silences_no_other():
    fast = readings("." * 600, 3000, "fast")
    fleet = [each for pair in zip(fast, readings("." * 600), strict=True) for each in pair]
    assert observe(taught(silent_after=20), fleet) == []


@pytest.mark.parametrize("skew", [0, -3000, 3000])
def test_a_source_that_stops_is_silent_whatever_its_neighbours_clock_says(skew):
    pairs = zip(readings("." * 100, skew, "skewed"), readings("." * 100, 0, "other"), strict=True)
    fleet = [each for pair in pairs for each in pair]
    events = observe(taught(silent_after=20), readings("..", -2) + fleet)
    assert brief(events) == [("opened", "silent", -1, 19)]


def test_a_clock_set_back_is_believed_after_five_minutes_and_its_events_are_new():
    first = observe(learner := classifying(), FAULT)
    again = observe(
        learner,
        [(s, at, {"heat": row["heat"] + 0.5}) for s, at, row in readings("." * 400, -400) + FAULT],
    )
    assert brief(again) == brief(first) == ITS_EVENT
    assert again[0].id != first[0].id
    assert (learner.counts["set_back"], learner.counts["late"]) == (1, 300)


def test_a_clock_set_back_does_not_keep_an_event_open():
    events = observe(taught(), FAULT[:500] + readings("." * 400, -10 * HOUR))
    assert brief(events) == [("opened", "a", 100, 160), ("closed", "a", 100, 160)]


def test_readings_an_hour_apart_or_in_bursts_open_events():
    hourly = [(source, START + HOUR * (at - START), row) for source, at, row in readings("..aa..")]
    assert [e.kind for e in observe(taught(), hourly)] == ["opened", "closed"]
    bursts = [each for burst in range(3) for each in readings("aaa", 600 * burst)]
    assert brief(observe(taught(), bursts)) == [("opened", "a", 0, 600)]


def test_readings_with_no_time_are_never_repeats():
    outcomes = ActiveLearner(window={"size": 2}).observe_many([{"heat": 1}] * 6)
    assert sum(outcome.scored for outcome in outcomes) == 3


def test_a_time_that_is_no_number_is_refused():
    with pytest.raises(InputError, match="is not a time"):
        taught().observe({"heat": 1}, timestamp=float("nan"))


@pytest.mark.parametrize("seed", range(12))
def test_events_are_the_same_however_readings_are_batched_repeated_mixed_or_cut(seed, tmp_path):
    dice = random.Random(seed)
    settings = {"hold": 12, "clear": 12, "silent_after": 40, "frozen_after": 500}
    settings |= dice.choice([{}, {"window": {"size": 4, "step": 3, "summaries": ["mean"]}}])
    settings |= dice.choice([{}, {"baseline": 3}])
    clean = []
    for source in ("p", "q", "r"):
        runs = (dice.choice("..ab ") * dice.randint(1, 55) for _ in range(14))
        clean += readings(("." * 20 + "".join(runs))[:350].ljust(400, "."), source=source)
    clean.sort(key=lambda each: each[1])
    expected = observe(taught(**settings), clean)
    assert len(expected) > 5

    rough = []
    for index, reading in enumerate(clean):
        rough.append(reading)
        if index > 60 and dice.random() < 0.05:
            rough += clean[dice.randrange(index) : index + 1][-dice.choice([1, 5, 200]) :]
        if index > 60 and dice.random() < 0.05:
            rough += readings(dice.choice(".ab") * dice.choice([1, 50]), -HOUR, reading[0])
    assert observe_in_pieces(taught(**settings), rough, dice, 400, tmp_path) == expected
