"""Whether a finding pages: its check's opinion, weighed against reviews and other events."""

from math import log
from typing import NamedTuple

from siameseduo.checks.findings import Finding
from siameseduo.events.updates import SourceRecord
from siameseduo.events.verdicts import QUICKER, Verdicts
from siameseduo.messages.outputs import SEVERITIES, Severity

DISMISSED, TOLD_ALREADY = "it is like one that was marked false", "another event tells of it"
UNDER_THE_LINE = "anomalies as weak as this have mostly been marked false"
REVIEWED = DISMISSED, UNDER_THE_LINE
SEASON = "its peers have drifted alike"
# Slow and sudden change in the same signal are one trouble.
_SAME_TROUBLE = {"anomaly": "drift", "drift": "anomaly"}


class Judgement(NamedTuple):
    severity: Severity
    held: str = ""  # why it is a notice, where its check took it for more


def rank(severity: Severity) -> int:
    return SEVERITIES.index(severity)


def judge(
    source: str, finding: Finding, record: SourceRecord, verdicts: Verdicts, is_known: bool = False
) -> Judgement:
    """`is_known` says that the classifier is sure of an anomaly's fault, which then pages sooner.

    >>> judge("db-1", Finding("limit", 0, "critical"), SourceRecord(0), Verdicts([]))
    Judgement(severity='critical', held='')
    """
    severity = finding.severity
    if finding.held:
        return Judgement("notice", finding.held)
    if finding.type == "anomaly" and finding.score > 0:
        line = verdicts.line.of(source)
        if severity == "notice" and log(finding.score) + QUICKER <= log(line):
            return Judgement(severity)  # no review could raise it, so none is compared
        lowest = log(finding.score) + verdicts.least_shift(source)
        is_sure = severity != "notice" and lowest > log(max(line, 1))  # no review could lower it
        shift = 0.0 if is_sure else verdicts.shift(source, finding.deviations)
        liked = log(finding.score) + (QUICKER if is_known and shift >= 0 else shift)
        is_over = liked > log(line)
        if severity == "notice":
            severity = "warning" if is_over and finding.score <= 1 else severity
        elif shift < 0 and liked <= 0 and not is_over:
            return Judgement("notice", DISMISSED)
        elif line > 1 and severity == "warning" and not is_over:
            return Judgement("notice", UNDER_THE_LINE)
    if severity != "notice" and _is_told_already(finding, severity, record):
        return Judgement("notice", TOLD_ALREADY)
    return Judgement(severity)


def _is_told_already(finding: Finding, severity: Severity, record: SourceRecord) -> bool:
    if finding.type == "frozen" and "drift" in record.findings:  # a full disk stands still
        heading = {each.name for each in record.findings["drift"].signals if each.limit is not None}
        return heading.issuperset(finding.names)
    slot = _SAME_TROUBLE.get(finding.type, "")
    other, names = record.events.get(slot), finding.names
    if not (other and names) or rank(other.severity) < rank(severity):
        return False
    has_deadline = any(signal.reaches_at for signal in finding.signals)
    return not has_deadline and names[0] in record.findings[slot].names
