"""`siameseduo demo` and `siameseduo replay`."""

import secrets
import signal
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from siameseduo.cli import flags
from siameseduo.errors import InputError
from siameseduo_replay.commands.flags import (
    Data,
    ModelFlags,
    Options,
    OutputFlags,
    RangeFlags,
    StreamFlags,
)

if TYPE_CHECKING:
    from siameseduo.tables import TableOptions


def _positive(number: float | None) -> float | None:
    if number is not None and not 0 < number < 1e12:
        raise BadParameter("must be a number above 0")
    return number


@dataclass(frozen=True)
class PaceFlags:
    rate: Annotated[
        float | None,
        Option(callback=_positive, help="Readings a second.  [default: in step with the learner]"),
    ] = None
    timeout: Annotated[
        float, Option(callback=_positive, help="Seconds to wait for a silent worker.")
    ] = 120.0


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
    table_options: "TableOptions",
) -> None:
    """Send DATA to running workers, answer their queries and score their predictions.

    The workers' own settings decide the method, budget, engine and strategy.
    """
    from siameseduo_replay.commands.flag_settings import settings_from
    from siameseduo_replay.commands.stream_evaluation import StreamEvaluation
    from siameseduo_replay.live.session import replay_stream

    settings, chosen = settings_from(model_flags, model, broker=broker, name=name, method=method)
    if range_flags.ranges:
        from siameseduo_replay.commands.range_evaluation import RangeEvaluation

        plant = RangeEvaluation(data, chosen, range_flags, stream_flags, table_options, output)
        plant.replay(settings, model, pace.rate, pace.timeout)
        return
    evaluation = StreamEvaluation(data, stream_flags, table_options, output)
    trace = replay_stream(settings, model, evaluation.preparer(chosen), pace.rate, pace.timeout)
    evaluation.publish([trace], chosen.seed, f"Model {model}")


def demo(
    data: Data = "sea-abrupt",
    *,
    broker: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Use this Kafka, not the embedded broker.")
    ] = None,
    name: Annotated[
        str | None, Option(help="Name the topics, and keep them.  [default: temporary ones]")
    ] = None,
    web: Annotated[str, Option(metavar="HOST:PORT", help="The worker's address.")] = "127.0.0.1:0",
    no_console: Annotated[bool, Option("--no-console", help="Leave the web console out.")] = False,
    no_oracle: Annotated[
        bool, Option("--no-oracle", help="Do all the labelling yourself, in the console.")
    ] = False,
    method: flags.Method = None,
    options: Options = None,
    model_flags: ModelFlags,
    pace: PaceFlags,
    output: OutputFlags,
    stream_flags: StreamFlags,
    table_options: "TableOptions",
) -> None:
    """Start a broker and a worker, and watch a model learn DATA."""
    from siameseduo.model.methods import method_for
    from siameseduo.names import DEFAULT_MODEL
    from siameseduo_replay.commands.flag_settings import parse_options, settings_from
    from siameseduo_replay.commands.stream_evaluation import StreamEvaluation
    from siameseduo_replay.live.console_user import ConsoleUser
    from siameseduo_replay.live.demo import WorkerProcess, delete_topics, embedded_broker
    from siameseduo_replay.live.session import replay_stream
    from siameseduo_replay.output import notices

    if no_oracle and no_console:
        raise InputError("with both --no-oracle and --no-console, nobody could answer a query")
    evaluation = StreamEvaluation(data, stream_flags, table_options, output)
    with ExitStack() as started:
        usual = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        started.callback(signal.signal, signal.SIGTERM, usual)
        settings, chosen = settings_from(
            model_flags,
            broker=broker or started.enter_context(embedded_broker()),
            # A name of its own keeps the demo out of a real deployment's group and topics.
            name=name or (f"siameseduo-demo-{secrets.token_hex(4)}" if broker else None),
            web=web,
            console={"enabled": False} if no_console else None,
            method=method,
            options=parse_options(options),
        )
        chosen = evaluation.data.settings(chosen)
        method_for(chosen)  # a mistake in its options shows before anything starts
        prepare = evaluation.preparer(chosen)
        if broker and not name:
            started.callback(delete_topics, settings)
        worker = WorkerProcess(settings, model_flags.config, DEFAULT_MODEL, chosen)
        url = started.enter_context(closing(worker)).url()
        notices.print(
            f"Replaying {data} through {'Kafka' if broker else 'the embedded broker'} at"
            f" {settings.broker}. The method is {chosen.method}, and it may ask about"
            f" {100 * chosen.budget:g}% of the readings."
        )
        user = None
        if settings.console.enabled:
            user = started.enter_context(closing(ConsoleUser(url, chosen.budget, no_oracle)))
            part = "do the labelling" if no_oracle else "take over the labelling from the oracle"
            notices.print(f"The console is at {url}\nOpen it to {part}.")
        trace = replay_stream(
            settings, DEFAULT_MODEL, prepare, pace.rate, pace.timeout, worker.check, user
        )
        evaluation.publish([trace], chosen.seed, chosen.method)
        if user and user.is_present:
            notices.print("The stream has ended. The console stays for now; Ctrl-C stops it.")
        while user and user.is_present:
            worker.check()
            time.sleep(0.2)
