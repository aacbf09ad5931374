"""Changes of sources' conditions, from which events open and close, and their new baselines."""

from msgspec import Struct

from siameseduo.events.updates import BaselineOffer, SourceUpdate
from siameseduo.limits import SOURCES
from siameseduo.model.entries.keeping import take_update
from siameseduo.model.model import Effects, Model
from siameseduo.storage.parts import Part


class Updates(Struct):
    sources: list[SourceUpdate] = []
    baselines: list[BaselineOffer] = []

    def apply_to(self, model: Model, now: float, effects: Effects) -> None:
        if schema := model.schema:
            for offer in self.baselines:
                model.baselines.offer(offer.source, offer.time, offer.reset, offer.baseline, schema)
        for update in self.sources:
            take_update(model, update, now, effects)
            if update.forgotten and update.source in model.histories.items:
                model.histories.remove(update.source)
            # A machine may come back with its wear, so baselines go only for want of room.
            if update.forgotten and len(model.baselines.items) > SOURCES:
                model.baselines.remove(update.source)

    def halves(self) -> list["Updates"]:
        if self.sources and self.baselines:
            return [Updates(baselines=self.baselines), Updates(self.sources)]
        half = (len(self.sources) + len(self.baselines)) // 2
        return [
            Updates(self.sources[p], self.baselines[p]) for p in (slice(half), slice(half, None))
        ]


UPDATES = Part("updates", Updates)
