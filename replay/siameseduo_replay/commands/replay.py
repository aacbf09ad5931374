"""`siameseduo replay`."""

from typing import TYPE_CHECKING

from siameseduo.cli import flags
from siameseduo_replay.commands.flags import (
    Data,
    IncidentFlags,
    ModelFlags,
    OutputFlags,
    PaceFlags,
    RangeFlags,
    StreamFlags,
)

if TYPE_CHECKING:
    from siameseduo.tables import TableOptions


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
    table_options: "TableOptions",
) -> None:
    """Send DATA to running workers, answer their queries and score their predictions.

    The workers' own settings decide the method, budget, engine and strategy.
    """
    from siameseduo_replay.commands.flag_settings import settings_from
    from siameseduo_replay.commands.stream_evaluation import StreamEvaluation
    from siameseduo_replay.live.session import replay_stream

    settings, chosen = settings_from(model_flags, model, broker=broker, name=name, method=method)
    if incident_flags.apply_to(data, range_flags.ranges):
        from siameseduo_replay.commands.incident_evaluation import IncidentEvaluation

        about = incident_flags, stream_flags, table_options, output
        IncidentEvaluation(data, chosen, *about).replay(settings, model, pace.rate, pace.timeout)
        return
    if range_flags.ranges:
        from siameseduo_replay.commands.range_evaluation import RangeEvaluation

        plant = RangeEvaluation(data, chosen, range_flags, stream_flags, table_options, output)
        plant.replay(settings, model, pace.rate, pace.timeout)
        return
    evaluation = StreamEvaluation(data, stream_flags, table_options, output)
    trace = replay_stream(settings, model, evaluation.preparer(chosen), pace.rate, pace.timeout)
    evaluation.publish([trace], chosen.seed, f"Model {model}")
