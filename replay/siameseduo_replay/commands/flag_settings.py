"""From a command's flags to settings."""

import tomllib
from collections.abc import Sequence
from typing import Any

from siameseduo.errors import InputError
from siameseduo.names import DEFAULT_MODEL
from siameseduo.settings import Settings, load_settings
from siameseduo.settings.model import ModelSettings
from siameseduo_replay.commands.flags import ModelFlags


def settings_from(
    flags: ModelFlags, model: str = DEFAULT_MODEL, **more: Any
) -> tuple[Settings, ModelSettings]:
    """The deployment's and the model's. A flag outranks the file's table for that model too."""
    given = {key: value for key, value in (vars(flags) | more).items() if value is not None}
    settings = load_settings(**given)
    own = {key: getattr(settings, key) for key in given if key in ModelSettings.model_fields}
    chosen = settings.for_model(model)
    if "options" in own:
        own["options"] = chosen.options | given["options"]
    return settings, chosen.model_copy(update=own)


def parse_options(pairs: Sequence[str] | None) -> dict[str, Any] | None:
    """Values are read as TOML; a bare word is text."""
    options: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--option takes KEY=VALUE, not {pair!r}")
        try:
            options[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            options[key.strip()] = {"True": True, "False": False, "None": None}.get(text, text)
    return options or None
