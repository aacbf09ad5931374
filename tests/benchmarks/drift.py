"""How well drift, time left and peers do on made-up cases.

    python -m tests.benchmarks.drift [faults] [time-left] [peers] [cost]

For real sets, run `python -m tests.benchmarks.incidents FOLDER`, and add `turbofans --count drift`
for the engines.
"""

import argparse
import time

import numpy as np

from siameseduo import ActiveLearner
from siameseduo_replay.reports.terminal import print_grid
from tests.checks.drift.cases import (
    Rig,
    after,
    days,
    fan,
    filling_disk,
    forecasts,
    meander,
    observed,
    pages,
    rhythm,
    server,
    sisters,
)

START = 15  # the day on which each fault begins


def with_more(signals, name, more):
    return signals | {name: signals[name] + more}


HEALTHY = {
    "a server": server,
    "whose traffic grows 3% a day": lambda r, d: server(r, d, 1 + 0.03 * d),
    "whose memory steps up once": lambda r, d: with_more(
        server(r, d), "heap_mb", 600 * (d > r.uniform(10, 20))
    ),
    "a fan on shifts, with a shutdown": lambda r, d: fan(r, d, stopped=(d > 20) & (d < 34)),
    "a temperature that follows the weather": lambda r, d: {
        "temp": 21 + meander(r, d, 2, 3) + rhythm(d)
    },
    "free memory that wanders for days": lambda r, d: {"mem_free": 8 + meander(r, d, 1, 5)},
    "a disk with daily log rotation": lambda r, d: {
        "disk_percent": 35 + 40 * ((d + r.random()) % 1) + meander(r, d, 0.1, 0.05)
    },
}
FAULTY = {
    "memory leaks 5% a day": lambda r, d: with_more(server(r, d), "heap_mb", 100 * after(d, START)),
    "memory leaks 0.5% a day": lambda r, d: with_more(
        server(r, d), "heap_mb", 10 * after(d, START)
    ),
    "latency grows 3% a day": lambda r, d: with_more(server(r, d), "p99_ms", 1.5 * after(d, START)),
    "vibration grows 3% a day": lambda r, d: fan(r, d, shaking=1 + 0.03 * after(d, START)),
    "a winding warms 0.5 degrees a day": lambda r, d: with_more(
        fan(r, d), "winding_temp", 0.5 * after(d, START)
    ),
}


def faults(seeds=10):
    day, rows = days(60, a_day=48), []
    for name, make in (HEALTHY | FAULTY).items():
        runs = [pages(Rig().play(day, make(np.random.default_rng(n), day))) for n in range(seeds)]
        waits = [spells[0][0][0] - START for spells in runs if spells and name in FAULTY]
        wait = f"{np.median(waits):.1f}" if waits else ""
        rows.append([name, str(sum(map(bool, runs))), str(sum(map(len, runs))), wait])
    print_grid(["60 days", f"raised, of {seeds}", "warnings", "median days"], rows)


def time_left(seeds=200):
    ahead, errors, held, widths = np.array([6, 3, 2, 1, 0.5, 0.25]), [], [], []
    for seed in range(1000, 1000 + seeds):
        day, used, full = filling_disk(np.random.default_rng(seed))
        likeliest, least, most = forecasts(Rig().play(day, {"disk_percent": used}), full - ahead).T
        errors.append(abs(likeliest - full) / ahead)
        held.append((least <= full) & (full <= most))
        widths.append((most - least) / ahead)
    figures = {
        "within a fifth": np.mean(np.array(errors) <= 0.2, axis=0),
        "median error": np.nanmedian(errors, axis=0),
        "the range holds the truth": np.mean(held, axis=0),
        "its median width": np.nanmedian(widths, axis=0),
    }
    rows = [[name, *(f"{each:.0%}" for each in own)] for name, own in figures.items()]
    print_grid([f"days before, {seeds} disks", *(f"{each:g}" for each in ahead)], rows)


def peers(seeds=10):
    day, rows = days(6.1, a_day=24), []
    for scatter in (0.03, 0.1):
        first = named = others = 0
        for seed in range(seeds):
            learner = ActiveLearner()
            observed(
                learner, day, sisters(np.random.default_rng(seed), day, 1.5, seed % 2, scatter)
            )
            worst, *rest = learner.health()
            first += worst.source == "fan-07"
            named += worst.source == "fan-07" and [s.name for s in worst.signals[:1]] == [
                "vibration"
            ]
            others += sum(any(signal.peers for signal in each.signals) for each in rest)
        rows.append([f"{scatter:.0%}", *map(str, (first, named, others))])
    print_grid(["scatter", f"first, of {seeds}", "and named", "others that stand out"], rows)


def cost():
    rows = []
    for width, a_day in ((4, 288), (500, 1440)):
        rng, day = np.random.default_rng(0), days(10, a_day)
        signals = {f"s{n}": 50 + rhythm(day) + rng.normal(size=len(day)) for n in range(width)}
        (rig := Rig()).play(day, signals, end=8.1)
        run, spent = rig.check.run, []

        def timed(batch, run=run, spent=spent):
            began, changes = time.process_time(), list(run(batch))
            spent.append(time.process_time() - began)
            return changes

        rig.check.run = timed
        rig.play(day, signals, start=8.1)
        saved = rig.table.save(rig.source).records
        size = sum(len(each.data) for name, each in saved.items() if name != "signals")
        micros = 1e6 * spent[0] / (day >= 8.1).sum()
        rows.append([f"{width}, {a_day} a day", f"{micros:.1f}", f"{size / width:.0f}"])
    print_grid(["signals", "CPU µs a reading", "bytes a signal"], rows)


PARTS = {"faults": faults, "time-left": time_left, "peers": peers, "cost": cost}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}; by default, all.")
    for part in parser.parse_args().parts or PARTS:
        PARTS[part]()


if __name__ == "__main__":
    main()
