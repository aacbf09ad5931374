"""What a deployment's events were worth over a period."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from statistics import median

from siameseduo.events.kept import KeptEvent
from siameseduo.messages.outputs import KeptExample
from siameseduo.setup.work_orders import WorkOrder
from siameseduo_replay.incidents.judge import Alarm, Incident, Judgement, judge
from siameseduo_replay.reports.events import capped_table, clock
from siameseduo_replay.reports.page import Block, Cell, HtmlTable, Row, Section, write_page

_NOISIEST = 10
_TITLES = {
    "events": "events raised",
    "real": "reviewed as real",
    "false": "reviewed as false",
    "unreviewed": "not reviewed",
    "held_back": "held back, as like false ones",
    "acknowledged": "acknowledged",
    "acknowledge_seconds": "median seconds to acknowledge",
    "work_orders": "work orders for faults",
    "missed": "of those, missed",
    "detection_seconds": "median seconds to detect them",
    "work_orders_left_out": "work orders left out: earlier, or of no source that is watched",
    "questions_answered": "questions answered",
    "events_dropped": "old events no longer kept, ever",
}


class Period:
    def __init__(
        self,
        start: float,
        kept: Sequence[KeptEvent],
        examples: Iterable[KeptExample],
        watched: Collection[str],
        dropped: int,
    ) -> None:
        self._start, self._dropped, self._all = start, dropped, kept
        self._sources = {*watched, *(each.event.source for each in kept)}
        self._kept = [each for each in kept if each.event.timestamp >= start]
        self._raised = [each for each in self._kept if each.status == "raised"]
        self._raised.sort(key=lambda each: -each.event.timestamp)
        self._answers = sum(each.asked and each.labelled_at >= start for each in examples)
        self._answers += sum(bool(k.asked and k.review and k.review.time >= start) for k in kept)
        self._orders: list[tuple[WorkOrder, Incident]] = []
        self._found: Judgement | None = None
        self._left_out = 0

    def compare(self, orders: Sequence[WorkOrder], normal: Collection[str]) -> None:
        healthy = {name.casefold() for name in normal}
        faults = [order for order in orders if order.label.casefold() not in healthy]
        self._orders = [
            (order, Incident(order.source, order.start, order.end))
            for order in faults
            if order.start >= self._start and order.source in self._sources
        ]
        self._left_out = len(faults) - len(self._orders)
        raised = (each.event for each in self._all if each.status == "raised")
        alarms = [Alarm(event.source, event.timestamp) for event in raised]
        self._found = judge({incident for _, incident in self._orders}, alarms)

    def summary(self) -> dict[str, float | None]:
        verdicts = Counter(each.verdict for each in self._raised)
        waits = [max(a.time - k.made_at, 0) for k in self._raised if (a := k.acknowledged)]
        found = self._found
        return {
            "events": len(self._raised),
            "real": verdicts["real"],
            "false": verdicts["false"],
            "unreviewed": verdicts[None],
            "held_back": sum(each.status == "held back" for each in self._kept),
            "acknowledged": len(waits),
            "acknowledge_seconds": median(waits) if waits else None,
            "work_orders": found.incidents if found else None,
            "missed": len(found.missed) if found else None,
            "detection_seconds": found.detection_seconds if found else None,
            "work_orders_left_out": self._left_out if found else None,
            "questions_answered": self._answers,
            "events_dropped": self._dropped,
        }

    def rows(self) -> list[list[str]]:
        known = ((name, value) for name, value in self.summary().items() if value is not None)
        return [[_TITLES[name], f"{value:,.0f}"] for name, value in known]

    def write(self, path: Path, subject: str) -> None:
        header = ["opened (UTC)", "model", "source", "event", "verdict", "by", "note"]
        sections = [
            Section("Figures", [HtmlTable(["", "since then"], self.rows())]),
            Section("Noisiest sources", [self._noisiest()]),
            Section("Work orders", [self._work_orders()]),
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

    def _work_orders(self) -> Block:
        if self._found is None:
            return "Give --ranges to see what was missed."
        rows: list[Row] = []
        for order, incident in self._orders:
            outcome = Cell("", verdict="missed", mark="bad")
            if alarm := self._found.caught.get(incident):
                outcome = Cell(f"after {max(alarm.time - order.start, 0):,.0f} s", mark="good")
            rows.append([order.source, order.label, clock(order.start), outcome])
        return capped_table(["source", "fault", "began (UTC)", "first event"], rows, "None.")


def _row(kept: KeptEvent) -> Row:
    event, review = kept.event, kept.review
    what = kept.name or event.label or ", ".join(signal.name for signal in event.signals[:3])
    said = (review.by or "", review.note or "") if review and kept.verdict else ("", "")
    return [clock(event.timestamp), event.model, event.source, what, kept.verdict or "", *said]
