"""What ten answers a day are worth, and how well faults are named.

    python -m tests.benchmarks.incidents.reviews FOLDER

The detector's episodes go through a model's learning half. Each event is reviewed, and each query
answered, an hour later and by the judge's rule, up to ten in a UTC day.
"""

import argparse
import random
from collections import Counter, deque
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from siameseduo.checks.usual import Described, Detector
from siameseduo.checks.usual.precedents import Precedents
from siameseduo.events.evidence import Evidence
from siameseduo.events.updates import ANOMALY, Finding, SourceUpdate
from siameseduo.messages.labels import Label
from siameseduo.messages.reviews import Review
from siameseduo.model.entries.labels import Labels
from siameseduo.model.entries.updates import Updates
from siameseduo.model.model import Model
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import Schema
from siameseduo_replay.incidents.judge import MARGIN
from siameseduo_replay.output import print_grid
from tests.benchmarks.incidents.histories import histories_in
from tests.benchmarks.incidents.rivals import Forest, Siamese

ANSWERS, DELAY, DAY, NAMED_WITHIN = 10, 3600, 86_400, 8 * 3600
JUDGES = {"nearest neighbours": Precedents, "a forest": Forest, "siamese networks": Siamese}


class JudgedModel(Model):
    def __init__(self, signals, judge):
        super().__init__("trial", ModelSettings(detect=True, questions_per_day=ANSWERS))
        self.fix_schema(Schema.infer(dict.fromkeys(signals, 0.0), self.settings))
        self._judge, self._width, self._made = judge, len(signals), (None, None)

    @property
    def precedents(self):
        if (own := super().precedents) is not self._made[0]:
            self._made = own, self._judge(own.all, self._width)
        return self._made[1]


def updates_of(history):
    """Each with its row."""
    detector = Detector(len(history.signals))
    slots = np.array([detector.add() for _ in history.source_names])[history.sources]
    for change in detector.episodes(slots, history.times, history.values):
        row, finding = change.row, None
        if isinstance(change, Described):
            finding = Finding(ANOMALY, None, change.since, (), (), change.score, change.signature)
        source, time = history.source_names[history.sources[row]], float(history.times[row])
        seen = Evidence(b"", [], str(row))
        yield row, SourceUpdate(source, time, (0, time, 0), 0, {ANOMALY: finding}, evidence=seen)


def f1_with_reviews(history, updates, judge=Precedents, answers=ANSWERS, wrong=0.0, seed=0):
    model, dice = JudgedModel(history.signals, judge), random.Random(seed)
    due, answered, openings = deque(), Counter(), []
    for row, update in updates:
        while due and due[0].given_at <= update.time:
            model.apply([Labels([due.popleft()])], update.time)
        effects, at = model.apply([Updates([update])], update.time), update.time + DELAY
        opened = [event for event in effects.events if event.kind == "opened"]
        openings += [(row, ())] * len(opened)
        for asked in (*opened, *(query for query in effects.queries if not query.withdrawn)):
            if history.scored[row] and answered[at // DAY] < answers:
                answered[at // DAY] += 1
                is_real = _is_real(history, asked) != (dice.random() < wrong)
                verdict, label = ("real", "incident") if is_real else ("false", "normal")
                review = Review(asked.id, model.name, verdict, None, None, None, at)
                due.append(review if opened else Label(asked.id, model.name, label, at))
    return history.judge(openings).f1


def _is_real(history, asked):
    own = (each for each in history.incidents if each.source == asked.source)
    return any(each.start - MARGIN <= asked.timestamp <= each.end + MARGIN for each in own)


def lessons(history, earlier):
    """Each earlier fault as a source of its own, after the first source's healthy stretch."""
    rows = history.rows[0]
    healthy = rows[~history.scored[rows]]
    for label, run in earlier.groupby("label"):
        values = np.vstack([history.values[healthy], run[history.signals]])
        one = {"source_names": [label], "sources": np.zeros(len(values), int), "values": values}
        lesson = replace(history, times=history.times[rows[: len(values)]], **one)
        yield label, [update for row, update in updates_of(lesson) if row >= len(healthy)]


def named_rightly(history, updates, taught, truth, judge):
    """How many faults an event names as it opens, and by NAMED_WITHIN of their start."""
    model = JudgedModel(history.signals, Precedents)
    for _, own in taught:
        model.apply([Updates(own)], 0)
    strongest = {k.event.source: id for id, k in sorted(model.kept.items.items(), key=_score)}
    named = [Review(id, model.name, "real", name, None, None, 0) for name, id in strongest.items()]
    model.apply([Labels(named)], 0)
    model._judge = partial(judge, naming=True) if judge is not Precedents else judge
    starts, at_first, by_then = {each.source: each.start for each in history.incidents}, {}, {}
    for _, update in updates:
        if 0 <= update.time - starts[update.source] <= NAMED_WITHIN:
            model.apply([Updates([update])], update.time)
            for kept in (k for k in model.kept.open_of(update.source) if k.status == "raised"):
                at_first.setdefault(update.source, kept.event.label)
                by_then[update.source] = kept.like and model.kept.items[kept.like].name
    return [sum(name == truth[s] for s, name in names.items()) for names in (at_first, by_then)]


def _score(pair):
    return pair[1].score


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    sets = [(history, list(updates_of(history))) for history in histories_in(folder)]
    trials = {"no reviews": [{"answers": 0}]} | {k: [{"judge": v}] for k, v in JUDGES.items()}
    trials["nearest, a tenth wrong"] = [{"wrong": 0.1, "seed": seed} for seed in range(5)]
    rows = []
    for name, runs in trials.items():
        scores = [fmean(f1_with_reviews(*each, **run) for run in runs) for each in sets]
        rows.append([name, *(f"{score:.3f}" for score in (*scores, fmean(scores)))])
    print_grid(["F1", *(history.name for history, _ in sets), "mean"], rows)

    for history, updates in sets:
        if (path := folder / f"{history.name}_earlier_faults.parquet").exists():
            taught = list(lessons(history, pd.read_parquet(path)))
            listed = pd.read_csv(folder / f"{history.name}_incidents.csv")
            about = history, updates, taught, dict(zip(listed.source, listed.label, strict=True))
            rows = [[name, *map(str, named_rightly(*about, j))] for name, j in JUDGES.items()]
            print_grid([f"{history.name}, of {len(listed)}", "as it opens", "in 8 hours"], rows)


if __name__ == "__main__":
    main()
