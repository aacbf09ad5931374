"""When findings begin and end, what they say, and what is learned from them."""

import numpy as np
import pytest

from tests.checks.usual.driving import Watch, only_page, pages
from tests.checks.usual.sources import DAY, HOUR, MINUTE, MONDAY, daily, during, shop, steady

SEEDS = pytest.mark.parametrize("seed", range(3))


def paged_for(name, times, signals):
    return [page.time for page in pages(times, signals) if page.finding.names[0] == name]


@pytest.mark.parametrize("signals", [1, 5, 38])
@pytest.mark.parametrize("step", [MINUTE, 10 * MINUTE, HOUR])
@pytest.mark.parametrize("source", [steady, daily])
def test_a_calm_source_stays_quiet_however_high_the_dial(source, step, signals):
    sources = [source(20, step, signals, seed) for seed in range(5)]
    assert sum(len(pages(*each, alarms_per_day=100)) for each in sources) <= 2  # in 100 days


def test_healthy_shops_are_quiet_through_their_first_day_and_weekend():
    assert sum(len(pages(*shop(16, seed=seed))) for seed in range(10)) <= 2


def restless(days):
    """Bursts of any size on a few of forty signals, about eight a day."""
    times, values = steady(days, signals=40)
    random = np.random.default_rng(0)
    for row in random.choice(len(times), 8 * days):
        values[row, random.choice(40, 4)] += np.exp(random.uniform(2, 6)) * 1.1 ** (row / 288)
    return times, values


@pytest.mark.parametrize("dial", [0.25, 0.5, 1])
def test_the_dial_is_a_ceiling(dial):
    times, values = restless(60)
    free, held = (len(pages(times, values, alarms_per_day=each)) for each in (100, dial))
    assert 0 < held <= 1.25 * dial * 60 < free


@pytest.mark.parametrize("days", [0.03, 0.8, 4, 20])
@pytest.mark.parametrize("changed", [0, 2], ids=["daily", "steady"])
def test_a_fault_stands_while_it_lasts_and_is_raised_again_after_its_repair(changed, days):
    times, values = daily(17 + days)
    end, again = (9 + days) * DAY, 16 * DAY + days * DAY
    values[during(times, 9 * DAY, days * DAY) | during(times, again, 3 * HOUR), changed] += 70
    first, second = pages(times, values)
    assert (first.time, second.time) == pytest.approx((9 * DAY, again), abs=10 * MINUTE)
    assert end <= first.ended <= end + 30 * MINUTE


@SEEDS
def test_a_fault_just_outside_a_wide_range_stands_each_time_that_it_comes(seed):
    times, values = steady(28, signals=1, seed=seed)
    values[:, 0] += 20 * np.sin(2 * np.pi * times / (8 * HOUR))
    faults = [(12 * DAY, 2 * DAY), (20.3 * DAY, 7 * HOUR), (25.6 * DAY, 7 * HOUR)]
    for fault in faults:
        values[during(times, *fault)] += 100 - values[during(times, *fault)].round()
    spans = np.array([(page.time, page.ended) for page in pages(times, values, after=DAY)])
    assert spans == pytest.approx(np.cumsum(faults, axis=1), abs=HOUR)


def test_a_fault_that_comes_and_goes_is_one_finding():
    times, values = daily(6)
    values[during(times, 4 * DAY, 8 * HOUR) & (times % (20 * MINUTE) < 10 * MINUTE), 2] += 20
    assert only_page(times, values, 4 * DAY, within=0).ended > 4 * DAY + 7.5 * HOUR


@SEEDS
def test_a_fault_that_keeps_coming_is_raised_each_time(seed):
    times, signals = shop(30, seed=seed)
    starts = (np.arange(8, 29, 2.5) + np.random.default_rng(seed).random(9)) * DAY
    for start in starts:
        signals["delay"][during(times, start, HOUR)] *= 4
    assert paged_for("delay", times, signals) == pytest.approx(starts, abs=30 * MINUTE)


@SEEDS
def test_a_huge_spike_does_not_hide_a_smaller_fault_after_it(seed):
    times, signals = shop(14, seed=seed)
    signals["delay"][during(times, 10 * DAY, 15 * MINUTE)] *= 80
    signals["delay"][during(times, 10.5 * DAY, 2 * HOUR)] *= 2.2
    assert paged_for("delay", times, signals) == pytest.approx([10 * DAY, 10.5 * DAY], abs=HOUR)


