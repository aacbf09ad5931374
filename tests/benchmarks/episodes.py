"""Faults caught on a pump rig, beside a random forest and a deviation alarm.

    python -m tests.benchmarks.episodes --data-dir FOLDER

FOLDER has skab_history.csv.gz and skab_ranges.csv: the 34 experiments of SKAB (Katser and
Kozitsin, 2020), each as one source. They are played in time order, and a source's ranges are given
only after it ends. No questions are asked, so all three have the same labels.

SETTINGS were chosen by looking at this data. So each rival is shown at its best on it too, from
the same windows and baselines, and through the same hold.
"""

import argparse
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from siameseduo.checks.classifier.baselines import Baseline
from siameseduo.checks.classifier.check import verdicts_of
from siameseduo.checks.classifier.periods import AbnormalPeriod
from siameseduo.checks.classifier.reader import rows_of
from siameseduo.checks.classifier.sampling import sample_of
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import read_history
from siameseduo.setup.work_orders import read_orders
from siameseduo.tables import TableOptions
from siameseduo_replay.datasets.incidents import Trial
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.judge.events import Alarm, Rules, alarms_in, judge_trial
from siameseduo_replay.player.local import evaluate, learner_for
from siameseduo_replay.player.people import Planner
from siameseduo_replay.reports.terminal import print_grid

SETTINGS = {
    "normal": ["normal"],
    "detect": False,
    "budget": 0,
    "exclude": ["Temperature", "Thermocouple"],
    "window": {"seconds": 10, "step": 5, "summaries": ["mean"], "max_gap": 300},
    "baseline": 24,
    "tolerance": 6,
    "hold": 20,
    "clear": 120,
}
VARIATIONS = {
    "the checks, no tolerance": {"detect": True, "tolerance": None},
    "the checks and novelty, no tolerance": {"detect": None, "tolerance": None},
    "tolerance 3": {"tolerance": 3},
    "no tolerance": {"tolerance": None},
    "with the temperatures": {"exclude": []},
    "hold and clear of 60": {"hold": 60, "clear": 60},
    "no baseline": {"tolerance": None, "baseline": None},
}
NO_MARGIN = Rules(margin=0)  # an experiment is shorter than the usual margin
FALSE_ALARMS_AN_HOUR, SECONDS = 0.5, 90  # what counts as quiet, and as quick
HOLDS, DEVIATIONS = (10, 20, 30, 45, 60), (4, 5, 6, 8, 10, 12, 15, 20, 30, 50)


class Rivals:
    """The model's own rows and baselines, for others to judge."""

    def __init__(self, trial, settings):
        self.trial, self.settings, history = trial, settings, trial.history
        table = history.names, history.features, history.sources, history.times
        kept, self.names, self.matrix = rows_of(settings, *table)
        self.kept = np.array(kept)
        self.readings = list(history.readings(self.kept))
        sources = np.array(history.sources)[self.kept]
        level, spread = np.empty((2, *self.matrix.shape))
        self.settled = np.ones(len(kept), bool)
        for source in history.rows:
            first = np.flatnonzero(sources == source)[: settings.baseline]
            own = Baseline.of(self.matrix[first])
            level[sources == source], spread[sources == source] = own.level, own.spread
            self.settled[first] = False
        self.baselines = Baseline(level, spread)

    def deviation(self, deviations):
        far = np.abs(self.matrix - self.baselines.level) > deviations * self.baselines.spread
        return np.where(far.any(axis=1), "deviation", "normal")

    def forest(self, view, sampled):
        """Trained anew after each source, on the model's own sample of each range or on all."""
        features = self.matrix
        if view != "raw":
            features = self.baselines.relative(features, as_share=view == "share")
        lessons, history = planner(self.trial, self.settings).ranges, self.trial.history
        said, truth = np.full(len(features), "normal", object), np.full(len(features), None)
        dues = sorted({due for due, _, _ in lessons})
        for due, until in zip(dues, [*dues[1:], len(history)], strict=True):
            for _, order, rows in (lesson for lesson in lessons if lesson[0] == due):
                if sampled:
                    span = order.start, order.end
                    sample = sample_of(history.readings(rows), self.settings, None, *span)
                    rows = self._nearest(rows, [time for time, _ in sample])
                truth[np.isin(self.kept, rows)] = order.label
            known, coming = truth.astype(bool), (due <= self.kept) & (self.kept < until)
            if coming.any():
                forest = RandomForestClassifier(50, random_state=0)
                said[coming] = forest.fit(features[known], truth[known]).predict(features[coming])
        return said

    def _nearest(self, rows, times):
        closing = np.intersect1d(rows, self.kept)
        gaps = np.abs(self.trial.history.times[closing] - np.array(times)[:, None])
        return closing[gaps.argmin(axis=1)] if times else []

    def summary(self, labels, hold):
        """The labels become events as the classifier's own predictions would."""
        said = np.where(self.settled, labels, None).tolist()
        verdicts = verdicts_of(self.settings, said, [False] * len(said))
        periods, alarms = defaultdict(AbnormalPeriod), []
        for reading, verdict in zip(self.readings, verdicts, strict=True):
            before = (period := periods[reading.source]).name
            period.take(reading.time, verdict, hold, self.settings.clear)
            if not period.hold.is_running:
                del periods[reading.source]
            elif period.name != before:
                alarms.append(Alarm(reading.source, reading.time, type="fault", label=period.name))
        return judge_trial(self.trial, alarms, NO_MARGIN)[1]


