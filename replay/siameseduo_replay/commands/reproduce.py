"""`siameseduo reproduce`."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from siameseduo.cli import flags
from siameseduo.errors import InputError
from siameseduo.extras import require
from siameseduo_replay.commands.flags import DataDir


def reproduce(
    experiments: Annotated[
        list[str] | None,
        Argument(
            help="Only these: table7, real, generators, curves, budgets, interpolations,"
            " augmentations, memory, sizes, 2020, 2020-supervised."
        ),
    ] = None,
    output: Annotated[Path, Option(help="The folder for the report and runs.")] = Path(
        "reproduction"
    ),
    data_dir: DataDir = None,
    quick: Annotated[bool, Option("--quick", help="The main results, in a few minutes.")] = False,
    repeats: Annotated[
        int | None, Option(min=1, help="At most so many.  [default: the papers', 10 or 30]")
    ] = None,
    data: Annotated[list[str] | None, Option(help="Only this stream. Repeatable.")] = None,
    method: Annotated[list[str] | None, Option(help="Only this method. Repeatable.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Processes.  [default: one a core]")] = None,
    json: flags.Json = False,
) -> None:
    """Run both papers' experiments and write a report. Runs already made are kept."""
    require("papers")
    from siameseduo_replay.reports.terminal import notices, print_json, results
    from siameseduo_replay.reproduce.plan import EXPERIMENTS, METHODS, planned
    from siameseduo_replay.reproduce.report import write_report
    from siameseduo_replay.reproduce.runner import Datasets, run_all
    from siameseduo_replay.reproduce.store import ResultStore

    _check("experiment", experiments, EXPERIMENTS)
    _check("--method", method, METHODS)
    _check("--data", data, dict.fromkeys(setup.data for setup, _ in planned()))
    runs = planned(experiments or (), data or (), method or (), repeats, quick)
    if not runs:
        raise InputError("those experiments have no run with that --data and --method")
    store, datasets = ResultStore(output), Datasets(data_dir)
    try:
        made = run_all(runs, datasets, store, jobs or -1)
    except KeyboardInterrupt:
        notices.print(f"Stopped. Finished runs are kept in {output}: the same command goes on.")
        raise
    for name, cause in datasets.absent.items():
        notices.print(f"{name} was not run: {cause}")
    files = write_report(output, store, datasets.absent)
    if json:
        print_json(
            {"runs": made, "not_run": datasets.absent} | {k: str(v) for k, v in files.items()}
        )
    else:
        results.print(*files.values(), sep="\n")


def _check(what: str, given: list[str] | None, known: Collection[str]) -> None:
    for name in given or ():
        if name not in known:
            raise InputError(f"unknown {what} {name!r}: use {', '.join(known)}")
