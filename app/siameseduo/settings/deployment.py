"""Settings, from flags, then `SIAMESEDUO_*` variables, then a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from siameseduo.durations import Duration
from siameseduo.errors import InputError, describe
from siameseduo.settings.client_options import ClientOptions
from siameseduo.settings.console import ConsoleSettings
from siameseduo.settings.input import IN_PARTS, InputSettings
from siameseduo.settings.model import ModelSettings
from siameseduo.settings.notify import NotifySettings
from siameseduo.settings.security import Security

TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class Topics(BaseModel):
    """The `[topics]` table: the name of each topic, by default `NAME.ROLE`."""

    model_config = ConfigDict(extra="forbid")

    readings: TopicName
    predictions: TopicName
    queries: TopicName
    labels: TopicName
    events: TopicName
    dead_letters: TopicName
    repartition: TopicName
    journal: TopicName
    state: TopicName
    sources: TopicName
    examples: TopicName

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.model_dump().values())) < len(type(self).model_fields):
            raise ValueError("each topic needs a name of its own")
        return self


class Settings(BaseSettings, ModelSettings):
    """All the settings of a deployment.

    The model settings at the top level apply to every model, and `[models.NAME]` overrides them for
    one.

    >>> settings = Settings(hold="5m", models={"pumps": {"hold": 30}})
    >>> settings.for_model("hosts").hold, settings.for_model("pumps").hold
    (300.0, 30.0)
    """

    model_config = SettingsConfigDict(
        env_prefix="SIAMESEDUO_", env_nested_delimiter="__", extra="forbid"
    )

    broker: str = "localhost:9092"
    name: TopicName = "siameseduo"
    web: str = "127.0.0.1:6066"
    console: ConsoleSettings = ConsoleSettings()
    notify: NotifySettings = NotifySettings()
    topics: Topics
    input: InputSettings = InputSettings()
    security: Security = Security()
    client_options: ClientOptions = ClientOptions()
    create_topics: bool = True
    partitions: int = Field(4, ge=1)
    start_from: Literal["earliest", "latest"] = "earliest"
    max_models: int = Field(2000, ge=1)
    session_timeout: Duration = Field(8.0, ge=1)
    stall_timeout: Duration = Field(120.0, gt=0)
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning"] = "info"
    models: dict[str, dict[str, Any]] = {}

    @model_validator(mode="before")
    @classmethod
    def _name_topics(cls, given: dict[str, Any]) -> dict[str, Any]:
        name, chosen = given.get("name", "siameseduo"), given.get("topics", {})
        usual = {role: f"{name}.{role.replace('_', '-')}" for role in Topics.model_fields}
        return given | {"topics": usual | chosen if isinstance(chosen, dict) else chosen}

    @model_validator(mode="after")
    def _parts_are_aligned(self) -> Self:
        is_aligned = self.align or any(own.get("align") for own in self.models.values())
        for format in sorted(self.input.formats.intersection(IN_PARTS)) if not is_aligned else ():
            raise ValueError(f"input.format {format!r} needs `align`, which `init` works out")
        return self

    def for_model(self, name: str) -> ModelSettings:
        """Give one model's settings: the shared ones, under its own."""
        given = self.model_fields_set & ModelSettings.model_fields.keys()
        shared = {key: getattr(self, key) for key in given}
        try:
            return ModelSettings(**shared | self.models.get(name, {}))
        except ValidationError as error:
            raise InputError(f"setting models.{name}.{describe(error)}") from error


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Merge a TOML file, `SIAMESEDUO_*` variables and flags, of which the last win.

    A flag that is None counts as not given. A mistake raises InputError, and names the setting.
    """
    try:
        from_file = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read settings from {config}: {error}") from error
    given = {key: value for key, value in flags.items() if value is not None}
    try:
        settings = Settings(**_merged(from_file, EnvSettingsSource(Settings)(), given))
    except ValidationError as error:
        raise InputError(f"setting {describe(error)}") from error
    except ValueError as error:
        raise InputError(f"cannot read a SIAMESEDUO_ variable: {error}") from error
    for name in settings.models:
        settings.for_model(name)
    return settings


def _merged(*layers: dict[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = _merged(merged[key], value) if nested else value
    return merged
