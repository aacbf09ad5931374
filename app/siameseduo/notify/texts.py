"""What a notification says."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import urlencode

from siameseduo.messages.outputs import Event

_SIGNALS, _EVENTS, _LENGTH = 3, 20, 400


def link(event: Event, console_url: str) -> str:
    address = urlencode({"page": "event", "model": event.model, "id": event.id})
    return f"{console_url.rstrip('/')}/#{address}"


def headline(event: Event) -> str:
    """
    >>> headline(Event("id", "pumps", "pump-7", "opened", "fault", "leak", 0, 60, []))
    'pump-7: fault (leak) since 1970-01-01 00:00 UTC'
    """
    name = f" ({event.label})" if event.label not in (None, event.type) else ""
    since = f"since {datetime.fromtimestamp(event.since, UTC):%Y-%m-%d %H:%M} UTC"
    closed = f", has closed: {event.reason}" if event.kind == "closed" else ""
    return f"{event.source or event.model}: {event.type}{name} {since}{closed}"


def details(event: Event) -> list[str]:
    lines = [signal.text() for signal in event.signals[:_SIGNALS]]
    lines += [f"{name} has stopped moving" for name in event.features[:_SIGNALS]]
    return [*lines, f"Last time: {event.note}"] if event.note else lines


def summary(events: Sequence[Event]) -> str:
    if len(events) == 1:
        return headline(events[0])
    kinds = Counter(event.kind for event in events)
    sources = len({(event.model, event.source) for event in events})
    counts = " and ".join(f"{count} {kind}" for kind, count in kinds.items())
    return f"Events on {sources} source{'s' * (sources != 1)}: {counts}"


def for_people(events: Sequence[Event], console_url: str) -> tuple[str, str]:
    """A title and a body. Openings come first, since a long one is cut."""
    ordered, paragraphs = sorted(events, key=lambda event: event.kind == "closed"), []
    for event in ordered[:_EVENTS]:
        lines = [headline(event), *details(event) * (event.kind == "opened")]
        paragraphs.append("\n".join([*map(_inert, lines), link(event, console_url)]))
    if more := ordered[_EVENTS:]:
        paragraphs.append(_inert(f"And {len(more)} more: {', '.join(e.source for e in more)}"))
    return _inert(summary(events)), "\n\n".join(paragraphs)


def _inert(text: str) -> str:
    """One line, in which a name can mention nobody and make no link of its own words."""
    plain = "".join(letter if letter.isprintable() else " " for letter in text)
    for opener in "@<]":
        plain = plain.replace(opener, f"{opener}\N{ZERO WIDTH SPACE}")
    return plain if len(plain) <= _LENGTH else f"{plain[:_LENGTH]}…"
