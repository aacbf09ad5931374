"""What a deployment's events were worth over a period: the figures and page of `report`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from statistics import median

from siameseduo.durations import format_duration
from siameseduo.events.kept import KeptEvent
from siameseduo.events.severity import REVIEWED
from siameseduo.messages.outputs import KeptExample
from siameseduo_replay.datasets.incidents import Incident
from siameseduo_replay.judge.events import Alarm, Judgement, Rules, judge
from siameseduo_replay.judge.predictions import Summary
from siameseduo_replay.reports.incidents import incident_table
from siameseduo_replay.reports.page import HtmlTable, Row, Section, capped_table, write_page
from siameseduo_replay.reports.terminal import clock

_NOISIEST = 10
_TITLES = {
    "events": "events raised",
    "real": "reviewed as real",
    "false": "reviewed as false",
    "unreviewed": "not reviewed",
    "held_back": "held back, as like false ones",
    "acknowledged": "acknowledged",
    "acknowledge_seconds": "median time to acknowledge",
    "work_orders": "faults, from work orders and sources' pages",
    "missed": "of those, with no warning",
    "detection_seconds": "median time to detect them",
    "lead_seconds": "median warning before the failure",
    "work_orders_left_out": "faults left out: earlier, or while their source was not watched",
    "questions_answered": "questions answered",
    "events_dropped": "old events no longer kept, ever",
}


class Period:
    """The events that models have kept since `start`, and what people said of them."""

    def __init__(
        self, start: float, kept: Sequence[KeptEvent], examples: Iterable[KeptExample], dropped: int
    ) -> None:
        self._start, self._dropped, self._all = start, dropped, kept
        self._kept = [each for each in kept if each.event.timestamp >= start]
        self._raised = [each for each in self._kept if not each.is_notice]
        self._raised.sort(key=lambda each: -each.event.timestamp)
        self._answers = sum(each.asked and each.labelled_at >= start for each in examples)
        self._answers += sum(bool(k.asked and k.review and k.review.time >= start) for k in kept)
        self._found: Judgement | None = None
        self._left_out = 0

    def compare(
        self, faults: Iterable[Incident], watched_since: Mapping[str, float], rules: Rules
    ) -> None:
        """Judge the events by known faults. An event that was reviewed as false warns of none.

        A fault counts if it lasted into the period, and past its source's first reading.
        """
        distinct = _merged(faults)
        watched = [
            each
            for each in distinct
            if each.end >= max(self._start, watched_since.get(each.source, inf))
        ]
        self._left_out = len(distinct) - len(watched)
        alarms = [
            Alarm.of(each.event, inf if each.closed is None else each.closed)
            for each in self._all
            if not each.is_notice and each.verdict != "false"
        ]
        self._found = judge(watched, alarms, rules)

    def summary(self) -> Summary:
        verdicts = Counter(each.verdict for each in self._raised)
        waits = [max(a.time - k.made_at, 0) for k in self._raised if (a := k.acknowledged)]
        judged = self._found.summary() if self._found else {}
        return {
            "events": len(self._raised),
            "real": verdicts["real"],
            "false": verdicts["false"],
            "unreviewed": verdicts[None],
            "held_back": sum(each.is_notice and each.held in REVIEWED for each in self._kept),
            "acknowledged": len(waits),
            "acknowledge_seconds": median(waits) if waits else None,
            "work_orders": judged.get("incidents"),
            **{name: judged.get(name) for name in ("missed", "detection_seconds", "lead_seconds")},
            "work_orders_left_out": self._left_out if judged else None,
            "questions_answered": self._answers,
            "events_dropped": self._dropped,
        }

    def rows(self) -> list[list[str]]:
        return [
            [_TITLES[name], format_duration(value) if name.endswith("_seconds") else f"{value:,}"]
            for name, value in self.summary().items()
            if value is not None
        ]

    def write(self, path: Path, subject: str) -> None:
        header = ["opened (UTC)", "model", "source", "event", "verdict", "by", "note"]
        unknown = "Give --ranges, or name an incident on a source's page, to see what was missed."
        sections = [
            Section("Figures", [HtmlTable(["", "since then"], self.rows())]),
            Section("Noisiest sources", [self._noisiest()]),
            Section("Faults", [incident_table(self._found) if self._found else unknown]),
            Section("Events", [capped_table(header, list(map(_row, self._raised)), "None.")]),
        ]
        lead = f"The events that were raised since {clock(self._start)} UTC, and what people said."
        write_page(path, f"Events of {subject}", lead, sections)

    def _noisiest(self) -> HtmlTable | str:
        events = Counter((each.event.model, each.event.source) for each in self._raised)
        by_verdict = Counter((k.event.model, k.event.source, k.verdict) for k in self._raised)
        rows = [
            [*source, str(count), *(str(by_verdict[*source, v]) for v in ("real", "false"))]
            for source, count in events.most_common(_NOISIEST)
        ]
        return HtmlTable(["model", "source", "events", "real", "false"], rows) if rows else "None."


def _merged(faults: Iterable[Incident]) -> list[Incident]:
    """Overlapping spans of one source and name are one fault, told twice."""
    merged: dict[tuple[str, str], list[Incident]] = {}
    for fault in sorted(faults, key=lambda fault: fault.start):
        same = merged.setdefault((fault.source, fault.label.casefold()), [])
        if same and fault.start <= same[-1].end:
            same[-1] = replace(same[-1], end=max(same[-1].end, fault.end))
        else:
            same.append(fault)
    return [fault for same in merged.values() for fault in same]


def _row(kept: KeptEvent) -> Row:
    event, review = kept.event, kept.review
    what = kept.name or event.label or ", ".join(signal.name for signal in event.signals[:3])
    said = (review.by or "", review.note or "") if review and kept.verdict else ("", "")
    return [clock(event.timestamp), event.model, event.source, what, kept.verdict or "", *said]
