"""`siameseduo compare`."""

from typing import TYPE_CHECKING, Annotated, Literal, get_args

from typer import Option

from siameseduo.cli import flags
from siameseduo.errors import InputError
from siameseduo_replay.commands.flags import (
    Data,
    ModelFlags,
    OutputFlags,
    RangeFlags,
    Repeats,
    Report,
    StreamFlags,
)

if TYPE_CHECKING:
    from siameseduo.tables import TableOptions

Measure = Literal["gmean_mean", "gmean_final", "gmean_at", "balanced_accuracy", "pmauc"]
EventMeasure = Literal["faults_caught", "faults_named", "false_alarms", "detection_seconds"]


def compare(
    data: Data,
    *,
    methods: Annotated[
        list[str],
        Option("--method", help="A method, or a [models.NAME] of the settings. Give two or more."),
    ],
    measure: Annotated[
        Literal[Measure, EventMeasure] | None,
        Option(help="The score that is tested.  [default: gmean_mean, or faults_caught]"),
    ] = None,
    model_flags: ModelFlags,
    repeats: Repeats = 5,
    report: Report = None,
    json: flags.Json = False,
    stream_flags: StreamFlags,
    range_flags: RangeFlags,
    table_options: "TableOptions",
) -> None:
    """Run several methods on DATA with the same seeds, and test whether they differ.

    With --ranges, they are judged by their events.
    """
    from siameseduo_replay.commands.flag_settings import settings_from
    from siameseduo_replay.commands.range_evaluation import RangeEvaluation
    from siameseduo_replay.commands.stream_evaluation import StreamEvaluation
    from siameseduo_replay.comparison import Comparison
    from siameseduo_replay.offline import learner_for
    from siameseduo_replay.output import print_grid, print_json, results
    from siameseduo_replay.plant import scores
    from siameseduo_replay.results import TITLES, warn_of_unscored

    if len(set(methods)) < 2:
        raise InputError("compare needs at least two different --method")
    if measure in get_args(EventMeasure) and not range_flags.ranges:
        raise InputError(f"--measure {measure} needs --ranges")
    (shared, _), chosen = settings_from(model_flags), {}
    for name in methods:
        method = None if name in shared.models else name
        _, chosen[name] = settings_from(model_flags, name, method=method, seed=shared.seed)
        learner_for(chosen[name], shared.seed)  # a mistake shows before any method runs

    if range_flags.ranges:
        if report:
            raise InputError("--report does not go with --ranges here: `evaluate` writes one")
        about = range_flags, stream_flags, table_options, OutputFlags()
        plants = {name: RangeEvaluation(data, each, *about) for name, each in chosen.items()}
        summaries = {name: plant.summaries(repeats) for name, plant in plants.items()}
        comparison = Comparison({}, summaries, measure or "faults_caught", TITLES | scores.TITLES)
    else:
        evaluation = StreamEvaluation(data, stream_flags, table_options, OutputFlags(report=report))
        if not any(evaluation.prepare(chosen[methods[0]], shared.seed)[0].labels):
            raise InputError(
                f"{data} has no labels to score: name their column with --label-column"
            )
        traces = {name: evaluation.run(settings, repeats) for name, settings in chosen.items()}
        summaries = {name: list(map(evaluation.summary, runs)) for name, runs in traces.items()}
        warn_of_unscored(traces[methods[0]][0])
        comparison = Comparison(traces, summaries, measure or "gmean_mean")
    if report:
        from siameseduo_replay.reports.evaluation import write_comparison

        write_comparison(report, comparison, shared.seed)
    if json:
        print_json(comparison.json())
        return
    print_grid(*comparison.scores())
    results.print(f"\n{comparison.verdict()}\n")
    for grid in comparison.pairs():
        print_grid(*grid)
