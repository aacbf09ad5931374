"""An operator's control of the models on a cluster. All of it is safe while workers run.

To write, it takes the model's lease, as a new owner would. The worker that held it finds itself
fenced at its next commit, reads the state again and goes on from there.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import orjson
from confluent_kafka import KafkaException
from msgspec import structs

from siameseduo.errors import BrokerError, InputError
from siameseduo.features.baselines import BASELINE
from siameseduo.features.schema import InputForm, Schema
from siameseduo.kafka.clients import cause_of, connect
from siameseduo.kafka.heartbeats import Heartbeat, is_summarised, running_workers, why_blind
from siameseduo.kafka.journal import home
from siameseduo.kafka.layout import settle_layout
from siameseduo.kafka.lease import Changes, Lease
from siameseduo.kafka.sending import Outgoing, send_all
from siameseduo.kafka.state import LAYOUT, LOST, Chunk, Parts, read_examples, read_state
from siameseduo.kafka.stored import check_room, example_record, packed_changes, restore_model
from siameseduo.learning.method import State
from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.records import Record
from siameseduo.model.files import read_model, write_model
from siameseduo.model.labels.applied import APPLIED
from siameseduo.model.labels.classes import Classes
from siameseduo.model.methods import check_import, with_identity
from siameseduo.model.model import Model
from siameseduo.model.parts import LEDGER, TRAINER, WEIGHTS
from siameseduo.model.queries.log import LOGGED
from siameseduo.model.rebuild import carry_queries, relearn
from siameseduo.model.summary import summary, warming_shown
from siameseduo.model.totals import Totals
from siameseduo.monitoring.events import OpenEvents
from siameseduo.monitoring.learned import Learned
from siameseduo.monitoring.pages import PAGE
from siameseduo.monitoring.updates import SOURCE
from siameseduo.names import name_text
from siameseduo.settings import Settings
from siameseduo.storage.packing import pack
from siameseduo.storage.parts import KeyedParts

_ATTEMPTS = 6


class Models:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        admin = connect(settings)
        own = read_state(settings, [0], lambda part: part == LAYOUT).own
        self._homes = settle_layout(admin, settings, own)

    def summaries(self) -> list[State]:
        stored = read_state(self._settings, wanted=is_summarised)
        names = sorted(name for name, parts in stored.models.items() if WEIGHTS in parts)
        workers = running_workers(stored.own, time.time())
        return [self._summary(name, stored.models[name], workers) for name in names]

    def summary(self, name: str) -> State:
        facts = self._summary(name, self._parts(name), self._workers())
        pages = [PAGE.read(data) for data in self._pages(name).values()]
        warming = {source: until for page in pages for source, until in page.warming.items()}
        return facts | {"warming_up": warming_shown(warming)}

    def warm_up(self, name: str, schema: Schema, learned: Mapping[str, Learned]) -> list[str]:
        """Store each for the worker that reads its source. Gives the sources that need none."""
        pages = map(PAGE.read, self._pages(name).values())
        known = (source for page in pages for source in page.sources() if source.state.learned)
        warm = learned.keys() & {source.name for source in known if source.warm_until is None}
        if name not in (names := {one["name"] for one in self.summaries()}):
            check_room(name, len(names), self._settings.max_models)

        def changes(stored: Parts) -> Changes:
            model = restore_model(name, self._settings, stored)
            if model.fix_schema(schema).fields.names != schema.fields.names:
                raise InputError(f"model {name!r} got other features meanwhile: run this again")
            for source in learned.keys() - warm:
                model.histories.put(source, learned[source])
            return Changes({(name, p): data for p, data in packed_changes(model, stored).items()})

        self._write(name, changes)
        return sorted(warm)

    def examples(self, name: str) -> list[KeptExample]:
        """Every label kept, "cannot tell" too."""
        return [KeptExample.decode(record.value or b"") for record in self._kept(name).values()]

    def export(self, name: str, path: Path) -> None:
        model = restore_model(name, self._settings, self._parts(name))
        write_model(path, model, examples=self.examples(name))

    def import_(self, path: Path, name: str | None, replacing: bool) -> str:
        file = read_model(path)
        name = name_text(name or file.name, "model")
        if name not in (names := {one["name"] for one in self.summaries()}):
            check_room(name, len(names), self._settings.max_models)
        unanswered = {
            LOGGED + id for id, one in LOGGED.all_in(file.parts).items() if one.status != "labelled"
        }
        parts = {part: state for part, state in file.parts.items() if part not in unanswered}

        def changes(stored: Parts) -> Changes:
            if WEIGHTS in stored and not replacing:
                raise InputError(f"model {name!r} exists: give --replace, or another --model")
            model = Model.restore(name, self._settings.for_model(name), parts)
            self._check_workers_can_open(model)
            model.leave_deployment()
            kept = file.examples or model.held_examples()
            carried: list[KeyedParts[Any]] = [model.baselines, model.ranges, model.histories]
            own = [(keyed, keyed.items) for keyed in carried]
            readings, events = model.totals.readings, model.kept.items
            _succeed(model, stored)
            for keyed, items in own:
                keyed.items |= items
            model.kept.items = events | model.kept.items
            model.totals.readings = max(model.totals.readings, readings)  # the method's clock
            return _replacing(stored, model, [replace(example, model=name) for example in kept])

        self._write(name, changes)
        return name

    def rebuild(
        self, name: str, method: str | None, renames: Mapping[str, str], added: Sequence[str]
    ) -> tuple[int, dict[str, str]]:
        """Gives how many examples were learned, and the cause for each that was not."""
        model = self._successor(name, method, renames, added)
        self._check_workers_can_open(model)
        before = self.examples(name)
        if not any(example.label for example in before):
            raise InputError(f"model {name!r} has no examples to rebuild from")
        skipped = self._of_another_input(model)
        usable = [example for example in before if example.label and example.id not in skipped]
        skipped |= relearn(model, usable, time.time())
        known = {example.id: example for example in before}

        def changes(stored: Parts) -> Changes:
            # Training was done before taking the lease. Only what came meanwhile is left.
            since = [example for example in self.examples(name) if known.get(example.id) != example]
            skipped.update(relearn(model, since, time.time()))
            known.update({example.id: example for example in since})
            renamed = [
                replace(example, label=spelt)
                for example in known.values()
                if example.label
                and example.id not in skipped
                and (spelt := model.live.classes.spelling(example.label)) != example.label
            ]
            return _replacing(stored, _succeed(model, stored), renamed)

        self._write(name, changes)
        return sum(bool(example.label) for example in known.values()) - len(skipped), skipped

    def reset(self, name: str) -> None:
        """Forget the weights, the schema and the queries. The examples stay."""
        self._parts(name)
        model = Model(name, self._settings.for_model(name))
        self._write(name, lambda stored: _replacing(stored, _succeed(model, stored), []))

    def overhaul(self, name: str, source: str) -> None:
        known = {
            part.partition("/")[2]
            for part in self._parts(name)
            if part.startswith((SOURCE, BASELINE))
        }
        if source not in known:
            near = "".join(f": did you mean {n!r}?" for n in get_close_matches(source, known, n=1))
            raise InputError(f"model {name!r} has no baseline or events of source {source!r}{near}")
        message = orjson.dumps({"model": name, "source": source, "baseline": "reset"})
        send_all(self._settings, [Outgoing(self._settings.topics.labels, name.encode(), message)])

    def delete(self, name: str) -> None:
        """The ledger stays, so that a later model of this name has a later version.

        So does the record of which labels it took, so that they are not learned again.
        """
        self._parts(name)

        def changes(stored: Parts) -> Changes:
            parts = [*(p for p in stored if not p.startswith(APPLIED)), *self._pages(name)]
            gone = dict.fromkeys((name, part) for part in parts)
            gone[name, LEDGER] = pack(structs.replace(LEDGER.read(stored[LEDGER]), totals=Totals()))
            events = OpenEvents(name)
            events.restore(stored)
            closed = events.close_all(time.time(), "deleted")
            return Changes(gone, [Chunk(key, None, []) for key in self._kept(name)], events=closed)

        self._write(name, changes)

    def _pages(self, name: str) -> Parts:
        stored = read_state(self._settings, [home(name, self._homes)], lambda p: p.startswith(PAGE))
        return stored.pages.get(name, {})

    def _kept(self, name: str) -> dict[bytes, Record]:
        return read_examples(self._settings, name, home(name, self._homes))

    def _of_another_input(self, model: Model) -> dict[str, str]:
        """The examples kept from before a reset that turned baselines on or off, with the cause."""
        form = model.schema.form if model.schema else None
        wanted, found = (form or InputForm.of(model.settings)).values, {}
        for record in self._kept(model.name).values():
            values = (dict(record.headers).get("values") or wanted.encode()).decode()
            if values != wanted and (example := KeptExample.decode(record.value or b"")).label:
                found[example.id] = f"its features are {values}, and the model's are {wanted}"
        return found

    def _parts(self, name: str, even_if_lost: bool = False) -> Parts:
        parts = read_state(self._settings, [home(name, self._homes)]).models.get(name, {})
        if WEIGHTS in parts or (even_if_lost and LOST in parts):
            return parts
        if LOST in parts:
            raise InputError(
                f"model {name!r} has only its examples: run `siameseduo model rebuild`"
            )
        raise InputError(f"there is no model {name!r}: see `siameseduo model list`")

    def _workers(self) -> list[Heartbeat]:
        return running_workers(read_state(self._settings, [0], is_summarised).own, time.time())

    def _summary(self, name: str, parts: Parts, workers: Sequence[Heartbeat]) -> State:
        what = f"the state of model {name!r}"
        weights, ledger = WEIGHTS.read(parts[WEIGHTS], what), LEDGER.read(parts[LEDGER], what)
        blind = why_blind(name, weights, LOST in parts, workers, self._settings)
        return summary(name, weights, ledger, blind) | {"workers": len(workers)}

    def _check_workers_can_open(self, model: Model) -> None:
        method = model.settings.method
        if ":" in method and any(
            w.settings_for(model.name).method != method for w in self._workers()
        ):
            raise InputError(
                f"a running worker's settings do not name {method!r}, so it could not open the "
                "model: restart the workers with that method first"
            )

    def _successor(
        self, name: str, method: str | None, renames: Mapping[str, str], added: Sequence[str]
    ) -> Model:
        parts, settings = self._parts(name, even_if_lost=True), self._settings.for_model(name)
        if WEIGHTS not in parts:
            parts = {part: pack(state) for part, state in Model(name, settings).parts().items()}
        weights = WEIGHTS.read(parts[WEIGHTS])
        if method and method != settings.method:
            check_import(method, settings.method, "method")  # or no worker could open it
            settings = settings.model_copy(update={"method": method, "options": {}})
        elif not method and "method" not in settings.model_fields_set:
            settings = with_identity(settings, weights.identity)
        model, earlier = Model(name, settings), Classes([])
        earlier.restore(TRAINER.read(parts[TRAINER]).classes)
        for old in renames:
            if earlier.spelling(old) not in earlier.names:
                raise InputError(f"model {name!r} has no class {old!r}")
        model.live.classes.rename(earlier.state().renamed)
        model.live.classes.rename(renames)
        if schema := weights.schema:
            if added and not schema.named:
                raise InputError("features can be added only where they have names")
            model.fix_schema(schema.with_fields(added) if added else schema)
        model.totals.readings = LEDGER.read(parts[LEDGER]).totals.readings
        return model

    def _write(self, name: str, changes: Callable[[Parts], Changes]) -> None:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                with closing(Lease(self._settings, home(name, self._homes))) as lease:
                    lease.commit(changes(lease.models.get(name, {})))
                return
            except KafkaException as error:  # most likely the owner took its lease back
                if attempt == _ATTEMPTS:
                    raise BrokerError(
                        f"model {name!r} was not changed: {cause_of(error)}"
                    ) from error


def _succeed(model: Model, stored: Parts) -> Model:
    """Give `model` what outlives the one that is stored."""
    if LEDGER in stored:
        model.succeed(stored)
    if (earlier := WEIGHTS.one_in(stored)) and earlier.schema:
        log = sorted(LOGGED.all_in(stored).values(), key=lambda logged: logged.order)
        carry_queries(log, earlier.schema, model)
    if model.schema is None:  # they were in terms of the old features
        model.baselines.items.clear()
        for kept in model.kept.items.values():
            kept.signatures, kept.examples = [], []
    return model


def _replacing(stored: Parts, model: Model, examples: Iterable[KeptExample]) -> Changes:
    parts = dict.fromkeys(stored) | {part: pack(state) for part, state in model.parts().items()}
    return Changes(
        {(model.name, part): data for part, data in parts.items()},
        [example_record(example, schema=model.schema) for example in examples],
    )
