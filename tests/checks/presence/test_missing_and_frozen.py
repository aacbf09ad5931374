"""A signal that stops, or stands still, is judged by its own habits."""

import numpy as np
import pytest

from siameseduo.checks.presence import lapses
from siameseduo.signals import kinds
from siameseduo.signals.table import Learned
from siameseduo.storage.migrations.presence import presence_records
from tests.checks.presence.driving import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    Watched,
    at_work,
    clock,
    coarse_temperature,
    during,
    noise,
    pages,
    stuck,
)

TIMES = clock(24)
NOISE, OTHER = noise(TIMES), noise(TIMES, 1)
INDEX = np.arange(len(TIMES))
FAULT = during(TIMES, 16.4, 30)
RNG = np.random.default_rng(0)
WORKING = at_work(TIMES)


def only(where, values=OTHER):
    return np.where(where, values, np.nan)


def on_change(values):
    return only(np.diff(values, prepend=np.nan) != 0, values)


def beside_noise(values, name="x", **settings):
    return Watched(**settings).play(TIMES, {"noise": NOISE, name: values})


def told(changes):
    return [(slot, each and (each.severity, *each.features)) for _, slot, each in changes]


SET_POINT = RNG.choice([60.0, 70, 85, 100, 75], 999)[
    np.minimum(TIMES // (4 * HOUR), 70).astype(int)
]
HEALTHY = {
    "a constant": np.full(len(TIMES), 7.0),
    "a set-point": SET_POINT,
    "a set-point sent on change": on_change(SET_POINT),
    "a value sent when it has moved enough": on_change(np.round(coarse_temperature(RNG, TIMES))),
    "every third message": only(INDEX % 3 == 0),
    "hourly": only(INDEX % 12 == 0),
    "daily": only(INDEX % 288 == 0),
    "a third lost": only(RNG.random(len(TIMES)) > 1 / 3),
    "only in working hours": only(WORKING),
    "held outside working hours": OTHER[np.maximum.accumulate(INDEX * WORKING)],
    "at rest at 0": np.where(FAULT, 0, OTHER),
    "at rest at 100": np.where(FAULT, 100, OTHER),
    "at rest at its ceiling": np.minimum(OTHER + 50 * FAULT, 52.5),
    "a switch": np.where(FAULT, 2, RNG.integers(1, 3, len(TIMES))),
    "a total that seldom rises": np.cumsum(RNG.random(len(TIMES)) < 0.01) + 5.0,
    "a coarse thermometer": coarse_temperature(RNG, TIMES),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_signal_pages_nobody(name):
    assert not pages(beside_noise(HEALTHY[name]))


@pytest.mark.parametrize(
    ("name", "within"),
    [
        ("a constant", 20 * MINUTE),
        ("a set-point", 20 * MINUTE),
        ("every third message", HOUR),
        ("hourly", 4 * HOUR),
        ("a third lost", 3 * HOUR),
    ],
)
def test_a_signal_that_stops_is_missing_until_it_comes_again(name, within):
    changes = beside_noise(only(~FAULT, HEALTHY[name]))
    assert told(changes) == [("missing", ("warning", "x")), ("missing", None)]
    assert 0 < changes[0][0] - TIMES[FAULT][0] <= within
    assert changes[1][0] > TIMES[FAULT][-1]


@pytest.mark.parametrize("seed", range(5))
def test_a_coarse_sensor_that_sticks_is_raised_within_four_hours_each_time(seed):
    rng = np.random.default_rng(seed)
    values, days = coarse_temperature(rng, TIMES), np.array([9, 13, 17, 21]) + rng.random(4)
    for day in days:
        values = stuck(values, during(TIMES, day, 8))
    raised = np.array([time for time, *_ in pages(beside_noise(values))])
    assert len(raised) == 4
    assert (raised - days * DAY <= 4 * HOUR).all()


@pytest.mark.parametrize("values", [OTHER, np.cumsum(OTHER), only(INDEX % 3 == 0)])
def test_a_signal_that_always_moved_is_frozen_until_it_moves(values):
    changes = beside_noise(values + (stuck(np.nan_to_num(values, nan=50), FAULT) - values) * FAULT)
    assert told(changes) == [("frozen", ("warning", "x")), ("frozen", None)]
    assert changes[0][0] - TIMES[FAULT][0] <= 90 * MINUTE
    assert changes[0][2].since == MONDAY + TIMES[FAULT & ~np.isnan(values)][0]


def test_a_signal_that_joins_or_leaves_gives_a_new_finding():
    signals = {"noise": NOISE, "x": only(~FAULT), "y": only(~during(TIMES, 16.6, 4))}
    assert [each for _, each in told(Watched().play(TIMES, signals))] == [
        ("warning", "x"),
        ("warning", "x", "y"),
        ("warning", "x"),
        None,
    ]


def test_an_outage_of_the_whole_source_makes_no_signal_missing_or_frozen():
    signals = {"noise": NOISE[~FAULT], "hourly": HEALTHY["hourly"][~FAULT]}
    assert [slot for slot, _ in told(Watched().play(TIMES[~FAULT], signals))] == ["silent"]


def test_a_signal_that_goes_on_its_first_day_is_a_notice_and_then_a_warning():
    changes = beside_noise(only(TIMES < 0.5 * DAY))
    assert told(changes) == [("missing", ("notice", "x")), ("missing", ("warning", "x"))]
    assert changes[1][0] < 1.1 * DAY


def test_a_lapse_that_paged_is_not_learned():
    faults = sum(during(TIMES, day, 6) for day in (9.1, 11.5, 14.8, 17.3, 20.6)) > 0
    assert len(pages(beside_noise(only(~faults)))) == 5


def test_a_lapse_that_begins_to_come_nightly_pages_only_twice():
    assert len(pages(beside_noise(only((TIMES < 9.5 * DAY) | at_work(TIMES, days=7))))) == 2


def machine(running):
    """While it stands, its controller holds one value and sends no other."""
    return {
        "flow": running * NOISE,
        "held": OTHER[np.maximum.accumulate(INDEX * running)],
        "unsent": only(running),
        "ambient": noise(TIMES, 2),
    }


@pytest.mark.parametrize("running", [WORKING, ~FAULT, WORKING & ~during(TIMES, 14, 7 * 24)])
def test_a_machine_that_stands_is_quiet(running):
    assert not Watched().play(TIMES, machine(running))


def test_a_condition_at_0_is_enough_to_show_that_a_wide_machine_stands():
    signals = machine(~FAULT) | {f"s{n}": noise(TIMES, n) for n in range(20)}
    assert pages(Watched().play(TIMES, signals))
    assert not Watched({"flow": kinds.CONDITION}).play(TIMES, signals)


@pytest.mark.parametrize(("name", "day"), [("held", 16.4), ("ambient", 16.4), ("ambient", 19.4)])
def test_a_machine_that_works_shifts_still_has_its_stuck_sensors_found(name, day):
    signals = machine(WORKING)
    signals[name] = stuck(signals[name], during(TIMES, day, 6))
    ((time, slot, finding),) = pages(Watched().play(TIMES, signals))
    assert (slot, finding.features) == ("frozen", (name,))
    assert time - day * DAY < HOUR


def test_a_fault_that_leaves_one_signal_at_0_hides_no_other_for_long():
    signals = {"orders": NOISE * (TIMES < 10 * DAY), "cpu": NOISE, "memory": only(~FAULT)}
    assert told(pages(Watched().play(TIMES, signals))) == [("missing", ("warning", "memory"))]


@pytest.mark.parametrize("role", [kinds.IGNORED, kinds.CONDITION])
def test_an_ignored_signal_or_a_condition_is_no_symptom(role):
    assert not beside_noise(only(TIMES < 20 * DAY, stuck(OTHER, FAULT)), roles={"x": role})


def test_a_state_is_never_frozen():
    words = RNG.integers(0, 9, len(TIMES)).astype(float)
    assert not beside_noise(np.where(FAULT, 4, words), roles={"x": kinds.IS_STATE})


@pytest.mark.parametrize(
    ("name", "severity"),
    [
        ("node_network_receive_bytes{device=veth3fa9c01}", "notice"),
        ("container_memory_bytes{container=web,pod=web-1}", "notice"),
        ("mount_free{path=/var/lib/docker/9f86d081884c7d65}", "notice"),
        ("node_network_receive_bytes{device=eth0}", "warning"),
        ("calibration_offset", "warning"),
        ("tap1_flow", "warning"),
    ],
)
def test_a_series_that_is_short_lived_by_its_name_is_a_brief_notice(name, severity):
    changes = beside_noise(only(TIMES < 10 * DAY), name)
    ended = [("missing", None)] * (severity == "notice")
    assert told(changes) == [("missing", (severity, name)), *ended]


def test_series_that_come_and_go_page_nobody_and_do_not_hide_one_that_matters():
    signals = {f"requests{{path=/{n}x}}": only(during(TIMES, 1 + n / 2, 50)) for n in range(40)}
    changes = Watched().play(TIMES, signals | {"cpu": NOISE, "memory": only(~FAULT)})
    assert told(pages(changes)) == [("missing", ("warning", "memory"))]
    assert len(changes) > 40


class Parts:
    """Plays the signals of one source up to each of several days."""

    def __init__(self, values, **settings):
        self.watched, self.values, self.day = Watched(**settings), values, 0

    def until(self, day):
        part, self.day = (self.day * DAY <= TIMES) & (day * DAY > TIMES), day
        signals = {"noise": NOISE[part], "x": self.values[part]}
        return self.watched.play(TIMES[part], signals)


def twice(slot):
    values = OTHER
    for fault in during(TIMES, 10, 48), during(TIMES, 15.3, 3):
        values = stuck(values, fault) if slot == "frozen" else only(~fault, values)
    return Parts(values)


@pytest.mark.parametrize("slot", ["missing", "frozen"])
def test_an_acceptance_holds_until_the_signal_behaves_otherwise(slot):
    parts = twice(slot)
    ((*_, finding),) = parts.until(10.5)
    parts.watched.check.accept(parts.watched.source, finding)
    assert not parts.until(15)
    assert told(parts.until(24)) == [(slot, ("warning", "x")), (slot, None)]


def test_an_accepted_signal_that_now_comes_seldom_is_judged_by_its_new_pace():
    parts = Parts(only((TIMES < 10 * DAY) | (INDEX % 24 == 0) & ~FAULT))
    ((*_, finding),) = parts.until(10.05)
    parts.watched.check.accept(parts.watched.source, finding)
    assert not parts.until(16.4)
    assert told(parts.until(24)) == [("missing", ("warning", "x")), ("missing", None)]


@pytest.mark.parametrize("slot", ["missing", "frozen"])
def test_a_signal_is_found_again_when_its_acceptance_is_undone(slot):
    parts = twice(slot)
    ((*_, finding),), watched = parts.until(10.5), parts.watched
    copy = watched.table.copy_signal(watched.source, "x")
    watched.check.accept(watched.source, finding)
    assert not parts.until(10.6)
    watched.table.put_signal(watched.source, "x", copy)
    assert [each for *_, each in parts.until(10.7)] == [finding]


@pytest.mark.parametrize("slot", ["missing", "frozen"])
def test_what_outlasts_a_mute_is_found_anew_and_is_not_learned(slot):
    parts = twice(slot)
    assert parts.until(10.5)
    parts.watched.check.release(parts.watched.source)
    parts.day = 11
    assert told(parts.until(24)) == [(slot, ("warning", "x")), (slot, None)] * 2


def test_a_finding_ends_when_its_signal_is_forgotten():
    watched = Watched()
    assert watched.play(TIMES, {"noise": NOISE, "x": only(TIMES < 10 * DAY)})
    watched.table.forget_signals(watched.source, ["x"])
    later = clock(25, start=24)
    assert watched.play(later, {"noise": noise(later)}) == [(24 * DAY, "missing", None)]


@pytest.mark.parametrize("detect", [True, False])
@pytest.mark.parametrize("lapse", [np.where(FAULT, 0, OTHER), only(~FAULT)])
def test_frozen_after_goes_by_the_clock_and_counts_a_missing_value_as_still(detect, lapse):
    signals = {"constant": HEALTHY["a constant"], "x": lapse}
    changes = Watched(frozen_after=2 * HOUR, detect=detect).play(TIMES, signals)
    opened, closed = (change for change in changes if change[1] == "frozen")
    assert opened[2].features == ("x",)
    assert opened[0] == opened[2].since - MONDAY + 2 * HOUR
    assert (closed[0], closed[2]) == (TIMES[FAULT][-1] + 5 * MINUTE, None)


@pytest.mark.parametrize(("detect", "others"), [(True, ("y",)), (False, ())])
def test_frozen_features_leaves_other_signals_to_their_habits(detect, others):
    signals = {"x{a=1}": np.where(FAULT, 0, OTHER), "y": stuck(OTHER, FAULT), "z": SET_POINT}
    signals |= {f"s{n}": noise(TIMES, n) for n in range(9)}
    watched = Watched(frozen_after=2 * HOUR, frozen_features=["x"], detect=detect)
    assert pages(watched.play(TIMES, signals))[-1][2].features == ("x{a=1}", *others)


def untidy():
    is_sent = ~during(TIMES, 12.2, 5)
    signals = machine(WORKING) | {"x": only(~FAULT), "veth1": only(TIMES < 11 * DAY)}
    signals["ambient"] = stuck(signals["ambient"], during(TIMES, 9.3, 7))
    return TIMES[is_sent], {name: values[is_sent] for name, values in signals.items()}


def test_neither_batches_nor_saving_and_restoring_change_what_is_found():
    times, signals = untidy()
    whole, watched, found = Watched(), Watched(), []
    for part in np.split(np.arange(len(times)), np.unique(RNG.integers(1, len(times), 200))):
        found += watched.play(times[part], {name: each[part] for name, each in signals.items()})
        watched = Watched(learned=watched.table.save(watched.source))
    assert found == whole.play(times, signals)
    assert {slot for _, slot, _ in found} == {"silent", "missing", "frozen"}
    assert watched.table.save(watched.source) == whole.table.save(whole.source)


def test_the_kernels_find_the_same_as_plain_python(monkeypatch):
    times, signals = untidy()
    times, signals = times[::4], {name: values[::4] for name, values in signals.items()}
    compiled = Watched().play(times, signals)
    for name, kernel in vars(lapses).items():
        if hasattr(kernel, "py_func"):
            monkeypatch.setattr(lapses, name, kernel.py_func)
    plain = Watched()
    plain.table.add_signals(plain.source, signals)
    records = plain.check._records
    records.sources, records.signals[0] = (
        each.view(np.recarray) for each in (records.sources, records.signals[0])
    )
    assert told(plain.play(times, signals)) == told(compiled) != []


@pytest.mark.parametrize("slot", ["missing", "frozen"])
def test_fresh_state_holds_an_open_finding_until_its_signal_is_back(slot):
    ((*_, finding),) = twice(slot).until(10.5)
    parts = twice(slot)
    parts.day, watched = 10.5, parts.watched
    watched.table.add_signals(watched.source, ["noise", "x"])
    watched.check.resume(watched.source, finding)
    assert parts.until(13) == [(12 * DAY, slot, None)]


def upgraded(values, moved_at, **settings):
    names, held = ("noise", "x"), np.array([50, values[0], MONDAY, moved_at]).tobytes()
    saved = presence_records(names, MONDAY - 5 * MINUTE, 5 * MINUTE, names, held)
    return Parts(values, learned=Learned(names, {"presence": saved}), **settings)


def test_after_an_upgrade_the_time_towards_frozen_after_goes_on():
    parts = upgraded(stuck(OTHER, TIMES < DAY), MONDAY - HOUR, frozen_after=2 * HOUR)
    assert [time for time, *_ in parts.until(2)] == [HOUR, DAY]


def test_after_an_upgrade_a_dead_source_is_a_notice_and_pages_once_no_night_explains_it():
    notice, warning = upgraded(OTHER, MONDAY).watched.waits()
    assert notice == 16 * MINUTE
    assert DAY < warning < 2 * DAY


def test_a_small_count_that_stands_still_is_a_notice_before_it_is_a_warning():
    counts = np.where(FAULT, 5.0, np.random.default_rng(1).poisson(8, len(TIMES)))
    severities = [each and each.severity for *_, each in beside_noise(counts)]
    assert severities == ["notice", "warning", None]


@pytest.mark.parametrize(("count", "paged"), [(1, 1), (3, 0)])
@pytest.mark.parametrize("lapse", [stuck, lambda values, where: only(~where, values)])
def test_a_first_weekend_excuses_signals_that_stop_together_but_not_one_alone(lapse, count, paged):
    signals = {f"s{n}": noise(TIMES, n) for n in range(5)}
    signals |= {f"s{n}": lapse(signals[f"s{n}"], during(TIMES, 5, 48)) for n in range(count)}
    changes = Watched().play(TIMES, signals)
    assert changes
    assert len(pages(changes)) == paged
    assert all(time < 5 * DAY + HOUR for time, *_ in pages(changes))
