"""Changes in sources' findings, from which events open and close, and their new baselines."""

from msgspec import Struct, structs

from siameseduo.checks.classifier.baselines import BaselineOffer
from siameseduo.events.updates import SourceUpdate
from siameseduo.limits import SOURCES
from siameseduo.model.entries.questions import follow_questions
from siameseduo.model.model import Effects, Model
from siameseduo.storage.parts import Part


class Updates(Struct):
    """The journal entry in which a worker tells a model's owner what its checks have found."""

    sources: list[SourceUpdate] = []
    baselines: list[BaselineOffer] = []

    def apply_to(self, model: Model, now: float, effects: Effects) -> None:
        if schema := model.schema:
            for offer in self.baselines:
                model.baselines.offer(offer.source, offer.time, offer.reset, offer.baseline, schema)
        for update in self.sources:
            _take(model, _renamed(model, update), now, effects)
            model.histories.follow(update, now)
            # A machine may come back with its wear, so baselines go only for want of room.
            if update.forgotten and len(model.baselines.items) > SOURCES:
                model.baselines.remove(update.source)
        model.counts.update(model.events.counts)
        model.events.counts.clear()

    def halves(self) -> list["Updates"]:
        if self.sources and self.baselines:
            return [Updates(baselines=self.baselines), Updates(self.sources)]
        half = (len(self.sources) + len(self.baselines)) // 2
        return [
            Updates(self.sources[p], self.baselines[p]) for p in (slice(half), slice(half, None))
        ]


UPDATES = Part("updates", Updates)


def _take(model: Model, update: SourceUpdate, now: float, effects: Effects) -> None:
    """Follow the update. Its source's anomaly may then be asked about."""
    record = model.events.items.get(update.source)
    anomaly = record.events.get("anomaly") if record else None
    effects.events += model.events.apply(update, now, model.live.number, model.schema)
    if anomaly and (kept := model.kept.items.get(anomaly.id)):
        effects.queries += follow_questions(model, kept, update.time, now)


def _renamed(model: Model, update: SourceUpdate) -> SourceUpdate:
    """A fault's class may have been renamed while its source was in it."""
    if not ((fault := update.changes.get("class")) and fault.label):
        return update
    fault = structs.replace(fault, label=model.live.classes.renamed(fault.label))
    return structs.replace(update, changes=update.changes | {"class": fault})
