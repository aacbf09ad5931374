"""The check that holds signals to the limits in a model's rules."""

import zlib
from collections.abc import Iterator, Sequence
from math import inf, isfinite, isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siameseduo.checks import holding
from siameseduo.checks.findings import Change, Finding, Slot
from siameseduo.checks.rules.matching import applies, most_limits
from siameseduo.learning.jit import kernel
from siameseduo.limits import EVENT_SIGNALS
from siameseduo.messages.outputs import SEVERITIES, Signal
from siameseduo.settings.model import ModelSettings
from siameseduo.signals import kinds
from siameseduo.signals.batch import Batch, Indices, Numbers
from siameseduo.signals.table import SignalTable, SourceSignals

# One signal against one rule. `rule` counts from 1, and `value` is the last that was past it.
_LIMIT = np.dtype(
    [
        *((name, holding.HOLD[name]) for name in holding.HOLD.names or ()),
        ("is_rate", "?"),
        ("rule", "<i4"),
        ("value", "<f8"),
    ],
    align=True,
)
_UNMATCHED, _NO_RULE = 0, -1  # a signal that has yet to be matched with the rules; a spare record
_TOLD = np.dtype("<i8")  # a source's: a checksum of the limits in its last finding
_CLEAR = 1  # the checksum of none; 0 is a source of which nothing has been said under these rules


class Limits:
    """Raises a `limit` finding while any signal is past a rule's limit.

    It learns nothing, so it works from the first reading, and an acceptance changes nothing. A
    limit is on a value as it was sent, or on a running total's rise a second. Only a name makes a
    total here: a disk that never empties is still judged by how full it is.

    >>> from siameseduo.signals.batch import Batcher
    >>> settings = ModelSettings(rules=[{"signals": ["temp"], "above": 90, "hold": "1m"}])
    >>> batcher, check = Batcher(table := SignalTable()), Limits(settings, table)
    >>> table.add_signals(pump := table.add("pump-1"), ["temp"])
    >>> [change] = check.run(batcher.of_rows([pump.slot] * 3, [0, 30, 60], [[91], [93], [95]]))
    >>> change.row, change.finding.signals[0].text()
    (2, 'temp is 95, above its limit of 90')
    """

    slots: Sequence[Slot] = ("limit",)

    def __init__(self, settings: ModelSettings, table: SignalTable) -> None:
        self._table = table
        self._rules = rules = [rule for rule in settings.rules if rule.is_limit]
        self._depth = most_limits(rules)
        sides = [(_or(r.below, -inf), _or(r.above, inf), r.hold, settings.clear) for r in rules]
        self._sides = np.array(sides, float).reshape(-1, 4)
        # Records name rules by number, so they are dropped with the rules that they were kept for.
        name = f"limits {zlib.crc32(''.join(rule.model_dump_json() for rule in rules).encode()):x}"
        own = [np.dtype([("limits", _LIMIT, self._depth)])] if rules else []
        self._records = table.records(name, 1, _TOLD, *own)

    def run(self, batch: Batch) -> Iterator[Change]:
        table, row = self._table, 0
        state = self._records.sources, self._limits(), self._depth, self._sides
        readings = batch.slots, batch.times, batch.starts, batch.raw, batch.all_values, batch.kinds
        arrays: Any = *state, table.first, table.roles, *readings
        while True:
            row, has_changed = _follow(row, *arrays)
            if row == len(batch.slots):
                return
            if has_changed:
                yield Change(row, "limit", self._finding(batch.source(row)))
                row += 1
            else:
                self._match(batch.source(row))

    def release(self, source: SourceSignals) -> None:
        own = self._own(source)
        for name in holding.HOLD.names or ():
            own[name] = 0
        self._records.sources[source.slot] = _CLEAR

    def accept(self, source: SourceSignals, finding: Finding) -> None:
        """A limit holds until its rule is changed."""

    def _limits(self) -> NDArray[Any]:
        return self._records.signals[0].view(_LIMIT) if self._rules else np.zeros(0, _LIMIT)

    def _own(self, source: SourceSignals) -> NDArray[Any]:
        """A row of records for each of the source's places."""
        span, depth = self._table.span(source), self._depth
        own = self._limits()[span.start * depth : span.stop * depth]
        return own.reshape(len(source.names), depth)

    def _match(self, source: SourceSignals) -> None:
        numbers = self._own(source)["rule"]
        for place in np.flatnonzero(numbers[:, 0] == _UNMATCHED).tolist():
            name = source.names[place]
            own = [n for n, rule in enumerate(self._rules, 1) if applies(rule, source.source, name)]
            numbers[place] = own + [_NO_RULE] * (self._depth - len(own))

    def _finding(self, source: SourceSignals) -> Finding | None:
        own, passed = self._own(source), []
        for place, at in np.argwhere(own["is_held"]).tolist():
            record = own[place, at]
            rule, value = self._rules[record["rule"] - 1], float(record["value"])
            limit = rule.above if value > _or(rule.above, inf) else rule.below
            is_rate = bool(record["is_rate"])
            signal = Signal(source.names[place], value, None, None, None, is_rate, limit=limit)
            passed.append((SEVERITIES.index(rule.severity), float(record["since"]), signal))
        if not passed:
            return None
        # The gravest first, then the newest, so that a signal that joins is among those named.
        passed.sort(key=lambda each: (-each[0], -each[1]))
        signals: dict[str, Signal] = {}
        for _, _, signal in passed:
            signals.setdefault(signal.name, signal)
        since, named = min(each[1] for each in passed), tuple(signals.values())[:EVENT_SIGNALS]
        return Finding("limit", since, SEVERITIES[passed[0][0]], named)


def _or(limit: float | None, otherwise: float) -> float:
    return otherwise if limit is None else limit


@kernel
def _follow(
    start: int,
    told: Indices,
    limits: NDArray[np.void],
    depth: int,
    sides: Numbers,
    first: Indices,
    roles: NDArray[np.uint8],
    slots: Indices,
    times: Numbers,
    starts: Indices,
    raw: Numbers,
    values: Numbers,
    found: NDArray[np.uint8],
) -> tuple[int, bool]:
    """Go on until a row changes its source's finding, or has a signal that is yet to be matched."""
    for row in range(start, len(slots)):
        slot, width = slots[row], starts[row + 1] - starts[row]
        own = limits[first[slot] * depth : (first[slot] + width) * depth]
        for place in range(width if depth else 0):
            if own[place * depth]["rule"] == _UNMATCHED and isfinite(raw[starts[row] + place]):
                return row, False
        checksum, is_running = _CLEAR, False
        for index in range(len(own)):
            limit: Any = own[index]
            if limit.rule <= 0:
                continue
            at, role = starts[row] + index // depth, roles[first[slot] + index // depth]
            is_rate = found[at] & kinds.KIND == kinds.TOTAL and role & kinds.KNOWN_TOTAL > 0
            value = values[at] if is_rate else raw[at]
            if not isnan(value) and not role & kinds.IS_STATE:
                below, above, hold, clear = sides[limit.rule - 1]
                is_past = value < below or value > above
                if is_past:
                    limit.value, limit.is_rate = value, is_rate or role & kinds.IS_RATE > 0
                holding.follow(limit, times[row], is_past, hold, clear)
            is_running |= limit.is_running
            if limit.is_held:
                checksum = (checksum * 1_000_003 + index) % 2_147_483_647 + 2
        # Under new rules, an event may be open from the old: it ends once nothing is past a limit.
        if checksum != told[slot] and (checksum != _CLEAR or told[slot] or not is_running):
            told[slot] = checksum
            return row, True
    return len(slots), False
