"""`dead-letters`: lists the messages that workers refused, and has them tried again."""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from siameseduo.cli import flags
from siameseduo.cli.gathering import with_settings
from siameseduo.cli.output import cause_lines, say, without_warnings

if TYPE_CHECKING:
    from siameseduo.kafka.cluster.dead_letters import Letter
    from siameseduo.messages.records import Refusal
    from siameseduo.settings import Settings

Cause = Annotated[str, typer.Option(help="Only those whose cause contains this text.")]

_SHOWN_BYTES = 200


def register(app: typer.Typer) -> None:
    letters = typer.Typer(help="List refused messages, and send them again.", rich_markup_mode=None)
    letters.command("list")(list_letters)
    letters.command()(resend)
    app.add_typer(letters, name="dead-letters")


@with_settings
def list_letters(
    settings: "Settings",
    cause: Cause = "",
    limit: Annotated[int, typer.Option(min=0, help="How many to show in full.")] = 10,
    as_json: flags.Json = False,
) -> None:
    """Count the dead letters that wait, by cause, and show the last few."""
    from siameseduo.kafka.cluster.clients import connect
    from siameseduo.kafka.cluster.resending import waiting_letters
    from siameseduo.kafka.state.resent import resent_until
    from siameseduo.messages.records import by_cause, origin

    done = resent_until(connect(settings), settings)
    last: deque[Letter] = deque(maxlen=limit)

    def refusals() -> Iterator["Refusal"]:
        for letter in waiting_letters(settings, done):
            if cause in letter.cause:
                last.append(letter)
                yield letter.original, letter.cause

    causes = by_cause(refusals())
    shown = [
        {
            "origin": origin(letter.original),
            "cause": letter.cause,
            "value": (letter.original.value or b"")[:_SHOWN_BYTES].decode(
                errors="backslashreplace"
            ),
        }
        for letter in last
    ]
    facts = {"waiting": sum(group["count"] for group in causes), "causes": causes, "letters": shown}
    lines = [f"{each['origin']}  {each['cause']!r}\n  {each['value']!r}" for each in shown]
    say(as_json, facts, *cause_lines("waiting", causes), *lines)


@with_settings
@without_warnings()
def resend(
    settings: "Settings",
    cause: Cause = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and send nothing.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Have the workers try again, once, the dead letters that these settings accept."""
    from siameseduo.kafka.cluster import resending
    from siameseduo.kafka.cluster.clients import connect
    from siameseduo.kafka.state.resent import resent_until, store_resent
    from siameseduo.kafka.state.stored import stored_schemas
    from siameseduo.messages.records import by_cause

    checker = resending.Checker(settings, stored_schemas(admin := connect(settings), settings))
    done = resent_until(admin, settings)
    chosen: set[tuple[int, int]] = set()

    def refusals() -> Iterator["Refusal"]:
        for letter in resending.waiting_letters(settings, done):
            if cause not in letter.cause:
                continue
            if still := checker.cause(letter):
                yield letter.original, still
            else:
                chosen.add((letter.stored.partition, letter.stored.offset))

    refused = by_cause(refusals())
    if chosen and not dry_run:
        store_resent(admin, settings, resending.resend(settings, chosen, done))
    facts = {"sent": 0 if dry_run else len(chosen), "accepted": len(chosen), "refusals": refused}
    sent = f"{'would send' if dry_run else 'sent'}: {len(chosen)}"
    say(as_json, facts, sent, *cause_lines("still refused", refused))
