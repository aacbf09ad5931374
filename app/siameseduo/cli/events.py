"""`events`: list, show, acknowledge, review and accept them, or ignore a signal."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.output import columns, minute, say, shown
from siameseduo.cli.remote import AnyModel, By, Limit, asked, deployment, person
from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.settings import Settings

Id = Annotated[str, typer.Argument(metavar="ID")]
commands = typer.Typer(help="List and show events, and respond to them.", rich_markup_mode=None)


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
    severity: Annotated[
        Literal["notice", "warning", "critical", "all"] | None,
        typer.Option(help="Only these.  [default: warning and critical]"),
    ] = None,
    limit: Limit = 100,
    as_json: flags.Json = False,
) -> None:
    """List events, the newest first, and then the open notices, which page nobody."""
    from siameseduo.console.api import asks, events

    which = {"model": model, "source": source, "since": since, "open": open_, "limit": limit}
    ask = asked(asks.EventSearch, severity=severity, **which)
    with deployment(settings) as (view, _):
        found = events.search(view, ask).model_dump()
    lines = event_table(found["events"], found["matching"], "--limit") or ["no events"]
    if notices := event_table(found["notices"], found["open_notices"], "--severity notice"):
        lines += ["", "open notices, which page nobody:", *notices]
    say(as_json, found, *lines)


def event_table(events: list[dict[str, Any]], matching: int, flag: str) -> list[str]:
    rows = [
        [
            e["id"],
            e["model"],
            e["source"],
            e["severity"],
            _what(e),
            minute(e["timestamp"]),
            _state(e),
        ]
        for e in events
    ]
    headings = ["id", "model", "source", "severity", "event", "opened (UTC)", "state"]
    more = [f"and {matching - len(rows)} more: see {flag}"] * (matching > len(rows))
    return [*columns(headings, rows), *more] if rows else []


@commands.command()
@with_settings
def show(settings: "Settings", id: Id, model: AnyModel = None, as_json: flags.Json = False) -> None:
    """Show an event's signals, and who did what to it. --json adds its trend."""
    from siameseduo.console.api import asks, events

    with deployment(settings) as (view, _):
        found = events.show(view, asked(asks.AboutEvent, id=id, model=model)).model_dump()
    keys = ["model", "source", "type", "label", "severity", "held", "since", "updated_at"]
    keys += ["closed_at", "reason", "confidence", "why", "like", "note", "model_version"]
    facts = [(key, found[key]) for key in keys if found[key]]
    facts += [("problem", f"{own['id']}: {own['title']}")] if (own := found["group"]) else []
    facts += [
        ("signal", each["text"])
        for each in found["signals"]
        if each["name"] not in found["features"]
    ]
    facts += [(found["type"], name) for name in found["features"]]
    facts += [("ignored", name) for name in found["ignored"]]
    for action in found["actions"]:
        told = (action[key] for key in ("by", "label", "note"))
        facts.append((action["what"], "; ".join(filter(None, [minute(action["at"]), *told]))))
    say(as_json, found, *(f"{key:14} {shown(value)}" for key, value in facts))


def add_responses(group: typer.Typer, field: str) -> None:
    """Add `ack`, `review` and `accept`. `field` is "id" for an event, or "problem"."""

    def respond(settings: "Settings", name: str, ask: Any, as_json: bool, text: str) -> None:
        from siameseduo.console.api import problems

        with deployment(settings) as both:
            done = getattr(problems, name)(*both, ask)
        say(as_json, done.model_dump(), f"{text} {shown(done.id)}", *filter(None, [done.note]))

    @group.command()
    @with_settings
    def ack(
        settings: "Settings",
        id: Id,
        by: By = None,
        model: AnyModel = None,
        as_json: flags.Json = False,
    ) -> None:
        """Say that it is in hand."""
        from siameseduo.console.api.asks import NewAcknowledgement

        ask = asked(NewAcknowledgement, model=model, acknowledged_by=person(by), **{field: id})
        respond(settings, "acknowledge", ask, as_json, "acknowledged")

    @group.command()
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
        """Say whether it was real. The model learns from that."""
        from siameseduo.console.api.asks import NewReview

        said = {"verdict": None if verdict == "none" else verdict, "label": label, "note": note}
        ask = asked(NewReview, model=model, labelled_by=person(by), **said, **{field: id})
        respond(settings, "review", ask, as_json, "sent the review of")

    @group.command()
    @with_settings
    def accept(
        settings: "Settings",
        id: Id,
        by: By = None,
        model: AnyModel = None,
        as_json: flags.Json = False,
    ) -> None:
        """Close it, and take what its signals now do as usual. `model undo` takes that back."""
        from siameseduo.console.api.asks import NewAcceptance

        ask = asked(NewAcceptance, model=model, accepted_by=person(by), **{field: id})
        respond(settings, "accept", ask, as_json, "accepted")


add_responses(commands, "id")


@commands.command()
@with_settings
def ignore(
    settings: "Settings",
    id: Id,
    signal: str,
    by: By = None,
    model: AnyModel = None,
    as_json: flags.Json = False,
) -> None:
    """Ignore one of an event's signals on its source from now on. Limits still hold."""
    from siameseduo.console.api import asks, events, sources

    with deployment(settings) as (view, labelling):
        event = events.show(view, asked(asks.AboutEvent, id=id, model=model))
        if signal not in event.can_ignore:
            others = ", ".join(event.can_ignore) or f"none, in a {event.type} event"
            raise InputError(
                f"{signal!r} cannot be ignored from this event, which offers: {others}"
            )
        about = {"model": event.model, "source": event.source, "labelled_by": person(by)}
        done = sources.ignore(view, labelling, asked(asks.NewIgnoring, signal=signal, **about))
    text = f"ignoring {shown(signal)} on {shown(event.source)}; `sources unignore` ends that"
    say(as_json, done.model_dump(), text)


def _what(event: dict[str, Any]) -> str:
    signals = ", ".join(([each["name"] for each in event["signals"]] or event["features"])[:3])
    label = event["label"] if event["label"] != event["type"] else None
    return ": ".join(filter(None, [event["type"], label or signals]))


def _state(event: dict[str, Any]) -> str:
    words = [event["reason"] if event["closed_at"] else "open"]
    words += [event[key]["what"] for key in ("acknowledged", "review") if event[key]]
    if event["updated_at"] and not event["closed_at"]:
        is_worse = event["needs_attention"] and words[1:]
        words.append("worse since" if is_worse else f"updated {minute(event['updated_at'])}")
    return ", ".join(words)
