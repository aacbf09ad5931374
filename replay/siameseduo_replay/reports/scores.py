"""A run's scores for the terminal, for programs and for spreadsheets."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev

from siameseduo.durations import format_duration
from siameseduo.tables import write_csv
from siameseduo.times import format_time
from siameseduo_replay.judge.events import APART
from siameseduo_replay.judge.predictions import Summary, Trace
from siameseduo_replay.reports.terminal import notices

# Every measure, by its name in --json: its title, and its decimal places.
_MEASURES = {
    "readings": ("readings", 0),
    "predictions": ("predictions", 0),
    "features": ("features", 0),
    "classes": ("classes", 0),
    "labels_used": ("labels used", 0),
    "gmean_final": ("last G-mean", 3),
    "gmean_mean": ("mean G-mean", 3),
    "gmean_at": ("G-mean at --report-at", 3),
    "balanced_accuracy": ("balanced accuracy", 3),
    "pmauc": ("PMAUC", 3),
    "detection_rate": ("faulty readings called a fault", 3),
    "false_alarm_rate": ("normal readings called a fault", 3),
    "sources": ("sources", 0),
    "events": ("events", 0),
    "incidents": ("incidents", 0),
    "caught": ("incidents caught", 0),
    "faults": ("faults", 0),
    "faults_caught": ("faults caught", 0),
    "faults_named": ("caught with the right class", 0),
    "warned": ("not caught, but warned of by another event", 0),
    "missed": ("missed", 0),
    "repeated_events": ("repeated events", 0),
    "false_alarms": ("false alarms", 0),
    "f1": ("F1", 3),
    "healthy_hours": ("healthy source-hours", 1),
    "false_alarms_per_hour": ("false alarms a healthy source-hour", 3),
    "detection_seconds": ("median time to detection", 0),
    "lead_seconds": ("median warning before the end", 0),
    "blamed_share": ("share of the first three signals that are blamed", 3),
    **{f"{t}_per_source_month": (f"other {t} events a source-month", 2) for t in APART},
    "questions": ("questions asked", 0),
    "ranges_given": ("ranges given", 0),
    "reviews_given": ("reviews given", 0),
    "seconds": ("seconds", 1),
}
TITLES = {name: title for name, (title, _) in _MEASURES.items()}


def spread(values: Sequence[float], digits: int = 3) -> str:
    """The mean, and the deviation in brackets if there is one."""
    varies = len(values) > 1 and (digits or len(set(values)) > 1)
    return f"{fmean(values):,.{digits}f}" + (f" ({stdev(values):.{digits}f})" if varies else "")


def values_of(summaries: Sequence[Summary], measure: str) -> list[float]:
    return [value for summary in summaries if (value := summary.get(measure)) is not None]


def measure_text(summaries: Sequence[Summary], measure: str) -> str:
    values = values_of(summaries, measure)
    if not values:
        return "-"
    if not measure.endswith("_seconds"):
        return spread(values, _MEASURES[measure.removeprefix("held_out_")][1])
    deviation = f" ({format_duration(stdev(values))})" if len(set(values)) > 1 else ""
    return format_duration(fmean(values)) + deviation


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
            times = stream.timestamps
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
