"""`problems`: the events that have one cause, and one response for all of them."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from siameseduo.cli import flags
from siameseduo.cli.events import Id, add_responses, event_table
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.output import columns, minute, say, shown
from siameseduo.cli.remote import AnyModel, By, Limit, asked, deployment, person

if TYPE_CHECKING:
    from siameseduo.settings import Settings

_ORIGINS, _SIGNALS = 5, 3
commands = typer.Typer(
    help="List problems, and respond to all of one's events at once.", rich_markup_mode=None
)


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="problems")


@commands.command("list")
@with_settings
def list_(
    settings: "Settings",
    model: AnyModel = None,
    source: Annotated[str | None, typer.Option(help="Only this source's; * is a wildcard.")] = None,
    since: Annotated[str | None, typer.Option(help="A time, or so long ago, such as 7d.")] = None,
    open_: Annotated[bool, typer.Option("--open", help="Only those that are open.")] = False,
    limit: Limit = 100,
    as_json: flags.Json = False,
) -> None:
    """List problems, the open ones first."""
    from siameseduo.console.api import asks, problems

    ask = asked(
        asks.ProblemSearch, model=model, source=source, since=since, open=open_, limit=limit
    )
    with deployment(settings) as (view, _):
        found = problems.search(view, ask).model_dump()
    rows = [
        [p["id"], p["model"], p["severity"], p["title"], minute(p["since"]), _state(p)]
        for p in found["problems"]
    ]
    lines = columns(["id", "model", "severity", "problem", "since (UTC)", "state"], rows)
    more = [f"and {left} more: see --limit"] if (left := found["matching"] - len(rows)) else []
    say(as_json, found, *(lines if rows else ["no problems"]), *more)


@commands.command()
@with_settings
def show(settings: "Settings", id: Id, model: AnyModel = None, as_json: flags.Json = False) -> None:
    """Show where a problem likeliest began, and its events. ID may be that of one of them."""
    from siameseduo.console.api import asks, problems

    with deployment(settings) as (view, _):
        found = problems.show(view, asked(asks.AboutEvent, id=id, model=model)).model_dump()
    lines = [
        shown(found["title"]),
        f"{found['id']}, {found['severity']}, since {minute(found['since'])} UTC, {_state(found)}",
    ]
    for change in found["changes"]:
        told = filter(None, [change["source"], minute(change["change_from"]), change["note"]])
        lines.append(shown(f"announced near its start: {', '.join(told)}"))
    origins = [
        [each["source"], "; ".join(each["signals"][:_SIGNALS]), each["reason"]]
        for each in found["origins"][:_ORIGINS]
    ]
    lines += ["", "the likeliest origin first:" if found["has_origin"] else "no source stands out:"]
    lines += [*columns(["source", "signals", "why"], origins), ""]
    say(as_json, found, *lines, *event_table(found["events"], 0, ""))


add_responses(commands, "problem")


@commands.command()
@with_settings
def split(
    settings: "Settings",
    id: Id,
    leaving: Annotated[list[str], typer.Argument(metavar="EVENT_OR_SOURCE...")],
    by: By = None,
    model: AnyModel = None,
    as_json: flags.Json = False,
) -> None:
    """Put some of a problem's events in a new one, since they have another cause."""
    from siameseduo.console.api import asks, problems

    ask = asked(asks.NewSplit, problem=id, split=leaving, model=model, labelled_by=person(by))
    with deployment(settings) as both:
        done = problems.regroup(*both, ask)
    say(as_json, done.model_dump(), f"those are now problem {done.id}")


@commands.command()
@with_settings
def merge(
    settings: "Settings",
    id: Id,
    other: str,
    by: By = None,
    model: AnyModel = None,
    as_json: flags.Json = False,
) -> None:
    """Put the other problem's events in this one, since they have the same cause."""
    from siameseduo.console.api import asks, problems

    ask = asked(asks.NewMerge, problem=id, merge=other, model=model, labelled_by=person(by))
    with deployment(settings) as both:
        done = problems.regroup(*both, ask)
    say(as_json, done.model_dump(), f"both are now problem {done.id}")


def _state(problem: dict[str, Any]) -> str:
    said = [problem[key]["what"] for key in ("acknowledged", "review") if problem[key]]
    worse = ["worse since"] if said and problem["needs_attention"] else []
    return ", ".join(["closed" if problem["closed_at"] else "open", *said, *worse])
