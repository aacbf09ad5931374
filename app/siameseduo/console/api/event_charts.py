"""The charts of an event and of a problem: the evidence that was kept, and what has come since."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from siameseduo.console.api import asks, events, problems, replies
from siameseduo.console.api.readings import Found, coded, points_of
from siameseduo.console.api.source_charts import means_in
from siameseduo.console.api.tails import Tails
from siameseduo.console.state.checkpointed import Checkpointed, rises
from siameseduo.console.state.view import View
from siameseduo.events.kept import KEPT, KeptEvent
from siameseduo.events.problems import Problem
from siameseduo.events.severity import rank
from siameseduo.learning.method import Floats
from siameseduo.signals import kinds
from siameseduo.times import DAY

_SOURCES, _LANES, _SMALL_POINTS = 8, 4, 60  # of a problem's chart
_DRIFT_LANES, _BEFORE_A_DRIFT = 6, 7 * DAY
_TAIL_POINTS = 240


class EventCharts:
    """Gives events and problems as `events` and `problems` do, with their charts."""

    def __init__(self, view: View, tails: Tails) -> None:
        self._view, self._tails = view, tails

    def event(self, ask: asks.AboutEvent) -> replies.WholeEvent:
        shown, kept = events.show(self._view, ask), events.find(self._view, ask)
        known = self._view.opened(shown.model, [shown.source]).get(shown.source)
        shown.lanes = self._up_to_date(kept, known)
        return shown

    def problem(self, ask: asks.AboutEvent) -> replies.WholeProblem:
        """A lane for each of its main signals, with a line for each of its leading sources."""
        view, shown = self._view, problems.show(self._view, ask)
        opened = view.opened(shown.model, shown.sources[:_SOURCES])
        lanes, counts = dict[str, replies.Lane](), Counter[str]()
        for kept in _leading(view, problems.find(view, shown.model, ask.id), _SOURCES):
            source, named = kept.event.source, events.signals_of(kept.event)
            for own in self._up_to_date(kept, opened.get(source)):
                lane = lanes.setdefault(own.signal, own)
                counts[own.signal] += own.signal in named
                is_new = all(line.source != source for line in lane.lines)
                # Each source numbers its states' words in its own way.
                lane.lines += own.lines if is_new and own.words == lane.words else []
        # The origin's first signal leads, however few of the others have it.
        names = dict.fromkeys([*list(lanes)[:1], *(name for name, _ in counts.most_common())])
        shown.lanes = [lanes[name] for name in names][:_LANES]
        return shown

    def problems(self, ask: asks.ProblemSearch) -> replies.Problems:
        """An open one's small chart is of its likeliest origin's first signal, as last stored."""
        view, shown = self._view, problems.search(self._view, ask)
        charted = [each for each in shown.problems if ask.charts and each.closed_at is None]
        for model in {each.model for each in charted}:
            every = view.problems(model)
            own = [each for each in charted if each.model == model and each.id in every]
            firsts = {each.id: _leading(view, every[each.id], 1)[:1] for each in own}
            unkept = (k for some in firsts.values() for k in some if _needs_state(k))
            opened = view.opened(model, [kept.event.source for kept in unkept])
            for each in own:
                lanes = (_lanes(kept, opened.get(kept.event.source)) for kept in firsts[each.id])
                each.chart = next((_small(lane) for some in lanes for lane in some), None)
        return shown

    def _up_to_date(self, kept: KeptEvent, known: Checkpointed | None) -> list[replies.Lane]:
        lanes = _lanes(kept, known)
        if kept.closed is not None or not (lanes and known) or lanes[0].lines[0].kind == "means":
            return lanes
        # A signal that joined the event late was not kept from its start.
        firsts, lasts = ([lane.lines[0].points[at][0] for lane in lanes] for at in (0, -1))
        start = min(firsts) if max(firsts) > kept.event.since else min(lasts)
        if found := self._tails.of(kept.event, [lane.signal for lane in lanes], start):
            for lane in lanes:
                _extend(lane, found, known, _is_classified(kept))
        return lanes


def _leading(view: View, problem: Problem, sources: int) -> list[KeptEvent]:
    """The first few sources' events, whole: each one's open and worst first."""
    places = {source: place for place, source in enumerate(problem.sources[:sources])}
    own = [kept for kept in problem.events if kept.event.source in places]
    own.sort(key=lambda k: (places[k.event.source], k.closed is not None, -rank(k.event.severity)))
    wholes = (view.follower.part(k.event.model, KEPT, k.event.id) for k in own[: 3 * sources])
    return list(filter(None, wholes))


def _is_classified(kept: KeptEvent) -> bool:
    """If so, its trend has the classifier's features, and not the checks' signals."""
    return kept.event.type in ("fault", "novel")


def _needs_state(kept: KeptEvent) -> bool:
    return kept.event.type == "drift" or (kept.trend is None and kept.closed is None)


def _lanes(kept: KeptEvent, known: Checkpointed | None) -> list[replies.Lane]:
    """The signals that it names come first. `kept` must be whole, with its trend."""
    event, lanes = kept.event, []
    if event.type == "drift" and known and (means := list(_drift_lanes(kept, known))):
        return means
    if (trend := kept.trend or (known.recent() if known and _needs_state(kept) else None)) is None:
        return []
    (times, values), told = trend.arrays(), {signal.name: signal for signal in event.signals}
    for name, column in zip(trend.names, values.T, strict=True):
        line = replies.Line(source=event.source, kind="readings", points=points_of(times, column))
        lane, words = replies.Lane(signal=name, lines=[line]), known and known.words.get(name)
        if _is_classified(kept):
            lane.words = coded(words) if words else None
        elif known:
            lane.words = list(enumerate(words)) if words else None
            lane.rate = known.has_role(name, kinds.KNOWN_TOTAL)
        if signal := told.get(name):
            band = zip(times.tolist(), trend.band_of(signal, event.timestamp), strict=False)
            lane.band = [(time, low, high) for time, (low, high) in band]
            lane.rate, lane.limit = lane.rate or signal.rate, signal.limit
        lanes += [lane] if line.points else []
    return lanes


def _drift_lanes(kept: KeptEvent, known: Checkpointed) -> Iterator[replies.Lane]:
    """A drift takes days, and shows only in the means."""
    event = kept.event
    span = event.since - _BEFORE_A_DRIFT, inf if kept.closed is None else kept.closed
    for signal in event.signals[:_DRIFT_LANES]:
        history = known.history(signal.name)
        line = replies.Line(source=event.source, kind="means", points=means_in(history, *span))
        lane = replies.Lane(signal=signal.name, lines=[line], rate=signal.rate, limit=signal.limit)
        lane.reference = history.reference
        if line.points[1:]:
            yield lane


def _extend(lane: replies.Lane, found: Found, known: Checkpointed, is_classified: bool) -> None:
    """Add the readings from before and after the lane's own, in the lane's terms."""
    if (values := found.columns.get(lane.signal)) is None:
        return
    if lane.rate and not (is_classified or known.has_role(lane.signal, kinds.IS_RATE)):
        values = rises(found.times, values)
    if words := found.words.get(lane.signal):
        values = _renumbered(values, words, lane)
    line = lane.lines[0]
    before, after = found.times < line.points[0][0], found.times > line.points[-1][0]
    earlier, later = (
        points_of(found.times[at], values[at], _TAIL_POINTS) for at in (before, after)
    )
    line.points = [*earlier, *line.points, *later]
    if lane.band and later:
        lane.band.append((later[-1][0], *lane.band[-1][1:]))


def _renumbered(values: Floats, words: Sequence[str], lane: replies.Lane) -> Floats:
    """A state's values, by the lane's numbers for their words. It gains any word that it lacks."""
    numbers = {word: number for number, word in lane.words or ()}
    for word in words:
        numbers.setdefault(word, max(numbers.values(), default=-1) + 1)
    lane.words = [(number, word) for word, number in numbers.items()]
    table = np.array([*(numbers[word] for word in words), np.nan])
    return np.asarray(table[np.nan_to_num(values, nan=-1).astype(int)])


def _small(lane: replies.Lane) -> replies.Lane:
    times, values = np.array(lane.lines[0].points).T
    lane.lines[0].points = points_of(times, values, _SMALL_POINTS)
    lane.band = lane.band[: -1 : max(len(lane.band) // 12, 1)] + lane.band[-1:]
    return lane
