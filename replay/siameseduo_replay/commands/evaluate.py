"""`siameseduo evaluate`."""

from typing import TYPE_CHECKING

from siameseduo.cli import flags
from siameseduo.errors import InputError
from siameseduo_replay.commands.flags import (
    Data,
    IncidentFlags,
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
    incident_flags: IncidentFlags,
    table_options: "TableOptions",
) -> None:
    """Score a method on DATA, without Kafka. With --ranges or --incidents, by its events."""
    from siameseduo_replay.commands.flag_settings import parse_options, settings_from
    from siameseduo_replay.commands.stream_evaluation import StreamEvaluation

    _, settings = settings_from(model_flags, model, method=method, options=parse_options(options))
    if incident_flags.apply_to(data, range_flags.ranges):
        from siameseduo_replay.commands.incident_evaluation import IncidentEvaluation

        if repeats > 1:
            raise InputError("--repeats does not go with incidents: detection has no randomness")
        about = incident_flags, stream_flags, table_options, output
        IncidentEvaluation(data, settings, *about).evaluate()
        return
    if range_flags.ranges:
        from siameseduo_replay.commands.range_evaluation import RangeEvaluation

        plant = RangeEvaluation(data, settings, range_flags, stream_flags, table_options, output)
        plant.evaluate(repeats)
        return
    evaluation = StreamEvaluation(data, stream_flags, table_options, output)
    evaluation.publish(evaluation.run(settings, repeats), settings.seed, settings.method)
