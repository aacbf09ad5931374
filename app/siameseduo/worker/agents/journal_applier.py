"""Applies a partition's journal to its models. It touches no broker and no clock."""

import logging
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Protocol

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka.cluster.dead_letters import dead_letter
from siameseduo.kafka.state import journal, versions
from siameseduo.kafka.state.archive import entry_record
from siameseduo.kafka.state.chunks import Parts
from siameseduo.kafka.state.journal import JournalRecord
from siameseduo.kafka.state.lease import Changes
from siameseduo.kafka.state.stored import example_record, packed_changes, restore_model
from siameseduo.messages.labels import Claim, Edit, Instruction, Label, RangeLabel
from siameseduo.messages.outputs import KeptExample, Query
from siameseduo.messages.records import Record, Refusal, origin
from siameseduo.messages.reviews import Acknowledgement, Review
from siameseduo.model.entries import READERS
from siameseduo.model.entries.labels import Labels, ids_to_look_up
from siameseduo.model.model import Entry, Model
from siameseduo.model.parts import WATCH, WEIGHTS
from siameseduo.model.queries.log import LOGGED
from siameseduo.settings import Settings
from siameseduo.times import DAY

log = logging.getLogger(__name__)

_WATCH_EVERY = 2000  # readings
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
    """Turns a batch of journal records into the changes that one transaction must write.

    Each model takes its entries together. If that fails the model is opened again from what is
    stored, and takes them one at a time, so that only the entry at fault is lost.
    """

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
        self._days: dict[str, float] = {}  # on which each model's versions were last looked at
        self._watched: dict[str, int] = {}  # each model's readings, when its sample was last stored

    def open_models(self) -> Iterator[list[Query]]:
        """Open each stored model, and give its open queries. `apply` stores what that changed."""
        for name in [name for name, parts in self._stored.items() if WEIGHTS in parts]:
            try:
                self._stage(model := self._model(name))
            except Exception as error:
                log.error("model %r cannot be opened: %s", name, error)
            else:
                if schema := model.schema:
                    yield [logged.query(name, schema) for logged in model.log.open.values()]

    def apply(self, records: Sequence[Record], now: float) -> Applied:
        """Commit the result before the next call."""
        applied = Applied()
        by_model: dict[str, list[JournalRecord]] = defaultdict(list)
        for entry in self._read(records, applied):
            by_model[entry.model].append(entry)
        for name, entries in by_model.items():
            self._keep_daily(name, now, applied)
            # A failure is undone. Then the entries go singly, so that only the culprit is lost.
            try:
                self._try(name, entries, now, applied)
            except InputError:
                for entry in entries:
                    try:
                        self._try(name, [entry], now, applied)
                    except InputError as error:
                        self._give_up(entry, str(error), applied)
            self._let_go_if_empty(name)
        return self._with_staged(applied)

    def abandon(self, record: Record, cause: str) -> Applied:
        """Pass over a record without trying it."""
        applied = Applied()
        for entry in self._read([record], applied):
            self._give_up(entry, cause, applied)
            self._let_go_if_empty(entry.model)
        return self._with_staged(applied)

    def _keep_daily(self, name: str, now: float, applied: Applied) -> None:
        if self._days.get(name) != (day := now // DAY) and name in self._stored:
            self._days[name] = day
            with suppress(InputError):  # it is damaged, which applying its entries will show
                kept = versions.keep_daily(name, self._stored[name], now)
                self._staged.setdefault(name, {}).update(
                    {p: data for (_, p), data in kept.parts.items()}
                )
                applied.changes.examples += kept.examples

    def _read(self, records: Sequence[Record], applied: Applied) -> Iterator[JournalRecord]:
        for record in records:
            try:
                yield journal.read_entry(record)
            except InputError:
                raise  # a later version's: leave it for that version
            except (KeyError, ValueError, TypeError):
                self._refuse([(record, "this is not a journal entry")], applied)

    def _try(
        self, name: str, records: Sequence[JournalRecord], now: float, applied: Applied
    ) -> None:
        """Apply all of a model's entries or, if this raises, none."""
        try:
            model, origins, refusals = self._model(name), dict[int, Record](), list[Refusal]()
            effects = model.apply(self._entries(model, records, origins, refusals), now)
            examples = [
                example_record(kept, origins[id(given)], model.schema)
                for given, kept in effects.kept
            ]
            history = [entry_record(name, entry) for entry in effects.history]
            self._stage(model)
        except BrokerError:
            raise
        except Exception as error:
            self._models.pop(name, None)
            if isinstance(error, InputError):
                raise
            log.exception("model %r could not learn", name)
            raise InputError(f"training failed: {error!r}") from error
        applied.changes.examples += examples + history
        applied.changes.events += effects.events
        applied.queries += effects.queries
        if examples:
            applied.learned[name] += len(examples)
        refusals += [(origins[id(given)], cause) for given, cause in effects.refused]
        self._refuse(refusals, applied)

    def _entries(
        self,
        model: Model,
        records: Sequence[JournalRecord],
        origins: dict[int, Record],
        refusals: list[Refusal],
    ) -> Iterator[Entry]:
        """Each is made once the last is applied. `origins` gets each label's record, by id()."""
        for kind, run in groupby(records, attrgetter("kind")):
            if kind != journal.LABEL:
                yield from (READERS[kind](each.record.value or b"") for each in run)
                continue
            labels = []
            for each in (each for each in run if _first_time(model, each.record)):
                given = each.instruction()
                if not model.applied.may_have(each.record):
                    labels.append(given)
                    origins[id(given)] = each.record
                elif not _stands(model, given):
                    refusals.append((each.record, _TOO_OLD))
            wanted = ids_to_look_up(model, labels)
            archived = self._archive(model.name, wanted) if wanted and model.schema else {}
            sent = (origins[id(given)] for given in labels)
            yield Labels(labels, archived, [f"{origin(each)}:{each.timestamp}" for each in sent])

    def _give_up(self, entry: JournalRecord, cause: str, applied: Applied) -> None:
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
        # The method's sample of readings is large, and is soon made up for if a little is lost.
        unstored = model.totals.readings - self._watched.setdefault(model.name, 0)
        if unstored >= _WATCH_EVERY or any(p.startswith((WEIGHTS, LOGGED)) for p in changes):
            self._watched[model.name] = model.totals.readings
        else:
            changes.pop(WATCH, None)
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
        return bool(
            (entry := model.log.items.get(given.id)) and entry.labelled_at >= given.given_at
        )
    if isinstance(given, RangeLabel):
        return bool((item := model.ranges.items.get(given.id)) and item.given_at >= given.given_at)
    if isinstance(given, Review | Acknowledgement):
        kept = model.kept.items.get(given.event)
        return bool(kept and any(action.time == given.given_at for action in kept.actions))
    if isinstance(given, Edit):
        return given.id in model.receipts.items
    return isinstance(given, Claim)