def test_a_second_fault_and_a_much_worse_one_are_episodes_of_the_same_finding():
    times, values = daily(14)
    values[times >= 8 * DAY, 2] += 20
    values[during(times, 10 * DAY, HOUR), 3] += 20
    values[times >= 12 * DAY, 2] += 100
    found = pages(times, values)
    assert [page.time for page in found] == pytest.approx(np.array([8, 10, 12]) * DAY, abs=600)
    assert [page.finding.names for page in found] == [["s002"], ["s003", "s002"], ["s002"]]
    assert {page.ended for page in found} == {np.inf}


def test_a_slow_drift_does_not_page_again_and_again():
    times, signals = shop(30)
    signals["heap"] += 3 * np.maximum(times - 10 * DAY, 0) / HOUR
    assert len(pages(times, signals, after=DAY)) <= 1


@pytest.mark.parametrize("after", [HOUR, 2 * DAY])
@pytest.mark.parametrize("changed", [0, 2], ids=["daily", "steady"])
def test_an_accepted_step_is_usual_and_every_signal_is_still_watched(changed, after):
    times, values = daily(20)
    values[times >= 9 * DAY, changed] += 60
    other, same = 9 * DAY + after + HOUR, 9 * DAY + after + 2.5 * DAY
    values[during(times, other, HOUR), 3] += 15
    values[during(times, same, 2 * HOUR), changed] += 80
    watch = Watch().play(times, values, times < 9 * DAY + after)
    watch.accept()
    found = watch.play(times, values, times >= 9 * DAY + after).pages
    assert [page.time for page in found] == pytest.approx([other, same], abs=20 * MINUTE)
    assert [page.finding.names for page in found] == [["s003"], [f"s00{changed}"]]


def test_a_fault_that_outlasts_its_release_is_found_anew():
    times, values = daily(11)
    values[times >= 9 * DAY, 2] += 20
    watch = Watch().play(times, values, times < 10 * DAY)
    watch.check.release(watch.source)
    watch.play(times, values, times >= 10 * DAY)
    assert [page.time for page in watch.pages] == [9 * DAY, 10 * DAY]


def test_severity_rises_with_how_far_and_how_long():
    def severities(size, length):
        times, values = steady(9)
        values[during(times, 8 * DAY, length), 0] += size
        told = Watch().play(times, values).told
        return list(dict.fromkeys(f.severity for time, f in told if f and time >= 8 * DAY))

    assert severities(1.2, 3 * HOUR)[0] == "notice"
    assert severities(200, 5 * MINUTE) == ["warning"]
    assert severities(200, HOUR) == ["warning", "critical"]


def test_a_spike_that_has_been_seen_before_is_a_notice_that_ranks_by_size():
    times, values = steady(20, step=MINUTE, signals=1)
    for day, size in ((8, 40), (11, 35), (14, 12), (17, 25)):
        values[times == day * DAY] += size
    told = [f for time, f in Watch().play(times, values).told if f and time % DAY == 0 < time]
    assert [finding.severity for finding in told] == ["warning", "notice", "notice", "notice"]
    assert told[2].score < told[3].score < told[1].score < 1


def test_a_finding_names_what_moved_strongest_first_with_ranges_that_it_had():
    times, values = daily(9, signals=6)
    values[during(times, 8.5 * DAY, HOUR)] += [0, 0, 0, 20, 0, -40]
    page = only_page(times, values, 8.5 * DAY, within=0)
    assert (page.finding.names, page.finding.since) == (["s005", "s003"], MONDAY + 8.5 * DAY)
    for signal, place in zip(page.finding.signals, (5, 3), strict=True):
        healthy = values[times < 8.5 * DAY, place]
        assert signal.value == pytest.approx(values[times == page.time, place].item())
        assert signal.expected == pytest.approx(50, abs=1)
        assert healthy.min() - 1e-3 <= signal.low < signal.high <= healthy.max() + 1e-3


@SEEDS
@pytest.mark.parametrize("failed", ["visits", "sales", "cpu", "heap"])
def test_no_signal_is_named_for_its_partners_fault(failed, seed):
    times, signals = shop(11, seed=seed)
    signals[failed][during(times, 9.5 * DAY, 6 * HOUR)] *= 7
    told = Watch().play(times, signals).told
    named = {name for t, f in told if f and f.score > 1 and t > DAY for name in f.names}
    assert named == {failed}
