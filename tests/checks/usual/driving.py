"""Plays one made-up source through the check, and says what would have paged."""

from typing import NamedTuple

import numpy as np
import pytest

from siameseduo.checks.findings import Finding
from siameseduo.checks.usual import Usual
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.batch import Batcher
from siameseduo.signals.table import SignalTable
from tests.checks.usual.sources import MONDAY


class Page(NamedTuple):
    """An episode as it first passed the line, and when the finding ended, if it has."""

    time: float
    finding: Finding
    ended: float = np.inf


class Watch:
    """Signals are a matrix, whose columns are named s000, s001 and so on, or arrays by name."""

    def __init__(self, roles=None, words=None, learned=None, **settings):
        self.table = SignalTable(lambda source, name: (roles or {}).get(name, 0))
        self.batcher, self.check = Batcher(self.table), Usual(ModelSettings(**settings), self.table)
        self.source, self.told = self.table.add("a", learned), []
        self.source.words |= words or {}

    def play(self, times, signals, chosen=slice(None)):
        if not isinstance(signals, dict):
            signals = {f"s{place:03}": column for place, column in enumerate(signals.T)}
        self.table.add_signals(self.source, signals)
        rows = np.column_stack([signals[name] for name in self.source.names])[chosen]
        times = times[chosen]
        batch = self.batcher.of_rows([self.source.slot] * len(times), MONDAY + times, rows)
        self.told += [(times[row], finding) for row, _, finding in self.check.run(batch)]
        return self

    def accept(self):
        self.check.accept(self.source, self.told[-1][1])
        self.told.clear()

    @property
    def pages(self):
        pages = []
        for time, finding in self.told:
            if finding is None:
                pages = [page._replace(ended=min(page.ended, time)) for page in pages]
            elif finding.severity != "notice" and not (
                pages and pages[-1].finding.since == finding.since
            ):
                pages.append(Page(time, finding))
        return pages


def pages(times, signals, after=-np.inf, **options):
    return [page for page in Watch(**options).play(times, signals).pages if page.time >= after]


def paged_at(times, signals, after=-np.inf, **options):
    return [page.time for page in pages(times, signals, after, **options)]


def only_page(times, signals, start, within, after=-np.inf, **options):
    found = pages(times, signals, after, **options)
    assert [page.time for page in found] == pytest.approx(
        [start + within / 2], abs=within / 2 + 1e-3
    )
    return found[0]
