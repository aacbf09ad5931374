"""A sample's readings as series: each signal's values over time, and the pace they come at."""

from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siameseduo.errors import InputError
from siameseduo.messages.quality import without_bad
from siameseduo.messages.records import Reading
from siameseduo.messages.sessions import Birth, Changes, Declared
from siameseduo.messages.values import number
from siameseduo.settings.input import IN_PARTS
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.signals.fields import fields_of
from siameseduo.tables import TableOptions
from siameseduo.tables.pace import Pace, pace_of
from siameseduo.times import DAY

_SOURCES_KEPT, _VALUES_KEPT, _LEAST_READINGS_KEPT = 20, 500_000, 10

Source = tuple[str, str]  # its model, and its name


@dataclass
class Series:
    """One signal of one source, in time order."""

    times: list[float] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)  # as they were sent

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """NaN stands for a value that is missing, or is a word."""
        numbers = np.array([v if type(v) is float else number(v) for v in self.values], np.float64)
        return np.where(np.isfinite(numbers), numbers, np.nan)


@dataclass
class _Kept:
    """One source's newest readings, each as its time and its flat fields."""

    readings: deque[tuple[float, dict[str, Any]]] = field(default_factory=deque)
    values: int = 0


class SeriesSample:
    """Keeps enough of any number of readings to tell how each of their signals behaves.

    It keeps the newest readings of a few sources, and of any other that has a signal not seen
    before. So a fleet of like hosts costs no more than twenty, and no kind of host is overlooked.

    >>> sample = SeriesSample()
    >>> sample.add(Reading("", "plant", "fan", at, {"rpm": 900 + at}) for at in (60, 0))
    >>> sample.signals["rpm"]["plant", "fan"].values
    [900, 960]
    """

    def __init__(self) -> None:
        self._kept: dict[Source, _Kept] = {}
        self._names: set[str] = set()
        self._declared: dict[Source, Declared] = defaultdict(dict)  # by Sparkplug's births

    def add(self, readings: Iterable[Reading]) -> None:
        """Take the next part of the sample."""
        for reading in sorted(readings, key=lambda reading: reading.time):
            source = reading.model, reading.source
            if isinstance(features := reading.features, Birth):
                self._declared[source] = features.declared
            if isinstance(features, Changes):
                features = features.named(self._declared[source])[0]
            with suppress(InputError):
                self._keep(source, reading.time, without_bad(fields_of(features)))

    def _keep(self, source: Source, time: float, fields: dict[str, Any]) -> None:
        is_new = not self._names.issuperset(fields)
        if not (is_new or source in self._kept or len(self._kept) < _SOURCES_KEPT):
            return
        self._names.update(fields)
        kept = self._kept.setdefault(source, _Kept())
        kept.readings.append((time, fields))
        kept.values += len(fields)
        share = _VALUES_KEPT // len(self._kept)
        while kept.values > share and len(kept.readings) > _LEAST_READINGS_KEPT:
            kept.values -= len(kept.readings.popleft()[1])

    @property
    def readings(self) -> int:
        """How many were kept."""
        return sum(len(kept.readings) for kept in self._kept.values())

    @cached_property
    def signals(self) -> dict[str, dict[Source, Series]]:
        """Each signal's series, by its name and then its source. Add nothing after this."""
        found: dict[str, dict[Source, Series]] = defaultdict(dict)
        for source, kept in self._kept.items():
            own: dict[str, Series] = defaultdict(Series)
            for time, fields in sorted(kept.readings, key=lambda reading: reading[0]):
                for name, value in fields.items():
                    own[name].times.append(time)
                    own[name].values.append(value)
            for name, series in own.items():
                found[name][source] = series
        return dict(found)

    @cached_property
    def sources(self) -> dict[Source, dict[str, Series]]:
        """The same series, by their source and then their name."""
        found: dict[Source, dict[str, Series]] = defaultdict(dict)
        for name, by_source in self.signals.items():
            for source, series in by_source.items():
                found[source][name] = series
        return dict(found)


def pace_in(proposal: Proposal, sample: SeriesSample, options: TableOptions) -> Pace | None:
    """How the values of separate messages make rows. None if each message is a whole row."""
    layout = proposal.input_settings()
    counts = [[len(series.times) for series in own.values()] for own in sample.sources.values()]
    fullness = sum(map(sum, counts)) / sum(len(own) * max(own) for own in counts)
    is_whole = fullness > 0.8 and sum(map(max, counts)) > 0.8 * sample.readings
    if is_whole and not (layout.format in IN_PARTS or layout.prefix or options.align):
        return None
    lengths = np.concatenate(counts)
    sources = np.repeat(np.arange(len(counts)), list(map(len, counts)))
    names = pd.factorize(np.array([name for own in sample.sources.values() for name in own]))[0]
    times = np.concatenate([s.times for own in sample.sources.values() for s in own.values()])
    pace = pace_of(np.repeat(sources, lengths), np.repeat(names, lengths), times, options.align)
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
