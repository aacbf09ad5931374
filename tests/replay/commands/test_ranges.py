from pathlib import Path

import numpy as np
import pytest

from siameseduo.times import format_time
from tests.replay.hosts import FAULT, hosts, with_text_times


@pytest.fixture
def evaluate(command):
    rng, lines = np.random.default_rng(0), ["when,unit,x"]
    for hour, unit in enumerate(["p1", "<b>$p2$"]):
        values = rng.normal(0, 0.1, 60) + 5 * (np.arange(60) // 20 == 1)
        lines += [f"2025-01-01 1{hour}:{m:02},{unit},{x}" for m, x in enumerate(values)]
    Path("h.csv").write_text("\n".join(lines))
    Path("o.csv").write_text(
        "unit,from,to,label\np1,2025-01-01 10:20,2025-01-01 10:39,leak\n"
        "<b>$p2$,2025-01-01 11:20,2025-01-01 11:39,leak\n"
    )
    usual = ["--source-column", "unit", "--time-column", "when", "--budget", "0", "--normal", "ok"]
    return lambda *flags, name="evaluate": command(name, "h.csv", *usual, *flags)


GOOD = ["--ranges", "o.csv", "--timezone", "UTC", "--otherwise", "ok", "--margin", "0"]


def test_evaluate_reports_events_and_a_delay_holds_the_lesson_back(evaluate):
    found = evaluate(*GOOD, "--hold-out", "*2*", "--json", "--report", "r.html").json
    assert (found["held_out_faults_named"], found["held_out_detection_seconds"]) == (1, 60)
    assert (found["readings"], found["faults"], found["false_alarms"]) == (120, 2, 0)
    page = Path("r.html").read_text("utf-8")
    assert "Timeline" in page
    assert "&lt;b&gt;$p2$" in page
    assert evaluate(*GOOD, "--label-delay", "16h", "--json").json["faults_caught"] == 0


@pytest.mark.parametrize(("margin", "verdict"), [([], (1, 0)), (["--margin", "0"], (0, 1))])
def test_work_orders_and_incidents_give_an_event_the_same_verdict(command, margin, verdict):
    """The event opens ten minutes before the work order says that the leak began."""
    with_text_times(hosts(names=["db"])).drop(columns="cpu").to_csv("h.csv", index=False)
    start, end = (format_time(FAULT + late) for late in (600, 1200))
    Path("o.csv").write_text(f"source,from,to,label\ndb,{start},{end},leak\n")
    run = "evaluate", "h.csv", "--json", "--detect", *margin
    listed = command(*run, "--incidents", "o.csv").json
    untaught = "--otherwise", "normal", "--ranges-after", "never", "--budget", 0
    ordered = command(*run, "--ranges", "o.csv", *untaught).json
    assert (listed["caught"], listed["false_alarms"]) == verdict
    assert (ordered["faults_caught"], ordered["false_alarms"]) == verdict


def test_compare_judges_settings_by_their_events(evaluate):
    Path("s.toml").write_text("[models.quick]\nhold = 60\n[models.slow]\nhold = 300")
    both = "--config", "s.toml", "--method", "slow", "--method", "quick", "--repeats", "2"
    flags = *GOOD, *both, "--measure", "detection_seconds"
    found = evaluate(*flags, "--json", name="compare").json
    assert [each["detection_seconds"] for each in found["methods"].values()] == [300, 60]
    [difference] = found["significance"]["differences"]
    assert (difference["better"], difference["by"]) == ("quick", 240)
    assert "needs --ranges" in evaluate(*flags[len(GOOD) :], name="compare").refusal


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (GOOD[:2], "--timezone"),
        (GOOD[:4], "--otherwise"),
        (GOOD[2:], "needs --ranges"),
        ([*GOOD, "--hold-out", "p9"], "is no source"),
        ([*GOOD, "--shuffle"], "does not go with --ranges"),
        ([*GOOD, "--label-delay", "soon"], "a duration"),
        ([*GOOD, "--report", "o.csv"], "already uses"),
        ([*GOOD, "--count", "wear"], "no type of event"),
        ([*GOOD, "--reviews", "10"], "needs --incidents"),
        (["--margin", "5m"], "need --incidents or --ranges"),
    ],
)
def test_evaluate_names_a_mistake(evaluate, flags, cause):
    assert cause in evaluate(*flags).refusal
