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
from siameseduo.messages.labels import Label
from siameseduo.messages.outputs import Event, KeptExample, Query
from siameseduo.messages.records import Record, Refusal
from siameseduo.model.asking import hear, open_queries
from siameseduo.model.lessons import learn
from siameseduo.model.model import Model
from siameseduo.model.plant.ticks import Tick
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
                queries += open_queries(self._model(name, Changes()))
            except Exception as error:
                log.error("model %r cannot be opened: %s", name, error)
        return queries

    def silent(self, now: float) -> list[str]:
        """The models with a source that has just fallen silent."""
        return [name for name, model in self._models.items() if model.sources.silent(now)]

    def apply(self, records: Sequence[Record], now: float) -> Applied:
        """Given no records, it looks for silent sources. Commit the result before the next call."""
        applied = Applied()
        by_model: dict[str, list[JournalEntry]] = (
            {} if records else {n: [] for n in self.silent(now)}
        )
        for record in records:
            try:
                entry = journal.read_entry(record)
            except InputError:
                raise  # a later version's: leave it for that version
            except (KeyError, ValueError, TypeError):
                self._refuse([(record, "this is not a journal entry")], applied)
            else:
                by_model.setdefault(entry.model, []).append(entry)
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
            labels = [entry for entry in entries if entry.kind == journal.LABEL]
            examples, refusals, events = self._learn(model, labels, now)
            queries: list[Query] = []
            for entry in entries:
                if entry.kind == journal.REPORT:
                    queries += hear(model, Report.restore(unpack(entry.record.value or b"")), now)
                elif entry.kind == journal.TICKS:
                    ticks = [Tick(*tick) for tick in unpack(entry.record.value or b"")["ticks"]]
                    events += model.follow(ticks, now)
            if not entries:
                events += model.sources.silence(now)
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
        applied.changes.events += events
        applied.queries += queries
        applied.learned[name] += len(examples)
        self._refuse(refusals, applied)
        return None

    def _learn(
        self, model: Model, entries: Sequence[JournalEntry], now: float
    ) -> tuple[list[Chunk], list[Refusal], list[Event]]:
        fresh = [entry for entry in entries if _first_time(model, entry.record)]
        given = [entry.instruction() for entry in fresh]
        answers = (one for one in given if isinstance(one, Label) and one.features is None)
        unknown = {answer.id for answer in answers if not model.book.get(answer.id)}
        archived = self._archive(model.name, unknown) if unknown and model.schema else {}
        learned = learn(model, given, now, archived)
        examples = [example_record(kept, fresh[index].record) for index, kept in learned.kept]
        refusals = [(fresh[index].record, cause) for index, cause in learned.refused.items()]
        return examples, refusals, learned.events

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
