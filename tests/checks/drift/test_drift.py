import numpy as np
import pytest

from siameseduo.checks.drift import collecting, history
from siameseduo.checks.findings import Finding
from siameseduo.messages.outputs import Signal
from tests.checks.drift.cases import Rig, after, days, fan, meander, pages, rhythm, server


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def leaking(rng, day, until=np.inf):
    signals = server(rng, day)
    signals["heap_mb"] += 100 * after(day, 12.3) * (day < until)
    return signals


def test_a_leak_is_one_finding_that_lasts_and_worsens(rng):
    day = days(45)
    [spell] = pages(Rig().play(day, leaking(rng, day)))
    (began, first), (_, last) = spell[0], spell[-1]
    assert 12.3 < began < 16
    assert (first.severity, first.names) == ("warning", ["heap_mb"])
    assert (last.severity, last.names) == ("critical", ["heap_mb"])
    # The reference has not followed the leak.
    assert last.signals[0].expected == pytest.approx(first.signals[0].expected, rel=0.05)


def test_a_leak_ends_within_hours_of_its_repair(rng):
    day = days(30)
    [spell] = pages(Rig().play(day, leaking(rng, day, until=20)))
    assert spell[-1][1] is None
    assert 20 < spell[-1][0] < 20.2


@pytest.mark.parametrize("names", ["plain", "named in conditions", "meaningless"])
def test_wear_is_judged_at_its_load_and_lasts_through_a_shutdown(rng, names):
    day = days(45)
    signals = fan(rng, day, stopped=(day > 28) & (day < 38), shaking=1 + 0.03 * after(day, 12))
    worn, settings = "vibration", {"conditions": ["rpm"]} if "conditions" in names else {}
    if names == "meaningless":
        worn, signals = "x2", {f"x{at}": each for at, each in enumerate(signals.values())}
    [spell] = pages(Rig(**settings).play(day, signals))
    assert 12 < spell[0][0] < 24
    assert all(finding and finding.names == [worn] for _, finding in spell)


def test_wear_is_judged_in_its_state(rng):
    day = days(40)
    mode = rng.choice(3, len(day))[(day * 3).astype(int)]  # for eight hours at a time
    pressure = np.choose(mode, [0, 12, 20]) * (1 + 0.015 * after(day, 12))
    rig = Rig()
    rig.source.words["mode"] = ["stopped", "slow", "fast"]
    signals = {"mode": mode, "pressure": pressure + rng.normal(0, 0.2, len(day))}
    [spell] = pages(rig.play(day, signals))
    assert 12 < spell[0][0] < 26
    assert spell[-1][1].names == ["pressure"]


@pytest.mark.parametrize("pace", [0, 0.03, -0.015])
def test_what_the_load_explains_is_no_drift(rng, pace):
    day = days(50)
    assert pages(Rig().play(day, server(rng, day, growth=1 + pace * day))) == []


def test_a_step_is_no_drift(rng):
    day = days(40)
    signals = server(rng, day)
    signals["heap_mb"] += 700 * (day > 14.4)
    assert pages(Rig().play(day, signals)) == []


def test_small_drift_is_a_notice(rng):
    day = days(25)
    temp = 60 + 0.1 * after(day, 10) + rhythm(day) + meander(rng, day, 0.3, 0.05)
    changes = Rig().play(day, {"temp": temp})
    assert {finding.severity for _, finding in changes} == {"notice"}


def test_small_drift_in_most_signals_together_is_a_warning(rng):
    day = days(20, a_day=24)
    noise = {f"s{n}": rng.normal(500, 1, len(day)) for n in range(10)}
    wear = 0.15 * after(day, 9)
    assert pages(Rig().play(day, noise | {"s0": noise["s0"] + wear})) == []
    [spell] = pages(Rig().play(day, {n: v + wear * rng.choice([-1, 1]) for n, v in noise.items()}))
    assert len(spell[-1][1].names) == 10


def test_drift_too_slow_for_the_hours_is_found_in_the_days(rng):
    day = days(120, a_day=24)
    [spell] = pages(Rig().play(day, {"dp": 50 + 0.1 * after(day, 10) + rng.normal(0, 2, len(day))}))
    assert spell[0][0] > 40


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": [{"signals": ["heap_mb"], "ignore": True}]},
        {"rules": [{"signals": ["heap_mb"], "direction": "down"}]},
        {"conditions": ["heap_mb"]},
    ],
)
def test_the_settings_can_rule_a_drift_out(rng, settings):
    day = days(20)
    assert pages(Rig(**settings).play(day, leaking(rng, day))) == []


@pytest.mark.parametrize(
    "rule",
    [{"signals": ["heap_mb"], "ignore": True}, {"signals": ["heap_mb"], "direction": "down"}],
)
def test_a_drift_ends_when_it_is_ruled_out(rng, rule):
    day, rig = days(19), Rig()
    signals = leaking(rng, day)
    assert pages(rig.play(day, signals, end=18))
    [(_, finding)] = Rig(rig.table.save(rig.source), rules=[rule]).play(day, signals, start=18)
    assert finding is None


