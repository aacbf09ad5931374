"""`siameseduo evaluate`."""

from typing import TYPE_CHECKING

from siameseduo.cli import flags
from siameseduo_replay.commands.flags import (
    Data,
    ModelFlags,
    Options,
    OutputFlags,
    RangeFlags,
    Repeats,
    StreamFlags,
)

if TYPE_CHECKING:
    from siameseduo.tables import TableOptions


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
    table_options: "TableOptions",
) -> None:
    """Score a method on DATA, without Kafka. With --ranges, by its events."""
    from siameseduo_replay.commands.flag_settings import parse_options, settings_from
    from siameseduo_replay.commands.stream_evaluation import StreamEvaluation

    _, settings = settings_from(model_flags, model, method=method, options=parse_options(options))
    if range_flags.ranges:
        from siameseduo_replay.commands.range_evaluation import RangeEvaluation

        plant = RangeEvaluation(data, settings, range_flags, stream_flags, table_options, output)
        plant.evaluate(repeats)
        return
    evaluation = StreamEvaluation(data, stream_flags, table_options, output)
    evaluation.publish(evaluation.run(settings, repeats), settings.seed, settings.method)
