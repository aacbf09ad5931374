from dataclasses import replace

import numpy as np
import pytest

from siameseduo.checks.usual import Detector
from tests.checks.usual.sources import DAY, HOUR, MONDAY, daily, during, play


def eventful(seed=0):
    """A fault, a lasting change, a counter and missing values."""
    times, values = daily(8, step=600, signals=5, seed=seed)
    values[during(times, 2.5 * DAY, 3 * HOUR), 2] += 15
    values[times > 4.2 * DAY, 3] -= 15
    values[:, 4] = values[:, 4].cumsum()
    values[np.random.default_rng(seed).random(values.shape) < 0.02] = np.nan
    return times, values


def feed(detector, slot, times, values, rows):
    changes = detector.observe(np.full(len(rows), slot), MONDAY + times[rows], values[rows])
    return [replace(change, row=rows[change.row]) for change in changes]


def test_a_batch_equals_one_by_one():
    times, values = eventful()
    single, batched = Detector(5), Detector(5)
    slot, rows = single.add(), np.arange(len(times))
    changes = [each for row in rows for each in feed(single, slot, times, values, [row])]
    assert changes == feed(batched, batched.add(), times, values, rows)
    assert [change.reason for change in changes[1::2]] == ["recovered", "accepted"]
    assert single.dump(slot) == batched.dump(slot)


def test_sources_interleaved_equal_sources_alone():
    sources = [eventful(seed) for seed in range(5)]
    times = sources[0][0]
    detector = Detector(5)
    slots = np.tile([detector.add() for _ in sources], len(times))
    values = np.stack([values for _, values in sources], axis=1).reshape(-1, 5)
    changes = detector.observe(slots, MONDAY + times.repeat(5), values)
    for slot, source in enumerate(sources):
        own = [replace(each, row=each.row // 5) for each in changes if slots[each.row] == slot]
        assert own == play(*source) != []


def test_dumped_and_loaded_at_any_point_it_goes_on_alike():
    times, values = eventful()
    detector, changes = Detector(5), []
    slot = detector.add()
    for rows in np.array_split(np.arange(len(times)), 100):
        changes += feed(detector, slot, times, values, rows)
        data, detector = detector.dump(slot), Detector(5)
        detector.add()
        slot = detector.load(data)
    assert changes == play(times, values) != []


def test_a_trace_decides_as_observe_does():
    times, values = eventful()
    detector = Detector(5)
    trace = detector.trace(np.full(len(times), detector.add()), MONDAY + times, values)
    assert trace.changes == play(times, values)
    assert np.flatnonzero(trace.scores > 1)[0] == trace.changes[0].row


def test_a_source_is_small_and_does_not_grow():
    detector = Detector(38)
    slot = detector.add()
    size = len(detector.dump(slot))
    times, values = daily(40, step=HOUR, signals=38)
    feed(detector, slot, times, values, np.arange(len(times)))
    assert len(detector.dump(slot)) == size < 200_000


def test_a_slot_that_is_reset_or_reused_starts_anew():
    times, values = eventful()
    detector = Detector(5)
    slot, rows = detector.add(), np.flatnonzero(times < 4.5 * DAY)
    new = detector.dump(slot)
    feed(detector, slot, times, values, rows)
    assert detector.is_open(slot)
    detector.reset(slot)
    assert detector.dump(slot) == new
    feed(detector, slot, times, values, rows)
    detector.remove(slot)
    assert len(detector) == 0
    assert detector.dump(detector.add()) == new


def test_a_signal_added_after_a_dump_is_learned_quietly_and_then_watched():
    times, values = daily(6)
    values[during(times, 5 * DAY, HOUR), 3] += 15
    early, late = np.split(np.arange(len(times)), 2)
    narrow, wide = Detector(3), Detector(4)
    feed(narrow, narrow.add(), times, values[:, :3], early)
    opened, _ = feed(wide, wide.load(narrow.dump(0)), times, values, late)
    assert (times[opened.row], opened.signals[0].index) == (5 * DAY, 3)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:5], "cut short"),
        (lambda data: data[:-1], "damaged"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "damaged"),
        (lambda data: b"\xff" + data[1:], "format"),
    ],
)
def test_a_spoilt_dump_is_refused(spoil, cause):
    detector = Detector(2)
    with pytest.raises(ValueError, match=cause):
        detector.load(spoil(detector.dump(detector.add())))
    assert len(detector) == 1


def test_rows_that_do_not_fit_are_refused():
    detector = Detector(2)
    slot = detector.add()
    with pytest.raises(ValueError, match="2 values"):
        detector.observe([slot], [0.0], [[1.0]])
    with pytest.raises(ValueError, match="time"):
        detector.observe([slot], [np.nan], [[1.0, 2.0]])
    with pytest.raises(KeyError):
        detector.observe([slot + 1], [0.0], [[1.0, 2.0]])
    with pytest.raises(ValueError, match="more than 1"):
        Detector(1).load(detector.dump(slot))
