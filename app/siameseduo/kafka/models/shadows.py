"""A model's shadow as the state keeps it, and the commands on it."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct

from siameseduo.errors import InputError
from siameseduo.kafka.cluster.sending import Outgoing, send_all
from siameseduo.kafka.models.revisions import Revised, Revisions
from siameseduo.kafka.models.store import ModelStore
from siameseduo.kafka.state.archive import bundled, entry_record, unbundled
from siameseduo.kafka.state.chunks import SHADOW, Parts, chunks
from siameseduo.kafka.state.stored import restore_model
from siameseduo.learning.method import State
from siameseduo.model.change_log import LogEntry
from siameseduo.model.methods import FOR_LIFE
from siameseduo.model.model import Model
from siameseduo.model.parts import WEIGHTS
from siameseduo.model.shadow.comparison import Comparison, compare
from siameseduo.model.shadow.record import ShadowRecord
from siameseduo.storage.packing import pack
from siameseduo.storage.parts import Part

RECORD, LEARNER = Part(f"{SHADOW}record", ShadowRecord), f"{SHADOW}learner"


class Progress(Struct):
    shadow: str  # its id
    offset: int  # of the last example that it has learned
    born: int  # of the live version that it ran beside


PROGRESS = Part("progress", Progress)


@dataclass(frozen=True)
class StoredShadow:
    record: ShadowRecord
    learner: Parts | None


class Shadows:
    """Of one model. Nothing but a promotion takes its lease."""

    def __init__(self, store: ModelStore, name: str) -> None:
        self._store, self._name = store, name
        self._sizes: dict[str, int] = {}

    def find(self) -> StoredShadow | None:
        parts = self._store.parts_under(self._name, SHADOW)
        self._sizes = {part: len(data) for part, data in parts.items()}
        if (record := RECORD.one_in(parts)) is None:
            return None
        learner = unbundled(parts[LEARNER], "the shadow") if LEARNER in parts else None
        is_its = learner and PROGRESS.read(learner[PROGRESS]).shadow == record.id
        return StoredShadow(record, learner if is_its else None)

    def save(self, record: ShadowRecord, learner: tuple[Model, Progress] | None = None) -> None:
        parts: dict[str, bytes | None] = {}
        if learner:
            model, progress = learner
            own = model.learner_parts() | {PROGRESS: progress}
            parts[LEARNER] = bundled({part: pack(state) for part, state in own.items()})
        self._send(parts | {RECORD: pack(record)})

    def note(self, text: str) -> LogEntry:
        """In the history, where a shadow that is running hears of it and ends."""
        self._store.claim_format()
        entry = self._store.command("shadow", text)
        topic, partition = self._store.settings.topics.examples, self._store.home(self._name)
        chunk = entry_record(self._name, entry)
        send_all(self._store.settings, [Outgoing(topic, **vars(chunk), partition=partition)])
        return entry

    def stop(self) -> None:
        self._needed()
        self.note("stopped")
        self.remove()

    def remove(self) -> None:
        self._send(dict.fromkeys((RECORD, LEARNER)))

    def compare(self) -> tuple[ShadowRecord, Comparison]:
        record, store = self._needed().record, self._store
        live = restore_model(self._name, store.settings, store.parts(self._name))
        if workers := store.workers():  # theirs say which classes are faults
            live.settings = workers[0].settings_for(self._name)
        labels = {id: each.label for id, each in store.archive(self._name).examples.items()}
        return record, compare(record, live, labels)

    def promote(self) -> Revised:
        stored, store = self._needed(), self._store
        if stored.learner is None:
            raise InputError("the shadow has not stored its learner yet: let it run")
        progress = PROGRESS.read(stored.learner[PROGRESS])
        if progress.born != WEIGHTS.read(store.parts(self._name)[WEIGHTS]).born:
            raise InputError(
                f"model {self._name!r} has been changed since: let its shadow run again"
            )
        self._check_workers(stored.record.changed)
        command = store.command("promote", described(stored.record.changed))
        learner = {part: data for part, data in stored.learner.items() if part != PROGRESS}
        revised = Revisions(store, self._name).switch(
            learner, store.archive(self._name), progress.offset, command
        )
        self.remove()
        return revised

    def _check_workers(self, changed: State) -> None:
        """A model keeps its method, options and seed. Any other setting is its workers'."""
        for worker in self._store.workers():
            if cause := worker.troubles.get(self._name):
                raise InputError(f"a running worker cannot open the model: {cause}")
            theirs = worker.settings_for(self._name).model_dump(mode="json")
            if differing := {
                n: v for n, v in changed.items() if n not in FOR_LIFE and theirs[n] != v
            }:
                raise InputError(
                    f"a running worker does not have the shadow's {described(differing)}: put that "
                    "in the workers' settings and restart them first"
                )

    def _needed(self) -> StoredShadow:
        if (stored := self.find()) is None:
            self._store.parts(self._name)  # says so if there is no such model
            raise InputError(f"model {self._name!r} has no shadow: see `siameseduo model shadow`")
        return stored

    def _send(self, parts: dict[str, bytes | None]) -> None:
        settings, partition = self._store.settings, self._store.home(self._name)
        records: Iterable[Outgoing] = (
            Outgoing(settings.topics.state, **vars(chunk), partition=partition)
            for part, data in parts.items()
            for chunk in chunks(self._name, part, data, self._sizes.get(part, 1))
        )
        send_all(settings, records)
        self._sizes |= {part: len(data or b"1") for part, data in parts.items()}


def described(settings: State) -> str:
    return ", ".join(f"{name} = {value}" for name, value in settings.items() if value != {})
