"""`siameseduo demo`."""

import secrets
import signal
import sys
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Annotated

from typer import Option

from siameseduo.cli import flags
from siameseduo.errors import InputError
from siameseduo_replay.commands.evaluate import evaluation_of
from siameseduo_replay.commands.flags import (
    Data,
    IncidentFlags,
    JudgeFlags,
    ModelFlags,
    Options,
    OutputFlags,
    PaceFlags,
    RangeFlags,
    StreamFlags,
    parse_options,
    settings_from,
)

if TYPE_CHECKING:
    from siameseduo.tables import TableOptions

_FLEET_RATE = 600.0  # readings a second: slow enough to read the events as they come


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
    """Start a broker and a worker, and watch a model learn DATA.

    With `fleet`, it finds the incidents of generated machines, with no labels.
    """
    from siameseduo.model.methods import method_for
    from siameseduo.names import DEFAULT_MODEL
    from siameseduo_replay.commands.streams import StreamEvaluation
    from siameseduo_replay.demos.console_user import ConsoleUser
    from siameseduo_replay.demos.processes import WorkerProcess, delete_topics, embedded_broker
    from siameseduo_replay.player.client import ModelClient
    from siameseduo_replay.reports.terminal import notices, print_event

    if no_oracle and no_console:
        raise InputError("with both --no-oracle and --no-console, nobody could answer a query")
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
        no_files = RangeFlags(), IncidentFlags(), JudgeFlags()
        evaluation = evaluation_of(data, chosen, *no_files, stream_flags, table_options, output)
        chosen = evaluation.settings
        # A mistake in the method's options or in the flags shows before anything starts.
        method_for(chosen)
        if isinstance(evaluation, StreamEvaluation):
            evaluation.prepare(chosen, chosen.seed)
        if broker and not name:
            started.callback(delete_topics, settings)
        worker = WorkerProcess(settings, model_flags.config, DEFAULT_MODEL, chosen)
        url = started.enter_context(closing(worker)).url()
        client = ModelClient(settings, DEFAULT_MODEL, pace.timeout, worker.check)
        through = "Kafka" if broker else "the embedded broker"
        notices.print(f"Replaying {data} through {through} at {settings.broker}.", end=" ")

        user, has_console = None, settings.console.enabled
        if isinstance(evaluation, StreamEvaluation):
            share = f"{100 * chosen.budget:g}% of the readings"
            notices.print(f"The method is {chosen.method}, and it may ask about {share}.")
            if has_console:
                user = started.enter_context(closing(ConsoleUser(url, chosen.budget, no_oracle)))
                part = (
                    "do the labelling" if no_oracle else "take over the labelling from the oracle"
                )
                notices.print(f"The console is at {url}\nOpen it to {part}.")
            trace = evaluation.replay(client, pace.rate, user.pace if user else lambda: None)
        else:
            notices.print("No label is given. The machines first learn what is usual.")
            if has_console:
                notices.print(f"The console is at {url}")
            trace = evaluation.replay(client, pace.rate or _FLEET_RATE, print_event)
        evaluation.publish([trace], chosen.method)
        worker.serve_while(lambda: user.is_present if user else has_console and notices.is_terminal)
