"""From each source's ticks to events that open and close."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from math import inf

from siameseduo.learning.method import State
from siameseduo.messages.limits import SOURCES
from siameseduo.messages.outputs import Event
from siameseduo.model.plant.settings import PlantSettings
from siameseduo.model.plant.spells import NOVEL, Spell
from siameseduo.model.plant.ticks import Tick
from siameseduo.model.shelf import Shelf

SOURCE = "source/"
# A source has at most one open event in each slot.
_SLOTS = {"fault": "condition", "novel": "condition", "frozen": "frozen", "silent": "silent"}


def _at_rest(time: float, constant: list[str] | None = None) -> State:
    """`constant` has the features never seen to move; None until that can be told."""
    return {"time": time, "spell": None, "constant": constant, "events": {}}


class Sources:
    def __init__(self, model: str, settings: PlantSettings) -> None:
        self._model, self._settings = model, settings
        self.shelf = Shelf(SOURCE)
        self._heard: OrderedDict[str, float] | None = None
        self._stored_at: dict[str, float] = {}

    def follow(self, tick: Tick, now: float, knows_normal: bool) -> list[Event]:
        name, settings = tick.source, self._settings
        if name not in self.shelf.items and len(self.shelf.items) >= SOURCES:
            return []
        source = self.shelf.items.get(name) or _at_rest(tick.time)
        spell, constant = source["spell"], source["constant"]
        events = list(_close(source, "silent", tick.time))
        # A reading a little late says nothing new. One very late means that a clock was set back.
        if not 0 < source["time"] - tick.time <= settings.hold + settings.clear:
            events += self._judge(tick, source, self._condition(tick) if knows_normal else None)
            events += self._freeze(tick, source)
            source["time"] = tick.time
        heard = self._last_heard(now)
        heard[name] = now
        heard.move_to_end(name)

        # A healthy source is stored seldom: only a silence needs to know when it last spoke.
        stale = abs(tick.time - self._stored_at.get(name, -inf)) >= (settings.silent_after or inf)
        if stale or events or spell or source["spell"] or constant != source["constant"]:
            self.shelf.put(name, source)
            self._stored_at[name] = tick.time
        return events

    def silent(self, now: float) -> list[str]:
        """The sources that have just fallen silent. With events turned off, all have."""
        if not self._settings.has_events:
            return list(self.shelf.items)
        heard, wait = self._last_heard(now), self._settings.silent_after or inf
        return list(takewhile(lambda name: now - heard[name] >= wait, heard))

    def silence(self, now: float) -> list[Event]:
        """Nothing more is known of a silent source, so its other events close."""
        events = []
        for name in self.silent(now):
            earlier = self.shelf.items[name]
            events += self.forget(name, now)
            if self._settings.silent_after:
                source = _at_rest(earlier["time"], earlier["constant"])
                events.append(self._open(name, source, "silent", earlier["time"], now))
                self.shelf.put(name, source)
        return events

    def forget(self, name: str, time: float) -> list[Event]:
        source = self.shelf.items.get(name) or _at_rest(time)
        self.shelf.remove(name)
        self._stored_at.pop(name, None)
        if self._heard:
            self._heard.pop(name, None)
        return [event for slot in list(source["events"]) for event in _close(source, slot, time)]

    def episode(self, name: str) -> float | None:
        """When the source's present spell of abnormal readings began."""
        spell = self.shelf.items.get(name, {}).get("spell")
        return float(spell["since"]) if spell else None

    def _last_heard(self, now: float) -> OrderedDict[str, float]:
        """Longest ago first, by the owner's clock. A new owner starts every wait afresh."""
        if self._heard is None:
            sources = self.shelf.items.items()
            self._heard = OrderedDict((n, now) for n, s in sources if "silent" not in s["events"])
        return self._heard

    def _condition(self, tick: Tick) -> str | None:
        if tick.label is not None and self._settings.is_fault(tick.label):
            return tick.label
        return NOVEL if tick.novel and self._settings.novelty_events else None

    def _judge(self, tick: Tick, source: State, condition: str | None) -> Iterator[Event]:
        hold, clear = self._settings.hold, self._settings.clear
        if spell := source["spell"] and Spell(**source["spell"]):
            # The last condition stood until the reading before this one. The step from there
            # counts only if both its ends agree: a gap after one odd reading is no evidence.
            agree = (spell.condition is None) == (condition is None)
            until = tick.time if agree else min(tick.before or -inf, tick.time)
            spell.last(max(0.0, until - source["time"]), clear)
            if not spell.evidence and None in (spell.condition, condition):
                yield from _close(source, "condition", tick.time)
                spell = None
        if spell or condition is not None:
            spell = spell or Spell(tick.time, condition)
            spell.condition = condition
            if spell.rename(tick.time, hold, clear):
                yield from _close(source, "condition", tick.time)
                type = "novel" if spell.name == NOVEL else "fault"
                yield self._open(tick.source, source, type, spell.since, tick.time, spell.name)
        source["spell"] = spell and vars(spell)

    def _freeze(self, tick: Tick, source: State) -> Iterator[Event]:
        """A feature that has never been seen to move is a constant, not a frozen sensor."""
        if not (wait := self._settings.frozen_after):
            yield from _close(source, "frozen", tick.time)
        elif tick.still is not None:
            constant = tick.still if source["constant"] is None else source["constant"]
            source["constant"] = [name for name in constant if name in tick.still]
            if not (frozen := [name for name in tick.still if name not in constant]):
                yield from _close(source, "frozen", tick.time)
            elif "frozen" not in source["events"]:
                yield self._open(
                    tick.source, source, "frozen", tick.time - wait, tick.time, features=frozen
                )

    def _open(
        self,
        name: str,
        source: State,
        type: str,
        since: float,
        time: float,
        label: str | None = None,
        features: Sequence[str] = (),
    ) -> Event:
        about = self._model, name, type, label or type, since, time
        id = hashlib.sha256(repr(about).encode()).hexdigest()[:20]
        event = Event(
            id, self._model, name, "opened", type, label or type, since, time, [*features]
        )
        source["events"][_SLOTS[type]] = vars(event)
        return event


def _close(source: State, slot: str, time: float) -> Iterator[Event]:
    if opened := source["events"].pop(slot, None):
        # A silence opens by the owner's clock and closes by the source's, which may be behind.
        yield replace(Event(**opened), kind="closed", timestamp=max(time, opened["timestamp"]))
