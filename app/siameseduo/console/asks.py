"""What the API takes: a JSON body for POST, and otherwise the query string."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from siameseduo.limits import NAME_LENGTH, NOTE_LENGTH
from siameseduo.names import DEFAULT_MODEL

Name = Annotated[str, Field(max_length=NAME_LENGTH)]


class Ask(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class AboutModel(Ask):
    model: Name = DEFAULT_MODEL


class AboutQuery(AboutModel):
    id: Name


class Search(AboutModel):
    search: Name = Field("", description="Words to find in the id, class, source, person or time.")
    offset: int = Field(0, ge=0)
    limit: int = Field(25, ge=1, le=100)

    def finds(self, *texts: str | None) -> bool:
        text = " ".join(filter(None, texts)).casefold()
        return all(word in text for word in self.search.casefold().split())


class ExampleSearch(Search):
    order: Literal["doubt", "newest"] = "doubt"
    pinned: bool = Field(False, description="Only those that are pinned.")


class NewClaim(AboutModel):
    opened_by: Name = Field(description="Anything that tells this page or program from others.")
    id: Name | None = Field(None, description="Only this query; also renews a claim on it.")
    skip: list[Name] = Field([], max_length=200)


class Release(AboutQuery):
    released_by: Name


class NewLabel(AboutQuery):
    label: Name | None = Field(description="Null is 'cannot tell', and withdraws an earlier label.")
    labelled_by: Name | None = None
    pinned: bool | None = Field(None, description="Null leaves it as it was.")


class NewRange(AboutModel):
    source: Name
    start: Name = Field(alias="from", description="An RFC 3339 time.")
    end: Name = Field(alias="to", description="An RFC 3339 time.")
    label: Name | None = Field(description="Null withdraws the range.")
    labelled_by: Name | None = None
    id: Name | None = Field(None, description="Of the range to correct, if it was given one.")


class AnyModel(Ask):
    model: Name | None = Field(None, description="Null for any.")


class SourceSearch(AnyModel):
    source: Name | None = Field(None, description="`*` is a wildcard.")
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=100_000)


class EventSearch(SourceSearch):
    since: Name | None = Field(None, description="An RFC 3339 time, or so long ago, such as 7d.")
    open: bool = Field(False, description="Only those that are open.")
    status: Literal["raised", "held back", "near miss", "all"] = "raised"


class AboutEvent(AnyModel):
    id: Name


class NewReview(AboutEvent):
    verdict: Literal["real", "false"] | None = Field(description="Null takes a review back.")
    label: Name | None = None
    note: str | None = Field(None, max_length=NOTE_LENGTH)
    labelled_by: Name | None = None


class NewAcknowledgement(AboutEvent):
    acknowledged_by: Name


class AboutSource(AboutModel):
    source: Name


class NewMute(AboutSource):
    muted_from: Name | None = Field(None, description="A time, or so long from now. Null is now.")
    muted_until: Name | None = Field(
        description="A time, or so long after its start, such as 4h. Null ends the pattern's mutes."
    )
    labelled_by: Name | None = None
    unknown: bool = Field(False, description="Take a pattern that matches no source yet.")


class Retirement(AboutSource):
    retired_by: Name
