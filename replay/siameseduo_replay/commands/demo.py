"""`siameseduo demo`."""

import secrets
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from siameseduo.cli import flags
from siameseduo.errors import InputError
from siameseduo_replay.commands.flags import (
    Data,
    IncidentFlags,
    ModelFlags,
    Options,
    OutputFlags,
    PaceFlags,
    StreamFlags,
)
from siameseduo_replay.output import notices

if TYPE_CHECKING:
    from siameseduo.settings import Settings
    from siameseduo.settings.model import ModelSettings
    from siameseduo.tables import TableOptions
    from siameseduo_replay.commands.incident_evaluation import IncidentEvaluation
    from siameseduo_replay.commands.stream_evaluation import StreamEvaluation
    from siameseduo_replay.data.stream import Stream
    from siameseduo_replay.live.demo import WorkerProcess
    from siameseduo_replay.oracle import Oracle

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
    from siameseduo_replay.commands.flag_settings import parse_options, settings_from
    from siameseduo_replay.commands.incident_evaluation import IncidentEvaluation
    from siameseduo_replay.commands.stream_evaluation import StreamEvaluation
    from siameseduo_replay.live.demo import WorkerProcess, delete_topics, embedded_broker

    if no_oracle and no_console:
        raise InputError("with both --no-oracle and --no-console, nobody could answer a query")
    about, listed = (stream_flags, table_options, output), IncidentFlags()
    stream = None if listed.apply_to(data) else StreamEvaluation(data, *about)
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
        if stream:
            chosen = stream.data.settings(chosen)
            show = partial(_show_stream, stream, stream.preparer(chosen), chosen, no_oracle)
        else:
            fleet = IncidentEvaluation(data, chosen, listed, *about)
            chosen, show = fleet.settings, partial(_show_fleet, fleet)
        method_for(chosen)  # a mistake in its options shows before anything starts
        if broker and not name:
            started.callback(delete_topics, settings)
        worker = WorkerProcess(settings, model_flags.config, DEFAULT_MODEL, chosen)
        started.enter_context(closing(worker)).url()
        through = "Kafka" if broker else "the embedded broker"
        notices.print(f"Replaying {data} through {through} at {settings.broker}.", end=" ")
        show(settings, worker, pace)


def _show_stream(
    evaluation: "StreamEvaluation",
    prepare: "Callable[[str | None], tuple[Stream, Oracle]]",
    chosen: "ModelSettings",
    no_oracle: bool,
    settings: "Settings",
    worker: "WorkerProcess",
    pace: PaceFlags,
) -> None:
    from siameseduo.names import DEFAULT_MODEL
    from siameseduo_replay.live.console_user import ConsoleUser
    from siameseduo_replay.live.session import replay_stream

    notices.print(
        f"The method is {chosen.method}, and it may ask about {100 * chosen.budget:g}% of the"
        " readings."
    )
    with ExitStack() as started:
        user, url = None, worker.url()
        if settings.console.enabled:
            user = started.enter_context(closing(ConsoleUser(url, chosen.budget, no_oracle)))
            part = "do the labelling" if no_oracle else "take over the labelling from the oracle"
            notices.print(f"The console is at {url}\nOpen it to {part}.")
        trace = replay_stream(
            settings, DEFAULT_MODEL, prepare, pace.rate, pace.timeout, worker.check, user
        )
        evaluation.publish([trace], chosen.seed, chosen.method)
        _stay(worker, lambda: bool(user and user.is_present))


def _show_fleet(
    evaluation: "IncidentEvaluation", settings: "Settings", worker: "WorkerProcess", pace: PaceFlags
) -> None:
    from siameseduo.names import DEFAULT_MODEL
    from siameseduo_replay.live.event_printer import print_event

    notices.print("No label is given. The machines warm up on their first day.")
    if settings.console.enabled:
        notices.print(f"The console is at {worker.url()}")
    rate = pace.rate or _FLEET_RATE
    evaluation.replay(settings, DEFAULT_MODEL, rate, pace.timeout, print_event, worker.check)
    _stay(worker, lambda: settings.console.enabled and notices.is_terminal)


def _stay(worker: "WorkerProcess", is_watched: Callable[[], bool]) -> None:
    if is_watched():
        notices.print("The stream has ended. The console stays for now; Ctrl-C stops it.")
    while is_watched():
        worker.check()
        time.sleep(0.2)
