"""The models as the followed state has them. A part is unpacked again only once it has changed."""

import reprlib
import time
from collections.abc import Callable, Collection, Iterable
from operator import is_
from typing import Any, TypeVar

from msgspec import structs

from siameseduo.checks.drift.peers import Difference, differences, like_groups
from siameseduo.checks.drift.summaries import SUMMARY, Summary
from siameseduo.checks.rules import unmatched
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.checkpointed import Checkpointed
from siameseduo.console.state.pages import StoredPages
from siameseduo.errors import InputError
from siameseduo.events.health import Health, ranking
from siameseduo.events.kept import KEPT, KeptEvent
from siameseduo.events.mutes import MUTES, Mutes
from siameseduo.events.problems import Problem, problems_among
from siameseduo.events.status import Status, status_of
from siameseduo.events.updates import FEED, SOURCE, SourceRecord
from siameseduo.kafka.state.changelog import rosters_in
from siameseduo.kafka.state.chunks import LAYOUT, LOST
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.heartbeats import running_workers, why_blind
from siameseduo.kafka.state.journal import home
from siameseduo.messages.outputs import Event
from siameseduo.model.blindness import Blindness
from siameseduo.model.labels.ranges import RANGE, StoredRange
from siameseduo.model.parts import LEDGER, WEIGHTS, Ledger, Published
from siameseduo.model.queries.log import LOGGED, LoggedReading
from siameseduo.monitor.pages import ROSTER, Roster
from siameseduo.monitor.sources import SourceState
from siameseduo.settings import Settings
from siameseduo.settings.model import ModelSettings
from siameseduo.storage.parts import Part, T

Digest = TypeVar("Digest")


