"""How to authenticate to Kafka."""

from pydantic import BaseModel, ConfigDict


class Security(BaseModel):
    model_config = ConfigDict(extra="forbid")
