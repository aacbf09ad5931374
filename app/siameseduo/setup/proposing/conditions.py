"""Proposes `conditions`: the signals that say what a machine has been asked to do.

A condition is never a symptom, so a wrong one hides faults. Both its name and its behaviour must
therefore fit, in every source that has it.
"""

from collections.abc import Mapping
from itertools import islice

import numpy as np
import pandas as pd

from siameseduo.messages import roles
from siameseduo.messages.formats.series import FORMATS
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.setup.proposing.series import Series, SeriesSample

# The last words of a name, joined.
_SWITCHES = ("running", "run", "on", "enabled", "runcommand", "runcmd")
_SETTINGS = ("setpoint", "sp", "setting", "sollwert", "mode", "recipe", "gear")
_DRIVERS = ("speed", "rpm", "load")
_UNITS = {"pct", "percent", "hz", "kw", "c", "f", "bar", "value"}
# A computer's load, or a fan's speed in it, follows from its troubles.
_OF_A_COMPUTER = {"cpu", "mem", "memory", "latency", "disk", "load1", "requests", "processes"}
_OF_TROUBLE = {"alarm", "alert", "fault", "error", "err", "trip", "tripped", "fail", "failure"}
_OF_TROUBLE |= {"failed", "warning", "emergency", "safe", "degraded", "service", "process"}
_LEAST_VALUES, _LEAST_SWINGS, _LEAST_CORRELATION, _OTHERS_LOOKED_AT = 30, 3, 0.8, 100


def choose_conditions(proposal: Proposal, sample: SeriesSample) -> None:
    signals = [name for name in sample.signals if name.partition("{")[0] not in proposal.left_out]
    words = {word for name in signals for word in roles.words_of(name)}
    is_machine = proposal.input_settings().format not in FORMATS and words.isdisjoint(
        _OF_A_COMPUTER
    )
    found = []
    for name in signals:
        series = sample.signals[name]
        if _ends_in(name, _SETTINGS):
            fits = all(map(_is_held, series.values()))
            fits &= is_machine or _ends_in(name, ("setpoint", "sollwert"))
        elif is_machine and _ends_in(name, _SWITCHES):
            # One that never switches says nothing of the others, and its first fall may be a trip.
            counts = [len(set(own.values) - {None}) for own in series.values()]
            fits = max(counts) == 2 and all(map(_is_held, series.values()))
        elif is_machine and _ends_in(name, _DRIVERS) and not _has_set_point(name, signals):
            fits = _drives_others(name, [sample.sources[source] for source in series])
        else:
            continue
        found += [name] * fits
    if found and "conditions" not in proposal.given.model_fields_set:
        proposal.choose("conditions", found, "others are judged by these, which raise no anomaly")
        proposal.doubts.append("take out of `conditions` any signal whose own change is a fault")


def _ends_in(name: str, endings: tuple[str, ...]) -> bool:
    words = roles.words_of(name.replace(".", " "))
    words = words[:-1] if words[1:] and words[-1] in _UNITS else words
    is_named = any("".join(words[-count:]) in endings for count in (1, 2))
    return is_named and _OF_TROUBLE.isdisjoint(words)


def _has_set_point(name: str, signals: list[str]) -> bool:
    """Then it is the outcome, which can fall short of what was asked for."""
    own = set(roles.words_of(name)) - _UNITS
    return any(_ends_in(other, _SETTINGS) and own <= {*roles.words_of(other)} for other in signals)


def _is_held(series: Series) -> bool:
    """Whether it keeps its value most of the time, and none of its words tells of trouble."""
    values = [value for value in series.values if value is not None]
    words = {w for text in set(values) if type(text) is str for w in roles.words_of(text)}
    changes = sum(now != before for now, before in zip(values[1:], values, strict=False))
    return 2 * changes <= len(values) and words.isdisjoint(_OF_TROUBLE)


def _drives_others(name: str, sources: list[dict[str, Series]]) -> bool:
    """Whether, in most sources, it swings widely and often, and another signal moves with it."""
    return 2 * sum(_swings(own[name]) and _is_followed(name, own) for own in sources) > len(sources)


def _swings(series: Series) -> bool:
    """A fault goes one way, or there and back. Work comes and goes more often than that."""
    values = series.numbers[~np.isnan(series.numbers)]
    if len(values) < _LEAST_VALUES:
        return False
    low, high = np.quantile(values, [0.1, 0.9])
    third = (high - low) / 3
    is_high = values[(values < low + third) | (values > high - third)] > low + third
    is_wide = high - low > 0.2 * max(abs(low), abs(high))
    return bool(is_wide and np.count_nonzero(np.diff(is_high)) >= _LEAST_SWINGS)


def _is_followed(name: str, signals: Mapping[str, Series]) -> bool:
    own = signals[name]
    others = (series for other, series in signals.items() if other != name)
    at_its_times = pd.DataFrame(
        np.transpose(
            [np.interp(own.times, s.times, s.numbers) for s in islice(others, _OTHERS_LOOKED_AT)]
        )
    )
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant has no correlation
        correlations = at_its_times.rank().corrwith(pd.Series(own.numbers).rank())
    return bool((correlations.abs() >= _LEAST_CORRELATION).any())