def planner(trial, settings):
    return Planner(trial.history, settings, after="source")


def ours(trial, settings, seed):
    stream = Stream.of_history("pump rig", trial.history)
    run = evaluate(stream, learner_for(settings, seed), [planner(trial, settings)])
    return judge_trial(trial, alarms_in(run.events), NO_MARGIN)[1]


def try_rivals(trial):
    forests, alarms = {}, {}
    for sensors, change in [("6 sensors", {}), ("8 sensors", {"exclude": []})]:
        rivals = Rivals(trial, ModelSettings(**SETTINGS | change))
        for view, rows in [
            *product(("raw", "difference", "share"), ["sampled"]),
            ("difference", "all"),
        ]:
            said = rivals.forest(view, sampled=rows == "sampled")
            for hold in HOLDS:
                name = f"forest ({sensors}, {view}, {rows} rows, hold {hold})"
                forests[name] = rivals.summary(said, hold)
        for spreads, hold in product(DEVIATIONS, HOLDS):
            name = f"deviation ({sensors}, {spreads} spreads, hold {hold})"
            alarms[name] = rivals.summary(rivals.deviation(spreads), hold)
    return forests, alarms


def best(tried):
    """The most faults among the settings that are quiet and quick, or else one of the two."""

    def merit(name):
        found = tried[name]
        quiet = found["false_alarms_per_hour"] <= FALSE_ALARMS_AN_HOUR
        quick = (found["detection_seconds"] or np.inf) < SECONDS
        return quiet + quick, quiet, found["caught"], -found["false_alarms"]

    return max(tried, key=merit)


def load(folder):
    options = TableOptions(timezone="UTC")
    orders = read_orders(folder / "skab_ranges.csv", options)
    history = read_history(folder / "skab_history.csv.gz", options, orders, ModelSettings())
    return Trial.of_orders(history, ModelSettings(**SETTINGS).is_fault)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--variations", action="store_true", help="Also change ours, one by one.")
    given = parser.parse_args()
    trial, settings = load(given.data_dir), ModelSettings(**SETTINGS)

    runs = [ours(trial, settings, seed) for seed in range(given.seeds)]
    shown = {f"ours, seed {seed}": run for seed, run in enumerate(runs)}
    for name, change in VARIATIONS.items() if given.variations else ():
        shown[f"ours, {name}"] = ours(trial, ModelSettings(**SETTINGS | change), 0)
    forests, alarms = try_rivals(trial)
    for tried in (forests, alarms):
        keenest = max(tried, key=lambda n: (tried[n]["caught"], -tried[n]["false_alarms"]))
        shown |= {name: tried[name] for name in (best(tried), keenest)}

    header = ["", "caught", "right class", "false alarms", "an hour", "median s"]
    print_grid(header, [_row(name, found) for name, found in shown.items()])
    _print_mean({key: fmean(run[key] or 0 for run in runs) for key in runs[0]}, forests | alarms)


def _row(name, found):
    counts = [str(found[key]) for key in ("caught", "named", "false_alarms")]
    return [
        name,
        *counts,
        f"{found['false_alarms_per_hour']:.2f}",
        f"{found['detection_seconds']:.0f}",
    ]


def _print_mean(mean, rivals):
    caught, rate, wait = (
        mean[key] for key in ("caught", "false_alarms_per_hour", "detection_seconds")
    )
    better = [
        name
        for name, found in rivals.items()
        if found["caught"] > caught and found["false_alarms_per_hour"] < rate
    ]
    print(f"\n{mean['incidents']:.0f} faults; {mean['healthy_hours']:.1f} healthy hours. Our mean:")
    print(f"  {caught:.1f} caught, {rate:.2f} false alarms an hour, {wait:.0f} s to detection")
    print(f"  {len(better)} of {len(rivals)} rival settings are better on both {better}")


if __name__ == "__main__":
    main()
