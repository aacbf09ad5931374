"""Several methods on the same seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from siameseduo_replay.judge.predictions import Summary, Trace
from siameseduo_replay.judge.significance import ALPHA, p_text, significance
from siameseduo_replay.reports.scores import TITLES, measure_text, summary_json, values_of

Grid = tuple[list[str], list[list[str]]]  # a header and rows
_OF_READINGS = ["labels_used", "gmean_mean", "gmean_final", "balanced_accuracy", "pmauc", "seconds"]
_OF_EVENTS = ["faults", "faults_caught", "faults_named", "false_alarms", "detection_seconds"]
_LESS_IS_BETTER = ("false_alarms", "detection_seconds")


class Comparison:
    """Each method's scores over the same seeds, and whether one `measure` really differs."""

    def __init__(
        self,
        traces: Mapping[str, Sequence[Trace]],
        summaries: Mapping[str, Sequence[Summary]],
        measure: str,
    ) -> None:
        self.traces, self._summaries, self._measure = traces, summaries, measure
        sign = -1 if measure in _LESS_IS_BETTER else 1
        self._test = significance(
            {name: [sign * v for v in values_of(each, measure)] for name, each in summaries.items()}
        )

    def scores(self) -> Grid:
        first = next(iter(self._summaries.values()))[0]
        alarms = [name for name in first if name.endswith("_rate")]
        usual = [*_OF_EVENTS, "questions"] if "faults" in first else [*_OF_READINGS, *alarms]
        measures = list(dict.fromkeys([self._measure, *usual]))
        rows = [
            [name, *(measure_text(summaries, measure) for measure in measures)]
            for name, summaries in self._summaries.items()
        ]
        return ["method", *(TITLES[measure] for measure in measures)], rows

    def verdict(self) -> str:
        if self._test is None:
            return "Significance needs a score from each method in at least two repeats."
        return (
            f"Repeated-measures ANOVA on the {TITLES[self._measure]}: {self._test}. Fisher's"
            f" least significant difference at {ALPHA:g} is {self._test.least_difference:.3f}."
        )

    def pairs(self) -> list[Grid]:
        """One grid, or none if there was no test."""
        if self._test is None:
            return []
        rows = [
            [d.better, d.worse, f"{d.by:.3f}", p_text(d.p), "yes" if d.significant else "no"]
            for d in self._test.differences
        ]
        return [(["ahead", "behind", "by", "chance", "significant"], rows)]

    def json(self) -> dict[str, object]:
        return {
            "measure": self._measure,
            "methods": {name: summary_json(each) for name, each in self._summaries.items()},
            "significance": self._test and asdict(self._test),
        }
