"""The pages of `evaluate` and `compare` for a stream: learning curves, recalls and labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from siameseduo_replay.judge.predictions import Summary, Trace, recalls
from siameseduo_replay.reports import plots
from siameseduo_replay.reports.comparison import Comparison
from siameseduo_replay.reports.page import HtmlTable, Section, write_page
from siameseduo_replay.reports.scores import summary_rows

_SPREAD = "With repeats: the mean, and the deviation in brackets."


def write_evaluation(
    path: Path,
    subject: str,
    first_seed: int,
    traces: Sequence[Trace],
    summaries: Sequence[Summary],
    report_at: int | None,
) -> None:
    stream, runs = traces[0].stream, {subject: traces}
    counts = np.sum([trace.confusion() for trace in traces], axis=0)
    scores = HtmlTable(["measure", "value"], summary_rows(summaries, report_at), _SPREAD)
    sections = [Section("Scores", [scores])]
    if counts.any():
        caption = "Counts of readings, over the whole stream and all repeats."
        sections += [
            _learning(runs),
            _recalls(runs),
            Section("Confusion matrix", [plots.confusion(counts, stream.classes, caption)]),
        ]
    lead = (
        f"Each reading was predicted before its label could be asked for."
        f" There were {len(stream.starters)} starters; {_seeds(first_seed, len(traces))}."
    )
    write_page(path, f"{subject} on {stream.name}", lead, [*sections, _spending(runs)])


def write_comparison(path: Path, comparison: Comparison, first_seed: int) -> None:
    runs = comparison.traces
    traces = next(iter(runs.values()))
    sections = [
        Section("Scores", [HtmlTable(*comparison.scores(), _SPREAD)]),
        Section(
            "Significance", [comparison.verdict(), *(HtmlTable(*t) for t in comparison.pairs())]
        ),
        _learning(runs),
        _spending(runs),
        _recalls(runs),
    ]
    lead = f"All met the same rows in the same order, with {_seeds(first_seed, len(traces))}."
    write_page(path, f"{len(runs)} methods on {traces[0].stream.name}", lead, sections)


def _seeds(first: int, count: int) -> str:
    return f"seeds {first} to {first + count - 1}" if count > 1 else f"seed {first}"


def _learning(runs: Mapping[str, Sequence[Trace]]) -> Section:
    stream = next(iter(runs.values()))[0].stream
    at = plots.sample_positions(len(stream))
    lines = {name: np.array([t.curve()[at - 1] for t in traces]) for name, traces in runs.items()}
    caption = (
        "The geometric mean of each class's recent recall. A class counts as fully recalled until"
        " it is first seen. A band is one standard error; a dashed line is a known drift."
    )
    panel = plots.Panel("", at, lines, stream.drifts)
    return Section("Learning curve", [plots.curves([panel], caption)])


def _spending(runs: Mapping[str, Sequence[Trace]]) -> Section:
    stream = next(iter(runs.values()))[0].stream
    at = plots.sample_positions(len(stream))
    lines = {
        name: np.array([np.searchsorted(trace.labelled_at, at, "right") for trace in traces], float)
        for name, traces in runs.items()
    }
    panel = plots.Panel("", at, lines, stream.drifts)
    picture = plots.curves([panel], "Labels so far, without the starters.", "labels")
    return Section("Labels spent", [picture])


def _recalls(runs: Mapping[str, Sequence[Trace]]) -> Section:
    first = next(iter(runs.values()))
    totals = [np.sum([trace.confusion() for trace in traces], axis=0) for traces in runs.values()]
    columns = [[f"{count / len(first):,.0f}" for count in totals[0].sum(axis=1)]]
    columns += [["-" if np.isnan(r) else f"{r:.3f}" for r in recalls(t)] for t in totals]
    header = ["class", "readings", *(runs if len(runs) > 1 else ["recall"])]
    rows = list(zip(first[0].classes, *columns, strict=True))
    caption = "The share of each class's readings that were predicted rightly."
    return Section("Recall for each class", [HtmlTable(header, rows, caption)])
