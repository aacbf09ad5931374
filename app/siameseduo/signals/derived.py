"""Signals that are worked out from others, such as the share of a disk that is used."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import inf, isfinite, isnan, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siameseduo.learning.jit import kernel
from siameseduo.messages.formats.series import signal_name
from siameseduo.messages.values import RATE
from siameseduo.settings.formulas import Formula, Operand, split_series
from siameseduo.settings.rules import RuleSettings
from siameseduo.signals import totals
from siameseduo.signals.batch import Indices, Numbers
from siameseduo.signals.table import Layout, SignalTable

# An operand's latest value. Of a derived signal's own record, only `time` and `count` are used.
_LATEST = np.dtype(
    [
        *((name, "<f8") for name in totals.Total.__struct_fields__),
        ("interval", "<f4"),  # between its last two values
        ("longest", "<f4"),  # interval, of late
        ("count", "u1"),  # of its values, up to _REGULAR
    ],
    align=True,
)
_REGULAR = 20  # values; with fewer, it may be one that is sent only when it changes
_GONE = 5  # times its longest interval
_ONE, _SUM, _AVERAGE = range(3)
_OVER = {None: _ONE, "sum": _SUM, "avg": _AVERAGE}

Labels = tuple[tuple[str, str], ...]
Series = dict[str, list[tuple[str, dict[str, str]]]]  # by metric: each signal's name and labels


class Derived:
    """Works out the settings' derived signals, for whole batches, before any check sees them.

    Series pair up by their labels, so one formula gives a signal for each disk. Operands may come
    in separate messages: a signal is worked out when the last of a round has come, and a slower
    operand's latest value stands until it is long overdue.

    >>> table = SignalTable()
    >>> derived = Derived(RuleSettings(derived={"used": "1 - free / size"}), table)
    >>> sent = ["free{disk=a}", "size{disk=a}", "size{disk=b}"]
    >>> table.add_signals(host := table.add("host"), sent + derived.names_for(sent))
    >>> raw = np.array([20, 80, 500, nan])
    >>> derived.fill(np.array([host.slot]), np.zeros(1), np.array([0, 4]), raw)
    >>> host.names[3], float(raw[3])
    ('used{disk=a}', 0.75)
    """

    def __init__(self, settings: RuleSettings, table: SignalTable) -> None:
        self._table = table
        self._formulas = {name: Formula(text) for name, text in settings.derived.items()}
        if self._formulas:
            self._records = table.records("derived", 1, np.dtype("u1"), _LATEST)

    def names_for(self, names: Iterable[str]) -> list[str]:
        """The derived signals of a source that has these signals, all told."""
        return [name for _, name, _ in self._pairings(names)] if self._formulas else []

    def fill(self, slots: Indices, times: Numbers, starts: Indices, raw: Numbers) -> None:
        """Write the derived places of a batch's values. One that a source sent itself stands."""
        if not (self._formulas and len(slots)):
            return
        table = self._table
        present, of_row = np.unique(slots, return_inverse=True)
        layouts = [table.sources[slot].layout for slot in present.tolist()]
        numbers = {layout: at for at, layout in enumerate(dict.fromkeys(layouts))}
        plans = [self._plan(layout) for layout in numbers]
        plan_of_row = np.array([numbers[layout] for layout in layouts])[of_row]
        plan_starts = np.cumsum([0, *map(len, plans)])[plan_of_row]
        most = np.array([plan[0] for plan in plans])[plan_of_row].sum()
        width = max(len(formula.operands) for formula in self._formulas.values())
        targets, operands = np.empty((most, 2), np.int64), np.empty((most, width))
        rows = table.first[slots], plan_starts, times, starts, raw
        count = _gather(self._records.signals[0], np.concatenate(plans), *rows, targets, operands)
        for number, formula in enumerate(self._formulas.values()):
            own = np.flatnonzero(targets[:count, 0] == number)
            raw[targets[own, 1]] = formula.evaluate(operands[own])

    def _plan(self, layout: Layout) -> Indices:
        """What the kernel reads: two counts, the operands' places, then a run for each signal.

        A run is its formula, place and length. Then come, for each operand, how its series are
        joined, their count, and each one's place and whether its rate is wanted.
        """
        if (plan := layout.mappings.get(self)) is None:
            formulas, runs, used = list(self._formulas.values()), [], set()
            for number, name, series in self._pairings(layout.places):
                run = []
                for operand, names in zip(formulas[number].operands, series, strict=True):
                    run += [_OVER[operand.over], len(names)]
                    for each in names:
                        wants_rate = _is_rate(operand, formulas[number]) and not each.endswith(RATE)
                        run += [layout.places[each], int(wants_rate)]
                        used.add(layout.places[each])
                if name in layout.places:
                    runs.append([number, layout.places[name], len(run), *run])
            flat = [len(runs), len(used), *used, *(each for run in runs for each in run)]
            plan = layout.mappings[self] = np.array(flat, np.int64)
        return plan

    def _pairings(self, names: Iterable[str]) -> Iterator[tuple[int, str, list[list[str]]]]:
        """Each derived signal's formula and name, and the names of each operand's series."""
        series: Series = defaultdict(list)
        for name in sorted(names):
            metric, labels = split_series(name)
            series[metric].append((name, labels))
        for number, (name, formula) in enumerate(self._formulas.items()):
            for key, operands in _pair(formula.operands, series):
                yield number, signal_name(name, dict(key), ()), operands


