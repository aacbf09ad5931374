"""Applies a partition's journal to its models. It touches no broker and no clock."""

import logging
from collections import ChainMap, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka import journal
from siameseduo.kafka.dead_letters import dead_letter
from siameseduo.kafka.journal import JournalEntry
from siameseduo.kafka.lease import Changes
from siameseduo.kafka.state import Chunk, Parts
from siameseduo.kafka.stored import example_record, packed_changes, restore_model
from siameseduo.messages.labels import decode_label
from siameseduo.messages.outputs import KeptExample, Query
from siameseduo.messages.records import Record, Refusal
from siameseduo.model.model import Model
from siameseduo.model.report import Report
from siameseduo.model.storage import unpack
from siameseduo.settings import Settings

log = logging.getLogger(__name__)


@dataclass
class Applied:
    changes: Changes = field(default_factory=Changes)
    queries: list[Query] = field(default_factory=list)
    learned: dict[str, int] = field(default_factory=lambda: defaultdict(int))


class Keeper:
    def __init__(
        self,
        settings: Settings,
        stored: Mapping[str, Parts],
        admit: Callable[[str], None],
        archive: Callable[[str, set[str]], Mapping[str, KeptExample]],
    ) -> None:
        """`stored` is what has been committed. `archive` finds a model's kept examples by id."""
        self._settings, self._stored, self._admit, self._archive = settings, stored, admit, archive
        self._models: dict[str, Model] = {}

    def open_queries(self) -> list[Query]:
        queries = []
        for name in self._stored:
            try:
                queries += self._model(name, Changes()).open_queries()
            except Exception as error:
                log.error("model %r cannot be opened: %s", name, error)
        return queries

    def apply(self, records: Sequence[Record], now: float) -> Applied:
        """What comes out must be committed before the next call."""
        applied, by_model = Applied(), defaultdict(list)
        for record in records:
            try:
                entry = journal.read_entry(record)
            except InputError:
                raise  # a later version's: leave it for that version
            except (KeyError, ValueError, TypeError):
                self._refuse([(record, "this is not a journal entry")], applied)
            else:
                by_model[entry.model].append(entry)
        for name, entries in by_model.items():
            # A failure is undone. Then the entries go singly, so that only the culprit is lost.
            if self._attempt(name, entries, now, applied) is not None:
                for entry in entries:
                    if cause := self._attempt(name, [entry], now, applied):
                        self._give_up(entry, cause, applied)
        return applied

    def _attempt(
        self, name: str, entries: Sequence[JournalEntry], now: float, applied: Applied
    ) -> str | None:
        """Gives the cause of failure, if it fails."""
        try:
            model = self._model(name, applied.changes)
            labels = [e.record for e in entries if e.kind == journal.LABEL]
            examples, refusals = self._learn(model, labels, now)
            queries = [
                query
                for entry in entries
                if entry.kind == journal.REPORT
                for query in model.hear(Report.restore(unpack(entry.record.value or b"")), now)
            ]
            applied.changes.parts |= packed_changes(model, self._parts(name, applied.changes))
        except BrokerError:
            raise
        except Exception as error:
            self._models.pop(name, None)
            if isinstance(error, InputError):
                return str(error)
            log.exception("model %r could not learn", name)
            return f"training failed: {error!r}"
        applied.changes.examples += examples
        applied.queries += queries
        applied.learned[name] += len(examples)
        self._refuse(refusals, applied)
        return None

    def _learn(
        self, model: Model, records: Sequence[Record], now: float
    ) -> tuple[list[Chunk], list[Refusal]]:
        fresh = [record for record in records if _first_time(model, record)]
        labels = [decode_label(record) for record in fresh]
        unknown = {one.id for one in labels if one.features is None and not model.book.get(one.id)}
        archived = self._archive(model.name, unknown) if unknown and model.schema else {}
        learned = model.learn(labels, now, archived)
        taken = [record for index, record in enumerate(fresh) if index not in learned.refused]
        examples = [example_record(*pair) for pair in zip(learned.kept, taken, strict=True)]
        return examples, [(fresh[index], cause) for index, cause in learned.refused.items()]

    def _give_up(self, entry: JournalEntry, cause: str, applied: Applied) -> None:
        if entry.kind != journal.LABEL:
            log.warning("a report on model %r was dropped: %s", entry.model, cause)
            return
        self._refuse([(entry.record, cause)], applied)
        try:
            # So that the same label, forwarded again, is not learned as well.
            model = self._model(entry.model, applied.changes)
            _first_time(model, entry.record)
            applied.changes.parts |= packed_changes(model, self._parts(model.name, applied.changes))
        except Exception:
            self._models.pop(entry.model, None)

    def _refuse(self, refusals: Sequence[Refusal], applied: Applied) -> None:
        applied.changes.dead_letters += [dead_letter(*refusal, "learn") for refusal in refusals]

    def _parts(self, name: str, changes: Changes) -> Mapping[str, bytes | None]:
        """As they will be once `changes` are committed."""
        staged = {part: data for (model, part), data in changes.parts.items() if model == name}
        return ChainMap(staged, self._stored.get(name, {}))  # type: ignore[arg-type]

    def _model(self, name: str, changes: Changes) -> Model:
        if name not in self._models:
            model = restore_model(name, self._settings, self._parts(name, changes))
            self._models[name] = model
        if self._models[name].schema is None:
            self._admit(name)
        return self._models[name]


def _first_time(model: Model, record: Record) -> bool:
    partition = f"{record.topic}:{record.partition}"
    return model.applied.advance(partition, record.offset, record.timestamp) < record.offset
