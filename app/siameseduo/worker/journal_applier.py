"""Applies a partition's journal to its models. It touches no broker and no clock."""

import logging
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Protocol

import msgspec

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka import journal
from siameseduo.kafka.dead_letters import dead_letter
from siameseduo.kafka.journal import JournalEntry
from siameseduo.kafka.lease import Changes
from siameseduo.kafka.state import Chunk, Parts
from siameseduo.kafka.stored import example_record, packed_changes, restore_model
from siameseduo.messages.labels import Claim, Instruction, Label, RangeLabel
from siameseduo.messages.outputs import Event, KeptExample, Query
from siameseduo.messages.records import Record, Refusal
from siameseduo.model.entries.asking import hear, open_queries
from siameseduo.model.entries.labels import learn
from siameseduo.model.entries.report import Report
from siameseduo.model.model import WEIGHTS, Model
from siameseduo.monitoring.format1 import Tick
from siameseduo.monitoring.updates import Updates
from siameseduo.settings import Settings
from siameseduo.storage.packing import unpack

log = logging.getLogger(__name__)

_TOO_OLD = "the model cannot tell whether it has learned a label this old: if not, send it again"


@dataclass
class Applied:
    changes: Changes = field(default_factory=Changes)
    queries: list[Query] = field(default_factory=list)
    learned: dict[str, int] = field(default_factory=lambda: defaultdict(int))


class Admission(Protocol):
    def admit(self, model: str) -> None: ...

    def release(self, model: str) -> None: ...


