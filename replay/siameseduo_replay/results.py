"""A run's results for the terminal, for programs and for spreadsheets."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev

from siameseduo.tables import write_csv
from siameseduo.times import format_time
from siameseduo_replay.output import notices
from siameseduo_replay.trace import Summary, Trace

TITLES = {
    "readings": "readings",
    "predictions": "predictions",
    "features": "features",
    "classes": "classes",
    "labels_used": "labels used",
    "gmean_final": "last G-mean",
    "gmean_mean": "mean G-mean",
    "gmean_at": "G-mean at --report-at",
    "balanced_accuracy": "balanced accuracy",
    "pmauc": "PMAUC",
    "detection_rate": "faulty readings called a fault",
    "false_alarm_rate": "normal readings called a fault",
    "seconds": "seconds",
}
_COUNTS = ["readings", "predictions", "features", "classes", "labels_used", "ranges_given"]
_PLANT_COUNTS = ["sources", "faults", "faults_caught", "faults_named", "false_alarms", "questions"]
_INCIDENT_COUNTS = ["incidents", "caught", "repeated_events", "detection_seconds"]
_DIGITS = dict.fromkeys([*_COUNTS, *_PLANT_COUNTS, *_INCIDENT_COUNTS], 0) | {
    "seconds": 1,
    "healthy_hours": 1,
}


def spread(values: Sequence[float], digits: int = 3) -> str:
    """The mean, and the deviation in brackets if there is one."""
    varies = len(values) > 1 and (digits or len(set(values)) > 1)
    return f"{fmean(values):,.{digits}f}" + (f" ({stdev(values):.{digits}f})" if varies else "")


def values_of(summaries: Sequence[Summary], measure: str) -> list[float]:
    return [value for summary in summaries if (value := summary.get(measure)) is not None]


def measure_text(summaries: Sequence[Summary], measure: str) -> str:
    values = values_of(summaries, measure)
    return spread(values, _DIGITS.get(measure.removeprefix("held_out_"), 3)) if values else "-"


def summary_rows(summaries: Sequence[Summary], report_at: int | None) -> list[tuple[str, str]]:
    titles = TITLES | {"gmean_at": f"G-mean at reading {report_at or 0:,}"}
    shown = [name for name in titles if name in summaries[0] and (report_at or name != "gmean_at")]
    return [(titles[name], measure_text(summaries, name)) for name in shown]


def summary_json(summaries: Sequence[Summary]) -> dict[str, object]:
    measures = {name: values_of(summaries, name) for name in summaries[0]}
    means = {name: _mean(values) for name, values in measures.items()}
    deviations = {name: stdev(values) for name, values in measures.items() if len(values) > 1}
    return {**means, "repeats": len(summaries), "deviations": deviations}


def _mean(values: Sequence[float]) -> float | None:
    """A count that every run agrees on stays a whole number."""
    return fmean(values) if len(set(values)) > 1 else next(iter(values), None)


def warn_of_unscored(trace: Trace) -> None:
    counts = trace.confusion().sum(axis=1)
    unscored = [repr(name) for name, count in zip(trace.classes, counts, strict=True) if not count]
    if not counts.any():
        notices.print(f"{trace.stream.name} has no labels to score; --label-column names them")
    elif unscored:
        notices.print(
            f"No reading beyond the starters has the class {', '.join(unscored[:10])}. The G-mean"
            " counts such a class as fully recalled; balanced accuracy leaves it out."
        )


def write_predictions(path: Path, traces: Sequence[Trace], first_seed: int) -> None:
    def rows() -> Iterator[list[object]]:
        for seed, trace in enumerate(traces, first_seed):
            stream, queried, names = trace.stream, set(trace.queried), [*trace.classes, None]
            times = stream.timestamps()
            for row in trace.deliveries.nonzero()[0].tolist():
                time = times[row]
                yield [
                    seed,
                    stream.ids[row] if stream.ids else row + 1,
                    stream.sources and stream.sources[row],
                    None if time is None else format_time(time),
                    stream.labels[row],
                    names[trace.predicted[row]],
                    int(row in queried),
                    *(round(share, 6) for share in trace.probabilities[row].tolist()),
                ]

    header = ["seed", "id", "source", "timestamp", "label", "predicted", "queried"]
    write_csv(path, header + [f"p({name})" for name in traces[0].classes], rows())
