"""How messages on the readings topics are read."""

from pydantic import BaseModel, ConfigDict


class InputSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    topics: list[str] = []  # in place of the readings topic
    pattern: str | None = None  # or every topic that this matches
