"""Where events are sent."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from siameseduo.durations import Duration

RouteName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,40}$")]


class Route(BaseModel):
    """One `[notify.routes.NAME]` table: where to send, and which events. An empty list is all."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    to: Literal["alertmanager", "webhook", "apprise"]
    url: SecretStr | None = None
    url_file: Path | None = None
    models: list[str] = []
    sources: list[str] = []
    types: list[
        Literal["anomaly", "drift", "limit", "silent", "missing", "frozen", "fault", "novel"]
    ] = []
    classes: list[str] = []
    min_severity: Literal["warning", "critical"] = "warning"

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if not (self.url or self.url_file):
            raise ValueError("a route needs url or url_file")
        return self


class NotifySettings(BaseModel):
    """The `[notify]` table. `wait` is how long a route gathers events into one message."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    console_url: str | None = Field(None, pattern=r"^https?://[^\s#]+$")
    wait: Duration = Field(10.0, ge=0, le=3600)
    routes: dict[RouteName, Route] = {}
