"""The reproduction's report and raw results, from every run in the store."""

import base64
from collections.abc import Mapping
from pathlib import Path

import orjson

from siameseduo import __version__
from siameseduo.tables import write_csv
from siameseduo_replay.reports.page import Picture, write_page
from siameseduo_replay.reports.terminal import writing
from siameseduo_replay.reproduce import claims_2020, figures, tables
from siameseduo_replay.reproduce.plan import ABRUPT, Setup, planned
from siameseduo_replay.reproduce.published import TABLE_7_AT
from siameseduo_replay.reproduce.store import Result, ResultStore

_MEASURES = (
    "readings",
    "labels_used",
    "gmean_final",
    "gmean_mean",
    "balanced_accuracy",
    "pmauc",
    "seconds",
)


def write_report(folder: Path, store: ResultStore, absent: Mapping[str, str]) -> dict[str, Path]:
    files = {
        "report": folder / "report.html",
        "results": folder / "results.csv",
        "curves": folder / "curves.csv",
    }
    setups = [setup for setup, seed in planned() if seed == 0]
    runs = [(setup, *each) for setup in setups for each in enumerate(store.results(setup))]
    _write_raw(files["results"], files["curves"], runs)
    if isinstance(curves := figures.method_curves(store, ABRUPT), Picture):
        files["picture"] = folder / "table7.svg"
        with writing(files["picture"]):
            files["picture"].write_bytes(base64.b64decode(curves.uri.partition(",")[2]))
    sections = [
        tables.table_7(store, curves),
        tables.tables_8_and_9(store, absent),
        tables.significances(store),
        figures.learning_curves(store),
        figures.budgets(store),
        figures.augmentations(store),
        figures.memory(store),
        tables.generators(store),
        figures.sizes(store),
        claims_2020.section(store),
    ]
    lead = (
        f"An independent implementation (siameseduo {__version__}) beside"
        " Malialis, Filippou, Panayiotou and Polycarpou, Neurocomputing 637 (2025), and the"
        " ActiSiamese paper (2020). The method named adaptive is ours, and in neither."
        f" {_standing(store)} This report rests on {len(runs):,} of the {len(planned()):,} runs of"
        " a full reproduction; each table and picture gives its repeats."
    )
    write_page(files["report"], "SiameseDuo++ and ActiSiamese, reproduced", lead, sections)
    return files


def _standing(store: ResultStore) -> str:
    parts = []
    for table in tables.PAPER_TABLES:
        gaps = [gap for cell in table.figures if (gap := table.gap(store, *cell))]
        parts.append(f"{sum(agrees for _, agrees in gaps)} of {len(gaps)} in {table.name}")
    return f"Cells that agree, of those run: {', '.join(parts)}."


def _write_raw(results: Path, curves: Path, runs: list[tuple[Setup, int, Result]]) -> None:
    def describe(setup: Setup, seed: int, result: Result) -> list[object]:
        options = orjson.dumps(setup.options).decode() if setup.options else None
        long_enough = result.summary["readings"] >= TABLE_7_AT
        return [
            *(setup.data, result.origin, setup.method, result.budget, options, seed),
            *(result.summary.get(measure) for measure in _MEASURES),
            result.at(TABLE_7_AT) if long_enough else None,
        ]

    header = ["run", "data", "origin", "method", "budget", "options", "seed", *_MEASURES]
    rows = ([number, *describe(*run)] for number, run in enumerate(runs, 1))
    write_csv(results, [*header, f"gmean_at_{TABLE_7_AT}"], rows)
    points = (
        (number, *point)
        for number, (_, _, result) in enumerate(runs, 1)
        for point in zip(result.positions.tolist(), result.curve, strict=True)
    )
    write_csv(curves, ["run", "reading", "gmean"], points)
