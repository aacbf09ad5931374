"""`siameseduo evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from siameseduo.cli import flags
from siameseduo_replay.commands.flags import Data, ModelFlags, Options, Repeats, Report, StreamFlags

if TYPE_CHECKING:
    from siameseduo.messages.tables import TableOptions


def evaluate(
    data: Data,
    *,
    method: flags.Method = None,
    options: Options = None,
    model: flags.Model = "default",
    model_flags: ModelFlags,
    repeats: Repeats = 1,
    predictions: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Write each reading's prediction.")
    ] = None,
    report: Report = None,
    json: flags.Json = False,
    stream_flags: StreamFlags,
    table_options: "TableOptions",
) -> None:
    """Score a method on DATA, without Kafka."""
    from siameseduo_replay.commands.setup import Bench, parse_options, settings_from
    from siameseduo_replay.output import check_writable
    from siameseduo_replay.results import show_summaries, write_predictions

    inputs = Path(data), stream_flags.starters, model_flags.config
    check_writable(predictions, *inputs)
    check_writable(report, predictions, *inputs)
    _, settings = settings_from(model_flags, model, method=method, options=parse_options(options))
    bench = Bench(data, stream_flags, table_options)
    traces = bench.run(settings, repeats)
    summaries = list(map(bench.summary, traces))
    if predictions:
        write_predictions(predictions, traces, settings.seed)
    if report:
        from siameseduo_replay.reports.evaluation import write_evaluation

        write_evaluation(
            report, bench.data.settings(settings), traces, summaries, stream_flags.report_at
        )
    show_summaries(summaries, json, stream_flags.report_at)
