"""The results as Markdown tables."""

from statistics import fmean

import numpy as np

from tests.benchmarks.accuracy.peers import PEERS, RIVER
from tests.benchmarks.accuracy.runs import OPTIONS, VARIANTS, condition_of
from tests.benchmarks.accuracy.streams import ABLATED, REAL, SYNTHETIC

GROUPS = {"synthetic": (SYNTHETIC, 0.84, 0.02), "real": (list(REAL), 0.83, 0.04)}
LAST = {"keystroke": 0.95, "digits": 0.92, "emg_gestures": 0.87}
COSTS = {
    "late": ("labels 500 readings late", 0.06),
    "wrong": ("10% wrong labels", 0.06),
    "cold": ("no starters", 0.07),
}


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


def targets(results):
    def at_least(name, value, target):
        return [name, value, f"at least {target}", "met" if value >= target else "missed"]

    def at_most(name, value, target):
        return [name, value, f"at most {target}", "met" if value <= target else "missed"]

    for group, (streams, target, _) in GROUPS.items():
        yield at_least(f"mean of the {group} streams", results.mean("adaptive", streams), target)
    for stream, target in LAST.items():
        yield at_least(f"last G-mean, {stream}", results.mean("adaptive", [stream], "last"), target)
    for group, (streams, _, slack) in GROUPS.items():
        behind = [
            stream
            for stream in streams
            if results.best(["paper", *RIVER], stream) - results.mean("adaptive", [stream])
            > max(slack, 2 * results.error(stream) * (group == "synthetic"))
        ]
        name = f"{group} streams over {slack} behind the paper or River"
        yield at_most(f"{name} ({', '.join(behind)})" if behind else name, len(behind), 0)
    for condition, (name, target) in COSTS.items():
        for group, (streams, _, _) in GROUPS.items():
            yield at_most(f"cost of {name}, {group}", results.cost(condition, streams), target)
    yield at_most("calibration error, mean of real", results.mean("adaptive", REAL, "ece"), 0.08)
    worst = max(REAL, key=lambda stream: results.mean("adaptive", [stream], "ece"))
    yield at_most(
        f"calibration error, worst ({worst})", results.mean("adaptive", [worst], "ece"), 0.08
    )


def by_stream(columns):
    """`columns` maps each heading to a function of a list of streams."""
    rows = [
        [name, *(column(chosen) for column in columns.values())]
        for group, (streams, _, _) in GROUPS.items()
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
        **{condition: column(condition) for condition in COSTS},
        "calibration error": column("adaptive", "ece"),
        "labels": labels("adaptive"),
        "paper's labels": labels("paper"),
    }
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
            table(["measure", "adaptive", "target", ""], targets(results)),
            by_stream(against),
            table(["last G-mean", "adaptive", *PEERS], last),
            by_stream(harder),
            table(["change", *ABLATED, "mean"], ablations),
        ]
    )
