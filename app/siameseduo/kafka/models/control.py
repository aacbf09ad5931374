"""An operator's control of the models on a cluster. All of it is safe while workers run."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from msgspec import structs

from siameseduo.checks.classifier.baselines import BASELINE
from siameseduo.checks.rules import unmatched
from siameseduo.errors import InputError
from siameseduo.events.kept import Action
from siameseduo.events.lifecycle import OpenEvents
from siameseduo.events.updates import FEED, SOURCE, SourceRecord
from siameseduo.kafka.cluster.sending import Outgoing, send_all
from siameseduo.kafka.models.store import ModelStore, replacement, succeed
from siameseduo.kafka.state.archive import entry_record
from siameseduo.kafka.state.changelog import read_pages, removal
from siameseduo.kafka.state.chunks import LOST, SHADOW, Chunk, Parts, read_state
from siameseduo.kafka.state.heartbeats import Heartbeat, is_summarised, running_workers, why_blind
from siameseduo.kafka.state.lease import Changes
from siameseduo.kafka.state.stored import check_room, packed_changes, restore_model
from siameseduo.learning.method import State
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.change_log import LogEntry
from siameseduo.model.changes.history import changed_since, differences, taught, with_earlier
from siameseduo.model.files import read_model, write_model
from siameseduo.model.labels.applied import APPLIED
from siameseduo.model.labels.classes import Classes
from siameseduo.model.model import Model
from siameseduo.model.parts import LEDGER, TRAINER, WEIGHTS
from siameseduo.model.queries.log import LOGGED
from siameseduo.model.summary import summary, warming_shown
from siameseduo.model.totals import Totals
from siameseduo.monitor.pages import ROSTER, Page, WarmStart
from siameseduo.names import name_text
from siameseduo.settings import Settings
from siameseduo.signals.schema import Schema
from siameseduo.storage.packing import pack
from siameseduo.storage.parts import KeyedParts

log = logging.getLogger(__name__)


class Imported(NamedTuple):
    """What came of importing a model file."""

    name: str
    not_in_file: int  # labelled examples that the model had, and the file lacks
    warm: list[str]  # the sources that can raise anomalies at once
    cold: list[str]  # those that must first warm up, or finish doing so


class Models:
    """Shows, exports, imports, resets and deletes a deployment's models.

    Each change is one transaction under the model's lease, which its owner then takes back.
    """

    def __init__(self, settings: Settings, by: str | None = None) -> None:
        self._settings, self.store = settings, ModelStore(settings, by)

    def summaries(self) -> list[State]:
        stored = read_state(self._settings, wanted=is_summarised)
        names = sorted(name for name, parts in stored.models.items() if WEIGHTS in parts)
        workers = running_workers(stored.own, time.time())
        return [self._summary(name, stored.models[name], workers) for name in names]

    def summary(self, name: str) -> State:
        facts = self._summary(name, self.store.parts(name), workers := self.store.workers())
        pages = self.store.rosters(name).values()
        warming = {source: until for page in pages for source, until in page.warming.items()}
        settings = workers[0].settings_for(name) if workers else self._settings.for_model(name)
        idle = unmatched(settings, (text for p in pages for text in p.matched)) if pages else []
        sources, signals = sum(len(p.names) for p in pages), sum(p.signals for p in pages)
        watched = {"sources": sources, "signals": signals}
        return facts | watched | {"warming_up": warming_shown(warming), "unmatched": idle}

    def warm_up(self, name: str, schema: Schema, learned: Mapping[str, WarmStart]) -> list[str]:
        """Store each for the worker that reads its source. Gives the sources that need none."""
        warm = learned.keys() & self._warm_sources(name)
        if name not in (names := {one["name"] for one in self.summaries()}):
            check_room(name, len(names), self._settings.max_models)

        def changes(stored: Parts) -> Changes:
            model = restore_model(name, self._settings, stored)
            if model.fix_schema(schema).fields.names != schema.fields.names:
                raise InputError(f"model {name!r} got other features meanwhile: run this again")
            for source in learned.keys() - warm:
                model.histories.put(source, learned[source])
            parts = {(name, part): data for part, data in packed_changes(model, stored).items()}
            command = self.store.command("teach", f"warming up {len(learned) - len(warm)} sources")
            return Changes(parts, [entry_record(name, command)])

        self.store.write(name, changes)
        return sorted(warm)

    def examples(self, name: str) -> list[KeptExample]:
        """Every label kept, "cannot tell" too."""
        return list(self.store.archive(name).examples.values())

    def export(self, name: str, path: Path) -> None:
        """Write the model with every example, and its sources as they were last checkpointed."""
        model = restore_model(name, self._settings, self.store.parts(name))
        sources = Page.joined(self._pages(name))
        write_model(path, model, examples=self.examples(name), sources=sources)

    def history(self, name: str) -> list[LogEntry]:
        """The oldest first."""
        archive = self.store.archive(name)
        parts = read_state(self._settings, [self.store.home(name)]).models.get(name, {})
        if not (archive.entries or archive.examples):
            self.store.parts(name)  # says so if there is no such model
        standing = taught(self._records(name, parts), archive.examples)
        return with_earlier(archive.entries.values(), standing)

    def changed_since(self, name: str, messages: Sequence[State]) -> set[str]:
        """The ids of these labels and ranges that someone has since corrected or withdrawn."""
        classes = Classes([])
        classes.restore(TRAINER.read(self.store.parts(name)[TRAINER]).classes)
        return changed_since(self.history(name), messages, classes.spelling)

    def import_(
        self, path: Path, name: str | None, replacing: bool, exact: bool = False
    ) -> Imported:
        """Store a file's model. What it knows of a source goes to whichever worker reads that.

        A source that is warm on this cluster keeps what has been learned of it here.
        """
        file = read_model(path)
        name = name_text(name or file.name, "model")
        if name not in (names := {one["name"] for one in self.summaries()}):
            check_room(name, len(names), self._settings.max_models)
        unanswered = {
            LOGGED + id for id, one in LOGGED.all_in(file.parts).items() if one.status != "labelled"
        }
        parts = {part: state for part, state in file.parts.items() if part not in unanswered}
        command = self.store.command("import", f"of {path.name}{', exactly' * exact}")
        archive, others = self.store.archive(name), list[KeptExample]()
        starts, records = file.warm_starts(), SOURCE.all_in(file.parts)
        warm_here = self._warm_sources(name)

        def changes(stored: Parts) -> Changes:
            if WEIGHTS in stored and not (replacing or exact):
                raise InputError(f"model {name!r} exists: give --replace, or another --model")
            model = Model.restore(name, self._settings.for_model(name), parts)
            self.store.check_workers_can_open(model)
            model.leave_deployment()
            examples = {
                e.id: replace(e, model=name) for e in file.examples or model.held_examples()
            }
            others[:] = (
                e for e in archive.read_on().examples.values() if e.label and e.id not in examples
            )
            before = taught(self._records(name, stored), archive.examples)
            model.histories.items = {s: own for s, own in starts.items() if s not in warm_here}
            _carry_on(model, stored, command if exact else None)
            _keep_ignoring(model, records)
            for other in others if exact else ():
                examples[other.id] = replace(
                    other, label=None, labelled_by=command.by, pinned=False
                )
            after = taught(model, archive.examples | examples)
            entries = differences(before, after, command) if WEIGHTS in stored else ()
            return replacement(stored, model, examples.values(), entries)

        self.store.change(name, command, changes)
        warm = warm_here | {source for source, own in starts.items() if own.warm_until is None}
        cold = {*starts, *records} - warm - {FEED}
        return Imported(name, len(others), sorted(warm), sorted(cold))

    def reset(self, name: str) -> None:
        """Forget the weights, the schema and the queries. The examples stay."""
        self.store.parts(name)
        model, command = Model(name, self._settings.for_model(name)), self.store.command("reset")
        self.store.change(
            name, command, lambda stored: replacement(stored, succeed(model, stored), [])
        )

    def overhaul(self, name: str, source: str) -> None:
        known = {
            part.partition("/")[2]
            for part in self.store.parts(name)
            if part.startswith((SOURCE, BASELINE))
        }
        if source not in known:
            near = "".join(f": did you mean {n!r}?" for n in get_close_matches(source, known, n=1))
            raise InputError(f"model {name!r} has no baseline or events of source {source!r}{near}")
        message = orjson.dumps(
            {"model": name, "source": source, "baseline": "reset", "labelled_by": self.store.by}
        )
        send_all(self._settings, [Outgoing(self._settings.topics.labels, name.encode(), message)])

    def delete(self, name: str) -> None:
        """The ledger stays, so that a later model of this name has a later version.

        So does the record of which labels it took, so that they are not learned again, and one
        line of history.
        """
        self.store.parts(name)
        rosters, topic = self.store.rosters(name), self._settings.topics.sources

        def changes(stored: Parts) -> Changes:
            parts = [part for part in stored if not part.startswith(APPLIED)]
            parts += (
                part for kind in (ROSTER, SHADOW) for part in self.store.parts_under(name, kind)
            )
            gone = dict.fromkeys((name, part) for part in parts)
            gone[name, LEDGER] = pack(structs.replace(LEDGER.read(stored[LEDGER]), totals=Totals()))
            events = OpenEvents(name)
            events.restore(stored)
            closed = events.close_all(time.time(), "deleted")
            records = [Chunk(key, None, []) for key in self.store.archive(name).keys]
            records.append(entry_record(name, self.store.command("delete")))
            return Changes(gone, records, events=closed)

        self.store.write(name, changes)
        removals = (removal(topic, page, roster.location) for page, roster in rosters.items())
        send_all(self._settings, chain.from_iterable(removals))

    def _pages(self, name: str) -> Iterator[Page]:
        """The checkpoints of a model's sources. A damaged one must not prevent a backup."""
        return (page for _, page in read_pages(self._settings, self.store.rosters(name)))

    def _warm_sources(self, name: str) -> set[str]:
        starts = (each for page in self._pages(name) for each in page.warm_starts().items())
        return {source for source, start in starts if start.warm_until is None}

    def _records(self, name: str, stored: Parts) -> Model:
        """Without its learner, which may be damaged."""
        model = Model(name, self._settings.for_model(name))
        if LEDGER in stored:
            model.succeed(stored)
        return model

    def _summary(self, name: str, parts: Parts, workers: Sequence[Heartbeat]) -> State:
        what = f"the state of model {name!r}"
        weights, ledger = WEIGHTS.read(parts[WEIGHTS], what), LEDGER.read(parts[LEDGER], what)
        blind = why_blind(name, weights, LOST in parts, workers, self._settings)
        return summary(name, weights, ledger, blind) | {"workers": len(workers)}


def _carry_on(model: Model, stored: Parts, exactly: LogEntry | None) -> None:
    """An imported model's records join those stored. `exactly`, what people added is taken back."""
    carried: list[KeyedParts[Any]] = [model.baselines, model.ranges, model.histories]
    own, events = [(keyed, keyed.items) for keyed in carried], model.kept.items
    succeed(model, stored)
    if exactly:
        for item in model.ranges.items.values():
            item.label, item.by = None, exactly.by if item.label else item.by
        for id, kept in model.kept.items.items():
            review = events[id].review if id in events else None
            if kept.review != review:
                kept.add(Action(exactly.at, exactly.by, "taken back"))
                kept.review = review or kept.review
    for keyed, items in own:
        for name, item in items.items():
            keyed.put(name, item)
    model.kept.items = events | model.kept.items


def _keep_ignoring(model: Model, records: Mapping[str, SourceRecord]) -> None:
    """A source's events stay with the file's deployment, but not what people have ruled out."""
    for source, record in records.items():
        if record.ignored:
            own = model.events.items.get(source) or SourceRecord(record.time)
            ignored = sorted({*own.ignored, *record.ignored})
            model.events.put(source, structs.replace(own, ignored=ignored))
