"""What the API takes: a JSON body for POST, and otherwise the query string."""

import time
from datetime import datetime
from functools import cached_property
from math import inf
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, model_validator

from siameseduo.console.api.words import finds
from siameseduo.errors import InputError
from siameseduo.events.status import SourceState
from siameseduo.limits import NAME_LENGTH, NOTE_LENGTH
from siameseduo.messages.outputs import EVENT_TYPES, Severity
from siameseduo.model.changes.history import KINDS
from siameseduo.names import DEFAULT_MODEL
from siameseduo.settings.console import Role
from siameseduo.times import parse_moment, time_zone

Name = Annotated[str, Field(max_length=NAME_LENGTH)]
_SIGNATURES = {"labelled_by", "acknowledged_by", "accepted_by", "retired_by"}


class Ask(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)
    _person: tuple[str | None, Role] = PrivateAttr((None, "admin"))

    @property
    def person(self) -> tuple[str | None, Role]:
        """Who asks, if the deployment knows, and their role."""
        return self._person

    def sign(self, name: str | None, role: Role) -> Self:
        """A name that is known takes the place of any that was typed."""
        self._person = name, role
        for field in _SIGNATURES & type(self).model_fields.keys() if name else ():
            setattr(self, field, name)
        return self


class AboutModel(Ask):
    model: Name = DEFAULT_MODEL


class AboutQuery(AboutModel):
    id: Name


class AboutEdit(AboutModel):
    edit_id: Name


class Edit(Ask):
    edit_id: Name | None = Field(
        None,
        description="Unique to this change. With it, the reply waits until the model has taken the "
        "change, sending it again does no harm, and it can be undone.",
    )


class VersionedEdit(Edit):
    if_version: Name | None = Field(
        None, description="With `edit_id`: refuse with 409 unless this is the version that stands."
    )

    @model_validator(mode="after")
    def _has_id(self) -> Self:
        if self.if_version and not self.edit_id:
            raise ValueError("if_version needs an edit_id")
        return self


class Words(Ask):
    search: Name = Field(
        "",
        description="Words to find, in any case. `*` is a wildcard, a number is found whole, "
        "and words in quotes must be a whole name.",
    )

    def finds(self, *texts: str | None) -> bool:
        return finds(self.search, texts)


class Period(Ask):
    since: Name | None = Field(None, description="An RFC 3339 time, or so long ago, such as 7d.")
    until: Name | None = Field(None, description="Likewise. It is not included.")

    def span(self, now: float) -> tuple[float, float]:
        start = parse_moment(self.since, "since", now, ago=True) if self.since else -inf
        end = parse_moment(self.until, "until", now, ago=True) if self.until else inf
        if end <= start:
            raise InputError("until must be later than since")
        return start, end

    @cached_property
    def ends(self) -> tuple[float, float]:
        return self.span(time.time())

    def overlaps(self, first: float, last: float | None) -> bool:
        """Whether any of a stretch of time is in the period. One with no `last` goes on."""
        return first < self.ends[1] and (last is None or last >= self.ends[0])


class Search(AboutModel, Words, Period):
    offset: int = Field(0, ge=0)
    limit: int = Field(25, ge=1, le=100)
    zone: Name = Field("UTC", description="Times are also found as 2026-01-31 08:00:00 here.")

    def local(self, time: float) -> str:
        return f"{datetime.fromtimestamp(time, time_zone(self.zone)):%Y-%m-%d %H:%M:%S}"


class ExampleSearch(Search):
    order: Literal["doubt", "newest"] = "doubt"
    pinned: bool = Field(False, description="Only those that are pinned.")


class HistorySearch(Search):
    by: Name | None = Field(None, description="A person; empty for changes with no name.")
    kind: Literal[*KINDS] | None = None  # type: ignore[valid-type]
    limit: int = Field(100, ge=1, le=1_000_000)


class NewClaim(AboutModel):
    opened_by: Name = Field(description="Anything that tells this page or program from others.")
    id: Name | None = Field(None, description="Only this query; also renews a claim on it.")
    skip: list[Name] = Field([], max_length=200)


class Release(AboutQuery):
    released_by: Name


class NewLabel(AboutQuery, VersionedEdit):
    label: Name | None = Field(description="Null is 'cannot tell', and withdraws an earlier label.")
    labelled_by: Name | None = None
    pinned: bool | None = Field(None, description="Null leaves it as it was.")


class NewPin(AboutQuery, VersionedEdit):
    pinned: bool
    labelled_by: Name | None = None


class NewUndo(AboutModel):
    edit_id: Name = Field(description="Unique to this undo.")
    undo: Name = Field(description="The `edit_id` of the change. If it comes later, it is dropped.")
    if_version: Name | None = Field(
        None,
        description="What the change's reply gave, if any: an undo that is too late then fails.",
    )
    labelled_by: Name | None = None


