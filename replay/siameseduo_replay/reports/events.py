"""What the reports of events share."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from siameseduo.messages.outputs import Event
from siameseduo_replay.reports.page import Block, HtmlTable, Row

_ROWS_SHOWN = 1000


def capped_table(header: Sequence[str], rows: Sequence[Row], if_empty: str) -> Block:
    caption = f"The first {_ROWS_SHOWN:,} of {len(rows):,}." if len(rows) > _ROWS_SHOWN else ""
    return HtmlTable(header, rows[:_ROWS_SHOWN], caption) if rows else if_empty


def clock(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}"


def spans(events: Sequence[Event], last: float) -> Iterator[tuple[Event, float]]:
    """Each opening, and when it closed."""
    closed = {event.id: event.timestamp for event in events if event.kind == "closed"}
    return ((event, closed.get(event.id, last)) for event in events if event.kind == "opened")
