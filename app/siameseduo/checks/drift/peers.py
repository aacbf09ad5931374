"""Compares sources that have the same signals, from their summaries.

A source's own history cannot show that it was bad from its first day, or that its drift is only the
season. Its peers can.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from siameseduo.checks.drift.meanings import (
    DEMAND,
    STOCK,
    WORK,
    WORSE_DOWN,
    WORSE_UP,
    plain_meaning,
)
from siameseduo.checks.drift.reference import median
from siameseduo.checks.drift.summaries import Summary
from siameseduo.checks.findings import Finding
from siameseduo.messages.outputs import Signal
from siameseduo.signals import kinds
from siameseduo.signals.batch import Numbers
from siameseduo.times import DAY

FEWEST = 4  # sources, for any of them to be compared
STANDS_OUT = 3.5  # deviations among its peers
_FINEST = 0.05  # of the value: the least deviation that like machines are taken to have
_MOST_LOADS, _MOST_NAMED, _MOST_ASKED = 6, 3, 64
_FRESH = 3 * DAY


class Difference(NamedTuple):
    """How one source differs for the worse from its peers."""

    deviations: float
    signals: tuple[Signal, ...]  # those that stand out, the furthest first


def differences(summaries: Mapping[str, Summary]) -> dict[str, Difference]:
    """For each source that has peers: those with the same metrics, whatever their labels."""
    found: dict[str, Difference] = {}
    for group in (group for group in like_groups(summaries) if len(group) >= FEWEST):
        found.update(_compare(group))
    return found


def like_groups(summaries: Mapping[str, Summary]) -> list[dict[str, Summary]]:
    """The sources that have the same metrics, each group in the order of their names."""
    metrics: dict[bytes, frozenset[str]] = {}
    groups: dict[frozenset[str], dict[str, Summary]] = defaultdict(dict)
    for source, summary in sorted(summaries.items()):
        if (key := summary.packed_names) not in metrics:
            metrics[key] = frozenset(name.partition("{")[0] for name in summary.places)
        groups[metrics[key]][source] = summary
    return list(groups.values())


def is_season(source: str, finding: Finding, summaries: Mapping[str, Summary], time: float) -> bool:
    """Whether nearly all its peers have drifted as far in the finding's signals.

    Machines that wear do so at paces of their own. And a leak that they all have is still a leak,
    so a signal that has a deadline, or whose name says that it accumulates or is a symptom, has
    no season.
    """
    for signal in finding.signals:
        is_fault = plain_meaning(signal.name)[0] & (STOCK | WORSE_UP)
        if is_fault or signal.limit is not None or signal.value is None or signal.expected is None:
            return False
        offsets = np.array(
            list(islice(_offsets(source, signal.name, summaries, time), _MOST_ASKED))
        )
        if len(offsets) < FEWEST - 1 or not (shared := np.median(offsets)):
            return False
        is_alike = np.abs(offsets / shared - 1) < 0.4
        if is_alike.mean() < 0.75 or not 0 < (signal.value - signal.expected) / shared < 1.6:
            return False
    return bool(finding.signals)


def _offsets(
    source: str, name: str, summaries: Mapping[str, Summary], time: float
) -> Iterator[float]:
    for other, summary in summaries.items():
        if other != source and abs(time - summary.time) < _FRESH and name in summary.places:
            offset = float(summary.entries["offset"][summary.places[name]])
            if offset == offset:
                yield offset


def _compare(group: Mapping[str, Summary]) -> Iterator[tuple[str, Difference]]:
    names, entries = _tabulate(group)
    if not names:
        return
    levels, roles = entries["level"].astype(float), entries["roles"]
    flags = np.array([plain_meaning(name)[0] for name in names])
    is_given = (flags & DEMAND > 0) | (roles & kinds.CONDITION > 0).any(1)
    # One that stands still while the others work is in another state.
    for row in np.flatnonzero(flags & WORK > 0):
        levels[:, levels[row] < 0.05 * np.nanmedian(levels[row])] = np.nan
    expected, spread, is_by_load = _expectations(levels, flags, is_given)
    unit = np.fmax(spread[:, None], _FINEST * np.fmax(np.abs(expected), np.abs(levels) / 4))
    sizes = np.nan_to_num((levels - expected) / unit.clip(1e-30))
    said = roles & (kinds.ONLY_UP | kinds.ONLY_DOWN)
    is_up = np.where(said, said == kinds.ONLY_UP, (flags & WORSE_UP > 0)[:, None])
    is_down = np.where(said, said == kinds.ONLY_DOWN, (flags & WORSE_DOWN > 0)[:, None])
    sizes = np.where(is_up, sizes, np.where(is_down, -sizes, np.abs(sizes))).clip(0)
    # To be asked for more, or to do more, is no fault.
    sizes[is_given | ((flags & WORK > 0) & ~is_by_load)] = 0
    peers = (~np.isnan(levels)).sum(1) - 1
    sizes[peers < FEWEST - 1] = 0
    for column, source in enumerate(group):
        signals = []
        for row in np.argsort(-sizes[:, column], kind="stable")[:_MOST_NAMED].tolist():
            if sizes[row, column] >= STANDS_OUT:
                value, usual = float(levels[row, column]), float(expected[row, column])
                band = usual - 2 * float(spread[row]), usual + 2 * float(spread[row])
                is_rate = bool(entries["kind"][row, column] == kinds.TOTAL)
                signals.append(
                    Signal(names[row], value, usual, *band, is_rate, peers=int(peers[row]))
                )
        yield source, Difference(float(sizes[:, column].max()), tuple(signals))


def _tabulate(group: Mapping[str, Summary]) -> tuple[list[str], Any]:
    """The signals that enough of them have, and the entries: a column for each source."""
    layouts: dict[bytes, list[int]] = defaultdict(list)
    summaries, counts = list(group.values()), defaultdict[str, int](int)
    for column, summary in enumerate(summaries):
        layouts[summary.packed_names].append(column)
    for columns in layouts.values():
        for name in summaries[columns[0]].places:
            counts[name] += len(columns)
    names = sorted(name for name, count in counts.items() if count >= FEWEST)
    table = np.zeros((len(names), len(summaries)), summaries[0].entries.dtype)
    table["level"], rows = np.nan, {name: row for row, name in enumerate(names)}
    for columns in layouts.values():
        pairs = [(rows[n], at) for n, at in summaries[columns[0]].places.items() if n in rows]
        own_rows, places = np.array(pairs, int).reshape(-1, 2).T
        for column in columns:
            table[own_rows, column] = summaries[column].entries[places]
    is_known = (~np.isnan(table["level"])).sum(1) >= FEWEST
    return [name for name, known in zip(names, is_known, strict=True) if known], table[is_known]


def _expectations(levels: Numbers, flags: Any, is_given: Any) -> tuple[Numbers, Numbers, Any]:
    """What each source should have at its load, the spread about that, and whether a load counts.

    A signal goes by whichever load leaves the least spread, in a line or as a power.
    """
    expected = np.repeat(median(levels)[:, None], levels.shape[1], axis=1)
    spread = 1.5 * median(np.abs(levels - expected))
    to_beat, is_by_load = 0.6 * spread, np.zeros(len(levels), bool)
    ranks = np.where(is_given, 0, np.where(flags & WORK > 0, 1, 2))
    may_be = (spread > 0) & (is_given | (flags & (WORSE_UP | STOCK) == 0))
    may_be &= (ranks < 2) | ~(may_be & (ranks < 2)).any()
    loads = np.flatnonzero(may_be)
    for load in loads[np.argsort(ranks[loads], kind="stable")][:_MOST_LOADS]:
        with np.errstate(all="ignore"):
            logs = np.log(np.where(levels > 0, levels, np.nan))
            fits = _line(levels, levels[load]), np.exp(_line(logs, logs[load]))
        for fit in fits:
            own = 1.5 * median(np.abs(levels - fit))
            is_better = (own < to_beat) & (np.isnan(fit) <= np.isnan(levels[load] + levels)).all(1)
            is_better[load] = False
            expected[is_better], spread[is_better] = fit[is_better], own[is_better]
            to_beat[is_better], is_by_load[is_better] = own[is_better], True
    return expected, spread, is_by_load


def _line(values: Numbers, load: Numbers) -> Any:
    """Each row's line by the load, from the median slope of pairs, which one source cannot tilt."""
    order = np.argsort(load)[: (~np.isnan(load)).sum()]
    gaps = {max(len(order) // part, 1) for part in (2, 3, 4)}
    low, high = (
        np.concatenate([order[:-gap] for gap in gaps]),
        np.concatenate([order[gap:] for gap in gaps]),
    )
    is_apart = load[high] > load[low]
    if not is_apart.any():
        return np.full_like(values, np.nan)
    low, high = low[is_apart], high[is_apart]
    along = np.outer(median((values[:, high] - values[:, low]) / (load[high] - load[low])), load)
    return along + median(values - along)[:, None]