class NewRange(AboutModel, VersionedEdit):
    source: Name
    start: Name = Field(alias="from", description="An RFC 3339 time.")
    end: Name = Field(alias="to", description="An RFC 3339 time.")
    label: Name | None = Field(description="Null withdraws the range.")
    labelled_by: Name | None = None
    id: Name | None = Field(None, description="Of the range to correct, if it was given one.")


class AnyModel(Ask):
    model: Name | None = Field(None, description="Null for any.")


class SourceSearch(AnyModel, Words):
    source: Name | None = Field(None, description="`*` is a wildcard.")
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=100_000)


class FleetSearch(SourceSearch):
    state: SourceState | None = None
    order: Literal["attention", "name"] = Field("attention", description="Or the worst first.")
    glance: bool = Field(False, description="Also give every source's state, as one letter each.")


class MapSearch(AnyModel, Words, Period):
    state: SourceState | None = None


class EventSearch(SourceSearch, Period):
    open: bool = Field(False, description="Only those that are open.")
    severity: Severity | Literal["all"] | None = Field(
        None, description="By default, warnings and critical events."
    )
    type: Literal[*EVENT_TYPES] | None = None  # type: ignore[valid-type]
    verdict: Literal["real", "false", "none"] | None = None
    name: Name | None = Field(None, description="Part of its name or class.")
    order: Literal["newest", "attention"] = Field(
        "newest", description="Or the open first, and of those the unacknowledged."
    )


class ProblemSearch(SourceSearch, Period):
    open: bool = Field(False, description="Only those that are open.")
    severity: Literal["warning", "critical"] | None = None
    verdict: Literal["real", "false", "none"] | None = Field(None, description="Of any event.")
    order: Literal["newest", "attention"] = Field(
        "newest", description="Of those open. Or the unacknowledged first, and of those the worst."
    )
    charts: bool = Field(False, description="Give each open one a small chart.")
    most_sources: int | None = Field(None, ge=1, description="To name for each. Null for all.")


class AboutEvent(AnyModel):
    id: Name


class AboutEither(AnyModel):
    id: Name | None = Field(None, description="An event's, or a problem's.")
    problem: Name | None = Field(None, description="For all its events, or an event's problem.")

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.id is None) == (self.problem is None):
            raise ValueError("give either id or problem")
        return self


class NewSplit(AnyModel, Edit):
    problem: Name
    split: list[Name] = Field(min_length=1, description="The events or sources that leave it.")
    labelled_by: Name | None = None


class NewMerge(AnyModel, Edit):
    problem: Name
    merge: Name = Field(description="The problem whose events join it.")
    labelled_by: Name | None = None


class NewReview(AboutEither, VersionedEdit):
    verdict: Literal["real", "false"] | None = Field(description="Null takes a review back.")
    label: Name | None = None
    note: str | None = Field(None, max_length=NOTE_LENGTH)
    labelled_by: Name | None = None


class NewAcknowledgement(AboutEither, Edit):
    acknowledged_by: Name


class NewAcceptance(AboutEither, Edit):
    accepted_by: Name


class AboutSource(AboutModel):
    source: Name


class AboutSignal(AboutSource):
    signal: Name


class SourceSpan(AboutSource):
    hours: float = Field(6, gt=0, le=24 * 400)
    to: Name | None = Field(None, description="An RFC 3339 time. Null is its latest reading.")


class SignalSearch(SourceSpan):
    signal: Name = Field("", description="Words to find in the names of those wanted.")


class ChartAsk(SignalSearch):
    signals: str = Field("", description="Just these, by their whole names, one to a line.")
    readings_only: bool = Field(False, description="Leave out the peers.")


class SignalListSearch(AboutSource, Words):
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=100_000)


class NewMute(AboutSource, Edit):
    muted_from: Name | None = Field(None, description="A time, or so long from now. Null is now.")
    muted_until: Name | None = Field(
        description="A time, or so long after its start, such as 4h. Null ends that mute."
    )
    labelled_by: Name | None = None
    unknown: bool = Field(False, description="Take a pattern that matches no source yet.")


class NewChange(AboutSource, Edit):
    change_from: Name | None = Field(None, description="A time, or so long from now. Null is now.")
    change_until: Name | None = Field(
        description="A time, or so long after its start. Null calls off the one in force then."
    )
    note: str | None = Field(None, max_length=NOTE_LENGTH)
    labelled_by: Name | None = None
    unknown: bool = Field(False, description="Take a pattern that matches no source yet.")


class NewIgnoring(AboutSource, Edit):
    signal: Name = Field(description="One that the source has.")
    ignored: bool = Field(True, description="False watches it again.")
    labelled_by: Name | None = None


class Retirement(AboutSource):
    retired_by: Name