class JournalApplier:
    def __init__(
        self,
        settings: Settings,
        stored: Mapping[str, Parts],
        admission: Admission,
        archive: Callable[[str, set[str]], Mapping[str, KeptExample]],
    ) -> None:
        """`stored` is what has been committed. `archive` finds a model's kept examples by id."""
        self._settings, self._stored = settings, stored
        self._admission, self._archive = admission, archive
        self._models: dict[str, Model] = {}
        self._staged: dict[str, dict[str, bytes | None]] = {}  # by model, in this batch

    def open_models(self) -> Iterator[list[Query]]:
        """Open each stored model, and give its open queries. `apply` stores what that changed."""
        for name in [name for name, parts in self._stored.items() if WEIGHTS in parts]:
            try:
                queries = open_queries(model := self._model(name))
                self._stage(model)
            except Exception as error:
                log.error("model %r cannot be opened: %s", name, error)
            else:
                yield queries

    def apply(self, records: Sequence[Record], now: float) -> Applied:
        """Commit the result before the next call."""
        applied = Applied()
        by_model: dict[str, list[JournalEntry]] = defaultdict(list)
        for entry in self._entries(records, applied):
            by_model[entry.model].append(entry)
        for name, entries in by_model.items():
            # A failure is undone. Then the entries go singly, so that only the culprit is lost.
            if self._attempt(name, entries, now, applied) is not None:
                for entry in entries:
                    if cause := self._attempt(name, [entry], now, applied):
                        self._give_up(entry, cause, applied)
            self._let_go_if_empty(name)
        return self._with_staged(applied)

    def abandon(self, record: Record, cause: str) -> Applied:
        """Pass over a record without trying it."""
        applied = Applied()
        for entry in self._entries([record], applied):
            self._give_up(entry, cause, applied)
            self._let_go_if_empty(entry.model)
        return self._with_staged(applied)

    def _entries(self, records: Sequence[Record], applied: Applied) -> Iterator[JournalEntry]:
        for record in records:
            try:
                yield journal.read_entry(record)
            except InputError:
                raise  # a later version's: leave it for that version
            except (KeyError, ValueError, TypeError):
                self._refuse([(record, "this is not a journal entry")], applied)

    def _attempt(
        self, name: str, entries: Sequence[JournalEntry], now: float, applied: Applied
    ) -> str | None:
        """Gives the cause of failure, if it fails."""
        try:
            model = self._model(name)
            examples: list[Chunk] = []
            refusals: list[Refusal] = []
            events: list[Event] = []
            queries: list[Query] = []
            # Strictly in order. Only labels that follow each other are learned in one go.
            for kind, run in groupby(entries, attrgetter("kind")):
                if kind == journal.LABEL:
                    kept, refused, closed = self._learn(model, list(run), now)
                    examples, refusals, events = (
                        examples + kept,
                        refusals + refused,
                        events + closed,
                    )
                    continue
                for state in (unpack(entry.record.value or b"") for entry in run):
                    if kind == journal.REPORT:
                        queries += hear(model, Report.restore(state), now)
                    elif kind == journal.UPDATES:
                        events += model.apply_updates(msgspec.convert(state, Updates), now)
                    elif kind == journal.TICKS:
                        events += model.apply_ticks([Tick(*tick) for tick in state["ticks"]], now)
            self._stage(model)
        except BrokerError:
            raise
        except Exception as error:
            self._models.pop(name, None)
            if isinstance(error, InputError):
                return str(error)
            log.exception("model %r could not learn", name)
            return f"training failed: {error!r}"
        applied.changes.examples += examples
        applied.changes.events += events
        applied.queries += queries
        if examples:
            applied.learned[name] += len(examples)
        self._refuse(refusals, applied)
        return None

    def _learn(
        self, model: Model, entries: Sequence[JournalEntry], now: float
    ) -> tuple[list[Chunk], list[Refusal], list[Event]]:
        fresh, refusals = [], []
        for entry in entries:
            if not _first_time(model, entry.record):
                continue
            if not model.applied.may_have(entry.record):
                fresh.append(entry)
            elif not _stands(model, entry.instruction()):
                refusals.append((entry.record, _TOO_OLD))
        given = [entry.instruction() for entry in fresh]
        answers = (one for one in given if isinstance(one, Label) and one.features is None)
        unknown = {answer.id for answer in answers if not model.book.get(answer.id)}
        archived = self._archive(model.name, unknown) if unknown and model.schema else {}
        learned = learn(model, given, now, archived)
        examples = [example_record(kept, fresh[index].record) for index, kept in learned.kept]
        refusals += [(fresh[index].record, cause) for index, cause in learned.refused.items()]
        return examples, refusals, learned.events

    def _give_up(self, entry: JournalEntry, cause: str, applied: Applied) -> None:
        if entry.kind != journal.LABEL:
            log.warning("a report on model %r was dropped: %s", entry.model, cause)
            return
        try:
            # So that the same label, forwarded again, is not learned as well.
            model = self._model(entry.model)
            if not _first_time(model, entry.record):
                return
            self._stage(model)
        except Exception:
            self._models.pop(entry.model, None)
        self._refuse([(entry.record, cause)], applied)

    def _refuse(self, refusals: Sequence[Refusal], applied: Applied) -> None:
        applied.changes.dead_letters += [dead_letter(*refusal, "learn") for refusal in refusals]

    def _stage(self, model: Model) -> None:
        changes = packed_changes(model, self._parts(model.name))
        self._staged.setdefault(model.name, {}).update(changes)

    def _with_staged(self, applied: Applied) -> Applied:
        staged, self._staged = self._staged, {}
        applied.changes.parts = {
            (name, part): data for name, parts in staged.items() for part, data in parts.items()
        }
        return applied

    def _parts(self, name: str) -> Mapping[str, bytes | None]:
        """As they will be once this batch is committed."""
        stored = self._stored.get(name, {})
        return ChainMap(self._staged.get(name, {}), stored)  # type: ignore[arg-type]

    def _model(self, name: str) -> Model:
        if name not in self._models:
            parts = self._parts(name)
            if not parts.get(WEIGHTS):
                self._admission.admit(name)
            self._models[name] = restore_model(name, self._settings, parts)
        return self._models[name]

    def _let_go_if_empty(self, name: str) -> None:
        """A name seen only in unusable labels must not take memory, or a real model's place."""
        if not self._parts(name).get(WEIGHTS):
            self._models.pop(name, None)
            self._admission.release(name)


def _first_time(model: Model, record: Record) -> bool:
    if model.applied.has(record):
        return False
    model.applied.add(record)
    return True


def _stands(model: Model, given: Instruction) -> bool:
    """Whether the model shows that it has had this, or a later word on the same thing."""
    if isinstance(given, Label):
        return bool((entry := model.book.get(given.id)) and entry.labelled_at >= given.given_at)
    if isinstance(given, RangeLabel):
        return bool(model.ranges.shelf.items.get(given.id, {}).get("given_at", 0) >= given.given_at)
    return isinstance(given, Claim)
