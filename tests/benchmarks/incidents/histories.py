"""A history with its incidents, as the benchmark's folder holds them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from siameseduo_replay.incidents.judge import Alarm, Incident, judge


@dataclass
class History:
    """All sources together, in time order. `scored` and `incidents` are not for our detector."""

    name: str
    signals: list[str]
    source_names: list[str]
    sources: np.ndarray
    times: np.ndarray
    values: np.ndarray
    scored: np.ndarray
    incidents: list[Incident]

    @cached_property
    def rows(self):
        """Each source's rows."""
        return [np.flatnonzero(self.sources == source) for source in range(len(self.source_names))]

    def judge(self, openings, **options):
        """`openings` has the row of each event, and its signals' indices, strongest first."""
        alarms = [
            Alarm(
                self.source_names[self.sources[row]],
                self.times[row],
                tuple(self.signals[index] for index in signals),
            )
            for row, signals in openings
            if self.scored[row]
        ]
        return judge(self.incidents, alarms, **options)


def seconds(column):
    return (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()


def history_of(name, table, listed):
    table = table.assign(time=seconds(table["time"])).sort_values("time", kind="stable")
    signals = [column for column in table if column not in ("time", "source", "scored")]
    sources, names = pd.factorize(table["source"])
    spans = listed["source"], seconds(listed["from"]), seconds(listed["to"]), listed["signals"]
    incidents = [
        Incident(source, start, end, frozenset(blamed.split()))
        for source, start, end, blamed in zip(*spans, strict=True)
    ]
    values = np.ascontiguousarray(table[signals], float)
    times, scored = table["time"].to_numpy(), table["scored"].to_numpy()
    return History(name, signals, list(names), sources, times, values, scored, incidents)


def histories_in(folder):
    for path in sorted(folder.glob("*_incidents.csv")):
        name = path.name.removesuffix("_incidents.csv")
        listed = pd.read_csv(path, keep_default_na=False)
        yield history_of(name, pd.read_parquet(folder / f"{name}.parquet"), listed)


def pump_rig(folder):
    """SKAB, from the files that tests.benchmarks.episodes reads."""
    ranges = pd.read_csv(folder / "skab_ranges.csv")
    table = pd.read_csv(folder / "skab_history.csv.gz").assign(scored=True)
    return history_of("pump rig", table, ranges[ranges["label"] != "normal"].assign(signals=""))
