"""The trials of naming, each through the whole product with default settings."""

from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from siameseduo import ActiveLearner
from tests.benchmarks.naming.pumps import fleet
from tests.checks.usual.sources import DAY, HOUR
from tests.monitor.pumps import observe

IN_TIME = 2 * HOUR
EARLIER = "earlier "  # and the fault's name, is the source of its earlier run


class Chemical:
    """The Tennessee Eastman runs, played up to the moment at which the later ones' faults begin.

    Each fault's earlier run is a source of its own, after the healthy hours that all runs share.
    Its first anomaly is the one that gets a name, or its strongest notice if it raised none.
    """

    def __init__(self, folder):
        runs = pd.read_parquet(folder / "chemical.parquet")
        earlier = pd.read_parquet(folder / "chemical_earlier_faults.parquet")
        incidents = pd.read_csv(folder / "chemical_incidents.csv")
        self.signals = signals = list(earlier.columns.drop("label"))
        runs["time"] = runs["time"].map(pd.Timestamp.timestamp)
        self.faults = dict(zip(incidents["source"], incidents["label"], strict=True))
        start = pd.Timestamp(incidents["from"][0]).timestamp()

        one, learner = runs[runs["source"] == incidents["source"][0]], ActiveLearner()
        healthy, times = one[~one["scored"]][signals], one["time"].to_numpy() - 6 * DAY
        past = []
        for fault, run in earlier.groupby("label"):
            rows = pd.concat([healthy, run[signals]]).to_dict("records")
            past += zip([EARLIER + fault] * len(rows), times.tolist(), rows, strict=False)
        observe(learner, sorted(past, key=lambda reading: reading[1]))
        self.examples = _first_anomalies(learner, times[len(healthy)])

        runs = runs.sort_values("time", kind="stable")
        later = list(
            zip(runs["source"], runs["time"], runs[signals].to_dict("records"), strict=True)
        )
        observe(learner, [each for each in later if each[1] < start])
        self._faulty = [each for each in later if each[1] >= start]
        self._folder = TemporaryDirectory()
        learner.save(Path(self._folder.name, "model"))

    def learner(self, taught=()):
        learner = ActiveLearner.load(Path(self._folder.name, "model"))
        for fault in taught:
            learner.review(self.examples[fault].event.id, "real", fault)
        return learner

    def names(self, taught):
        """By fault: each name that it was given, with the seconds since its first anomaly."""
        opened, names = {}, defaultdict(list)
        for event in observe(self.learner(taught), self._faulty):
            if event.type == "anomaly" and (fault := self.faults.get(event.source)):
                first, own = opened.setdefault(fault, event.timestamp), names[fault]
                own += [(event.label, event.timestamp - first)] * bool(event.label)
        return names

    def moments(self):
        """By fault, its deviations with the seconds since its first anomaly.

        Then the deviations of calm, and of the notices that the healthy hours raised.
        """
        learner, opened, moments = self.learner(), {}, defaultdict(dict)
        kept, records = learner._model.kept, learner._model.events.items
        calm = [each.calm for each in kept.items.values() if each.calm]
        calm = list({row.values: row for row in calm}.values())[-100:]  # the runs share their start
        later = (each for each in kept.items.values() if each.event.source in self.faults)
        notices = {each.deviations[0].values: each.deviations for each in later if each.deviations}
        for time, readings in groupby(self._faulty, lambda reading: reading[1]):
            for event in observe(learner, list(readings)):
                if event.type == "anomaly":
                    opened.setdefault(event.source, time)
            for source, first in opened.items():
                if finding := records[source].findings.get("anomaly"):
                    moments[self.faults[source]].setdefault(finding.deviations, time - first)
        return moments, calm, list(notices.values())

    def halves(self, count):
        random, faults = np.random.default_rng(0), sorted(self.examples)
        return [random.permutation(faults)[: len(faults) // 2].tolist() for _ in range(count)]


def _first_anomalies(learner, start):
    found = defaultdict(list)
    for kept in learner._model.kept.items.values():
        if kept.event.type == "anomaly" and kept.event.timestamp >= start:
            found[kept.event.source.removeprefix(EARLIER)].append(kept)
    return {
        fault: min(own, key=lambda k: (1, -k.score) if k.is_notice else (0, k.event.timestamp))
        for fault, own in found.items()
    }


def pumps(seed, **settings):
    """Name the fleet's first cavitation that pages, and count the names of all later events."""
    readings, faults = fleet(seed=seed, **settings.pop("fleet", {}))
    learner, taught, last = ActiveLearner(**settings), None, {}

    def fault_of(event):
        own = (each for each in faults if each.source == event.source)
        return next((f for f in own if f.start <= event.timestamp <= f.end + HOUR / 2), None)

    for _, day in groupby(readings, lambda reading: reading[1] // DAY):
        events = observe(learner, list(day))
        for event in events if taught else ():
            if event.kind == "opened" or event.id in last:
                first, names = last.setdefault(event.id, (event, set()))
                names.add(event.label)
        for event in () if taught else events:
            fault = fault_of(event) if (event.type, event.kind) == ("anomaly", "opened") else None
            if fault and fault.kind == "cavitation":
                learner.review((taught := event).id, "real", "cavitation")
                break

    counts, caught = Counter(), defaultdict(bool)
    for first, names in last.values():
        if (fault := fault_of(first)) and fault.kind == "cavitation":
            if first.type == "anomaly" and first.source != taught.source:
                caught[fault] |= "cavitation" in names
        else:
            counts.update(others=1, misnamed="cavitation" in names)
    later = (
        f for f in faults if f.start // DAY > taught.timestamp // DAY and f.kind == "cavitation"
    )
    counts.update(happened=sum(fault.source != taught.source for fault in later))
    counts.update(raised=len(caught), named=sum(caught.values()))
    return counts
