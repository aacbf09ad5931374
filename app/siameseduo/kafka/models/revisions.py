"""Commands that give a model another learner: rebuild, undo, rollback and promote.

Each trains while the old one serves, and under the lease learns only what came meanwhile.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from siameseduo.errors import InputError
from siameseduo.events.kept import KEPT
from siameseduo.kafka.models.store import ModelStore, replacement, succeed
from siameseduo.kafka.readings.newest import fields_seen
from siameseduo.kafka.state.archive import ModelArchive, entry_record
from siameseduo.kafka.state.chunks import Parts
from siameseduo.kafka.state.lease import Changes
from siameseduo.kafka.state.versions import KeptVersion, versions_in
from siameseduo.messages.flatten import flatten
from siameseduo.messages.outputs import Event, KeptExample
from siameseduo.messages.values import RATE
from siameseduo.model.change_log import LogEntry, Selection
from siameseduo.model.changes.editor import Editor
from siameseduo.model.changes.history import taught, with_earlier
from siameseduo.model.changes.undo import TEACHING, Undone, undo
from siameseduo.model.labels.classes import Classes
from siameseduo.model.methods import check_import, with_identity
from siameseduo.model.model import Model
from siameseduo.model.parts import LEDGER, TRAINER, WEIGHTS
from siameseduo.model.rebuild import relearn
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import InputForm
from siameseduo.storage.packing import pack
from siameseduo.times import format_time


@dataclass
class Revised:
    """What a command did to a model."""

    learned: int = 0  # examples
    skipped: dict[str, str] = field(default_factory=dict)  # the cause, by example
    undone: Undone = field(default_factory=Undone)
    at: float = 0.0  # the command's time in the change log; 0 if it changed nothing


@dataclass
class _Draft:
    """An undo that has been made on a copy of a model's records, and is yet to be stored."""

    undone: Undone = field(default_factory=Undone)
    examples: dict[str, KeptExample] = field(default_factory=dict)  # those that it changes
    parts: dict[str, bytes | None] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)  # that it closes


