"""Starts the anomaly check's records from what the detector of format 2 had learned of a source.

That detector took the same measures and kept their records by the week, so its bands, its hourly
means and its partners carry over. It knew a state only by the range of its words' checksums, so a
state learns its words anew.
"""

import logging
import struct
import zlib
from collections.abc import Sequence
from math import inf, isfinite, nan
from typing import Any

import numpy as np

from siameseduo.checks.usual import state
from siameseduo.checks.usual.bands import set_bands
from siameseduo.checks.usual.episodes import NEWS_SECONDS, put_out
from siameseduo.checks.usual.state import HIGH, LOW, Past, Signal
from siameseduo.messages.values import RATE
from siameseduo.signals import batch, kinds, totals
from siameseduo.signals.table import Learned, SavedRecords

log = logging.getLogger(__name__)

_HEADER = struct.Struct("<III")  # format, signals, checksum of the rest
# Each old measure's place among today's.
_MEASURES = state.JUMP, state.RESIDUAL, state.VALUE, state.LEVEL, state.SHIFT, state.MOTION
_VALUE, _MISMATCH = 2, 6
_UNDECIDED, _GAUGE, _COUNTER = range(3)


def _layout(size: int, **fields: tuple[Any, int]) -> np.dtype[Any]:
    """Of the fields that are still needed, each with its type and its offset."""
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})


_SOURCE = _layout(
    1916,
    time=("<f8", 0),
    age=("<f8", 8),
    step=("<f8", 16),
    readings=("<i8", 24),
    day=("<i8", 40),
    blocks=("<i8", 56),
    warm=("<i8", 80),
    open=("<i8", 88),
    opened_age=("<f8", 96),
    since=("<f8", 112),
    episode_since=("<f8", 136),
    described=("<f8", 160),
    troubles=("(168,)u1", 1748),
)
_SIGNAL = _layout(
    352,
    time=("<f8", 0),
    raw=("<f8", 8),
    origin=("<f8", 16),
    level=("<f8", 24),
    shift=("<f8", 32),
    motion=("<f8", 40),
    previous=("<f8", 48),
    mismatch=("<f8", 56),
    slope=("<f8", 64),
    partner=("<i8", 72),
    mean=("<f8", 88),
    variance=("<f8", 96),
    count=("<i4", 108),
    run=("<i4", 112),
    rises=("<i2", 116),
    kind=("<i2", 118),
    step=("<f4", 120),
    measures=("(7,)<f4", 156),
    low=("(9,)<f4", 240),
    high=("(9,)<f4", 276),
)
_PAST = _layout(
    1404,
    record_low=("(7,4)<f4", 28),
    record_high=("(7,4)<f4", 140),
    hour_means=("(168,)<f4", 732),
)


def learned(names: Sequence[str], dump: bytes) -> Learned:
    _, count, checksum = _HEADER.unpack_from(dump.ljust(_HEADER.size))
    body, size = dump[_HEADER.size :], _SOURCE.itemsize + count * _SIGNAL.itemsize
    if zlib.crc32(body) != checksum or len(body) != size + len(names) * _PAST.itemsize:
        log.error("a source warms up again, since its state is damaged")
        return Learned((), {})
    (old,) = np.frombuffer(body, _SOURCE, 1)
    olds = np.frombuffer(body, _SIGNAL, count, _SOURCE.itemsize)
    old_pasts = np.frombuffer(body, _PAST, count, size)
    signals, pasts = np.zeros(count, state.SIGNAL), np.zeros(count, state.PAST)
    for place in np.flatnonzero(olds["count"] > 3).tolist():
        signal, past = signals[place], pasts[place]
        is_total = olds[place]["kind"] == _COUNTER or names[place].endswith(RATE)
        signal["kind"] = kinds.TOTAL if is_total else kinds.GAUGE
        _take_values(signal, olds[place], old)
        _take_past(past, old_pasts[place], olds[place]["origin"], old)
        _take_partner(signal, past, olds, place)
        set_bands(signal, past)
        if old["open"] and _is_outside(olds[place]):
            put_out(signal)
            signal["out_seconds"], signal["out_count"] = 2 * NEWS_SECONDS, 8  # it has been told
    clock = np.array([(old["time"] if old["readings"] else 0, old["readings"])], batch.SOURCE)
    records = {
        "usual": _saved(state.FORMAT, _source(old), signals, pasts),
        "signals": _saved(batch.FORMAT, clock, _totals(olds, signals)),
    }
    return Learned(tuple(names), records)