def test_wear_is_still_found_after_the_load_has_stopped_coming(rng):
    day = days(60)
    signals = fan(rng, day, shaking=1 + 0.03 * after(day, 25))
    signals["rpm"][day > 12] = np.nan
    [spell] = pages(Rig().play(day, signals))
    assert 25 < spell[0][0] < 40
    assert spell[-1][1].names == ["vibration"]


def test_a_machine_that_stood_in_its_first_week_gets_its_reference_once_it_works(rng):
    day = days(50)
    signals = fan(rng, day, stopped=day < 14, shaking=1 + 0.03 * after(day, 30))
    [spell] = pages(Rig().play(day, signals))
    assert 30 < spell[0][0] < 42
    assert spell[-1][1].signals[0].expected == pytest.approx(2.4, abs=0.4)


def test_a_condition_that_is_named_later_is_taken_up(rng):
    """By its name alone, `heap` would never be taken for a load."""
    day, rig = days(40), Rig()
    ambient = 10 + 4 * rhythm(day) + 0.6 * after(day, 15)
    signals = {"heap": ambient, "oil": 50 + ambient + rng.normal(0, 0.3, len(day))}
    assert any("oil" in each.names for _, each in pages(Rig().play(day, signals))[0])
    rig.play(day, signals, end=12)
    later = Rig(rig.table.save(rig.source), conditions=["heap"])
    assert pages(later.play(day, signals, start=12)) == []


def test_an_acceptance_renews_the_reference(rng):
    day, rig = days(45), Rig()
    signals = server(rng, day)
    signals["heap_mb"] += 100 * (np.minimum(after(day, 12), 8) + after(day, 35))
    [spell] = pages(rig.play(day, signals, end=22))
    rig.check.accept(rig.source, spell[-1][1])
    [[(began, finding), *_]] = pages(rig.play(day, signals, start=22))
    assert 35 < began < 40
    assert finding.signals[0].expected == pytest.approx(2950, abs=100)


def test_accepting_a_limit_renews_nothing_and_a_release_finds_drift_anew(rng):
    day, rig = days(19), Rig()
    signals = leaking(rng, day)
    rig.play(day, signals, end=18)
    rig.check.accept(rig.source, Finding("limit", 0, signals=(Signal("heap_mb", 1, 1, 1, 1),)))
    rig.check.release(rig.source)
    assert rig.play(day, signals, start=18)[0][1].names == ["heap_mb"]


@pytest.mark.parametrize("jump", [-200, 200])
def test_a_jump_of_the_clock_keeps_the_reference(rng, jump):
    day = days(24)
    signals, rig = leaking(rng, day), Rig()
    rig.play(day, signals, end=10)
    [spell] = pages(rig.play(day + jump, signals, start=10 + jump))
    assert spell[-1][1].signals[0].expected == pytest.approx(2150, abs=100)


def test_a_signal_that_appears_late_and_seldom_is_watched(rng):
    day, rig = days(40), Rig()
    signals = server(rng, day)
    rig.play(day, signals, end=10)
    slow = (5 + 0.2 * after(day, 22)) * rng.normal(1, 0.02, len(day))
    signals["backup_minutes"] = np.where(np.arange(len(day)) % 96 == 7, slow, np.nan)
    [spell] = pages(rig.play(day, signals, start=10))
    assert 22 < spell[0][0] < 36


def test_batches_and_restarts_change_nothing(rng):
    day = days(20)
    signals = leaking(rng, day) | {"disk_percent": 30 + 3.2 * day + rhythm(day)}
    whole, parts, learned = Rig().play(day, signals), [], None
    for start in (edges := np.arange(0, 20, 0.37)):
        rig = Rig(learned)
        parts += rig.play(day, signals, start, edges[edges > start].min(initial=99))
        learned = rig.table.save(rig.source)
    assert len(whole) > 20
    assert parts == whole


def test_the_compiled_pass_and_its_plain_twin_agree(rng, monkeypatch):
    day = days(5)
    signals = {"disk_percent": 60 + 6 * day + rhythm(day), "temp": rng.normal(size=len(day))}
    compiled = Rig().play(day, signals)
    plain = collecting.collect.py_func

    def collect(row, *arrays):
        return plain(row, *(a.view(np.recarray) if a.dtype.names else a for a in arrays))

    monkeypatch.setattr(collecting, "collect", collect)
    assert compiled
    assert Rig().play(day, signals) == compiled


def test_the_history_keeps_two_weeks_of_hours_closely(rng):
    strips = history.strips_of(np.zeros(1, history.HISTORY))
    values = 1e9 + 1e6 * np.cumsum(rng.normal(size=1000))
    values[[700, 900]] = np.nan, 1e300
    for hour, value in enumerate(values):
        history.advance(strips[0], history.HOURLY, hour - 1, hour)
        history.write(strips[0], history.HOURLY, hour, value)
    kept, given = history.read(strips, history.HOURLY, 999, history.HOURS)[0][::-1], values[-336:]
    is_calm = np.arange(664, 1000) // 28 != 900 // 28  # a wild value blurs its own strip alone
    assert kept[is_calm] == pytest.approx(given[is_calm], abs=2e5, nan_ok=True)
