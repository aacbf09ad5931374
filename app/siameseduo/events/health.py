"""Ranks sources by how much they need attention, with the reason in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp

from siameseduo.checks.drift.peers import STANDS_OUT, Difference
from siameseduo.events.severity import rank
from siameseduo.events.status import STATES, SourceState, Status
from siameseduo.events.updates import SourceRecord
from siameseduo.messages.outputs import Event, Signal
from siameseduo.times import DAY

_NAMED = 3  # signals in a reason
_SCORES = {"critical": 4.0, "warning": 3.0, "notice": 1.0}
_UNLIKE, _UNCHECKED, _UNKNOWN = 2.0, 1.0, 0.5


@dataclass(frozen=True)
class Health:
    """How one source stands.

    The score is from 4 for a critical event, from 3 for a warning, from 2 for a source that is
    worse than its peers, from 1 for a notice, and under 1 otherwise. Its fraction breaks ties.
    """

    source: str
    score: float
    signals: tuple[Signal, ...]  # the worst first
    reason: str
    state: SourceState
    since: float | None = None  # when that state began, and when it will end
    until: float | None = None


def ranking(
    statuses: Mapping[str, Status],
    records: Mapping[str, SourceRecord],
    differences: Mapping[str, Difference],
) -> list[Health]:
    """Each source that has a status, the worst first.

    >>> unlike = Difference(9, (Signal("vibration", 3, 2, 1.9, 2.1, peers=11),))
    >>> statuses = dict.fromkeys("ab", Status("healthy"))
    >>> ranking(statuses, dict.fromkeys("ab", SourceRecord(0)), {"b": unlike})[0].reason
    'vibration is 3, where 11 like sources have 1.9 to 2.1'
    """
    found = [
        _health(name, status, records[name], differences.get(name))
        for name, status in statuses.items()
        if name in records
    ]
    return sorted(found, key=lambda each: (-each.score, STATES.index(each.state), each.source))


def _health(name: str, status: Status, record: SourceRecord, unlike: Difference | None) -> Health:
    if status.state == "muted":
        return Health(name, _UNKNOWN, (), "", *status)
    events = sorted(record.events.values(), key=lambda event: -rank(event.severity))
    causes = [(_score(e, record.time), _signals(e), _words(e)) for e in events]
    oddness = unlike.deviations / (unlike.deviations + STANDS_OUT) if unlike else 0.0
    if unlike and unlike.signals:
        causes.append((_UNLIKE, unlike.signals, _listed(unlike.signals)))
    causes.sort(key=lambda cause: -cause[0])
    least = {"unchecked": _UNCHECKED, "healthy": 0.0}.get(status.state, _UNKNOWN)
    score = max([least, *(cause[0] for cause in causes)]) + 0.45 * oddness
    firsts: dict[str, Signal] = {}
    for signal in (signal for cause in causes for signal in cause[1]):
        firsts.setdefault(signal.name, signal)
    reason = "; ".join(cause[2] for cause in causes)
    return Health(name, round(score, 3), tuple(firsts.values()), reason, *status)


def _score(event: Event, now: float) -> float:
    """Of two that are as grave, the one with less time left comes first."""
    ends = [max(s.reaches_at - now, 0) for s in event.signals if s.reaches_at is not None]
    return _SCORES[event.severity] + (0.5 * exp(-min(ends) / (7 * DAY)) if ends else 0.0)


def _signals(event: Event) -> tuple[Signal, ...]:
    absent = (Signal(name, None, None, None, None) for name in event.features)
    return event.signals or tuple(absent)


def _words(event: Event) -> str:
    what = event.label or event.type
    what += " (notice)" * (event.severity == "notice")
    return f"{what}: {listed}" if (listed := _listed(_signals(event))) else what


def _listed(signals: tuple[Signal, ...]) -> str:
    more = [f"and {len(signals) - _NAMED} more"] * (len(signals) > _NAMED)
    return "; ".join([*(signal.text() for signal in signals[:_NAMED]), *more])
