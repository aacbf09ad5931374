"""The commands that try other settings beside a live model: `shadow`, `compare`, `promote`."""

import signal
import threading
import time
import tomllib
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.model import Actor, ModelName, commands, models_of, skipped_lines
from siameseduo.cli.output import columns, indented, say, shown
from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.model.shadow.comparison import Measure
    from siameseduo.settings import Settings

_VERDICTS = {
    "shadow": "The shadow is better.",
    "live": "The live version is better.",
    "mixed": "One is better by labels, and the other by events.",
    "alike": "They are alike, within 2 points.",
    "too early": "It is too early to tell.",
}
_QUIET_SECONDS = 60


def register(app: typer.Typer) -> None:
    for command in (shadow, compare, promote):
        commands.command()(command)


@with_settings
def shadow(
    settings: "Settings",
    model: ModelName,
    method: flags.Method = None,
    seed: flags.Seed = None,
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Such as hold=30 or options.memory=1024."),
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="End the shadow, and forget it.")] = False,
    actor: Actor = None,
    as_json: flags.Json = False,
) -> None:
    """Run another method or other settings beside a model, until stopped. Nobody hears from it.

    With no change given, the stored shadow goes on.
    """
    from siameseduo.kafka.cluster.clients import as_broker_error
    from siameseduo.kafka.models.shadows import Shadows
    from siameseduo.worker.health.logs import set_up_logs
    from siameseduo.worker.shadow import ShadowProcess

    changed = {n: v for n, v in {"method": method, "seed": seed}.items() if v is not None}
    changed, store = _parsed(set_ or []) | changed, models_of(settings, actor).store
    if stop:
        Shadows(store, model).stop()
        return say(as_json, {"model": model}, f"{shown(model)} no longer has a shadow")
    set_up_logs(settings.log_format, settings.log_level)
    stopping = threading.Event()
    with as_broker_error("run the shadow"):
        process = ShadowProcess(store, model, changed)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stopping.set())
        ending = process.run(stopping.is_set)
    return say(as_json, {"model": model, "ended": ending}, f"the shadow has ended: {shown(ending)}")


def _parsed(pairs: list[str]) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(pairs))
    except tomllib.TOMLDecodeError as error:
        cause = "each --set is a line of settings, with any text in quotes"
        raise InputError(f"{cause}: {error}") from error


@with_settings
def compare(settings: "Settings", model: ModelName, as_json: flags.Json = False) -> None:
    """Set a model and its shadow side by side. Ask as often as you like."""
    from siameseduo.kafka.models.shadows import Shadows, described
    from siameseduo.times import format_time

    record, found = Shadows(models_of(settings).store, model).compare()
    measures = {"labels": found.labels, "events": found.events}
    until = record.watched[-1][1] if record.watched else record.started
    about = {"model": model, "shadow": record.changed, "readings": record.readings}
    facts = about | {"started": format_time(record.started), "read_until": format_time(until)}
    facts |= asdict(found) | {"verdict": found.verdict, "dropped": record.dropped}
    header = ["judged by", "count", "live right", "shadow right", "the shadow's lead"]
    has = shown(described(record.changed))
    lines = [f"the shadow has {has}, and has scored {record.readings} readings"]
    if time.time() - until > _QUIET_SECONDS:
        lines.append(
            f"it is not running, or is behind: it has read up to {format_time(int(until))}"
        )
    lines += columns(header, [[name, *_cells(measure)] for name, measure in measures.items()])
    if found.raised:
        lines += [
            "events, by who raised them:",
            *indented([f"{n:5}  {k}" for k, n in found.raised.items()]),
        ]
    lines.append(_VERDICTS[found.verdict])
    if found.verdict == "too early":
        lines.append("Only ranges, examples, reviews and answers to random questions count.")
    say(as_json, facts, *lines)


def _cells(measure: "Measure") -> list[object]:
    shares = ("" if each is None else f"{each:.1%}" for each in (measure.live, measure.shadow))
    return [measure.count, *shares, f"{100 * measure.low:+.1f} to {100 * measure.high:+.1f} points"]


@with_settings
def promote(
    settings: "Settings", model: ModelName, actor: Actor = None, as_json: flags.Json = False
) -> None:
    """Make a model's shadow its live version. `rollback` is the way back."""
    from siameseduo.kafka.models.shadows import Shadows

    done = Shadows(models_of(settings, actor).store, model).promote()
    facts = {"model": model, "learned": done.learned, "skipped": done.skipped}
    say(as_json, facts, f"the shadow of {shown(model)} is now live", *skipped_lines(done.skipped))
