"""Finds what a source's signals are to be judged by: its loads, and when it is at work."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from siameseduo.checks.drift.meanings import DEMAND, IDLE_WORDS, STOCK, WORK, WORSE_UP
from siameseduo.checks.drift.records import LOADS
from siameseduo.signals import kinds
from siameseduo.signals.batch import Numbers

NUMBER = -1  # in place of a word, for a load that is no state
_AT_WORK = 0.15  # of a high load; under it, the machine is standing
_EXPLAINS = 0.4  # of some signal's variation within days, for a load to count
_UNNAMED = 3  # the rank of a signal whose name says nothing
_MOST = 64  # candidates, and signals that they are tried on


class Candidate(NamedTuple):
    rank: int  # the lowest is the most trusted
    place: int
    word: int
    values: Numbers


def choose(
    source: Any,
    signals: NDArray[Any],
    flags: NDArray[Any],
    roles: NDArray[np.uint8],
    words: Mapping[int, list[str]],
    hours: Numbers,
) -> None:
    """Choose the source's loads from its hourly means, and write them in its record.

    Signals that `conditions` names come first, then states and signals whose names say that they
    are a load. With none of those, it is the one signal that the others follow most closely.
    """
    candidates = _candidates(signals["kind"], flags, roles, words, hours)
    numbers = np.flatnonzero((signals["kind"] != kinds.STATE) & (_spread(hours) > 0))
    numbers = numbers[:: -(-len(numbers) // _MOST) or 1]
    loads = _explaining(candidates, numbers, hours[numbers])
    gate = next((each for each in candidates if _shows_work(each, loads, flags, words)), None)
    if gate and loads and loads[0].rank == _UNNAMED and gate.rank == _UNNAMED:
        loads = [gate]  # what stops with the machine is nearer its load than what only follows
    source["load_places"], source["steady_load"], signals["is_load"] = 0, False, False
    working = np.ones(hours.shape[1], bool)
    if gate:
        high = np.nanquantile(gate.values, 0.95)
        _keep(source, signals, LOADS, gate, _AT_WORK * high)
        working = gate.values >= _AT_WORK * high
        is_steady = gate.word == NUMBER and gate.values[working].std() < 0.05 * high
        source["steady_load"] = is_steady and not any(
            np.nanstd(x.values[working]) > 0.05 * abs(np.nanmean(x.values)) for x in loads
        )
    for at, load in enumerate(loads):
        known = load.values[working & ~np.isnan(load.values)]
        if len(known):
            _keep(source, signals, at, load, known.mean())


def loads_in(source: Any, values: Numbers) -> tuple[Numbers, NDArray[np.bool_]]:
    """For each column of a source's values: each load less its centre, and whether it works."""
    found = np.zeros((LOADS + 1, values.shape[1]))
    for at, place in enumerate(source["load_places"].tolist()):
        if place:
            load = _as_load(values[place - 1], source["load_words"][at])
            found[at] = load - source["load_centres"][at]
    return found[:LOADS], found[LOADS] >= 0


def _keep(source: Any, signals: NDArray[Any], at: int, load: Candidate, centre: float) -> None:
    source["load_places"][at], source["load_words"][at] = load.place + 1, load.word
    source["load_centres"][at], signals["is_load"][load.place] = centre, True


def _as_load(values: Numbers, word: int) -> Numbers:
    return values if word == NUMBER else np.minimum(np.abs(np.rint(values) - word), 1)


def _candidates(
    kind: NDArray[Any],
    flags: NDArray[Any],
    roles: NDArray[np.uint8],
    words: Mapping[int, list[str]],
    hours: Numbers,
) -> list[Candidate]:
    is_state, known = kind == kinds.STATE, (~np.isnan(hours)).sum(1)
    ranks = np.select(
        [roles & kinds.CONDITION > 0, (flags & DEMAND > 0) | is_state, flags & WORK > 0],
        [0, 1, 2],
        _UNNAMED,
    )
    is_sent = ~np.isnan(hours[:, :72]).all(1)
    may_be = (
        is_sent & (known > known.max() / 2) & ((ranks == 0) | (flags & (STOCK | WORSE_UP) == 0))
    )
    places = np.flatnonzero(may_be)
    return [
        Candidate(int(ranks[place]), place, word, _as_load(hours[place], word))
        for place in places[np.argsort(ranks[places], kind="stable")][:_MOST].tolist()
        for word in (range(len(words.get(place, ()))) if is_state[place] else [NUMBER])
    ]


