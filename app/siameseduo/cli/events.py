"""`events`: list, show, acknowledge and review."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.output import columns, minute, say, shown
from siameseduo.cli.remote import AnyModel, By, Limit, asked, deployment, person

if TYPE_CHECKING:
    from siameseduo.settings import Settings

Id = Annotated[str, typer.Argument(metavar="ID")]
commands = typer.Typer(help="List, show, acknowledge and review events.", rich_markup_mode=None)


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="events")


@commands.command("list")
@with_settings
def list_(
    settings: "Settings",
    model: AnyModel = None,
    source: Annotated[str | None, typer.Option(help="Only this source; * is a wildcard.")] = None,
    since: Annotated[str | None, typer.Option(help="A time, or so long ago, such as 7d.")] = None,
    open_: Annotated[bool, typer.Option("--open", help="Only those that are open.")] = False,
    status: Annotated[
        Literal["raised", "notice", "all"], typer.Option(help="Which kind.")
    ] = "raised",
    limit: Limit = 100,
    as_json: flags.Json = False,
) -> None:
    """List events, the newest first."""
    from siameseduo.console.api import asks, events

    which = {"model": model, "source": source, "since": since, "open": open_, "limit": limit}
    ask = asked(asks.EventSearch, status=status, **which)
    with deployment(settings) as (view, _):
        found = events.search(view, ask).model_dump()
    rows = [
        [e["id"], e["model"], e["source"], _what(e), minute(e["timestamp"]), _state(e)]
        for e in found["events"]
    ]
    lines = columns(["id", "model", "source", "event", "opened (UTC)", "state"], rows)
    more = found["matching"] - len(rows)
    say(as_json, found, *(lines if rows else ["no events"]), *[f"and {more} more"] * (more > 0))


@commands.command()
@with_settings
def show(settings: "Settings", id: Id, model: AnyModel = None, as_json: flags.Json = False) -> None:
    """Show an event's signals, and who did what to it. --json adds its trend."""
    from siameseduo.console.api import asks, events
    from siameseduo.messages.outputs import Signal

    with deployment(settings) as (view, _):
        found = events.show(view, asked(asks.AboutEvent, id=id, model=model)).model_dump()
    keys = "model", "source", "type", "label", "status", "since", "closed_at", "reason", "like"
    facts = [(key, found[key]) for key in (*keys, "note", "model_version") if found[key]]
    facts += [("signal", Signal(**each).text()) for each in found["signals"]]
    facts += [("frozen", name) for name in found["features"]]
    for action in found["actions"]:
        told = (action[key] for key in ("by", "label", "note"))
        facts.append((action["what"], "; ".join(filter(None, [minute(action["at"]), *told]))))
    say(as_json, found, *(f"{key:15}{shown(value)}" for key, value in facts))


@commands.command()
@with_settings
def ack(
    settings: "Settings", id: Id, by: By = None, model: AnyModel = None, as_json: flags.Json = False
) -> None:
    """Say that an event is in hand."""
    from siameseduo.console.api import asks, events

    ask = asked(asks.NewAcknowledgement, id=id, model=model, acknowledged_by=person(by))
    with deployment(settings) as both:
        say(as_json, events.acknowledge(*both, ask).model_dump(), f"acknowledged {shown(id)}")


@commands.command()
@with_settings
def review(
    settings: "Settings",
    id: Id,
    verdict: Annotated[
        Literal["real", "false", "none"], typer.Argument(help="none takes a review back.")
    ],
    label: Annotated[str | None, typer.Option(help="Its name, for later ones like it.")] = None,
    note: Annotated[str | None, typer.Option(help="For whoever meets it next.")] = None,
    by: By = None,
    model: AnyModel = None,
    as_json: flags.Json = False,
) -> None:
    """Say whether an event was real. The model learns from it."""
    from siameseduo.console.api import asks, events

    said = {"verdict": None if verdict == "none" else verdict, "label": label, "note": note}
    ask = asked(asks.NewReview, id=id, model=model, labelled_by=person(by), **said)
    with deployment(settings) as both:
        say(as_json, events.review(*both, ask).model_dump(), f"sent the review of {shown(id)}")


def _what(event: dict[str, Any]) -> str:
    signals = ", ".join(signal["name"] for signal in event["signals"][:3])
    label = event["label"] if event["label"] != event["type"] else None
    return ": ".join(filter(None, [event["type"], label or signals]))


def _state(event: dict[str, Any]) -> str:
    words = [event["status"]] * (event["status"] != "raised")
    words.append(event["reason"] if event["closed_at"] else "open")
    words += [event[key]["what"] for key in ("acknowledged", "review") if event[key]]
    return ", ".join(words)
