"""Which of a sample's fields are signals, states and counters, and how their values make rows."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.messages.course import Course
from siameseduo.messages.quality import QUALITY, flags_among, good_among, without_bad
from siameseduo.messages.records import Reading
from siameseduo.messages.sessions import Birth, Changes, Declared
from siameseduo.messages.values import MOST_STATES, RATE, is_truth, number, state_code
from siameseduo.settings.input import IN_PARTS
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.signals.fields import TEXT, fields_of
from siameseduo.tables import TableOptions
from siameseduo.tables.pace import Pace, pace_of
from siameseduo.tables.signals import cause_in_values
from siameseduo.times import DAY

_MOST_LISTED, _SOURCES_LOOKED_AT = 60, 20
_COUNTED = ("_total", "_count", "_sum")  # by Prometheus's conventions
_NO_SIGNALS = ("_bucket", "_info", "_created")
_OF_A_TOTAL = {"total", "counter", "totalizer", "cumulative", "odometer", "kwh", "wh", "energy"}

# By source: the times and the values.
Series = dict[str, tuple[list[float], list[Any]]]


def series_in(readings: Sequence[Reading]) -> dict[str, Series]:
    """By signal."""
    found: dict[str, Series] = defaultdict(lambda: defaultdict(lambda: ([], [])))
    declared: dict[str, Declared] = defaultdict(dict)
    for reading in sorted(readings, key=lambda reading: reading.time):
        if isinstance(features := reading.features, Birth):
            declared[reading.source] = features.declared
        if isinstance(features, Changes):
            features = features.named(declared[reading.source])[0]
        with suppress(InputError):
            for name, value in without_bad(fields_of(features)).items():
                times, values = found[name][reading.source]
                times.append(reading.time)
                values.append(value)
    return found


def pace_in(
    proposal: Proposal, found: dict[str, Series], readings: int, options: TableOptions
) -> Pace | None:
    """None if each message is a whole row."""
    layout, every = (
        proposal.input_settings(),
        [own for each in found.values() for own in each.values()],
    )
    by_source: dict[str, list[int]] = defaultdict(list)
    for each in found.values():
        for source, (times, _) in each.items():
            by_source[source].append(len(times))
    fullness = sum(map(sum, by_source.values())) / sum(len(n) * max(n) for n in by_source.values())
    is_whole = fullness > 0.8 and sum(map(max, by_source.values())) > 0.8 * readings
    if is_whole and not (layout.format in IN_PARTS or layout.prefix or options.align):
        return None
    lengths = [len(times) for times, _ in every]
    sources = pd.factorize(np.array([source for each in found.values() for source in each]))[0]
    tags = np.repeat(np.arange(len(found)), [len(each) for each in found.values()])
    moments = np.concatenate([times for times, _ in every])
    pace = pace_of(np.repeat(sources, lengths), np.repeat(tags, lengths), moments, options.align)
    if max(lengths) < 3 and not options.align:
        proposal.doubts.append("the sample is too short to show how often values come; see --align")
    return pace._replace(join=options.join or None) if options.join is not None else pace


def choose_pace(proposal: Proposal, pace: Pace, options: TableOptions) -> None:
    proposal.choose("align", pace.align, "seconds within which a source's values make one row")
    if proposal.input_settings().format == "sparkplug" and options.join is None:
        proposal.choose("join", 365 * DAY, "a value stands until it changes, or its device dies")
    elif pace.join and pace.on_change and options.join is None:
        proposal.choose("join", max(pace.join, DAY), "seconds for which a value stands")
        proposal.doubts.append("some values seem to be sent only on change; if not, give --join 0")
    elif pace.join:
        proposal.choose("join", pace.join, "seconds for which a value stands")


def choose_signals(
    proposal: Proposal,
    found: dict[str, Series],
    kinds: Mapping[str, str],
    options: TableOptions,
    is_one_model: bool = True,
) -> None:
    """`kinds` has what the format itself says of a metric: gauge, counter or state."""
    signals, states, counters, guessed = [], [], [], []
    is_prometheus = proposal.input_settings().format == "prometheus"
    flags = flags_among(tuple(found)) if options.quality_column != "none" else {}
    for name, series in found.items():
        metric, given = name.partition("{")[0], [v for _, own in series.values() for v in own]
        kind = kinds.get(metric) or _kind_of(name, series, given)
        if is_prometheus and metric.endswith(_NO_SIGNALS):
            kind = "no signal"
        elif is_prometheus and metric.endswith(_COUNTED) and _never_falls(series):
            kind = "counter"
        elif name in flags and good_among(name, set(given) - {None}) is not None:
            kind = QUALITY
        if roles.matches(name, options.ignore_columns):
            kind = "ignored"
        elif roles.matches(name, [each for each in options.feature_columns if each != "*"]):
            kind = (
                kind
                if kind in ("counter", "rising")
                else "gauge"
                if kind != TEXT and kind != "state"
                else "state"
            )
        elif options.feature_columns and "*" not in options.feature_columns:
            kind = "not chosen"
        if kind in ("gauge", "state", "counter", "rising"):
            signals.append(name)
            states += [name] * (kind == "state")
            counters += [name] * (kind in ("counter", "rising"))
            guessed += [name] * (kind == "rising")
        else:
            proposal.left_out[name] = kind
    if not signals:
        causes = ", ".join(f"{n!r:.40} is {why}" for n, why in [*proposal.left_out.items()][:5])
        raise InputError(
            f"no field is a signal ({causes or 'there are none'}); see --feature-column"
        )
    if is_one_model and (len(signals) <= _MOST_LISTED or "join" in proposal.top):
        proposal.choose("include", signals, "the signals; any other field is left out")
    elif proposal.left_out:
        proposal.choose("exclude", _briefly(proposal.left_out, found), "all others are signals")
    if counters:
        proposal.choose("counters", _briefly(counters, found), "running totals, watched as rates")
    if states:
        proposal.choose("states", _briefly(states, found), "each word is a value")
    if guessed:
        shown = ", ".join(map(repr, guessed[:3])) + f" and {len(guessed) - 3} more" * (
            len(guessed) > 3
        )
        proposal.doubts.append(f"{shown} only rose; take any that is no total out of `counters`")


def _kind_of(name: str, series: Series, given: list[Any]) -> str:
    """Or the cause for leaving it out."""
    if name.endswith(RATE):
        return "gauge"
    if not _OF_A_TOTAL.isdisjoint(roles.words_of(name)) and _never_falls(series, or_rests=False):
        return "counter"
    if role := roles.role_of(name):
        return role
    words = [v for v in given if isinstance(v, str) and (number(v) is None or is_truth(v))]
    known = [
        v for v in given if v is not None and not (isinstance(v, str) and np.isnan(state_code(v)))
    ]
    if 2 * len(words) > len(known):
        distinct = {word.lower() for word in words}
        changes = any(len(set(values)) > 1 for _, values in series.values())
        is_few = len(distinct) <= min(MOST_STATES, len(words) / 2)
        return "state" if is_few and (changes or any(map(is_truth, distinct))) else TEXT
    times, values = max(series.values(), key=lambda own: len(own[0]))
    if (cause := cause_in_values(name, _numbers(values), np.array(times))) not in (None, "empty"):
        return cause or ""
    courses = _courses(series)
    is_rising = any(course.only_rising() for course in courses)
    return (
        "rising"
        if is_rising and all(c.only_rising() or c.falls[0] < 2 for c in courses)
        else "gauge"
    )


def _numbers(values: list[Any]) -> Any:
    numbers = np.array([number(value) for value in values], np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _courses(series: Series) -> list[Course]:
    courses = []
    for _, values in list(series.values())[:_SOURCES_LOOKED_AT]:
        courses.append(course := Course(1))
        course.add(_numbers(values)[:, None])
    return courses


def _never_falls(series: Series, or_rests: bool = True) -> bool:
    """But for a rare reset. One that `rests` has not risen either."""
    courses = _courses(series)
    rises, falls = (sum(int(getattr(c, way)[0]) for c in courses) for way in ("rises", "falls"))
    return 4 * falls <= rises and (or_rests or rises > 2)


def _briefly(names: Collection[str], among: Collection[str]) -> list[str]:
    """A metric stands for its series, and an ending for its metrics, where it covers no other."""
    chosen, others = set(names), [name for name in among if name not in names]
    patterns = [f"*{ending}" for ending in (*_COUNTED, *_NO_SIGNALS)] * (len(among) > _MOST_LISTED)
    patterns += dict.fromkeys(name.partition("{")[0] for name in names if "{" in name)
    kept = []
    for pattern in patterns:
        covered = {name for name in chosen if roles.matches(name, [pattern])}
        if covered and not any(roles.matches(name, [pattern]) for name in others):
            kept.append(pattern)
            chosen -= covered
    return [*kept, *(name for name in names if name in chosen)]
