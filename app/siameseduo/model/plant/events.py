"""From each source's ticks to events that open and close."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from siameseduo.learning.method import State
from siameseduo.messages.limits import SOURCES
from siameseduo.messages.outputs import Event
from siameseduo.model.plant.settings import PlantSettings
from siameseduo.model.plant.ticks import Tick
from siameseduo.model.shelf import Shelf

SOURCE = "source/"
Slot = Literal["condition", "frozen", "silent"]  # a source has at most one open event in each
_NOVEL = ""  # a condition that no class can be named


def _at_rest(time: float) -> State:
    return {
        "time": time,
        "condition": None,  # of the last tick: a fault class, _NOVEL, or None for normal
        "evidence": 0.0,  # seconds: it rises while abnormal and falls while normal
        "since": None,
        "seconds": {},  # for each condition, within this episode
        "constant": None,  # features never seen to move; None until that can be told
        "events": {},
    }


class Sources:
    def __init__(self, model: str, settings: PlantSettings) -> None:
        self._model, self._settings = model, settings
        self.shelf = Shelf(SOURCE)
        self._heard: dict[str, float] = {}  # by the owner's clock; a new owner starts afresh
        self._stored_at: dict[str, float] = {}

    def follow(self, tick: Tick, now: float, knows_normal: bool) -> list[Event]:
        source = self.shelf.items.get(tick.source)
        if source is None and len(self.shelf.items) >= SOURCES:
            return []
        source = source or _at_rest(tick.time)
        was_at_rest, constant = source["since"] is None, source["constant"]
        events = list(self._close(source, "silent", tick.time))
        events += self._judge(tick, source, knows_normal)
        events += self._freeze(tick, source)
        source["time"], self._heard[tick.source] = tick.time, now

        # A healthy source is stored seldom: only a silence needs to know when it last spoke.
        age = abs(tick.time - self._stored_at.get(tick.source, float("-inf")))
        stale = age >= (self._settings.silent_after or float("inf"))
        busy = events or not was_at_rest or source["since"] is not None
        if stale or busy or constant != source["constant"]:
            self.shelf.put(tick.source, source)
            self._stored_at[tick.source] = tick.time
        return events

    def silent(self, now: float) -> list[str]:
        """The sources that have just fallen silent."""
        if not (wait := self._settings.silent_after):
            return []
        return [
            name
            for name, source in self.shelf.items.items()
            if now - self._heard.setdefault(name, now) >= wait and "silent" not in source["events"]
        ]

    def silence(self, now: float) -> list[Event]:
        """Nothing more is known of a silent source, so its other events close."""
        events = []
        for name in self.silent(now):
            earlier = self.shelf.items[name]
            source = _at_rest(earlier["time"]) | {"constant": earlier["constant"]}
            events += self.forget(name, now)
            events.append(self._open(name, source, "silent", "silent", earlier["time"], now))
            self.shelf.put(name, source)
        return events

    def forget(self, name: str, time: float) -> list[Event]:
        source = self.shelf.items.get(name) or _at_rest(time)
        self.shelf.remove(name)
        self._heard.pop(name, None)
        self._stored_at.pop(name, None)
        return [
            event for slot in list(source["events"]) for event in self._close(source, slot, time)
        ]

    def episode(self, name: str) -> float | None:
        """When the source's present spell of abnormal readings began."""
        since: float | None = self.shelf.items.get(name, {}).get("since")
        return since

    def _judge(self, tick: Tick, source: State, knows_normal: bool) -> Iterator[Event]:
        settings, previous = self._settings, source["condition"]
        condition = None
        if knows_normal and tick.label is not None and settings.is_fault(tick.label):
            condition = tick.label
        elif knows_normal and tick.novel and settings.novelty_events:
            condition = _NOVEL
        source["condition"] = condition

        # The last condition stood until the reading before this one. The step from there counts
        # only if both its ends agree, so that a gap after one odd reading is no evidence.
        gap = max(0.0, tick.time - source["time"])
        step = gap if tick.before is None else min(gap, max(0.0, tick.time - tick.before))
        seconds = gap if (previous is None) == (condition is None) else gap - step
        event = source["events"].get("condition")
        if previous is not None:
            source["seconds"][previous] = source["seconds"].get(previous, 0.0) + seconds
        change = -seconds if previous is None else seconds
        source["evidence"] = min(
            max(0.0, source["evidence"] + change), max(settings.hold, settings.clear)
        )

        if previous is None and not source["evidence"] and (seconds or condition is None):
            yield from self._close(source, "condition", tick.time)
            source["since"], source["seconds"], event = None, {}, None
        if condition is None:
            return
        source["since"] = tick.time if source["since"] is None else source["since"]
        spent = source["seconds"]
        spent.setdefault(condition, 0.0)
        leader = max(spent, key=spent.get)
        if event is None and source["evidence"] >= settings.hold:
            yield self._open_condition(tick, source, leader)
        elif event:
            source["evidence"] = min(source["evidence"], settings.clear)
            own = event["label"] if event["type"] == "fault" else _NOVEL
            # A rival takes over only once it has led for as long as closing and opening take.
            lead = spent.pop(own, 0.0)
            source["seconds"] = spent = {name: max(0.0, s - lead) for name, s in spent.items()}
            if leader != own and spent[leader] >= settings.hold + settings.clear:
                yield from self._close(source, "condition", tick.time)
                source["since"] = tick.time - spent[leader]
                yield self._open_condition(tick, source, leader)

    def _open_condition(self, tick: Tick, source: State, condition: str) -> Event:
        source["evidence"], source["seconds"] = self._settings.clear, {}
        type = "novel" if condition == _NOVEL else "fault"
        return self._open(tick.source, source, type, condition or type, source["since"], tick.time)

    def _freeze(self, tick: Tick, source: State) -> Iterator[Event]:
        """A feature that has never been seen to move is a constant, not a frozen sensor."""
        if tick.still is None:
            return
        if source["constant"] is None:
            source["constant"] = tick.still
        source["constant"] = [name for name in source["constant"] if name in tick.still]
        frozen = [name for name in tick.still if name not in source["constant"]]
        if not frozen:
            yield from self._close(source, "frozen", tick.time)
        elif "frozen" not in source["events"]:
            since = tick.time - (self._settings.frozen_after or 0)
            yield self._open(tick.source, source, "frozen", "frozen", since, tick.time, frozen)

    def _open(
        self,
        name: str,
        source: State,
        type: str,
        label: str,
        since: float,
        time: float,
        features: list[str] | None = None,
    ) -> Event:
        id = hashlib.sha256(
            repr((self._model, name, type, label, since, time)).encode()
        ).hexdigest()
        event = Event(
            id[:20], self._model, name, "opened", type, label, since, time, features or []
        )
        source["events"]["condition" if type in ("fault", "novel") else type] = vars(event)
        return event

    def _close(self, source: State, slot: Slot, time: float) -> Iterator[Event]:
        if opened := source["events"].pop(slot, None):
            yield replace(Event(**opened), kind="closed", timestamp=time)
