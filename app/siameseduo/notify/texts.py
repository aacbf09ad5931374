"""What a notification says."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlencode

from siameseduo.messages.outputs import Event

_SIGNALS, _EVENTS, _LINE = 3, 20, 400
_STATES = {"frozen": "has stopped moving", "missing": "has stopped coming"}


def link(event: Event, console_url: str) -> str:
    """Give the address of an event's page in the console."""
    address = urlencode({"page": "event", "model": event.model, "id": event.id})
    return f"{console_url.rstrip('/')}/#{address}"


def headline(event: Event) -> str:
    """Say in one line where the trouble is, what kind it is, and since when.

    >>> event = Event("id", "pumps", "pump-7", "opened", "fault", "leak", 0, 60, [])
    >>> headline(event)
    'pump-7: fault (leak) since 1970-01-01 00:00 UTC'
    >>> headline(replace(event, kind="updated", severity="critical"))
    'pump-7: critical fault (leak) since 1970-01-01 00:00 UTC, updated'
    """
    what = f"{'critical ' * (event.severity == 'critical')}{event.type}"
    name = f" ({event.label})" if event.label not in (None, event.type) else ""
    since = f"since {datetime.fromtimestamp(event.since, UTC):%Y-%m-%d %H:%M} UTC"
    news = {"opened": "", "updated": ", updated", "closed": f", has closed: {event.reason}"}
    return f"{event.source or event.model}: {what}{name} {since}{news[event.kind]}"


def details(event: Event) -> list[str]:
    """Give a line for each of the first few signals, and the note from a like event's review."""
    if event.features and event.type in _STATES:
        lines = [f"{name} {_STATES[event.type]}" for name in event.features]
    else:
        lines = [signal.text() for signal in event.signals]
    if more := len(lines[_SIGNALS:]):
        lines[_SIGNALS:] = [f"and {more} more signal{'s' * (more > 1)}"]
    return [*lines, f"Last time: {event.note}"] if event.note else lines


def latest(events: Sequence[Event]) -> list[Event]:
    """Keep the last message of each event."""
    return list({(event.model, event.id): event for event in events}.values())


def summary(events: Sequence[Event]) -> str:
    """Sum a message up in one line."""
    if len(events) == 1:
        return headline(events[0])
    kinds = Counter(event.kind for event in events)
    sources = len({(event.model, event.source) for event in events})
    counts = " and ".join(f"{count} {kind}" for kind, count in kinds.items())
    critical = sum(e.severity == "critical" and e.kind != "closed" for e in latest(events))
    worst = f"; {critical} critical" * bool(critical)
    return f"Events on {sources} source{'s' * (sources != 1)}: {counts}{worst}"


def title(events: Sequence[Event]) -> str:
    """Write the title of a message for people."""
    return _inert(summary(_news(events)))


def body(events: Sequence[Event], console_url: str, room: int) -> str:
    """Write a message for people in at most `room` characters.

    It details as many events as fit, the critical first and the closed last, and names the rest.
    """
    news = sorted(_news(events), key=lambda e: (e.kind == "closed", e.severity != "critical"))
    paragraphs = [_paragraph(event, console_url) for event in news[:_EVENTS]]
    while True:
        more = [event.source for event in news[len(paragraphs) :]]
        rest = [_inert(f"And {len(more)} more: {', '.join(more)}")] if more else []
        text = "\n\n".join(paragraphs + rest)
        if len(text) <= room or len(paragraphs) == 1:
            return cut(text, room)
        paragraphs.pop()


def cut(text: str, length: int) -> str:
    """Shorten a text to at most `length` characters, and show that it was cut."""
    return text if len(text) <= length else f"{text[: max(length - 1, 0)]}…"


def _news(events: Sequence[Event]) -> list[Event]:
    """Fold each update into the message before it, so that nobody reads of an event twice."""
    news: dict[tuple[str, str, bool], Event] = {}
    for event in events:
        key = event.model, event.id, event.kind == "closed"
        news[key] = replace(event, kind=news.get(key, event).kind)
    return list(news.values())


def _paragraph(event: Event, console_url: str) -> str:
    lines = [headline(event), *details(event) * (event.kind != "closed")]
    return "\n".join([*map(_inert, lines), link(event, console_url)])


def _inert(text: str) -> str:
    """Make one line, in which a name can mention nobody and make no link of its own words."""
    plain = "".join(letter if letter.isprintable() else " " for letter in text)
    for opener in "@<]":
        plain = plain.replace(opener, f"{opener}\N{ZERO WIDTH SPACE}")
    return cut(plain, _LINE)
