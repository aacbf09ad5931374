"""A command's way to a cluster's models.

To write, it takes the model's lease, as a new owner would. The worker that held it finds itself
fenced at its next commit, reads the state again and goes on from there.
"""

import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import closing, suppress

from confluent_kafka import KafkaException

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka.cluster.clients import cause_of, connect
from siameseduo.kafka.state import versions
from siameseduo.kafka.state.archive import ModelArchive, entry_record
from siameseduo.kafka.state.changelog import PageName, rosters_in
from siameseduo.kafka.state.chunks import LAYOUT, LOST, VERSIONS, Parts, read_state
from siameseduo.kafka.state.heartbeats import Heartbeat, is_summarised, running_workers
from siameseduo.kafka.state.journal import home
from siameseduo.kafka.state.layout import claim_format, settle_layout
from siameseduo.kafka.state.lease import Changes, Lease
from siameseduo.kafka.state.stored import example_record
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.change_log import LogEntry, Selection
from siameseduo.model.model import Model
from siameseduo.model.parts import LEDGER, WEIGHTS
from siameseduo.model.queries.log import LOGGED
from siameseduo.model.reshaping import carry_log, follow_features, follow_renames
from siameseduo.monitor.pages import ROSTER, Roster
from siameseduo.settings import Settings
from siameseduo.storage.packing import pack

_ATTEMPTS = 6


class ModelStore:
    """Reads a deployment's stored models, and changes one in a transaction."""

    def __init__(self, settings: Settings, by: str | None = None) -> None:
        """`by` is whoever runs the command."""
        self.settings, self.by, self.admin = settings, by, connect(settings)
        self._own = read_state(settings, [0], lambda part: part == LAYOUT).own
        self._homes = settle_layout(self.admin, settings, self._own)

    def claim_format(self) -> None:
        """Before anything is written."""
        claim_format(self.admin, self.settings, self._own)

    def home(self, name: str) -> int:
        return home(name, self._homes)

    def parts(self, name: str, even_if_lost: bool = False) -> Parts:
        parts = read_state(self.settings, [self.home(name)]).models.get(name, {})
        if WEIGHTS in parts or (even_if_lost and LOST in parts):
            return parts
        if LOST in parts:
            raise InputError(
                f"model {name!r} has only its examples: run `siameseduo model rebuild`"
            )
        raise InputError(f"there is no model {name!r}: see `siameseduo model list`")

    def parts_under(self, name: str, prefix: str) -> Parts:
        """Of those that no owner writes: the sources' rosters, or a shadow's."""
        stored = read_state(self.settings, [self.home(name)], lambda part: part.startswith(prefix))
        return (stored.rosters if prefix == ROSTER else stored.models).get(name, {})

    def rosters(self, name: str) -> dict[PageName, Roster]:
        return rosters_in(name, self.parts_under(name, ROSTER))

    def archive(self, name: str, version: int | None = None) -> ModelArchive:
        return ModelArchive(self.settings, name, self.home(name), version).read_on()

    def workers(self) -> list[Heartbeat]:
        return running_workers(read_state(self.settings, [0], is_summarised).own, time.time())

    def check_workers_can_open(self, model: Model) -> None:
        method = model.settings.method
        if ":" in method and any(
            w.settings_for(model.name).method != method for w in self.workers()
        ):
            raise InputError(
                f"a running worker's settings do not name {method!r}, so it could not open the "
                "model: restart the workers with that method first"
            )

    def command(self, name: str, text: str = "", undoes: Selection | None = None) -> LogEntry:
        about = time.time(), self.by, "command", name, {"text": text}
        return LogEntry(uuid.uuid4().hex, *about, undoes=undoes)

    def write(self, name: str, changes: Callable[[Parts], Changes]) -> None:
        self.claim_format()
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                with closing(Lease(self.settings, self.home(name))) as lease:
                    lease.commit(changes(lease.models.get(name, {})))
                return
            except KafkaException as error:  # most likely the owner took its lease back
                if attempt == _ATTEMPTS:
                    raise BrokerError(
                        f"model {name!r} was not changed: {cause_of(error)}"
                    ) from error

    def change(self, name: str, command: LogEntry, changes: Callable[[Parts], Changes]) -> None:
        """As `write`, with the version before it kept, and the command in the history."""

        def recorded(stored: Parts) -> Changes:
            made, kept = changes(stored), Changes()
            with suppress(InputError):  # a damaged model is what a command may be there to mend
                kept = versions.keep(name, stored, f"before {command.subject}", self.by, command.at)
            made.examples = [*kept.examples, entry_record(name, command), *made.examples]
            made.parts |= kept.parts
            return made

        self.write(name, recorded)


def succeed(model: Model, stored: Parts, with_labels: bool = False) -> Model:
    """Give `model` what outlives the one that is stored."""
    readings = model.totals.readings
    if LEDGER in stored:
        model.succeed(stored)
    model.totals.readings = max(model.totals.readings, readings)  # the method's clock
    if (earlier := WEIGHTS.one_in(stored)) and earlier.schema:
        log = sorted(LOGGED.all_in(stored).values(), key=lambda logged: logged.order)
        carry_log(log, earlier.schema, model, with_labels)
        follow_features(model)
    follow_renames(model)
    return model


def replacement(
    stored: Parts, model: Model, examples: Iterable[KeptExample], entries: Iterable[LogEntry] = ()
) -> Changes:
    parts = dict.fromkeys(part for part in stored if not part.startswith(VERSIONS))
    parts |= {part: pack(state) for part, state in model.parts().items()}
    return Changes(
        {(model.name, part): data for part, data in parts.items() if data != stored.get(part)},
        [
            *(example_record(example, schema=model.schema) for example in examples),
            *(entry_record(model.name, entry) for entry in entries),
        ],
    )
