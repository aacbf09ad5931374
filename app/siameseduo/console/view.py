"""The models as the followed state has them. A part is unpacked again only once it has changed."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from siameseduo.console.refusal import RefusalError
from siameseduo.errors import InputError
from siameseduo.features.schema import Schema
from siameseduo.kafka.follower import StateFollower
from siameseduo.kafka.heartbeats import running_workers, why_blind
from siameseduo.kafka.journal import home
from siameseduo.kafka.state import LAYOUT, LOST
from siameseduo.learning.method import State
from siameseduo.model.blindness import Blindness
from siameseduo.model.labels.ranges import RANGE
from siameseduo.model.model import ENTRY, LEDGER, WEIGHTS
from siameseduo.monitoring.events import SOURCE
from siameseduo.settings import Settings
from siameseduo.storage.packing import unpack

Digest = TypeVar("Digest")


class View:
    def __init__(self, follower: StateFollower) -> None:
        self.follower = follower
        self._digests: dict[tuple[str, str], dict[str, tuple[bytes, Any]]] = {}

    def names(self) -> list[str]:
        follower = self.follower
        names = {
            name
            for name in follower.models()
            if follower.packed(name, WEIGHTS) and follower.packed(name, LEDGER)
        }
        for key in list(self._digests):
            if key[0] not in names:
                self._digests.pop(key, None)
        return sorted(names)

    def ledger(self, model: str) -> State:
        return self._single(model, LEDGER, lambda ledger: ledger)

    def heading(self, model: str) -> State:
        """The published part, less its weights."""
        return self._single(model, WEIGHTS, lambda published: published | {"weights": None})

    def blindness(self, settings: Settings, names: Iterable[str]) -> dict[str, list[Blindness]]:
        """Of each of these models."""
        workers, found = running_workers(self.follower.own, time.time()), {}
        for name in names:
            try:
                heading = self.heading(name)
            except RefusalError:
                heading = None
            except InputError as error:
                found[name] = [Blindness("cannot_open", str(error))]
                continue
            lost = bool(self.follower.packed(name, LOST))
            found[name] = why_blind(name, heading, lost, workers, settings)
        return found

    def lost(self) -> list[str]:
        return [name for name in self.follower.models() if self.follower.packed(name, LOST)]

    def schema(self, model: str) -> Schema | None:
        state = self.heading(model)["schema"]
        return Schema.restore(state) if state else None

    def partition(self, model: str) -> int:
        if LAYOUT not in self.follower.own:
            raise RefusalError(503, "this worker is still reading the state")
        return home(model, unpack(self.follower.own[LAYOUT])["partitions"])

    def open_ranks(self, model: str) -> dict[str, State]:
        """Each open query's rank, with its `order` and `expires_at`."""

        def rank(entry: State) -> State | None:
            if entry["status"] != "open":
                return None
            when = {"order": entry["order"], "expires_at": entry["question"]["expires_at"]}
            return dict(entry["rank"]) | when

        return {id: found for id, found in self._each(model, ENTRY, rank) if found}

    def open_events(self, model: str) -> list[State]:
        sources = self._each(model, SOURCE, lambda source: list(source["events"].values()))
        return [event for _, events in sources for event in events]

    def ranges(self, model: str) -> dict[str, State]:
        """Those that stand, without their readings."""
        found = self._each(model, RANGE, lambda item: item | {"sample": None})
        return {id: item for id, item in found if item["label"] is not None}

    def _single(self, model: str, part: str, digest: Callable[[State], State]) -> State:
        if (data := self.follower.packed(model, part)) is None:
            raise RefusalError(404, f"there is no model {model!r}")
        return self._digested(model, part, {part: data}, digest)[part]

    def _each(
        self, model: str, prefix: str, digest: Callable[[State], Digest]
    ) -> Iterator[tuple[str, Digest]]:
        parts = {p: data for p, data in self.follower.parts(model).items() if p.startswith(prefix)}
        for part, digested in self._digested(model, prefix, parts, digest).items():
            yield part.removeprefix(prefix), digested

    def _digested(
        self, model: str, kind: str, parts: dict[str, bytes], digest: Callable[[State], Digest]
    ) -> dict[str, Digest]:
        earlier, fresh = self._digests.get((model, kind), {}), {}
        for part, data in parts.items():
            known = earlier.get(part)
            fresh[part] = known if known and known[0] is data else (data, digest(unpack(data)))
        self._digests[model, kind] = fresh
        return {part: digested for part, (_, digested) in fresh.items()}
