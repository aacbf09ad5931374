"""What a source is called in lists and metrics, and since when."""

from typing import Literal, NamedTuple, get_args

from siameseduo.events.mutes import Mutes
from siameseduo.events.updates import SourceRecord
from siameseduo.names import matches

# The one that needs attention most comes first.
SourceState = Literal[
    "in an event", "silent", "unchecked", "notice", "warming up", "muted", "healthy"
]
STATES: tuple[SourceState, ...] = get_args(SourceState)


class Status(NamedTuple):
    state: SourceState
    since: float | None = None
    until: float | None = None


def status_of(
    name: str,
    record: SourceRecord,
    mutes: Mutes,
    now: float,
    warming: Status | None,
    unchecked: Status | None,
) -> Status:
    """A source is healthy only if it was heard from on time, is warm, and has no open event.

    `unchecked` is given if nothing would notice its silence or its anomalies.
    """
    if mutes.cover(name, now):
        own = (
            m for m in mutes.during(now, now).all if matches(name, m.pattern) and not m.is_change
        )
        return Status("muted", min(mute.start for mute in own), mutes.last_end(name, now, now))
    if silence := record.events.get("silent"):
        return Status("silent", silence.since)
    if record.raised:
        return Status("in an event", min(event.since for event in record.raised))
    if record.events and not (unchecked or warming):
        return Status("notice", min(event.since for event in record.events.values()))
    return unchecked or warming or Status("healthy")
