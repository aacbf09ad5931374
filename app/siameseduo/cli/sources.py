"""`sources`: list, mute and retire them, or announce a change."""

from typing import TYPE_CHECKING, Annotated

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.output import columns, minute, say, shown
from siameseduo.cli.remote import AnyModel, By, Limit, asked, deployment, person

if TYPE_CHECKING:
    from siameseduo.settings import Settings

Pattern = Annotated[str, typer.Argument(help="A source; * is a wildcard.")]
Start = Annotated[
    str | None, typer.Option("--from", help="A time, or so long from now.  [default: now]")
]
Unknown = Annotated[bool, typer.Option("--unknown", help="Even if no source matches.")]
commands = typer.Typer(
    help="List, mute and retire sources, and announce changes.", rich_markup_mode=None
)


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="sources")


@commands.command("list")
@with_settings
def list_(
    settings: "Settings",
    pattern: Pattern = "*",
    model: AnyModel = None,
    limit: Limit = 100,
    as_json: flags.Json = False,
) -> None:
    """List the sources, the worst first, and the mutes that have yet to end."""
    from siameseduo.console.api import asks, sources

    ask = asked(asks.FleetSearch, source=pattern, model=model, limit=limit)
    with deployment(settings) as (view, _):
        found = sources.search(view, ask).model_dump()
    rows = [
        [s["model"], s["name"], s["state"], minute(s["since"]), minute(s["until"]), s["reason"]]
        for s in found["sources"]
    ]
    lines = (
        columns(["model", "source", "state", "since (UTC)", "until", "reason"], rows)
        if rows
        else ["no sources"]
    )
    lines += [f"and {more} more"] if (more := found["matching"] - len(rows)) else []
    mutes = [_mute_row(each) for each in found["mutes"]]
    lines += ["", *columns(["model", "mute", "from", "until", "by"], mutes)] if mutes else []
    if changes := [_change_row(each) for each in found["changes"]]:
        lines += ["", *columns(["model", "change", "from", "until", "by", "note"], changes)]
    say(as_json, found, *lines)


def _counted(sources: int) -> str:
    return f"{sources} source{'s' * (sources != 1)}"


def _change_row(change: dict[str, str]) -> list[str]:
    span = minute(change["change_from"]), minute(change["change_until"])
    told = change["labelled_by"] or "", change["note"] or ""
    return [change["model"], change["source"], *span, *told]


def _mute_row(mute: dict[str, str]) -> list[str]:
    span = minute(mute["muted_from"]), minute(mute["muted_until"])
    return [mute["model"], mute["source"], *span, mute["labelled_by"] or ""]


@commands.command()
@with_settings
def mute(
    settings: "Settings",
    pattern: Pattern,
    until: Annotated[str, typer.Option(help="A time, or so long after its start, such as 4h.")],
    start: Start = None,
    unknown: Unknown = False,
    by: By = None,
    model: flags.Model = "default",
    as_json: flags.Json = False,
) -> None:
    """Raise and learn nothing of these sources for a while.

    A mute of a time that has passed holds for the readings of that time which are yet to be read.
    """
    from siameseduo.console.api import asks, sources

    span = {"muted_from": start, "muted_until": until, "unknown": unknown}
    ask = asked(asks.NewMute, model=model, source=pattern, labelled_by=person(by), **span)
    with deployment(settings) as both:
        done = sources.mute(*both, ask)
    when = f"from {minute(done.muted_from)} until {minute(done.muted_until)} UTC"
    say(as_json, done.model_dump(), f"muted {_counted(done.matching)} {when}")


@commands.command()
@with_settings
def unmute(
    settings: "Settings",
    pattern: Pattern,
    start: Annotated[
        str | None, typer.Option("--from", help="End the one that is planned for this time.")
    ] = None,
    by: By = None,
    model: flags.Model = "default",
    as_json: flags.Json = False,
) -> None:
    """End the mute that is in force with this very pattern. Planned ones stay."""
    from siameseduo.console.api import asks, sources

    span = {"muted_from": start, "muted_until": None}
    ask = asked(asks.NewMute, model=model, source=pattern, labelled_by=person(by), **span)
    with deployment(settings) as both:
        say(as_json, sources.mute(*both, ask).model_dump(), f"unmuted {shown(pattern)}")


@commands.command("expect-change")
@with_settings
def expect_change(
    settings: "Settings",
    pattern: Pattern,
    until: Annotated[str, typer.Option(help="A time, or so long after its start.")] = "1h",
    start: Start = None,
    note: Annotated[str | None, typer.Option(help="What is changing.")] = None,
    cancel: Annotated[
        bool, typer.Option("--cancel", help="Call off the one in force now, or at --from.")
    ] = False,
    unknown: Unknown = False,
    by: By = None,
    model: flags.Model = "default",
    as_json: flags.Json = False,
) -> None:
    """Announce a deploy or an overhaul. The steps that it leaves are accepted, with no page."""
    from siameseduo.console.api import asks, sources

    span = {"change_from": start, "change_until": None if cancel else until, "unknown": unknown}
    about = {"model": model, "source": pattern, "note": note, "labelled_by": person(by)}
    with deployment(settings) as both:
        done = sources.expect_change(*both, asked(asks.NewChange, **about, **span))
    when = f"from {minute(done.change_from)} until {minute(done.change_until)} UTC"
    text = f"expecting a change in {_counted(done.matching)} {when}"
    say(
        as_json, done.model_dump(), f"called off the change in {shown(pattern)}" if cancel else text
    )


@commands.command()
@with_settings
def unignore(
    settings: "Settings",
    source: str,
    signal: str,
    by: By = None,
    model: flags.Model = "default",
    as_json: flags.Json = False,
) -> None:
    """Watch a signal again that was ignored from an event."""
    from siameseduo.console.api import asks, sources

    about = {"model": model, "source": source, "signal": signal, "labelled_by": person(by)}
    with deployment(settings) as both:
        done = sources.ignore(*both, asked(asks.NewIgnoring, ignored=False, **about))
    say(as_json, done.model_dump(), f"watching {shown(signal)} on {shown(source)} again")


@commands.command()
@with_settings
def retire(
    settings: "Settings",
    source: str,
    by: By = None,
    model: flags.Model = "default",
    as_json: flags.Json = False,
) -> None:
    """Close a source's events, and expect no more of it. If it sends again, it starts afresh."""
    from siameseduo.console.api import asks, sources

    ask = asked(asks.Retirement, model=model, source=source, retired_by=person(by))
    with deployment(settings) as both:
        say(as_json, sources.retire(*both, ask).model_dump(), f"retired {shown(source)}")