class Revisions:
    """Gives one model another learner, and keeps its records, open events and questions."""

    def __init__(self, store: ModelStore, name: str) -> None:
        self._store, self._name, self._settings = store, name, store.settings.for_model(name)
        self._parts = store.parts(name, even_if_lost=True)

    def rebuild(
        self,
        method: str | None,
        renames: Mapping[str, str],
        added: Sequence[str],
        dropped: Sequence[str] = (),
        unseen: bool = False,
    ) -> Revised:
        settings, weights = self._settings, WEIGHTS.one_in(self._parts)
        if method and method != settings.method:
            check_import(method, settings.method, "method")  # or no worker could open it
            settings = settings.model_copy(update={"method": method, "options": {}})
        elif weights and not method and "method" not in settings.model_fields_set:
            settings = with_identity(settings, weights.identity)
        archive = self._store.archive(self._name)
        if not (
            renames or added or dropped or any(each.label for each in archive.examples.values())
        ):
            raise InputError(f"model {self._name!r} has no examples to rebuild from")
        self._check_classes(renames)
        if added and not unseen:
            self._check_seen(added, archive)
        model = self.untrained(settings, renames, added, dropped)
        self._store.check_workers_can_open(model)
        said = [
            f"as {model.settings.method}",
            *(f"renaming {old} to {new}" for old, new in renames.items()),
        ]
        said += [*(f"adding {name}" for name in added), *(f"dropping {name}" for name in dropped)]
        return self._revise(model, archive, self._store.command("rebuild", ", ".join(said)))

    def undo(self, selection: Selection, dry_run: bool) -> Revised:
        since = "" if selection.since is None else f" since {format_time(int(selection.since))}"
        text = f"of the changes by {selection.by or 'whoever gave no name'}{since}"
        command = self._store.command("undo", text, selection)
        archive = self._store.archive(self._name)
        draft = self._draft(self._store.parts(self._name), archive, command)
        if dry_run or not (draft.undone.taken_back or draft.undone.brought_back):
            return Revised(undone=draft.undone)
        model = self.untrained(
            with_identity(self._settings, WEIGHTS.read(self._parts[WEIGHTS]).identity)
        )
        if draft.examples:
            return self._revise(model, archive, command)
        revised = Revised(at=command.at)

        def changes(stored: Parts) -> Changes:
            """The learner stays, with all that it has gathered."""
            draft = self._draft(stored, archive.read_on(), command)
            if draft.examples:
                raise InputError("labels came meanwhile that this would undo: run it again")
            revised.undone = draft.undone
            parts = {(self._name, part): data for part, data in draft.parts.items()}
            entries = [entry_record(self._name, entry) for entry in draft.undone.restored]
            return Changes(parts, entries, events=draft.events)

        self._store.change(self._name, command, changes)
        return revised

    def versions(self) -> list[KeptVersion]:
        return versions_in(self._parts)

    def rollback(self, number: int | None, withdraw: bool) -> tuple[KeptVersion, Revised]:
        """To the newest, unless a number is given."""
        kept = {version.number: version for version in self.versions()}
        if (version := kept.get(max(kept, default=0) if number is None else number)) is None:
            listed = ", ".join(map(str, kept)) or "none"
            raise InputError(f"model {self._name!r} keeps no such version; it has {listed}")
        archive = self._store.archive(self._name, version.number)
        selection = Selection(kinds=TEACHING, after=version.mark) if withdraw else None
        text = (
            f"to version {version.number}, {'withdrawing' if withdraw else 'keeping'} later labels"
        )
        command = self._store.command("rollback", text, selection)
        parts, mark = archive.version_parts(), archive.offsets[True, version.mark]
        return version, self.switch(parts, archive, mark, command)

    def switch(
        self, learner: Parts, archive: ModelArchive, offset: int, command: LogEntry
    ) -> Revised:
        """To a stored learner, which has learned the examples up to that offset."""
        settings = with_identity(self._settings, WEIGHTS.read(learner[WEIGHTS]).identity)
        model = Model.of_learner(self._name, settings, {LEDGER: self._parts[LEDGER]} | learner)
        self._store.check_workers_can_open(model)
        if not model.live.classes.follow(self._classes()):
            # Two of its classes have since been merged, which weights cannot follow.
            model = self.untrained(settings, schema_of=learner)
            return self._revise(model, archive, command)
        later = archive.examples_after(offset)
        known = {id: each for id, each in archive.examples.items() if id not in later}
        if command.undoes:  # what is put back is what it learned
            known |= self._draft(self._store.parts(self._name), archive, command).examples
        return self._revise(model, archive, command, known)

    def untrained(
        self,
        settings: ModelSettings,
        renames: Mapping[str, str] = {},
        added: Sequence[str] = (),
        dropped: Sequence[str] = (),
        schema_of: Parts | None = None,
    ) -> Model:
        model, weights = Model(self._name, settings), WEIGHTS.one_in(schema_of or self._parts)
        model.live.classes.rename(self._classes().state().renamed)
        model.live.classes.rename(renames)
        if weights and (schema := weights.schema):
            if added and not schema.named:
                raise InputError("features can be added only where they have names")
            model.fix_schema(schema.with_fields(added).without_fields(dropped))
        elif added or dropped:
            raise InputError(f"model {self._name!r} has no features yet")
        model.totals.readings = (
            ledger.totals.readings if (ledger := LEDGER.one_in(self._parts)) else 0
        )
        return model

    def _revise(
        self,
        model: Model,
        archive: ModelArchive,
        command: LogEntry,
        known: dict[str, KeptExample] | None = None,
    ) -> Revised:
        """`known` are the examples that the model has learned, if it is not new."""
        revised, learned, is_new = Revised(at=command.at), dict(known or {}), known is None

        def catch_up(stored: Parts) -> _Draft:
            """Learn what the model lacks, as the examples will be after the command."""
            draft = self._draft(stored, archive, command) if command.undoes else _Draft()
            revised.undone, wanted = draft.undone, archive.examples | draft.examples
            new = [
                each
                for id, each in wanted.items()
                if not _teaches_alike(learned.get(id), each, is_new)
            ]
            learned.update(wanted)
            foreign = of_another_input(model, archive, new)
            usable = [each for each in new if each.id not in foreign]
            revised.skipped |= foreign | relearn(model, usable, time.time())
            revised.learned += sum(bool(e.label) and e.id not in revised.skipped for e in new)
            return draft

        def changes(stored: Parts) -> Changes:
            archive.read_on()
            draft, spelling = catch_up(stored), model.live.classes.spelling
            for id, each in learned.items():
                if each.label and id not in revised.skipped and spelling(each.label) != each.label:
                    draft.examples[id] = replace(each, label=spelling(each.label))
            parts = {part: data for part, data in (stored | draft.parts).items() if data}
            succeed(model, parts, with_labels=not is_new)
            made = replacement(stored, model, draft.examples.values(), draft.undone.restored)
            return replace(made, events=draft.events)

        catch_up(self._store.parts(self._name) if command.undoes else self._parts)
        self._store.change(self._name, command, changes)
        return revised

    def _draft(self, stored: Parts, archive: ModelArchive, command: LogEntry) -> _Draft:
        scratch = Model(self._name, self._settings)
        if schema := WEIGHTS.read(stored[WEIGHTS]).schema:
            scratch.fix_schema(schema)
        scratch.succeed(stored)
        scratch.log.restore(stored)
        scratch.live.classes.restore(TRAINER.read(stored[TRAINER]).classes)
        entries = with_earlier(archive.entries.values(), taught(scratch, archive.examples))
        editor = Editor(scratch, command.at, archive.examples)
        draft = _Draft(undo(editor, entries, command), events=editor.events)
        draft.examples = {
            id: e for id, e in editor.changed.items() if e != archive.examples.get(id)
        }
        for keyed in (scratch.log, *scratch.keyed):
            for part, state in keyed.take_changes().items():
                draft.parts[part] = None if state is None else pack(state)
        return draft

    def _classes(self) -> Classes:
        classes = Classes([])
        if training := TRAINER.one_in(self._parts):
            classes.restore(training.classes)
        return classes

    def _check_classes(self, renames: Mapping[str, str]) -> None:
        classes = self._classes()
        named = {kept.name for kept in KEPT.all_in(self._parts).values() if kept.name}
        known = {name.casefold() for name in (*classes.names, *named)}
        for old in renames:
            if classes.spelling(old).casefold() not in known:
                raise InputError(f"model {self._name!r} has no class {old!r}")

    def _check_seen(self, added: Sequence[str], archive: ModelArchive) -> None:
        schema = weights.schema if (weights := WEIGHTS.one_in(self._parts)) else None
        seen = {*schema.fields.names, *schema.left_out} if schema else set()
        seen.update(
            n
            for e in archive.examples.values()
            if isinstance(e.features, dict)
            for n in flatten(e.features)
        )
        if not seen.issuperset(name.removesuffix(RATE) for name in added):
            seen |= fields_seen(self._store.admin, self._store.settings, self._name)
        for name in added:
            if seen.isdisjoint((name, name.removesuffix(RATE))):
                near = "".join(f" (did you mean {n!r}?)" for n in get_close_matches(name, seen, 1))
                raise InputError(
                    f"no example or recent reading has the field {name!r}{near}; "
                    "--unseen adds it anyway"
                )


def of_another_input(
    model: Model, archive: ModelArchive, examples: Sequence[KeptExample]
) -> dict[str, str]:
    """Those kept from before a reset that turned baselines on or off, with the cause."""
    form = model.schema.form if model.schema else None
    wanted = (form or InputForm.of(model.settings)).values
    found = ((each.id, archive.values.get(each.id) or wanted) for each in examples if each.label)
    return {
        id: f"its features are {own}, and the model's are {wanted}"
        for id, own in found
        if own != wanted
    }


def _teaches_alike(known: KeptExample | None, wanted: KeptExample, is_new: bool) -> bool:
    """A learner that was stored may hold an example that has since been withdrawn."""
    if known is None:
        return is_new and wanted.label is None
    return (known.label, known.pinned, known.features) == (
        wanted.label,
        wanted.pinned,
        wanted.features,
    )