def _is_rate(operand: Operand, formula: Formula) -> bool:
    """A formula of nothing but totals is about now, not about all the time since they began."""
    metrics = (each.selector.metric for each in formula.operands)
    return operand.is_rate or all(metric.endswith("_total") for metric in metrics)


def _pair(operands: Sequence[Operand], series: Series) -> Iterator[tuple[Labels, list[list[str]]]]:
    """Pair series whose labels agree. One with fewer labels pairs with each that has them all."""
    taken = []
    for operand in operands:
        metric = operand.selector.metric
        if not (own := series.get(metric) or series.get(metric + RATE)):
            return
        taken.append([each for each in own if operand.selector.takes(each[1])])
    # A label that every formula's mention fixes, as in cpu{mode=idle}, says nothing in the result.
    kept = {
        key
        for operand, own in zip(operands, taken, strict=True)
        for _, labels in own
        for key in labels.keys() - operand.selector.fixed
    }
    indexes: list[dict[Labels, list[str]]] = []
    for operand, own in zip(operands, taken, strict=True):
        index: dict[Labels, list[str]] = {(): []} if operand.over else {}
        indexes.append(index)
        for name, labels in own:
            key = () if operand.over else tuple(each for each in labels.items() if each[0] in kept)
            index.setdefault(key, []).append(name)
    shapes = [sorted({tuple(dict(key)) for key in index}, key=_longest_first) for index in indexes]
    for key in sorted({key for index in indexes for key in index}):
        found = [_partner(key, *each) for each in zip(indexes, shapes, strict=True)]
        if None not in found:
            yield key, [names or [] for names in found]


def _longest_first(shape: tuple[str, ...]) -> tuple[int, tuple[str, ...]]:
    return -len(shape), shape


def _partner(
    key: Labels, index: dict[Labels, list[str]], shapes: list[tuple[str, ...]]
) -> list[str] | None:
    parts = (tuple(each for each in key if each[0] in shape) for shape in shapes)
    return next((index[part] for part in parts if part in index), None)


@kernel
def _gather(
    signals: NDArray[np.void],
    plan: Indices,
    firsts: Indices,
    plan_starts: Indices,
    times: Numbers,
    starts: Indices,
    raw: Numbers,
    targets: Indices,
    operands: Numbers,
) -> int:
    """List each value that is to be worked out: its formula, its place in `raw`, its operands."""
    count = 0
    for row in range(len(times)):
        own, sent, time = signals[firsts[row] :], raw[starts[row] : starts[row + 1]], times[row]
        at = plan_starts[row] + 2 + plan[plan_starts[row] + 1]
        for place in plan[plan_starts[row] + 2 : at]:
            if isfinite(sent[place]):
                _keep(own[place], sent[place], time)
        for _ in range(plan[plan_starts[row]]):
            formula, place, run = plan[at], plan[at + 1], plan[at + 3 : at + 3 + plan[at + 2]]
            at += 3 + len(run)
            result: Any = own[place]
            last = result.time if result.count else -inf
            if isnan(sent[place]) and _read(own, run, sent, time, last, operands[count]):
                targets[count, 0], targets[count, 1] = formula, starts[row] + place
                result.time, result.count = time, 1
                count += 1
    return count


@kernel
def _keep(latest: Any, value: float, time: float) -> None:
    if not latest.count:
        latest.value, latest.time, latest.last_rate, latest.before_fall = value, time, nan, nan
    elif time > latest.time:
        latest.interval = time - latest.time
        latest.longest = max(latest.interval, 0.99 * latest.longest)
    totals.rate(latest, value, time)
    latest.value, latest.count = value, min(latest.count + 1, _REGULAR)


@kernel
def _read(
    own: NDArray[np.void], run: Indices, sent: Numbers, time: float, last: float, values: Numbers
) -> bool:
    """Put one signal's operands in `values`, and say whether it is time to work it out."""
    at, operand = 0, 0
    pace, awaited = inf, inf  # of what came in this row; how soon the next of the round is due
    while at < len(run):
        over, size, total, live = run[at], run[at + 1], 0.0, 0
        for member in range(at + 2, at + 2 + 2 * size, 2):
            latest: Any = own[run[member]]
            if isfinite(sent[run[member]]):
                pace = min(pace, latest.interval)
            elif latest.time <= last and latest.interval:
                awaited = min(awaited, abs(latest.time + latest.interval - time))
            value = latest.last_rate if run[member + 1] else latest.value
            is_gone = latest.count == _REGULAR and time - latest.time > _GONE * latest.longest
            if latest.count and isfinite(value) and not is_gone:
                total, live = total + value, live + 1
        # An exporter leaves out a series, such as one of errors, until it has something to count.
        is_known = live > 0 or (over == _SUM and size == 0)
        values[operand] = (total if over == _SUM else total / live) if is_known else nan
        at, operand = at + 2 + 2 * size, operand + 1
    return pace < inf and awaited >= pace / 2 and not isnan(values[:operand].sum())
