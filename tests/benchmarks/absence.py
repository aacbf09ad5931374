"""How often absence pages for nothing, and how soon it pages for something.

    python -m tests.benchmarks.absence [FOLDER]

Made-up senders are played for five weeks, and then die. FOLDER has real histories, as NAME.parquet
and NAME_incidents.csv. Each is played as it is, and again with signals frozen or taken away.
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

from tests.checks.presence.driving import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    Watched,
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


def seconds(column):
    start = pd.Timestamp(MONDAY, unit="s", tz="UTC")
    return (pd.to_datetime(column, utc=True) - start).dt.total_seconds().to_numpy()


def sources_of(path):
    """Each one's times, its signals, and its incidents' starts and ends."""
    listed = pd.read_csv(path.with_name(f"{path.stem}_incidents.csv"))
    for source, table in pd.read_parquet(path).sort_values("time").groupby("source"):
        own, names = (
            listed[listed["source"] == source],
            table.columns.drop(["time", "source", "scored"]),
        )
        signals = {name: table[name].to_numpy(float) for name in names}
        yield seconds(table["time"]), signals, seconds(own["from"]), seconds(own["to"])


def false_pages(changes, starts, ends):
    """Frozen events that open over half an hour from any incident."""
    count, is_open = 0, False
    for time, slot, finding in changes:
        if slot == "frozen":
            was_open, is_open = is_open, bool(finding and finding.severity == "warning")
            is_inside = ((starts - HOUR / 2 <= time) & (time <= ends + HOUR / 2)).any()
            count += is_open and not was_open and not is_inside
    return count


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
    print("set | source-months | false frozen | a month | ns a value | planted: frozen | missing")
    for listed in sorted(folder.glob("*_incidents.csv")):
        name, rng = listed.name.removesuffix("_incidents.csv"), np.random.default_rng(0)
        false = months = spent = values = 0
        delays = {"frozen": [], "missing": []}
        for times, signals, starts, ends in sources_of(folder / f"{name}.parquet"):
            began = process_time()
            changes = Watched().play(times, signals)
            spent, values = spent + process_time() - began, values + len(times) * len(signals)
            false += false_pages(changes, starts, ends)
            months += (times[-1] - times[0]) / MONTH
            for slot, own in delays.items():
                own += planted(rng, times, signals, slot)
        found = [
            f"{np.isfinite(own).sum()} of {len(own)} in {np.median(own) / MINUTE:.0f} min"
            if own
            else "-"
            for own in delays.values()
        ]
        cost = spent / values * 1e9
        print(
            f"{name} | {months:.1f} | {false} | {false / months:.2f} | {cost:.0f}",
            *found,
            sep=" | ",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    Watched().play(np.arange(3.0))  # compiles the kernels
    real(folder) if folder else made_up()
