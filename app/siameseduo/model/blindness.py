"""Why a model cannot raise events, if it cannot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from siameseduo.model.parts import Published
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import InputForm, Schema

CAUSES = (
    "off",
    "no_normal_class",
    "no_fault_class",
    "settings_unused",
    "workers_differ",
    "cannot_open",
    "lost_state",
)
# The settings that decide a source's events. Workers that differ in them raise different ones.
DECIDING = {
    *("normal", "hold", "clear", "novelty_events", "silent_after"),
    *("frozen_after", "frozen_features", "tolerance", "detect", "alarms_per_day"),
    *("conditions", "rules", "derived"),
}


@dataclass(frozen=True)
class Blindness:
    cause: str
    text: str


def blindness(published: Published, workers: Sequence[ModelSettings]) -> Iterator[Blindness]:
    """From the model's published part, and the settings that each worker has for it.

    >>> published = Published({"method": "adaptive"}, 1, 0, None, ["ok", "hot"], {}, None)
    >>> [found.cause for found in blindness(published, [ModelSettings(normal=["normal"])])]
    ['no_normal_class']
    """
    if differing := [name for name in sorted(DECIDING) if _differ(workers, name)]:
        yield Blindness("workers_differ", f"the workers differ in {', '.join(differing)}")
    method = published.identity["method"]
    if ":" in method and any(settings.method != method for settings in workers):
        yield Blindness("cannot_open", f"it uses {method!r}, which a worker's settings do not name")
    if not (watching := [settings for settings in workers if settings.has_events]):
        yield Blindness("off", "events are off, since detect is false")
        return
    settings, taught = watching[0], published.with_examples
    if settings.normal and not settings.knows_normal(taught):
        known = f"its classes are {', '.join(map(repr, taught))}" if taught else "it has no class"
        wanted = ", ".join(map(repr, settings.normal))
        yield Blindness(
            "no_normal_class", f"it has no example of a normal class ({wanted}): {known}"
        )
    elif settings.normal and not (
        settings.detect is not False
        or settings.raises_novelty
        or any(map(settings.is_fault, taught))
    ):
        yield Blindness("no_fault_class", "it has no example of a fault, and novelty_events is off")
    if published.schema and (unused := _unused(published.schema, settings)):
        text = f"it keeps the input that it was taught with, and does not use {', '.join(unused)}"
        yield Blindness("settings_unused", f"{text}: reset it and teach it again")


def _differ(workers: Sequence[ModelSettings], name: str) -> bool:
    return any(getattr(each, name) != getattr(workers[0], name) for each in workers)


def _unused(schema: Schema, settings: ModelSettings) -> list[str]:
    applied = schema.applied_to(settings)
    names = [name for name in ("window", "tolerance") if getattr(settings, name)]
    unused = [name for name in names if getattr(settings, name) != getattr(applied, name)]
    if settings.baseline and InputForm.of(settings).values != InputForm.of(applied).values:
        unused.append("baseline_as" if applied.baseline else "baseline")
    return unused
