"""A model's checks, and what is done to all of them at once."""

import re
from collections import Counter
from collections.abc import Iterator
from math import inf

import numpy as np

from siameseduo.checks.check import Check
from siameseduo.checks.classifier.check import Classifier
from siameseduo.checks.drift import Drift
from siameseduo.checks.findings import Change, Finding
from siameseduo.checks.presence import Presence
from siameseduo.checks.rules import Limits, matched, roles_from_rules
from siameseduo.checks.usual import Usual
from siameseduo.messages import roles
from siameseduo.messages.values import RATE
from siameseduo.monitor.sources import SignalCopies, Source, SourceTable
from siameseduo.settings.model import ModelSettings
from siameseduo.signals import kinds
from siameseduo.signals.batch import Batch
from siameseduo.signals.fields import is_counter
from siameseduo.signals.intake import Intake
from siameseduo.signals.table import Learned, SignalTable
from siameseduo.storage.parts import StoredPart

# By Prometheus's convention, unless the total is a capacity.
_TOTAL = re.compile(r"(?!(.*[._])?(mem|memory|disk|swap|inodes|size|space)_total$).*_total")


class Checks:
    """Holds one model's checks, with the table of signals in which they keep their state."""

    def __init__(
        self, settings: ModelSettings, stored: StoredPart, counts: Counter[str], offline: bool
    ) -> None:
        self.table = table = SignalTable(self._roles_of)
        self.sources, self.intake = SourceTable(table), Intake(settings, table, counts)
        self.classifier = Classifier(settings, stored, self.sources.__getitem__, offline)
        self.presence = Presence(settings, table)
        self.usual = None if settings.detect is False else Usual(settings, table)
        self.drift = None if settings.detect is False else Drift(settings, table)
        every: list[Check | None] = [  # a new check is one more line here
            self.usual,
            self.drift,
            self.presence,
            Limits(settings, table),
            self.classifier,
        ]
        self._all = [check for check in every if check]
        self._settings, self._counts = settings, counts

    def run(self, batch: Batch) -> Iterator[Change]:
        for check in self._all:
            yield from check.run(batch)

    def is_on(self, slot: str) -> bool:
        """Whether the settings ask for such findings."""
        settings = self._settings
        asked = {"silent": settings.silent_after, "frozen": settings.frozen_after}
        return bool(
            {"class": settings.normal_classes, "limit": settings.rules}.get(
                slot, settings.detect is not False or asked.get(slot)
            )
        )

    def warm_until(self, source: Source) -> float | None:
        """Until when the source can raise no anomaly. None if it can, or is not checked for any."""
        until = self.usual.warm_until(source.signals) if self.usual and source.signals else None
        return until if until != inf and source.signals and source.signals.names else None

    def matched(self, source: Source) -> set[str]:
        """The rules and derived signals that have something to work on in this source."""
        if not (source.signals and (self._settings.rules or self._settings.derived)):
            return set()
        layout, name = source.signals.layout, source.name
        key = "matched", tuple(rule.covers(name) for rule in self._settings.rules)
        if key not in layout.mappings:
            layout.mappings[key] = matched(self._settings, name, layout.places)
        return set(layout.mappings[key])

    def release(self, source: Source, slot: str | None = None) -> None:
        """Have the checks drop the source's findings, or just the check that has this slot."""
        for check in self._all:
            if slot is None or slot in check.slots:
                check.release(source.watched[1])

    def accept(self, source: Source, finding: Finding) -> SignalCopies:
        """Gives what `restore` needs to take that back."""
        signals = source.watched[1]
        names = [name for name in finding.names if name in signals.layout.places]
        before = {name: self.table.copy_signal(signals, name) for name in names}
        for check in self._all:
            check.accept(signals, finding)
        return before

    def restore(self, source: Source, copies: SignalCopies) -> None:
        for name, copy in copies.items():
            # Its clock and its total have moved on, and were no part of the acceptance.
            learned = {check: data for check, data in copy.items() if check != "signals"}
            self.table.put_signal(source.watched[1], name, learned)

    def start_afresh(self, source: Source) -> None:
        """After an overhaul. When it sends is no habit of the machine's, so that is kept."""
        self.release(source)
        self.table.start_afresh(source.watched[1], kept=["presence"])
        source.state.trend.points = []

    def start_from(self, source: Source, learned: Learned) -> None:
        """Go on from what was learned elsewhere, as from a file."""
        self.table.remove(source.watched[1])
        source.signals, source.state.trend.points = self.table.add(source.name, learned), []
        self.intake.add_derived(source.signals)
        self.release(source)

    def forget_signals(self, source: Source) -> list[str]:
        """Forget those that went long ago, and note when to look again. Gives their names."""
        (own, signals), after = source.watched, self._settings.forget_after
        times = np.nan_to_num(self.intake.batcher.last_times(signals), nan=own.last_time)
        is_gone = times <= own.last_time - after
        gone = [name for name, place in signals.layout.places.items() if is_gone[place]]
        if gone:
            self.table.forget_signals(signals, gone)
            self._counts["signals_forgotten"] += len(gone)
        own.tidy_at = float(times[~is_gone].min(initial=own.last_time)) + 1.02 * after
        return gone

    def _roles_of(self, source: str, signal: str) -> int:
        settings, own = self._settings, self.sources.get(source)
        found = roles_from_rules(settings.rules, source, signal)
        if signal.endswith(RATE):
            found |= kinds.IS_RATE
        elif (
            _TOTAL.fullmatch(signal.partition("{")[0])
            or roles.counts_events(signal)
            or is_counter(signal, settings)
        ):
            found |= kinds.KNOWN_TOTAL
        if any(roles.matches(n, settings.conditions) for n in (signal, signal.removesuffix(RATE))):
            found |= kinds.CONDITION
        return found | (kinds.IGNORED if own and signal in own.ignored else 0)
