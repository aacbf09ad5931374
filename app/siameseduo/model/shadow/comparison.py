"""Whether a shadow is better than the live version, on evidence that favours neither.

The live version chose the questions, mostly where it was unsure, so their answers would count
against it. Only labels for readings that it did not choose are used. People review only its events,
so an event that one alone raised, and that nobody has judged, counts against whichever is ahead.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import Literal

from siameseduo.model.model import Model
from siameseduo.model.shadow.interval import running_interval
from siameseduo.model.shadow.record import COMPARED, ShadowRecord

Side = Literal["live", "shadow"]
CHANCE = 0.05  # that either measure ever names a winner between two that are equal
_ALIKE = 0.02


@dataclass(frozen=True)
class Measure:
    count: int
    live: float | None  # the share that each got right
    shadow: float | None
    low: float  # of the shadow's lead
    high: float
    unjudged: int = 0

    @property
    def winner(self) -> Side | None:
        return "shadow" if self.low >= 0 else "live" if self.high <= 0 else None


@dataclass(frozen=True)
class Comparison:
    labels: Measure
    events: Measure
    raised: Mapping[str, int]  # by which raised them, and their verdict

    @property
    def verdict(self) -> Literal["live", "shadow", "mixed", "alike", "too early"]:
        winners = {each.winner for each in (self.labels, self.events)} - {None}
        if winners:
            return "mixed" if len(winners) > 1 else "live" if "live" in winners else "shadow"
        seen = [each for each in (self.labels, self.events) if each.count or each.unjudged]
        is_narrow = all(max(each.high, -each.low) <= _ALIKE for each in seen)
        return "alike" if seen and is_narrow else "too early"


def compare(record: ShadowRecord, live: Model, labels: Mapping[str, str | None]) -> Comparison:
    """`labels` are the examples' as they stand, so that corrections and undos count."""
    spelt: Callable[[str], str] = live.live.classes.spelling
    units: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    for id, judged in record.judged.items():
        if truth := labels.get(id):
            said = (spelt(name or "") == spelt(truth) for name in (judged.live, judged.shadow))
            units[judged.unit].append((next(said), next(said)))
    scores = [
        (fmean(own[0] for own in each), fmean(own[1] for own in each)) for each in units.values()
    ]
    raised, outcomes, unjudged = Counter[str](), list[tuple[float, float]](), 0
    for by_live, by_shadow, verdict in _episodes(record, live):
        who = "both" if by_live and by_shadow else "live" if by_live else "shadow"
        raised[f"{who}: {verdict or 'not judged'}"] += 1
        if verdict:
            outcomes.append((by_live == (verdict == "real"), by_shadow == (verdict == "real")))
        unjudged += not verdict and by_live != by_shadow
    return Comparison(_measure(scores), _measure(outcomes, unjudged), dict(sorted(raised.items())))


def _measure(scores: list[tuple[float, float]], unjudged: int = 0) -> Measure:
    leads = [float(shadow) - float(live) for live, shadow in scores]
    low = running_interval(leads + [-1] * unjudged, CHANCE / 2)[0]
    high = running_interval(leads + [1] * unjudged, CHANCE / 2)[1]
    live, shadow = map(fmean, zip(*scores, strict=True)) if scores else (None, None)
    return Measure(len(scores), live, shadow, low, high, unjudged)


def _episodes(record: ShadowRecord, live: Model) -> Iterator[tuple[bool, bool, str | None]]:
    """For each ended run of a source's overlapping events: who raised any, and the verdict."""
    spans: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    verdicts: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    for kept in live.kept.items.values():
        event, end = kept.event, inf if kept.closed is None else kept.closed
        if event.type in COMPARED and not kept.is_notice:
            was_watched = any(start <= kept.made_at <= until for start, until in record.watched)
            spans[event.source].append((event.since, end, "live" if was_watched else "unseen"))
        if event.type in COMPARED and kept.verdict:
            verdicts[event.source].append((event.since, end, kept.verdict))
    for item in live.ranges.items.values():
        if item.label:
            verdict = "real" if live.settings.is_fault(item.label) else "false"
            verdicts[item.source].append((item.start, item.end, verdict))
    for each in record.events.values():
        spans[each.source].append(
            (each.since, inf if each.closed is None else each.closed, "shadow")
        )
    for source, own in spans.items():
        for start, end, sides in _merged(own):
            if end < inf and "unseen" not in sides:
                said = {
                    verdict
                    for since, until, verdict in verdicts[source]
                    if since <= end and start <= until
                }
                yield (
                    "live" in sides,
                    "shadow" in sides,
                    "real" if "real" in said else min(said, default=None),
                )


def _merged(spans: list[tuple[float, float, str]]) -> list[tuple[float, float, set[str]]]:
    runs: list[tuple[float, float, set[str]]] = []
    for start, end, side in sorted(spans):
        if runs and start <= runs[-1][1]:
            runs[-1] = runs[-1][0], max(end, runs[-1][1]), runs[-1][2] | {side}
        else:
            runs.append((start, end, {side}))
    return runs
