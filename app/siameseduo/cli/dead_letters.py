"""`dead-letters list` and `dead-letters resend`."""

import json
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from siameseduo.cli import flags
from siameseduo.cli.inspect import cause_lines, without_warnings
from siameseduo.errors import BrokerError

if TYPE_CHECKING:
    from siameseduo.kafka.resending import Letter
    from siameseduo.messages.records import Refusal

Cause = Annotated[str, typer.Option(help="Only those whose cause contains this text.")]

_SHOWN_BYTES = 200


def register(app: typer.Typer) -> None:
    letters = typer.Typer(help="List refused messages, and send them again.", rich_markup_mode=None)
    letters.command("list")(list_letters)
    letters.command()(resend)
    app.add_typer(letters, name="dead-letters")


def list_letters(
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    cause: Cause = "",
    limit: Annotated[int, typer.Option(min=0, help="How many to show in full.")] = 10,
    as_json: flags.Json = False,
) -> None:
    """Count the dead letters that wait, by cause, and show the last few."""
    from siameseduo.kafka.clients import connect
    from siameseduo.kafka.resending import waiting_letters
    from siameseduo.messages.records import origin
    from siameseduo.model.inspection import by_cause
    from siameseduo.settings import load_settings

    settings = load_settings(config, broker=broker, name=name)
    connect(settings)
    last: deque[Letter] = deque(maxlen=limit)

    def refusals() -> Iterator["Refusal"]:
        for letter in waiting_letters(settings):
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
    if as_json:
        count = sum(group["count"] for group in causes)
        print(json.dumps({"waiting": count, "causes": causes, "letters": shown}))
    else:
        print(*cause_lines("waiting", causes), sep="\n")
        for each in shown:
            print(f"{each['origin']}  {each['cause']!r}\n  {each['value']!r}")


@without_warnings()
def resend(
    broker: flags.Broker = None,
    config: flags.Config = None,
    name: flags.Name = None,
    cause: Cause = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and send nothing.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Send the dead letters that these settings accept back to their topics, once."""
    from siameseduo.kafka import resending
    from siameseduo.kafka.clients import connect
    from siameseduo.kafka.input import stored_schemas
    from siameseduo.messages.records import UnavailableError
    from siameseduo.model.inspection import by_cause
    from siameseduo.settings import load_settings

    settings = load_settings(config, broker=broker, name=name)
    checker = resending.Checker(settings, stored_schemas(connect(settings), settings))
    chosen: set[tuple[int, int]] = set()

    def refusals() -> Iterator["Refusal"]:
        for letter in resending.waiting_letters(settings):
            if cause not in letter.cause:
                continue
            if still := checker.cause(letter):
                yield letter.original, still
            else:
                chosen.add((letter.stored.partition, letter.stored.offset))

    try:
        refused = by_cause(refusals())
    except UnavailableError as error:
        raise BrokerError(str(error)) from error
    if not dry_run:
        resending.resend(settings, chosen)
    if as_json:
        print(
            json.dumps(
                {
                    "sent": 0 if dry_run else len(chosen),
                    "accepted": len(chosen),
                    "refusals": refused,
                }
            )
        )
    else:
        print(f"{'would send' if dry_run else 'sent'}: {len(chosen)}")
        print(*cause_lines("still refused", refused), sep="\n")
