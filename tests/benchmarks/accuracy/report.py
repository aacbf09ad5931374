"""The results as Markdown tables."""

from statistics import fmean

import numpy as np

from tests.benchmarks.accuracy.peers import PEERS, RIVER
from tests.benchmarks.accuracy.runs import VARIANTS
from tests.benchmarks.accuracy.streams import HELD_OUT, MEANT_FOR, REAL, SYNTHETIC, TUNING

FIRST = {"synthetic": SYNTHETIC, "real": list(REAL)}
GROUPS = FIRST | {"more real": TUNING, "held out": HELD_OUT}
LAST = ("keystroke", "digits", "emg_gestures")
HARDER = {"late": "labels 500 readings late", "wrong": "10% wrong labels", "cold": "no starters"}


class Results:
    def __init__(self, by_run):
        self._seeds = {}
        for run, measures in by_run.items():
            self._seeds.setdefault((run.learner, run.stream), []).append(measures)

    def values(self, learner, stream, measure="score"):
        return [measures[measure] for measures in self._seeds.get((learner, stream), ())]

    def mean(self, learner, streams, measure="score"):
        """Blank where it was not run."""
        found = [self.values(learner, stream, measure) for stream in streams]
        return fmean(map(fmean, found)) if all(found) else ""

    def error(self, stream):
        return standard_error(self.values("adaptive", stream))

    def gain(self, part, measure="score"):
        """Over the method without it, seed by seed."""
        usual, changed = (
            np.mean([self.values(who, stream, measure) for stream in MEANT_FOR[part]], axis=0)
            for who in ("adaptive", f"no {part}")
        )
        gains = usual[: len(changed)] - changed
        return f"{gains.mean():+.3f} ({standard_error(gains):.3f})"

    def best(self, learners, stream):
        return max(self.mean(learner, [stream]) for learner in learners)


def standard_error(values):
    return np.std(values, ddof=1) / len(values) ** 0.5 if len(values) > 1 else 0.0


def table(header, rows):
    def line(cells):
        return (
            "| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |"
        )

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def by_stream(columns, groups):
    """`columns` maps each heading to a function of a list of streams."""
    rows = [
        [name, *(column(chosen) for column in columns.values())]
        for group, streams in groups.items()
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
    gains = [
        [f"`{part}`", ", ".join(streams), results.gain(part), results.gain(part, "ece")]
        for part, streams in MEANT_FOR.items()
    ]
    return "\n\n".join(
        [
            table(["mean score", *headline], means),
            by_stream(against, GROUPS),
            table(["last G-mean", "adaptive", *PEERS], last),
            by_stream(harder, FIRST),
            table(["part", "on", "score", "calibration error"], gains),
        ]
    )
