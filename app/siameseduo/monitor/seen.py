"""What the scoring half has made of a batch, and the share of that which goes with an update."""

from collections.abc import Sequence
from dataclasses import dataclass

from siameseduo.events.evidence import Evidence, hours_around
from siameseduo.events.updates import Finding
from siameseduo.learning.method import Floats, Mask
from siameseduo.monitor.conditions import NO_ROW, ConditionRules
from siameseduo.monitor.row_trends import RowTrends
from siameseduo.monitor.sources import Source
from siameseduo.signals.trends import first_time


@dataclass(frozen=True)
class Seen:
    # By reading:
    conditions: Sequence[str | None]  # of its row
    rows: Sequence[int]  # that row's index, or -1
    anomalies: dict[int, Finding | str]
    muted: Mask
    # By row:
    raw: Floats
    matrix: Floats  # as the classifier saw it
    trends: RowTrends
    names: Sequence[str]


def show_evidence(
    rules: ConditionRules, told: int, source: Source, id: str, seen: Seen, index: int
) -> None:
    """With the source's updates after `told`. An open event gets each new stretch of trend."""
    own, condition, row = source.state.condition, seen.conditions[index], seen.rows[index]
    trend = seen.trends[row] if row >= 0 else source.state.trend
    assert own is not None
    if told == len(rules.updates) and trend and first_time(trend) > own.shown:
        rules.show(source.name, own)
    updates = [u for u in rules.updates[told:] if u.source == source.name]
    if updates := [update for update in updates if update.changes or own.open]:
        wanted = [signal.name for finding in own.open.values() for signal in finding.signals]
        evidence, own.shown = Evidence.of(trend, seen.names, wanted), own.spoke
        evidence.reading, evidence.abnormal = id, condition not in (None, NO_ROW)
        evidence.row = seen.matrix[row].astype("<f8").tobytes() if row >= 0 else b""
        if source.slot and trend:
            told_of = (finding for u in updates for finding in u.changes.values() if finding)
            wanted += [signal.name for finding in told_of for signal in finding.signals]
            hours = hours_around(evidence.trend.arrays()[0])
            evidence.rhythms = source.slot.rhythms(wanted, hours)
        for update in updates:
            update.evidence = evidence
