"""`siameseduo evaluate`, `replay` and `compare`: a model tried on data whose truth is known."""

from typing import TYPE_CHECKING, Annotated, Literal, get_args

from typer import Option

from siameseduo.cli import flags
from siameseduo.errors import InputError
from siameseduo_replay.commands.flags import (
    Data,
    IncidentFlags,
    JudgeFlags,
    ModelFlags,
    Options,
    OutputFlags,
    PaceFlags,
    RangeFlags,
    Repeats,
    Report,
    StreamFlags,
    parse_options,
    settings_from,
)

if TYPE_CHECKING:
    from siameseduo.settings.model import ModelSettings
    from siameseduo.tables import TableOptions
    from siameseduo_replay.commands.histories import HistoryEvaluation
    from siameseduo_replay.commands.streams import StreamEvaluation

Measure = Literal["gmean_mean", "gmean_final", "gmean_at", "balanced_accuracy", "pmauc"]
EventMeasure = Literal["faults_caught", "faults_named", "false_alarms", "detection_seconds"]


def evaluation_of(
    data: str,
    settings: "ModelSettings",
    ranges: RangeFlags,
    incidents: IncidentFlags,
    judging: JudgeFlags,
    stream: StreamFlags,
    table: "TableOptions",
    output: OutputFlags,
) -> "HistoryEvaluation | StreamEvaluation":
    """DATA is judged by its events if it has incidents or work orders, and else by its classes."""
    from siameseduo_replay.commands.histories import IncidentEvaluation, RangeEvaluation
    from siameseduo_replay.commands.streams import StreamEvaluation

    if incidents.apply_to(data, ranges.ranges):
        return IncidentEvaluation(data, settings, incidents, judging, stream, table, output)
    if ranges.ranges:
        return RangeEvaluation(data, settings, ranges, judging, stream, table, output)
    judging.refuse()
    return StreamEvaluation(data, settings, stream, table, output)


def evaluate(
    data: Data,
    *,
    method: flags.Method = None,
    options: Options = None,
    model: flags.Model = "default",
    model_flags: ModelFlags,
    repeats: Repeats = 1,
    output: OutputFlags,
    stream_flags: StreamFlags,
    range_flags: RangeFlags,
    incident_flags: IncidentFlags,
    judge_flags: JudgeFlags,
    table_options: "TableOptions",
) -> None:
    """Score a method on DATA, without Kafka. With --ranges or --incidents, by its events."""
    _, chosen = settings_from(model_flags, model, method=method, options=parse_options(options))
    evaluation = evaluation_of(
        data, chosen, range_flags, incident_flags, judge_flags, stream_flags, table_options, output
    )
    evaluation.publish(evaluation.run(repeats), chosen.method)


def replay(
    data: Data,
    *,
    broker: flags.Broker = None,
    name: flags.Name = None,
    model: flags.Model = "default",
    method: flags.Method = None,
    model_flags: ModelFlags,
    pace: PaceFlags,
    output: OutputFlags,
    stream_flags: StreamFlags,
    range_flags: RangeFlags,
    incident_flags: IncidentFlags,
    judge_flags: JudgeFlags,
    table_options: "TableOptions",
) -> None:
    """Send DATA to running workers, answer their queries and score their predictions.

    The workers' own settings decide the method, budget, engine and strategy.
    """
    from siameseduo_replay.player.client import ModelClient

    settings, chosen = settings_from(model_flags, model, broker=broker, name=name, method=method)
    evaluation = evaluation_of(
        data, chosen, range_flags, incident_flags, judge_flags, stream_flags, table_options, output
    )
    trace = evaluation.replay(ModelClient(settings, model, pace.timeout), pace.rate)
    evaluation.publish([trace], f"Model {model}")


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
    judge_flags: JudgeFlags,
    table_options: "TableOptions",
) -> None:
    """Run several methods on DATA with the same seeds, and test whether they differ.

    With --ranges, they are judged by their events.
    """
    from siameseduo_replay.commands.histories import RangeEvaluation
    from siameseduo_replay.commands.streams import StreamEvaluation
    from siameseduo_replay.player.local import learner_for
    from siameseduo_replay.reports.comparison import Comparison
    from siameseduo_replay.reports.scores import warn_of_unscored
    from siameseduo_replay.reports.terminal import print_grid, print_json, results

    if len(set(methods)) < 2:
        raise InputError("compare needs at least two different --method")
    if measure in get_args(EventMeasure) and not range_flags.ranges:
        raise InputError(f"--measure {measure} needs --ranges")
    if report and range_flags.ranges:
        raise InputError("--report does not go with --ranges here: `evaluate` writes one")
    (shared, _), chosen = settings_from(model_flags), {}
    for name in methods:
        method = None if name in shared.models else name
        _, chosen[name] = settings_from(model_flags, name, method=method, seed=shared.seed)
        learner_for(chosen[name], shared.seed)  # a mistake shows before any method runs

    given = stream_flags, table_options, OutputFlags(report=report)
    if range_flags.ranges:
        summaries = {}
        for name, settings in chosen.items():
            history = RangeEvaluation(data, settings, range_flags, judge_flags, *given)
            summaries[name] = list(map(history.summary, history.run(repeats)))
        comparison = Comparison({}, summaries, measure or "faults_caught")
    else:
        judge_flags.refuse()
        stream = StreamEvaluation(data, chosen[methods[0]], *given)
        if not any(stream.prepare(stream.settings, shared.seed)[0].labels):
            raise InputError(
                f"{data} has no labels to score: name their column with --label-column"
            )
        traces = {name: stream.run(repeats, settings) for name, settings in chosen.items()}
        summaries = {name: list(map(stream.summary, runs)) for name, runs in traces.items()}
        warn_of_unscored(traces[methods[0]][0])
        comparison = Comparison(traces, summaries, measure or "gmean_mean")
    if report:
        from siameseduo_replay.reports.predictions import write_comparison

        write_comparison(report, comparison, shared.seed)
    if json:
        print_json(comparison.json())
        return
    print_grid(*comparison.scores())
    results.print(f"\n{comparison.verdict()}\n")
    for grid in comparison.pairs():
        print_grid(*grid)
