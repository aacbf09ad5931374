"""A finding in words and figures: which signals moved, and what was expected of each."""

from collections.abc import Iterator
from math import isfinite, isnan

import numpy as np

from siameseduo.checks.findings import Finding
from siameseduo.checks.usual import state
from siameseduo.checks.usual.describing import deviations_of
from siameseduo.checks.usual.episodes import INVOLVED
from siameseduo.checks.usual.measures import JITTERS
from siameseduo.checks.usual.state import (
    JUMP,
    LEVEL,
    MISMATCH,
    RARE,
    RESIDUAL,
    SHIFT,
    VALUE,
    Records,
    Source,
)
from siameseduo.limits import EVENT_SIGNALS
from siameseduo.messages.outputs import SEVERITIES, Signal
from siameseduo.signals.kinds import STATE, TOTAL
from siameseduo.signals.table import SourceSignals


def finding_of(source: SourceSignals, own: Source, signals: Records) -> Finding:
    """The source's present episode. Signals that are still out from earlier ones come last."""
    fresh, is_out = signals["fresh"], signals["is_out"] > 0
    is_named = is_out if own["severity"] else is_out | (fresh >= INVOLVED * fresh.max())
    places = np.flatnonzero(is_named)
    order = np.lexsort(
        (-signals["strength"][places], -fresh[places], signals["is_new"][places] == 0)
    )
    named = (_described(source, place, signals[place]) for place in places[order][:EVENT_SIGNALS])
    return Finding(
        "anomaly",
        float(own["since"]),
        SEVERITIES[own["severity"]],
        tuple(named),
        score=float(own["told"]),
        deviations=deviations_of(source, own, signals),
    )


def _described(source: SourceSignals, place: int, signal: state.Signal) -> Signal:
    name = source.names[place]
    if signal["kind"] == STATE:
        words, number = source.words.get(name, ()), int(signal["value"])
        word = words[number] if number < len(words) else None
        return Signal(name, float(number), None, None, None, state=word)
    figures = [each for each in _figures(signal) if each[2] <= each[3]]
    outside = (each for each in figures if not each[2] <= each[0] <= each[3])
    value, usual, low, high = next(outside, figures[0])
    usual = usual if low <= usual <= high else (low + high) / 2
    shown = _shown(value, 12), _shown(usual), _shown(low), _shown(high)
    return Signal(name, *shown, rate=bool(signal["kind"] == TOTAL))


def _figures(signal: state.Signal) -> Iterator[tuple[float, float, float, float]]:
    """A value, what was expected and a range, in each way that the signal can be out.

    The plainest comes first. Every range lies within what the signal has commonly had.
    """
    value, usual, stillness = (float(signal[each]) for each in ("value", "usual", "stillness"))
    early, late = float(signal["usual_low"]), float(signal["usual_high"])
    lows, highs = (signal["edges"][RARE] * [-1, 1]).T.tolist()
    lowest, highest = min(lows[VALUE], early), max(highs[VALUE], late)
    measures = signal["measures"].tolist()

    def within(low: float, high: float) -> tuple[float, float]:
        return max(low, lowest), min(high, highest)

    def around_hour(measure: int) -> tuple[float, float]:
        below, above = min(lows[measure], 0), max(highs[measure], 0)
        return within(early + below / stillness, late + above / stillness)

    if signal["missed"] > 0:
        least = float(signal["rest"])
        yield value, least, least, max(highest, least)
    if not isnan(usual):
        yield value, usual, *around_hour(RESIDUAL)
    yield value, float(signal["average"]), lowest, highest
    if measures[MISMATCH] < lows[MISMATCH] or measures[MISMATCH] > highs[MISMATCH]:
        predicted = float(signal["predicted"])
        band = within(predicted + lows[MISMATCH], predicted + highs[MISMATCH])
        yield value, predicted, *band
        yield predicted + measures[MISMATCH], predicted, *band
    if not isnan(measures[JUMP]):
        base, room = value - measures[JUMP] / stillness, JITTERS * float(signal["jitter"])
        yield value, base, *within(base + lows[JUMP] / stillness, base + highs[JUMP] / stillness)
        if signal["evidence"][state.SUDDEN] >= signal["strength"]:
            yield value, base, *within(base - room, base + room)
    if not isnan(measures[LEVEL]):
        yield measures[LEVEL], float(signal["average"]), lows[LEVEL], highs[LEVEL]
    if not isnan(shift := measures[SHIFT]):
        yield (late if shift > 0 else early) + shift / stillness, usual, *around_hour(SHIFT)


def _shown(value: float, digits: int = 7) -> float | None:
    """Without the noise of single precision, and without what JSON cannot hold."""
    if not isfinite(value):
        return None
    return float(f"{value:.{digits}g}") if abs(value) > 1e-12 else 0.0
