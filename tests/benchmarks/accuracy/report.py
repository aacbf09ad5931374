"""The results as Markdown tables."""

from statistics import fmean

import numpy as np

from tests.benchmarks.accuracy.peers import PEERS, RIVER
from tests.benchmarks.accuracy.runs import OPTIONS, VARIANTS, condition_of
from tests.benchmarks.accuracy.streams import ABLATED, REAL, SYNTHETIC

GROUPS = {"synthetic": SYNTHETIC, "real": list(REAL)}
LAST = ("keystroke", "digits", "emg_gestures")
HARDER = {"late": "labels 500 readings late", "wrong": "10% wrong labels", "cold": "no starters"}


class Results:
    def __init__(self, by_run):
        self._seeds = {}
        for run, measures in by_run.items():
            self._seeds.setdefault((run.learner, run.stream), []).append(measures)

    def values(self, learner, stream, measure="score"):
        return [measures[measure] for measures in self._seeds[learner, stream]]

    def seeds(self, learner):
        return len(self.values(learner, ABLATED[0]))

    def mean(self, learner, streams, measure="score", seeds=None):
        return fmean(fmean(self.values(learner, stream, measure)[:seeds]) for stream in streams)

    def error(self, stream):
        values = self.values("adaptive", stream)
        return np.std(values, ddof=1) / len(values) ** 0.5 if len(values) > 1 else 0.0

    def cost(self, learner, streams, against="adaptive"):
        """On the same seeds."""
        seeds = min(self.seeds(learner), self.seeds(against))
        usual, changed = (self.mean(who, streams, seeds=seeds) for who in (against, learner))
        return usual - changed

    def best(self, learners, stream):
        return max(self.mean(learner, [stream]) for learner in learners)


def table(header, rows):
    def line(cells):
        return (
            "| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |"
        )

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def by_stream(columns):
    """`columns` maps each heading to a function of a list of streams."""
    rows = [
        [name, *(column(chosen) for column in columns.values())]
        for group, streams in GROUPS.items()
        for name, chosen in [*((s, [s]) for s in streams), (f"**{group}**", streams)]
    ]
    return table(["stream", *columns], rows)


def report(results):
    def column(learner, measure="score"):
        return lambda streams: results.mean(learner, streams, measure)

    def labels(learner):
        return lambda streams: round(results.mean(learner, streams, "labels"))

    against = {learner: column(learner) for learner in ("adaptive", *VARIANTS, *PEERS)}
    against["best River"] = lambda streams: fmean(results.best(RIVER, each) for each in streams)
    harder = {
        "standard error": lambda streams: results.error(*streams) if len(streams) == 1 else "",
        **{condition: column(condition) for condition in HARDER},
        "calibration error": column("adaptive", "ece"),
        "labels": labels("adaptive"),
        "paper's labels": labels("paper"),
    }
    headline = {name: against[name] for name in ("adaptive", "paper", "best River")}
    headline |= {name: column(condition) for condition, name in HARDER.items()}
    means = [[name, *(each(own) for each in headline.values())] for name, own in GROUPS.items()]
    last = [[s, *(results.mean(who, [s], "last") for who in ("adaptive", *PEERS))] for s in LAST]
    ablated = [*([stream] for stream in ABLATED), ABLATED]
    ablations = [
        [name, *(f"{-results.cost(name, each, condition_of(name)):+.3f}" for each in ablated)]
        for name in OPTIONS
    ]
    seeds = {
        "adaptive": "adaptive",
        "conditions": "late",
        "variants": "no siamese",
        "peers": "paper",
        "ablations": "no doubt",
    }
    return "\n\n".join(
        [
            "Seeds: " + ", ".join(f"{name} {results.seeds(who)}" for name, who in seeds.items()),
            table(["mean score", *headline], means),
            by_stream(against),
            table(["last G-mean", "adaptive", *PEERS], last),
            by_stream(harder),
            table(["change", *ABLATED, "mean"], ablations),
        ]
    )
