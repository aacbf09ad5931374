"""`model history`, `undo`, `versions` and `rollback`."""

import shlex
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.model import Actor, ModelName, commands, models_of, skipped_lines
from siameseduo.cli.output import columns, indented, minute, say, shown
from siameseduo.cli.remote import Limit, asked

if TYPE_CHECKING:
    from siameseduo.kafka.models.revisions import Revised
    from siameseduo.model.change_log import LogEntry
    from siameseduo.settings import Settings

_MOMENT = "A time with its zone, or so long ago, such as 4h."
Until = Annotated[str | None, typer.Option(metavar="TIME", help=_MOMENT)]


def register(app: typer.Typer) -> None:
    for command in (history, undo, versions, rollback):
        commands.command()(command)


@with_settings
def history(
    settings: "Settings",
    model: ModelName,
    by: Annotated[str | None, typer.Option(metavar="PERSON", help="Only this person's.")] = None,
    since: Until = None,
    until: Until = None,
    kind: Annotated[
        str | None, typer.Option(help="Such as label, range, review, mute or command.")
    ] = None,
    search: Annotated[str, typer.Option(help="Words to find in its subject or values.")] = "",
    limit: Limit = 100,
    as_json: flags.Json = False,
) -> None:
    """List who changed what, when, and what it was before. The newest come first."""
    from siameseduo.console.api import asks
    from siameseduo.console.api.history import matching

    filters = {"by": by, "since": since, "until": until, "kind": kind, "search": search}
    ask = asked(asks.HistorySearch, model=model, limit=limit, **filters)
    found = matching(models_of(settings).history(model), ask).model_dump()
    more = (
        [f"and {left} more: see --limit"]
        if (left := found["matching"] - len(found["entries"]))
        else []
    )
    say(as_json, found, *(_table(found["entries"]) if found["entries"] else ["nothing"]), *more)


def _table(entries: Sequence[dict[str, Any]]) -> list[str]:
    def row(each: dict[str, Any]) -> list[str]:
        value = (each["value"] or "") + " (undone)" * each.get("undone", False)
        about = each["at"][:19] + "Z", each["by"] or "", each["kind"]
        of = f"problem {each['subject']}, {each['events']} events" if each["events"] else None
        return [*about, of or each["subject"], value, each["before"] or ""]

    return columns(["when", "who", "what", "of", "value", "before"], list(map(row, entries)))


@with_settings
def undo(
    settings: "Settings",
    model: ModelName,
    by: Annotated[str, typer.Option(metavar="PERSON", help='Whose; "" for those with no name.')],
    since: Annotated[str, typer.Option(metavar="TIME", help=_MOMENT)],
    until: Until = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List them, and change nothing.")
    ] = False,
    actor: Actor = None,
    as_json: flags.Json = False,
) -> None:
    """Take back a person's changes, restore what they replaced, and unlearn them."""
    from siameseduo.kafka.models.revisions import Revisions
    from siameseduo.model.change_log import Selection
    from siameseduo.times import format_time, parse_moment

    now, store = time.time(), models_of(settings, actor).store
    end = parse_moment(until, "--until", now, ago=True) if until else None
    selection = Selection(by, parse_moment(since, "--since", now, ago=True), end)
    done = Revisions(store, model).undo(selection, dry_run)
    lines = []
    changes = {"taken_back": done.undone.taken_back, "brought_back": done.undone.brought_back}
    for title, entries in zip(("take back", "bring back"), changes.values(), strict=True):
        if entries:
            verb = (
                f"would {title}"
                if dry_run
                else title.replace("take", "took").replace("bring", "brought")
            )
            lines += [
                f"{verb} {_counted(entries)}",
                *indented(_table(_shown(entries))),
            ]
    lines = [
        *(lines or [f"nothing to undo by {by!r} in that time: see `siameseduo model history`"]),
        *_fate(done),
    ]
    again = None
    if done.at:
        span = "--since", format_time(done.at - 0.001), "--until", format_time(done.at + 0.001)
        again = shlex.join(["siameseduo", "model", "undo", model, "--by", store.by or "", *span])
        lines.append(f"to undo this: {again}")
    facts = {name: _shown(entries) for name, entries in changes.items()}
    say(as_json, facts | _facts(model, done) | {"dry_run": dry_run, "to_undo": again}, *lines)


def _shown(entries: Sequence["LogEntry"]) -> list[dict[str, Any]]:
    from siameseduo.model.changes.history import action_shown, actions_in

    return list(map(action_shown, actions_in(entries)))


def _counted(entries: Sequence["LogEntry"]) -> str:
    actions = _shown(entries)
    kinds = Counter("undo" if e["kind"] == "command" or e["of"] else e["kind"] for e in actions)
    return ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in kinds.items())


def _fate(done: "Revised") -> Iterator[str]:
    if left := done.undone.left:
        yield "left as it is:"
        yield from indented([f"{each.kind} {shown(each.subject)}: {why}" for each, why in left])
    yield from skipped_lines(done.skipped)


def _facts(model: str, done: "Revised") -> dict[str, Any]:
    left = done.undone.left
    about = {"model": model, "learned": done.learned, "skipped": done.skipped}
    return about | {"left": [_shown([each])[0] | {"cause": why} for each, why in left]}


@with_settings
def versions(settings: "Settings", model: ModelName, as_json: flags.Json = False) -> None:
    """List the versions that `rollback` can return to."""
    from msgspec import structs

    from siameseduo.kafka.models.revisions import Revisions
    from siameseduo.times import format_time

    kept = reversed(Revisions(models_of(settings).store, model).versions())
    found = [structs.asdict(each) | {"at": format_time(each.at)} for each in kept]
    rows = [
        [e["number"], minute(e["at"]), e["cause"], e["by"] or "", e["method"], e["classes"]]
        for e in found
    ]
    lines = columns(["version", "kept (UTC)", "cause", "by", "method", "classes"], rows)
    say(as_json, {"versions": found}, *lines if found else ["none yet"])


@with_settings
def rollback(
    settings: "Settings",
    model: ModelName,
    to: Annotated[
        int | None, typer.Option(metavar="VERSION", help="By default, the last kept.")
    ] = None,
    labels: Annotated[
        Literal["keep", "withdraw"],
        typer.Option(help="What becomes of the labels, ranges and reviews given since."),
    ] = "keep",
    actor: Actor = None,
    as_json: flags.Json = False,
) -> None:
    """Return to a kept version. Predictions go on, and open events and questions stay."""
    from siameseduo.kafka.models.revisions import Revisions

    revisions = Revisions(models_of(settings, actor).store, model)
    version, done = revisions.rollback(to, withdraw=labels == "withdraw")
    withdrawn = done.undone.taken_back
    fate = f"it has also learned the {done.learned} examples given since; see --labels withdraw"
    if withdrawn:
        fate = (
            f"withdrew what was given since: {_counted(withdrawn)}; `model undo` brings that back"
        )
    lines = [f"{shown(model)} is back at version {version.number}"]
    lines += [
        fate if withdrawn or done.learned else "no example has been given since",
        *_fate(done),
    ]
    facts = _facts(model, done) | {"version": version.number, "withdrawn": len(withdrawn)}
    say(as_json, facts, *lines)