def _explaining(
    candidates: list[Candidate], places: NDArray[Any], hours: Numbers
) -> list[Candidate]:
    """One at a time, the candidate that explains most of what is left, within days.

    Days are centred, since signals that wear together would otherwise explain each other.
    """
    if not (candidates and len(places)):
        return []
    chosen: list[Candidate] = []
    left, offers = _within_days(hours), _within_days(np.array([c.values for c in candidates]))
    is_other = np.array([[c.place != place for place in places] for c in candidates])
    ranks = np.array([each.rank for each in candidates])
    while len(chosen) < LOADS:
        sizes = np.sqrt((offers**2).sum(1, keepdims=True))
        directions = np.where(sizes > 0.1, offers / np.maximum(sizes, 0.1), 0)
        shares = (directions @ left.T) ** 2 * is_other
        # Once there is a load, only a signal that is known to be one is added.
        needed = np.where(
            ranks == 0, 0.02, np.where(ranks == 1, 0.05 if chosen else 0.2, _EXPLAINS)
        )
        is_fit = (shares.max(1) > needed) & (ranks <= (1 if chosen else _UNNAMED))
        if not is_fit.any():
            break
        best = int(np.argmax(np.where(is_fit & (ranks == ranks[is_fit].min()), shares.sum(1), -1)))
        chosen.append(candidates[best])
        left -= np.outer(left @ directions[best], directions[best])
        offers -= np.outer(offers @ directions[best], directions[best])
    return chosen


def _within_days(hours: Numbers) -> Numbers:
    """Each row less its days' means, at a length of 1, and with 0 for no value."""
    days = hours.reshape(len(hours), -1, 24)
    known = ~np.isnan(days)
    means = np.where(known, days, 0).sum(2, keepdims=True) / np.maximum(
        known.sum(2, keepdims=True), 1
    )
    centred = np.where(known, days - means, 0).reshape(len(hours), -1)
    # So that one wild hour is not all of a row's length.
    most = 2 * np.quantile(np.abs(centred), 0.98, axis=1, keepdims=True)
    centred = np.clip(centred, -most, most)
    sizes = np.sqrt((centred**2).sum(1, keepdims=True))
    return np.where(sizes > 1e-9 * np.abs(means).max(1), centred / np.maximum(sizes, 1e-300), 0)


def _spread(hours: Numbers) -> Any:
    return np.fmax.reduce(hours, axis=1) - np.fmin.reduce(hours, axis=1)


def _shows_work(
    load: Candidate, loads: list[Candidate], flags: NDArray[Any], words: Mapping[int, list[str]]
) -> bool:
    """Whether the source stands still when this is near 0."""
    known = load.values[~np.isnan(load.values)]
    low, high = np.quantile(known, [0.05, 0.95])
    if load.word != NUMBER:
        return bool(high) and words[load.place][load.word].lower() in IDLE_WORDS
    is_load = load.rank == 0 or any(each.place == load.place for each in loads)
    is_named, is_steady = bool(flags[load.place] & WORK), low > 0.8 * high
    if not (high > 0 and low > -0.02 * high):
        return False
    if is_named and (is_load or is_steady):
        return True
    has_stopped = low < 0.02 * high and np.mean(known > _AT_WORK * high) > 0.2
    if not has_stopped or flags[load.place] & DEMAND or not (is_load or loads):
        return False
    both = _within_days(np.array([load.values, loads[0].values if loads else load.values]))
    return bool(is_load or both[0] @ both[1] > 0.7)
