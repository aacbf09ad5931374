"""What each running worker says of itself in the state, and what follows for a model."""

from collections.abc import Mapping, Sequence

import msgspec

from siameseduo.kafka.state.chunks import LOST, Parts
from siameseduo.learning.method import State
from siameseduo.model.blindness import Blindness, blindness
from siameseduo.model.parts import LEDGER, WEIGHTS, Published
from siameseduo.settings import Settings
from siameseduo.settings.model import ModelSettings
from siameseduo.storage.parts import Part

EVERY, LASTS = 10.0, 30.0  # seconds


class Heartbeat(msgspec.Struct):
    """A worker's word that it is running, with its model settings and any model it cannot open."""

    at: float
    settings: dict[str, State]  # by model; those of any other model are under ""
    troubles: dict[str, str]  # for each model that the worker cannot open, the cause
    routes: list[str] = []  # the names of those that it has
    leads: bool = False  # it has the journal's first partition, and so sends by its routes

    @classmethod
    def of(cls, settings: Settings, troubles: Mapping[str, str], now: float) -> "Heartbeat":
        models = {name: settings.for_model(name) for name in ("", *settings.models)}
        given = {n: own.model_dump(mode="json", exclude_defaults=True) for n, own in models.items()}
        return cls(now, given, dict(troubles), list(settings.notify.routes))

    def settings_for(self, model: str) -> ModelSettings:
        """Without any setting that this release does not know."""
        given = self.settings.get(model, self.settings[""])
        return ModelSettings(
            **{name: given[name] for name in given.keys() & ModelSettings.model_fields}
        )


WORKER = Part("worker/", Heartbeat)


def running_workers(own: Parts, now: float) -> list[Heartbeat]:
    return [beat for beat in WORKER.all_in(dict(own)).values() if now - beat.at < LASTS]


def why_blind(
    model: str,
    published: Published | None,
    lost: bool,
    workers: Sequence[Heartbeat],
    settings: Settings,
) -> list[Blindness]:
    """With no worker running, it is judged by `settings`."""
    found = []
    if lost:
        text = "its state was lost and its examples are kept: run `siameseduo model rebuild`"
        found.append(Blindness("lost_state", text))
    troubles = {worker.troubles[model] for worker in workers if model in worker.troubles}
    found += [Blindness("cannot_open", f"a worker cannot open it: {why}") for why in troubles]
    if published:
        each = [worker.settings_for(model) for worker in workers] or [settings.for_model(model)]
        found += blindness(published, each)
    return list({one.cause: one for one in found}.values())


def is_summarised(part: str) -> bool:
    """Whether a part is needed to say how each model stands."""
    return part in (WEIGHTS, LEDGER, LOST) or part.startswith(WORKER)
