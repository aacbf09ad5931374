"""A generated fleet of 50 unlike pumps, taught only by ten answers a day.

    python -m tests.benchmarks.fleet

The first pump cavitates on the third day, and is the only one on which that is ever labelled. Ten
others cavitate later; questions about those ten go unanswered. Three more wear slowly from the
second day on. The engineer calls them normal until their vibration is up by a tenth, and cannot
tell after that. Each answer takes two hours.
"""

import argparse
from collections import Counter
from dataclasses import dataclass

import numpy as np

from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import History
from siameseduo.setup.work_orders import WorkOrder
from siameseduo.tables import Table
from siameseduo_replay.datasets.incidents import Trial
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.judge.events import Rules, alarms_in, judge_trial
from siameseduo_replay.player.local import evaluate, learner_for
from siameseduo_replay.player.people import Delay, Oracle
from siameseduo_replay.reports.terminal import print_grid

HOUR, DAY, START = 3600, 86_400, 1_767_225_600
STEP = HOUR // 2
PUMPS = [f"pump-{number:02}" for number in range(1, 51)]
TAUGHT, OTHERS, WEARING = PUMPS[0], PUMPS[1:11], PUMPS[11:14]
NAMES = ["flow", "pressure", "current", "vibration", "temperature"]
USUAL = np.array([60, 4, 18, 2.5, 55])
WITH_LOAD = np.array([0.04, -0.02, 0.03, 0.02, 0.02])  # each as a share of the level
CAVITATION = np.array([-0.15, -0.12, -0.05, 0.4, 0.0])
WEAR = np.array([-0.03, -0.02, 0.04, 0.5, 0.06])  # by the last day
SETTINGS = {
    "normal": ["normal"],
    "detect": False,
    "questions_per_day": 10,
    "baseline": DAY // STEP,
    "baseline_as": "share",
    "tolerance": 3.5,
    "hold": 2 * STEP,
    "clear": 4 * STEP,
}


@dataclass
class Fleet:
    known: History  # as the engineer would answer
    true: History


def generate(seed, days):
    rng, times = np.random.default_rng(seed), START + STEP * np.arange(days * DAY // STEP)
    faults, rows, end = [], [], float(times[-1])
    for pump in PUMPS:
        level = USUAL * rng.lognormal(0, [0.5, 0.3, 0.5, 0.3, 0.15])
        load = np.sin(2 * np.pi * (times / DAY + rng.random()))
        noise = rng.normal(size=(len(times), len(NAMES))) * rng.uniform(0.005, 0.02, len(NAMES))
        change = load[:, None] * WITH_LOAD + noise
        if pump in WEARING:
            faults.append(WorkOrder(pump, pump, START + DAY, end, "wear"))
            change += ((times - START - DAY) / (end - START - DAY)).clip(0)[:, None] * WEAR
        elif pump in (TAUGHT, *OTHERS):
            start = START + DAY * (2.1 if pump == TAUGHT else rng.uniform(3.5, days - 0.5))
            faults.append(WorkOrder(pump, pump, start, start + 8 * HOUR, "cavitation"))
            during = (start <= times) & (times <= start + 8 * HOUR)
            change[during] += CAVITATION * rng.uniform(0.7, 1.3)
        rows.append(level * (1 + change))
    sources, clock = np.repeat(PUMPS, len(times)).tolist(), np.tile(times, len(PUMPS)).astype(float)
    table = Table(NAMES, np.concatenate(rows), sources=sources, times=clock)

    unnoticed = START + DAY + (end - START - DAY) * 0.1 / WEAR[NAMES.index("vibration")]
    normal = [WorkOrder(p, p, START, unnoticed if p in WEARING else end, "normal") for p in PUMPS]
    labelled = [fault for fault in faults if fault.label != "wear"]
    return Fleet(History(table, normal + labelled), History(table, faults))


def measure(seed, days=10, **changes):
    fleet, settings = generate(seed, days), ModelSettings(**SETTINGS | changes)
    stream = Stream.of_history("fleet", fleet.known)
    engineer = Oracle(stream, Delay(seconds=2 * HOUR), held_out=OTHERS, drops_withdrawn=True)
    run = evaluate(stream, learner_for(settings, seed), [engineer])
    trial, alarms = Trial.of_orders(fleet.true, settings.is_fault), list(alarms_in(run.events))
    verdict, whole = judge_trial(trial, alarms, Rules(margin=0))
    _, others = judge_trial(trial, alarms, Rules(margin=0), OTHERS)
    opened = [event for event in run.events if event.kind == "opened"]
    closed = {event.id for event in run.events if event.kind == "closed"}
    waits = [verdict.wait_for(fault) for fault in verdict.caught if fault.source in WEARING]
    answers = Counter((fleet.known.times[at - 1] - START) // DAY for at in run.labelled_at)
    return {
        "others caught": others["caught"],
        "as cavitation": others["named"],
        "wear caught": len(waits),
        "open at the end": sum(e.source in WEARING and e.id not in closed for e in opened),
        "after, days": round(max(waits, default=np.nan) / DAY, 1),
        "false alarms": len(verdict.false_alarms),
        "healthy hours": round(whole["healthy_hours"]),
        "answers": len(run.labelled_at),
        "most in a day": max(answers.values(), default=0),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    found = {f"seed {seed}": measure(seed) for seed in range(parser.parse_args().seeds)}
    found["no tolerance"] = measure(0, tolerance=None)
    found["the checks"] = measure(0, tolerance=None, detect=True)
    found["the checks and novelty"] = measure(0, tolerance=None, detect=None)
    found["no baseline"] = measure(0, tolerance=None, baseline=None)
    rows = [[name, *map(str, figures.values())] for name, figures in found.items()]
    print_grid(["", *found["no baseline"]], rows)
    print(f"\nOf {len(OTHERS)} other pumps that cavitate, and {len(WEARING)} that wear.")


if __name__ == "__main__":
    main()
