"""Between a model and the records that store it."""

import logging
import time
from collections.abc import Callable, Mapping

import orjson
from confluent_kafka.admin import AdminClient

from siameseduo.checks.classifier.baselines import BASELINE
from siameseduo.errors import InputError
from siameseduo.events.mutes import MUTES
from siameseduo.events.updates import SOURCE
from siameseduo.kafka.cluster.clients import TIMEOUT, VALUE_BYTES
from siameseduo.kafka.cluster.dead_letters import Headers
from siameseduo.kafka.state.changelog import read_source, rosters_in
from siameseduo.kafka.state.chunks import Assembler, Chunk, Parts, example_key, read_state
from siameseduo.kafka.state.heartbeats import WORKER, Heartbeat, running_workers
from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.records import Record, origin
from siameseduo.model.labels.ranges import RANGE
from siameseduo.model.methods import identity
from siameseduo.model.model import Model
from siameseduo.model.parts import LEDGER, WEIGHTS
from siameseduo.monitor.pages import ROSTER
from siameseduo.settings import Settings
from siameseduo.signals.preparation import SourceValues
from siameseduo.signals.schema import Schema
from siameseduo.storage.packing import FORMAT, pack

log = logging.getLogger(__name__)


def restore_model(name: str, settings: Settings, packed: Mapping[str, bytes | None]) -> Model:
    """A new model if nothing is stored. Of a deleted one, only the ledger is left."""
    own = settings.for_model(name)
    parts = {part: data for part, data in packed.items() if data}
    if WEIGHTS not in parts:
        model = Model(name, own)
        if LEDGER in parts:
            model.succeed(parts)
        return model
    model = Model.restore(name, own, parts)
    if identity(model.settings) != identity(own):
        log.info(
            "model %r keeps the method (%s), options and seed that it was made with",
            name,
            model.settings.method,
        )
    return model


def stored_schemas(admin: AdminClient, settings: Settings) -> dict[str, Schema]:
    models = _stored(admin, settings, lambda part: part == WEIGHTS).models
    return {
        name: own for name, parts in models.items() if (own := WEIGHTS.read(parts[WEIGHTS]).schema)
    }


def stored_mutes(admin: AdminClient, settings: Settings, model: str) -> bytes | None:
    return _stored(admin, settings, lambda part: part == MUTES).models.get(model, {}).get(MUTES)


def stored_ranges(admin: AdminClient, settings: Settings, model: str) -> Parts:
    """A model's weights, sources, baselines and ranges; nothing if it does not exist yet."""
    stored = _stored(
        admin, settings, lambda part: part == WEIGHTS or part.startswith((BASELINE, RANGE, SOURCE))
    )
    return stored.models.get(model, {})


def stored_values(admin: AdminClient, settings: Settings, model: str, source: str) -> SourceValues:
    """What a source's last checkpoint has of its open rows and its birth."""
    parts = _stored(admin, settings, lambda part: part.startswith(ROSTER)).rosters.get(model, {})
    found = (each.state.values for each in read_source(settings, rosters_in(model, parts), source))
    return max(filter(None, found), key=lambda values: values.born, default=SourceValues())


def stored_workers(admin: AdminClient, settings: Settings) -> list[Heartbeat]:
    """Those that are running."""
    return running_workers(
        _stored(admin, settings, lambda p: p.startswith(WORKER)).own, time.time()
    )


def _stored(admin: AdminClient, settings: Settings, wanted: Callable[[str], bool]) -> Assembler:
    """A command may run before any worker has made the state topic."""
    if settings.topics.state not in admin.list_topics(timeout=TIMEOUT).topics:
        return Assembler()
    return read_state(settings, wanted=wanted)


def check_room(model: str, others: int, limit: int) -> None:
    if others >= limit:
        raise InputError(f"model {model!r} is past the limit of {limit} models (max_models)")


def packed_changes(model: Model, stored: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    """The parts that differ from `stored`. A new model with no schema is not worth storing."""
    if model.schema is None and not stored.get(WEIGHTS):
        return {}
    changes = model.take_changes()
    packed = {part: None if state is None else pack(state) for part, state in changes.items()}
    return {part: data for part, data in packed.items() if data != stored.get(part)}


def example_record(
    example: KeptExample, label: Record | None = None, schema: Schema | None = None
) -> Chunk:
    value = orjson.dumps(example.message())
    if len(value) > VALUE_BYTES:
        raise InputError("with its features, the label is too large to keep")
    headers: Headers = [("format", str(FORMAT))]
    if schema and schema.form:
        headers.append(("values", schema.form.values))
    if label:
        headers.append(("origin", origin(label)))
    return Chunk(example_key(example.model, example.id), value, headers)
