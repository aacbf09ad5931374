"""The `notify test` command, which tries each route with a made-up event."""

import secrets
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.output import say
from siameseduo.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from siameseduo.settings import Settings

commands = typer.Typer(help="Try the routes that events are sent by.", rich_markup_mode=None)


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="notify")


@commands.command()
@with_settings
def test(
    settings: "Settings",
    route: Annotated[str | None, typer.Argument(help="[default: each of them]")] = None,
    as_json: flags.Json = False,
) -> None:
    """Send a made-up event, and then its closing, whatever the route's filters say."""
    from siameseduo.messages.outputs import Event, Signal
    from siameseduo.notify.channels import channels_of
    from siameseduo.notify.news import announced

    known = channels_of(settings)
    if not (chosen := [channel for channel in known if route in (None, channel.name)]):
        names = ", ".join(channel.name for channel in known)
        raise InputError(f"the routes are {names}" if known else "no [notify.routes.NAME] is set")
    now, signal = time.time(), Signal("made-up", 9, 1, 0, 2)
    about = secrets.token_hex(10), "test", "siameseduo notify test"
    opened = Event(*about, "opened", "anomaly", None, now, now, [], signals=(signal,))
    outcomes = {}
    for channel in chosen:
        targets, failures = channel.targets(), []
        for number, target in enumerate(targets, 1):
            try:
                target.send([announced(opened)])
                target.send([announced(replace(opened, kind="closed", reason="recovered"))])
            except UnavailableError as error:
                failures.append(f"address {number}: {error}" if targets[1:] else str(error))
        outcomes[channel.name] = f"failed: {'; '.join(failures)}" if failures else "sent"
    say(as_json, {"routes": outcomes}, *(f"{name}: {text}" for name, text in outcomes.items()))
    if failed := [name for name, text in outcomes.items() if text != "sent"]:
        raise UnavailableError(f"could not send by {', '.join(failed)}")
