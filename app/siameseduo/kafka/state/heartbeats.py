"""What each running worker says of itself in the state, and what follows for a model."""

from collections.abc import Mapping, Sequence

import msgspec

from siameseduo.kafka.state.chunks import LOST, Parts
from siameseduo.learning.method import State
from siameseduo.model.blindness import DECIDING, Blindness, blindness
from siameseduo.model.parts import LEDGER, WEIGHTS, Published
from siameseduo.settings import Settings
from siameseduo.settings.model import ModelSettings
from siameseduo.storage.parts import Part

EVERY, LASTS = 10.0, 30.0  # seconds
_TOLD = {*DECIDING, "method", "window", "baseline", "baseline_as"}


class Heartbeat(msgspec.Struct):
    at: float
    shared: State  # the settings of any model that `models` does not name
    models: dict[str, State]
    troubles: dict[str, str]  # for each model that the worker cannot open, the cause
    whole: dict[str, State] | None = None  # all its model settings, the shared ones under ""

    @classmethod
    def of(cls, settings: Settings, troubles: Mapping[str, str], now: float) -> "Heartbeat":
        def told(name: str) -> State:
            own = settings.for_model(name)
            return own.model_dump(mode="json", include=_TOLD, exclude_defaults=True)

        every = {name: settings.for_model(name) for name in ("", *settings.models)}
        whole = {n: own.model_dump(mode="json", exclude_defaults=True) for n, own in every.items()}
        return cls(
            now, told(""), {name: told(name) for name in settings.models}, dict(troubles), whole
        )

    def all_settings_for(self, model: str) -> ModelSettings | None:
        """None for a worker of a release that does not say."""
        if self.whole is None:
            return None
        told = self.whole.get(model, self.whole[""])
        return ModelSettings(
            **{name: told[name] for name in told.keys() & ModelSettings.model_fields}
        )

    def settings_for(self, model: str) -> ModelSettings:
        told = self.models.get(model, self.shared)
        return ModelSettings(**{name: told[name] for name in told.keys() & _TOLD})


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
