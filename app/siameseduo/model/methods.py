"""From a model's settings to its method."""

from siameseduo.errors import InputError
from siameseduo.learning.method import Method, MethodConfig, Series, State
from siameseduo.learning.registry import method_named
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.summaries import summary_names

# What shapes the stored state. A model keeps these until it is rebuilt.
FOR_LIFE = {"method", "options", "seed"}


def method_for(settings: ModelSettings) -> Method:
    series, window = None, settings.window
    if window and window.size and "raw" in window.summaries:
        series = Series(window.size, len(summary_names(window)))
    config = MethodConfig(
        budget=settings.budget,
        seed=settings.seed,
        engine=settings.engine,
        device=settings.device,
        declared_classes=len(settings.classes),
        strategy=settings.strategy,
        options=settings.options,
        series=series,
    )
    return method_named(settings.method, config)


def identity(settings: ModelSettings) -> State:
    return settings.model_dump(mode="json", include=FOR_LIFE)


def with_identity(settings: ModelSettings, stored: State) -> ModelSettings:
    check_import(stored["method"], settings.method, "method")
    return settings.model_copy(update={key: stored[key] for key in FOR_LIFE})


def check_import(stored: str | None, given: str | None, what: str) -> None:
    """Code is imported on the word of the settings, never on that of stored state."""
    if stored and ":" in stored and stored != given:
        raise InputError(f"the model uses {stored!r}: name that as the {what} to allow its import")
