"""How messages on the readings topics are read."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FilePath,
    SecretStr,
    field_validator,
    model_validator,
)

from siameseduo.times import time_zone

Path = Annotated[str, Field(min_length=1)]
# A path in the message, @key, @key.PATH, @topic, @offset, @time, @header.NAME or =TEXT.
# A list is joined.
Selector = Path | Annotated[list[Path], Field(min_length=1)]
Format = Literal[
    "auto",
    "json",
    "influx",
    "telegraf-json",
    "connect",
    "registry",
    "senml",
    "prometheus",
    "otlp",
    "otlp-json",
    "sparkplug",
]
# Their messages each hold a part of a row.
IN_PARTS = ("prometheus", "otlp", "otlp-json", "sparkplug")


class Layout(BaseModel):
    """Says where in a message the parts of a reading are. None leaves that to the format."""

    model_config = ConfigDict(extra="forbid")

    format: Format = "auto"
    readings: Path | None = None
    features: Path | None = None
    prefix: Selector | None = None
    id: Selector | None = None
    model: Selector | None = None
    source: Selector | None = None
    time: Path | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    timezone: str | None = None
    quality: Path | None = None
    good_quality: list[bool | int | str] = []
    exclude_labels: list[str] = []

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is not None:
            time_zone(name)
        return name


class RegistrySettings(BaseModel):
    """The `[input.registry]` table: how to reach Schema Registry."""

    model_config = ConfigDict(extra="forbid")

    url: str = Field(pattern=r"^https?://")
    username: str | None = None
    password: SecretStr | None = None
    password_file: FilePath | None = None
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None


class InputSettings(Layout):
    """The `[input]` table: which topics hold readings, and how each is laid out."""

    topics: list[str] = []  # in place of the readings topic
    pattern: str | None = None  # or every topic that this matches
    registry: RegistrySettings | None = None
    by_topic: dict[str, Layout] = {}

    @property
    def formats(self) -> set[str]:
        return {self.format, *(layout.format for layout in self.by_topic.values())}

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.pattern is not None:
            try:
                re.compile(self.pattern)
            except re.error as error:
                raise ValueError(f"pattern is not a regular expression: {error}") from None
        if "registry" in self.formats and self.registry is None:
            raise ValueError("format 'registry' needs input.registry.url")
        return self

    def layout_for(self, topic: str) -> Layout:
        """Give a topic's layout: the shared one, under the first entry of `by_topic` that fits."""
        fitting = (own for name, own in self.by_topic.items() if fnmatchcase(topic, name))
        own = next(fitting, Layout()).model_dump(exclude_unset=True)
        return Layout(**self.model_dump(include=set(Layout.model_fields)) | own)