def _source(old: Any) -> state.Records:
    (own,) = source = np.zeros(1, state.SOURCE)
    if old["readings"]:
        own["time"], own["step"], own["count"] = old["time"], old["step"], old["readings"]
        own["age"] = own["unusual_age"] = own["over_age"] = own["episode_age"] = old["age"]
        own["is_warm"], own["day"] = old["warm"], old["day"]
    if old["open"] or old["described"]:
        own["is_open"], own["severity"], own["episode_count"] = 1, old["open"], 1
        own["since"] = old["since"] if old["open"] else old["episode_since"]
        own["told"] = own["paged_score"] = max(old["described"], old["open"])
        own["paged_since"], own["paged_age"] = own["since"], old["opened_age"]
    return source


def _take_values(signal: Signal, old: Any, source: Any) -> None:
    origin, latest = old["origin"], old["origin"] + old["previous"]
    signal["time"], signal["step"], signal["run"] = old["time"], old["step"], old["run"]
    signal["age"], signal["is_warm"] = source["age"], source["warm"]
    signal["count"] = max(old["count"], source["age"] / max(old["step"], 1))
    for field in ("value", "previous", "steady", "before", "lagged"):
        signal[field] = latest
    signal["level"], signal["average"] = origin + old["level"], origin + old["mean"]
    signal["jitter"], signal["move_variance"] = old["motion"], old["motion"] ** 2 / 2
    signal["variance"], signal["recent_low"], signal["recent_high"] = old["variance"], -inf, inf
    signal["motion"], signal["shift"] = old["motion"] / 2, old["shift"]
    signal["wildest"] = -inf
    signal["extremes"], signal["hour"], signal["usual"] = -inf, -9, nan


def _take_past(past: Past, old: Any, origin: float, source: Any) -> None:
    past["blocks"] = past["records"] = -inf
    past["span_age"], past["recent"] = source["age"], inf
    for was, measure in enumerate(_MEASURES):
        start = origin if measure in (state.VALUE, state.LEVEL) else 0.0
        lows, highs = old["record_low"][was] + start, old["record_high"][was] + start
        if (is_known := lows <= highs).any():
            # Motion is now that of medians, and so is less.
            lows = lows[is_known] * (measure != state.MOTION)
            _take_band(past, measure, lows, highs[is_known], source["blocks"])
    is_known = np.isfinite(old["hour_means"])
    past["means"] = np.where(is_known, old["hour_means"] + origin, 0)
    past["marks"] = is_known * np.where(source["troubles"], state.LASTING, state.CALM)


def _take_band(past: Past, measure: int, lows: Any, highs: Any, blocks: int) -> None:
    """The records keep their weeks, and what is rare starts from a median week."""
    past["learned"][measure] = min(blocks, state.BLOCKS)
    for side, extremes in ((LOW, -lows), (HIGH, highs)):
        past["records"][measure, side, -len(extremes) :] = extremes
        if measure < state.RARE_MEASURES:
            past["blocks"][measure, side] = np.median(extremes)


def _take_partner(signal: Signal, past: Past, olds: Any, place: int) -> None:
    """The old line through the partner's values is a curve with two knots."""
    old, partner = olds[place], olds[olds[place]["partner"]]
    loads = np.array([partner["low"][_VALUE], partner["high"][_VALUE]])
    low, high = float(old["low"][_MISMATCH]), float(old["high"][_MISMATCH])
    if old["partner"] >= 0 and isfinite(low) and np.isfinite(loads).all():
        middle, reach = (low + high) / 2, np.array([high - low]) / 2
        signal["partner"], signal["knot_count"] = old["partner"] + 1, 2
        signal["knots"][0, :2] = partner["origin"] + loads
        signal["knots"][1, :2] = old["origin"] + old["slope"] * loads + middle
        signal["mismatch"] = np.nan_to_num(old["mismatch"] - middle)
        _take_band(past, state.MISMATCH, -reach, reach, state.BLOCKS)


def _is_outside(old: Any) -> bool:
    measures, low, high = (
        old[field][_VALUE : _MISMATCH + 1] for field in ("measures", "low", "high")
    )
    return bool(((measures < low) | (measures > high)).any())


def _totals(olds: Any, signals: state.Records) -> state.Records:
    """Which signals are running totals, so that none changes its kind and warms up again."""
    own, is_total = np.zeros(len(olds), totals.TOTAL), olds["kind"] == _COUNTER
    own["is_begun"], own["is_total"] = np.isfinite(olds["raw"]), is_total
    own["value"], own["time"] = np.nan_to_num(olds["raw"]), np.nan_to_num(olds["time"])
    own["last_rate"] = own["before_fall"] = nan
    own["pace"] = is_total * signals["average"]
    own["step"] = own["pace"] * olds["step"]
    own["credit"] = np.choose(
        olds["kind"], [olds["rises"], -totals.MOST_CREDIT, totals.MOST_CREDIT]
    )
    own["moves"] = (olds["kind"] != _UNDECIDED) * totals.DECIDED_AFTER
    return own


def _saved(format: int, *parts: state.Records) -> SavedRecords:
    data = b"".join(part.tobytes() for part in parts)
    return SavedRecords(format, zlib.crc32(data), data)
