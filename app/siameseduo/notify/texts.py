"""What a notification says."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import urlencode

from siameseduo.events.problems import Problem
from siameseduo.messages.outputs import Event
from siameseduo.notify.news import News
from siameseduo.times import format_time

_SIGNALS, _PROBLEMS, _LINE = 3, 20, 400
_SOURCES = 100  # of a problem, that a webhook is given
_STATES = {"frozen": "has stopped moving", "missing": "has stopped coming"}


class Report(NamedTuple):
    """A message that pages for nothing: a digest, or the summary of a first start."""

    kind: str
    title: str
    lines: list[str]
    url: str

    def body(self, room: int) -> str:
        """Write it for people, in at most `room` characters."""
        text = cut("\n".join(map(_inert, self.lines)), max(room - len(self.url) - 1, room // 2))
        return cut(f"{text}\n{self.url}", room)


def minute(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"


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
    since = f"since {minute(event.since)}"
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


def problem_message(news: News, console_url: str) -> dict[str, Any]:
    """Describe a problem for a webhook."""
    problem = news.problem
    return {
        "id": problem.id,
        "model": news.model,
        "kind": news.kind,
        "title": problem.title,
        "severity": problem.severity,
        "since": format_time(problem.since),
        "source_count": len(problem.sources),
        "sources": problem.sources[:_SOURCES],
        "origin": problem.sources[0] if problem.has_origin else None,
        "url": link(_lead(problem), console_url),
    }


def latest_news(news: Sequence[News]) -> list[News]:
    """Keep one item for each problem, the critical first and the closed last."""
    found: dict[tuple[str, str], News] = {}
    for each in news:
        is_first = found.get(key := (each.model, each.problem.id), each).is_first
        kind = "opened" if is_first and each.kind == "updated" else each.kind
        found[key] = each._replace(kind=kind, is_first=is_first)
    return sorted(
        found.values(), key=lambda n: (n.kind == "closed", n.problem.severity != "critical")
    )


def title(news: Sequence[News]) -> str:
    """Write the title of a message for people, from `latest_news`."""
    if len(news) == 1:
        return _inert(_lines(news[0])[0])
    counts = " and ".join(f"{n} {kind}" for kind, n in Counter(n.kind for n in news).items())
    critical = sum(each.problem.severity == "critical" and each.kind != "closed" for each in news)
    return f"{len(news)} problems: {counts}" + f"; {critical} critical" * bool(critical)


def body(news: Sequence[News], console_url: str, room: int) -> str:
    """Write a message for people in at most `room` characters, from `latest_news`.

    It details as many problems as fit, and names the likeliest origin of each of the rest.
    """
    paragraphs = [
        "\n".join([*map(_inert, _lines(each)), link(_lead(each.problem), console_url)])
        for each in news[:_PROBLEMS]
    ]
    while True:
        more = [each.problem.sources[0] for each in news[len(paragraphs) :]]
        rest = [_inert(f"And {len(more)} more: {', '.join(more)}")] if more else []
        text = "\n\n".join(paragraphs + rest)
        if len(text) <= room or len(paragraphs) == 1:
            return cut(text, room)
        paragraphs.pop()


def cut(text: str, length: int) -> str:
    """Shorten a text to at most `length` characters, and show that it was cut."""
    return text if len(text) <= length else f"{text[: max(length - 1, 0)]}…"


def _lead(problem: Problem) -> Event:
    """Pick the event of the likeliest origin."""
    return next(each.event for each in problem.events if each.event.source == problem.sources[0])


def _lines(news: News) -> list[str]:
    """Give a problem's headline, and what is wrong unless people have heard that and it is over."""
    problem, lead = news.problem, _lead(news.problem)
    reasons = Counter(each.reason for each in problem.events if each.reason)
    reason = ", ".join(name for name, _ in reasons.most_common(3))
    has_details = news.is_first or news.kind != "closed"
    if len(problem.events) == 1:
        return [
            headline(replace(lead, kind=news.kind, reason=reason)),
            *details(lead) * has_details,
        ]
    what = {"opened": "", "updated": ", has got worse", "closed": f", has closed: {reason}"}
    critical = "critical: " * (problem.severity == "critical")
    lines = [f"{critical}{problem.title}, since {minute(problem.since)}{what[news.kind]}"]
    if not has_details:
        return lines
    if not problem.has_origin:
        lines.append(f"No source stands out. For example, {lead.source}:")
    elif why := problem.origins[0].reason:
        lines.append(f"Look first at {lead.source}: {why}")
    lines += details(lead)
    lines += [f"Announced: {each.note or each.pattern}" for each in problem.changes[:2]]
    return lines + [f"Sources: {', '.join(problem.sources)}"] * (len(problem.sources) > 1)


def _inert(text: str) -> str:
    """Make one line, in which a name can mention nobody and make no link of its own words."""
    plain = "".join(letter if letter.isprintable() else " " for letter in text)
    for opener in "@<]":
        plain = plain.replace(opener, f"{opener}\N{ZERO WIDTH SPACE}")
    return cut(plain, _LINE)
