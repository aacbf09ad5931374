"""How often absence pages for nothing, and how soon it pages for something.

    python -m tests.benchmarks.absence [FOLDER]

Made-up senders are played for four to six weeks, and then die. FOLDER has real histories, as
NAME.parquet and NAME_incidents.csv. Each is played as it is, and with signals frozen or taken away.
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np

from siameseduo.checks.presence import records
from siameseduo_replay.datasets.incidents import read_trial
from siameseduo_replay.judge.events import Alarm, judge_trial
from tests.checks.presence.driving import (
    DAY,
    MINUTE,
    MONDAY,
    Watched,
    clock,
    during,
    pages,
    stuck,
)
from tests.checks.presence.senders import SENDERS

MONTH = 30 * DAY
SEEDS = 20


def made_up():
    print("sender | false pages a month | minutes to a page: median | longest")
    for name, send in SENDERS.items():
        false, waits = 0, []
        for seed in range(SEEDS):
            rng, watched = np.random.default_rng(seed), Watched()
            times = send(rng, 42)
            times = times[: rng.integers(*np.searchsorted(times, [35 * DAY, 42 * DAY]))]
            false += len(pages(watched.play(times))) / ((times[-1] - times[0]) / MONTH)
            waits.append(watched.waits()[1] / MINUTE)
        print(f"{name} | {false / SEEDS:.2f} | {np.median(waits):.0f} | {max(waits):.0f}")


def sources_of(history):
    """Each one's name, times and signals."""
    for source, rows in history.rows.items():
        columns = history.features[rows].astype(float).T
        yield source, history.times[rows] - MONDAY, dict(zip(history.names, columns, strict=True))


def frozen_alarms(source, changes):
    is_open = False
    for time, slot, finding in changes:
        if slot == "frozen":
            was_open, is_open = is_open, bool(finding and finding.severity == "warning")
            if is_open and not was_open:
                yield Alarm(source, MONDAY + time, finding.features, "frozen")


def planted(rng, times, signals, slot):
    """Seconds until a page, for up to five lively signals, each stuck or gone for a day."""
    lively = [name for name, values in signals.items() if np.mean(np.diff(values) != 0) > 0.9]
    later = times[(times > times[0] + 7 * DAY) & (times < times[-1] - DAY)]
    for name in rng.permutation(lively)[:5] if len(later) else ():
        start = rng.choice(later)
        on, values = during(times, start / DAY, 24), signals[name]
        values = stuck(values, on) if slot == "frozen" else np.where(on, np.nan, values)
        found = pages(Watched().play(times, signals | {name: values}))
        delays = [t - start for t, at, finding in found if at == slot and name in finding.features]
        yield min((delay for delay in delays if 0 <= delay <= DAY), default=np.inf)


def real(folder):
    print("set | source-months | frozen outside incidents | a month | planted: frozen | missing")
    for listed in sorted(folder.glob("*_incidents.csv")):
        name, rng = listed.name.removesuffix("_incidents.csv"), np.random.default_rng(0)
        trial = read_trial(folder / f"{name}.parquet", listed)
        alarms, delays = [], {"frozen": [], "missing": []}
        for source, times, signals in sources_of(trial.history):
            alarms += frozen_alarms(source, Watched().play(times, signals))
            for slot, own in delays.items():
                own += planted(rng, times, signals, slot)
        judged, summary = judge_trial(trial, alarms)
        rate, months = summary["frozen_per_source_month"], summary["source_months"]
        found = [
            f"{np.isfinite(own).sum()} of {len(own)} in {np.median(own) / MINUTE:.0f} min"
            for own in delays.values()
            if own
        ]
        print(name, f"{months:.1f}", len(judged.apart), f"{rate:.2f}", *found, sep=" | ")


def cost():
    times = clock(7, MINUTE)
    watched = Watched()
    watched.table.add_signals(watched.source, map(str, range(500)))
    rows = np.random.default_rng(0).normal(50, 1, (len(times), 500))
    batch = watched.batcher.of_rows([watched.source.slot] * len(times), MONDAY + times, rows)
    began = process_time()
    watched.check.run(batch)
    print(f"{(process_time() - began) / rows.size * 1e9:.0f} ns a value")
    print(f"{records.SOURCE.itemsize} bytes a source, and {records.SIGNAL.itemsize} a signal")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    Watched().play(np.arange(3.0))  # compiles the kernels
    made_up()
    cost()
    if folder:
        real(folder)
