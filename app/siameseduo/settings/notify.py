"""Where events are sent, and when."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from siameseduo.durations import Duration
from siameseduo.times import time_zone

RouteName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,40}$")]

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d"
_HOURS = re.compile(rf"({_CLOCK})-(?!\1)({_CLOCK})")
_DIGEST = re.compile(rf"(?:({'|'.join(_DAYS)}) )?({_CLOCK})")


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
    hours: str | None = None  # such as 08:00-18:00; outside them, messages wait
    digest: str | None = None  # such as 08:00 or mon 08:00; the route then sends nothing else

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.url or self.url_file):
            raise ValueError("a route needs url or url_file")
        if self.hours is not None and not _HOURS.fullmatch(self.hours):
            raise ValueError("hours should be two different times, as in 08:00-18:00")
        if self.digest is not None and not _DIGEST.fullmatch(self.digest):
            raise ValueError("digest should be a time each day or week, as in 08:00 or mon 08:00")
        if self.digest and self.to == "alertmanager":
            raise ValueError("a digest goes to a webhook or to apprise")
        if self.digest and (self.hours or self.types or self.classes or self.is_only_critical):
            raise ValueError("a digest is narrowed only by models and sources")
        return self

    @property
    def is_only_critical(self) -> bool:
        return self.min_severity == "critical"

    def is_awake(self, now: float, zone: tzinfo) -> bool:
        """Whether it is within the route's hours, which may run over midnight."""
        if not (found := _HOURS.fullmatch(self.hours or "")):
            return True
        (start, end), clock = found.groups(), f"{datetime.fromtimestamp(now, zone):%H:%M}"
        return start <= clock < end if start < end else not end <= clock < start

    def next_digest(self, after: float, zone: tzinfo) -> float:
        """Give the first time for a digest that is later than `after`."""
        found = _DIGEST.fullmatch(self.digest or "")
        assert found
        today = datetime.fromtimestamp(after, zone).date()
        days = (today + timedelta(days=ahead) for ahead in range(8))
        moments = (
            datetime.combine(day, time.fromisoformat(found[2]), zone).timestamp()
            for day in days
            if found[1] in (None, _DAYS[day.weekday()])
        )
        return next(moment for moment in moments if moment > after)


class NotifySettings(BaseModel):
    """The `[notify]` table: the routes, and what they share."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    console_url: str | None = Field(None, pattern=r"^https?://[^\s#]+$")
    wait: Duration = Field(10.0, ge=0, le=3600)  # for more events to join a message
    interval: Duration = Field(300.0, ge=0, le=3600)  # the longest that lesser news waits
    timezone: str | None = None  # of the routes' hours and digests
    routes: dict[RouteName, Route] = {}

    @model_validator(mode="after")
    def _times_have_a_zone(self) -> Self:
        if self.timezone is not None:
            time_zone(self.timezone)
        elif any(route.hours or route.digest for route in self.routes.values()):
            raise ValueError("a route with hours or a digest needs timezone, such as Europe/Oslo")
        return self

    @property
    def zone(self) -> tzinfo:
        return time_zone(self.timezone) if self.timezone else UTC