class View:
    def __init__(self, follower: StateFollower) -> None:
        self.follower = follower
        self._problems: dict[str, dict[str, Problem]] = {}
        self._stored = StoredPages(follower.settings)
        self._digests: dict[tuple[str, str], dict[str, tuple[bytes, Any]]] = {}
        self._differences: dict[str, tuple[dict[str, Summary], dict[str, Difference]]] = {}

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
                self._differences.pop(key[0], None)
                self._problems.pop(key[0], None)
        return sorted(names)

    def chosen(self, model: str | None) -> list[str]:
        names = self.names()
        if model is not None and model not in names:
            raise RefusalError(404, f"there is no model {model!r}, of {reprlib.repr(names)}")
        return names if model is None else [model]

    def ledger(self, model: str) -> Ledger:
        return self._single(model, LEDGER, lambda ledger: ledger)

    def heading(self, model: str) -> Published:
        """Less its weights."""
        return self._single(model, WEIGHTS, lambda whole: structs.replace(whole, weights={}))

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

    def partition(self, model: str) -> int:
        if LAYOUT not in self.follower.own:
            raise RefusalError(503, "this worker is still reading the state")
        return home(model, LAYOUT.read(self.follower.own[LAYOUT]).partitions)

    def open_queries(self, model: str) -> dict[str, LoggedReading]:
        found = self._each(model, LOGGED, lambda logged: logged if logged.question else None)
        return {id: logged for id, logged in found.items() if logged}

    def open_events(self, model: str) -> list[Event]:
        """Those that page: no notices."""
        return [event for each in self.sources(model).values() for event in each.raised]

    def sources(self, model: str) -> dict[str, SourceRecord]:
        return self._each(model, SOURCE, lambda record: record)

    def kept(self, model: str) -> dict[str, KeptEvent]:
        """Without their evidence, but for the deviations of those that were reviewed."""

        def digest(whole: KeptEvent) -> KeptEvent:
            deviations = whole.deviations if whole.verdict else []
            return structs.replace(whole, trend=None, examples=[], deviations=deviations)

        return self._each(model, KEPT, digest)

    def problems(self, model: str) -> dict[str, Problem]:
        """One that has not changed is the same object, which remembers its title and origins."""
        found = problems_among(self.kept(model).values(), self.sources(model), self.mutes(model))
        earlier = self._problems.get(model, {})
        self._problems[model] = found = {
            id: earlier[id] if id in earlier and _is_unchanged(earlier[id], problem) else problem
            for id, problem in found.items()
        }
        return found

    def mutes(self, model: str) -> Mutes:
        return self.follower.part(model, MUTES) or Mutes()

    def warming(self, model: str) -> dict[str, float]:
        return {
            name: at for page in self._pages(model).values() for name, at in page.warming.items()
        }

    def statuses(self, model: str, now: float) -> dict[str, Status]:
        """Of each source that is not retired."""
        warming, mutes = self.warming(model), self.mutes(model).during(now, now)
        checkpointed = {name for page in self._pages(model).values() for name in page.names}
        workers = running_workers(self.follower.own, time.time())
        is_checked = workers and all(w.settings_for(model).detect is not False for w in workers)
        return {
            name: status_of(
                *(name, record, mutes, now),
                Status("warming up", record.first_time, warming.get(name))
                if name in warming or name not in checkpointed
                else None,
                None if is_checked else Status("unchecked", record.time),
            )
            for name, record in self.sources(model).items()
            if not record.retired and name != FEED
        }

    def health(self, model: str, now: float) -> list[Health]:
        """Each source that is not retired, the worst first."""
        return ranking(self.statuses(model, now), self.sources(model), self.differences(model))

    def differences(self, model: str) -> dict[str, Difference]:
        """How each source that has peers differs from them."""
        summaries = self._each(model, SUMMARY, lambda summary: summary)
        known, found = self._differences.get(model, ({}, {}))
        if known != summaries:
            self._differences[model] = summaries, (found := differences(summaries))
        return found

    def peers(self, model: str, source: str) -> list[str]:
        """The other sources that have its metrics, those nearest to it by name first."""
        groups = like_groups(self._each(model, SUMMARY, lambda summary: summary))
        names = list(next((group for group in groups if source in group), [source]))
        own = names.index(source)
        return [names[at] for at in sorted(range(len(names)), key=lambda at: abs(at - own))[1:]]

    def unmatched(self, model: str, settings: ModelSettings) -> list[str]:
        """The rules and derived signals that no checkpointed source has signals for."""
        pages = self._pages(model).values()
        return (
            unmatched(settings, (text for page in pages for text in page.matched)) if pages else []
        )

    def checkpointed(self, model: str, source: str) -> SourceState | None:
        """From the sources topic, so it may wait for Kafka. It may be up to an hour old."""
        return self._states(model, [source]).get(source)

    def opened(self, model: str, sources: Collection[str]) -> dict[str, Checkpointed]:
        """The same for several, ready to be read. One that has yet to be stored is left out."""
        settings, states = self.follower.settings.for_model(model), self._states(model, sources)
        return {n: Checkpointed(n, states[n], settings) for n in sources if n in states}

    def latest_times(self, model: str) -> dict[str, float]:
        """Of each source's readings, as of about half a minute ago."""
        pairs = (pair for roster in self._pages(model).values() for pair in roster.latest.items())
        return dict(sorted(pairs, key=lambda pair: pair[1]))

    def latest_time(self, model: str, source: str) -> float | None:
        own = (roster for roster in self._pages(model).values() if source in roster.names)
        return max(filter(None, (roster.latest.get(source) for roster in own)), default=None)

    def ranges(self, model: str) -> dict[str, StoredRange]:
        """Without their readings."""
        return self._each(model, RANGE, lambda whole: structs.replace(whole, sample=[]))

    def _pages(self, model: str) -> dict[str, Roster]:
        """The roster of each page of sources."""
        rosters = self.follower.rosters(model)
        return self._digested(model, ROSTER, rosters, lambda one: structs.replace(one, page=None))

    def _states(self, model: str, sources: Collection[str]) -> dict[str, SourceState]:
        """Of one that has moved between partitions, the later."""
        parts, wanted = self.follower.rosters(model), set(sources)
        names = (
            ROSTER + n for n, r in self._pages(model).items() if not wanted.isdisjoint(r.names)
        )
        rosters = rosters_in(model, {name: parts[name] for name in names if name in parts})
        found = (s for s in self._stored.sources(rosters) if s.name in wanted and s.state.condition)
        return {each.name: each.state for each in sorted(found, key=lambda each: each.progress)}

    def _single(self, model: str, kind: Part[T], digest: Callable[[T], Digest]) -> Digest:
        if (data := self.follower.packed(model, kind)) is None:
            raise RefusalError(404, f"there is no model {model!r}")
        return self._digested(model, kind, {kind: data}, digest)[""]

    def _each(self, model: str, kind: Part[T], digest: Callable[[T], Digest]) -> dict[str, Digest]:
        parts = {p: data for p, data in self.follower.parts(model).items() if p.startswith(kind)}
        return self._digested(model, kind, parts, digest)

    def _digested(
        self, model: str, kind: Part[T], parts: dict[str, bytes], digest: Callable[[T], Digest]
    ) -> dict[str, Digest]:
        earlier, fresh = self._digests.get((model, kind), {}), {}
        for part, data in parts.items():
            known = earlier.get(part)
            fresh[part] = known if known and known[0] is data else (data, digest(kind.read(data)))
        self._digests[model, kind] = fresh
        return {part.removeprefix(kind): digested for part, (_, digested) in fresh.items()}


def _is_unchanged(before: Problem, now: Problem) -> bool:
    old, new = ((len(each.events), len(each.fleet), each.mutes) for each in (before, now))
    return old == new and all(map(is_, before.events, now.events))
