"""The fleet as a whole: how much of it is watched, and a map of its sources against time."""

import re
import time
from collections import Counter, defaultdict
from math import ceil, floor

from siameseduo.console.api import asks, replies
from siameseduo.console.state.view import View
from siameseduo.events.kept import KeptEvent
from siameseduo.events.mutes import Mutes
from siameseduo.events.status import STATES
from siameseduo.events.updates import FEED
from siameseduo.names import matches
from siameseduo.times import DAY, format_time

_ROWS, _CELLS = 30, 144
# A cell's letters, the mildest first: not yet heard from, quiet, muted, notice, silent, warning
# and critical.
_LETTERS = " .mnswc"
_QUIET = _LETTERS.index(".")
_LIVE = 2 * DAY  # a fleet whose time is further behind than this is a replay


def coverage(view: View, ask: asks.AnyModel) -> replies.Coverage:
    models, now = view.chosen(ask.model), time.time()
    statuses = [each for model in models for each in view.statuses(model, now).values()]
    ends = [each.until for each in statuses if each.state == "warming up" and each.until]
    events = [kept for model in models for kept in view.kept(model).values() if kept.closed is None]
    raised = [kept for kept in events if not kept.is_notice]
    return replies.Coverage(
        states=dict.fromkeys(map(str, STATES), 0) | Counter(str(each.state) for each in statuses),
        warm_at=format_time(max(ends)) if ends else None,
        open_problems=len({(k.event.model, k.event.problem) for k in raised}),
        unacknowledged=len({(k.event.model, k.event.problem) for k in raised if k.needs_attention}),
        open_notices=len(events) - len(raised),
    )


def fleet_map(view: View, ask: asks.MapSearch) -> replies.FleetMap:
    """The sources that had most trouble in the span get a row each, and the rest share one."""
    now, models = time.time(), view.chosen(ask.model)
    latest = max((r.time for m in models for r in view.sources(m).values()), default=now)
    present = now if abs(now - latest) < _LIVE else latest + DAY / 24
    start, end = ask.span(present)
    end = min(end, max(present, start + 60))
    start = start if ask.since else end - DAY
    rows: dict[tuple[str, str], bytearray] = {}
    for model in models:
        events, records = defaultdict[str, list[KeptEvent]](list), view.sources(model)
        mutes = view.mutes(model).during(start, end)
        for kept in view.kept(model).values():
            events[kept.event.source].append(kept)
        for name, status in view.statuses(model, now).items():
            if name in records and ask.state in (None, status.state) and ask.finds(name):
                first = records[name].first_time
                own = events[name] + events[FEED]
                rows[model, name] = _cells(name, first, own, mutes, start, end)
    by_trouble = sorted(rows, key=lambda key: (-max(rows[key]), -sum(rows[key]), key))
    # Where not all fit, one that had nothing gets no row.
    shown = [key for key in by_trouble[:_ROWS] if len(rows) <= _ROWS or max(rows[key]) > _QUIET]
    others = {bytes(rows[key]) for key in by_trouble[len(shown) :]}
    return replies.FleetMap(
        start=format_time(start),
        end=format_time(end),
        rows=[
            replies.MapRow(model=model, source=name, cells=_letters(rows[model, name]))
            for model, name in sorted(shown, key=_as_people_count)
        ],
        others=len(rows) - len(shown),
        worst_of_others=_letters(bytearray(map(max, zip(*others, strict=True)))),
    )


def _cells(
    name: str, first: float | None, events: list[KeptEvent], mutes: Mutes, start: float, end: float
) -> bytearray:
    """Each is the place among the letters of the worst that the source had in its time."""
    spans = [(".", start if first is None else first, end)]
    spans += [
        ("m", m.start, m.end) for m in mutes.all if not m.is_change and matches(name, m.pattern)
    ]
    for kept in events:
        is_silent = kept.event.type == "silent" and not kept.is_notice
        letter = "s" if is_silent else kept.event.severity[0]
        if kept.verdict != "false":
            spans.append((letter, kept.event.since, end if kept.closed is None else kept.closed))
    cells, scale = bytearray(_CELLS), _CELLS / (end - start)
    for letter, since, until in sorted(spans, key=lambda span: _LETTERS.index(span[0])):
        if since <= end and until >= start:
            low = min(floor((max(since, start) - start) * scale), _CELLS - 1)
            high = min(max(ceil((min(until, end) - start) * scale), low + 1), _CELLS)
            cells[low:high] = bytes([_LETTERS.index(letter)]) * (high - low)
    return cells


def _as_people_count(key: tuple[str, str]) -> tuple[str, str]:
    """So that db-2 comes before db-10."""
    return key[0], re.sub(r"\d+", lambda digits: digits[0].zfill(12), key[1].casefold())


def _letters(cells: bytearray) -> str:
    return "".join(_LETTERS[each] for each in cells)
