"""The console's settings. They stand outside its package, which layers below must not import."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator

from siameseduo.settings.secrets import secret_of

_SHORTEST_TOKEN = 16
HostName = Annotated[str, Field(pattern=r"^(\[[0-9A-Fa-f:]+\]|[A-Za-z0-9._-]+)(:\d+)?$")]


class ConsoleSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    enabled: bool = True
    token: SecretStr | None = None
    token_file: FilePath | None = None
    hosts: list[HostName] = []  # as browsers name the proxy, with its port if that is unusual
    path: str = Field("", pattern=r"^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?$")

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.token_file:
            if self.token:
                raise ValueError("give one of token and token_file")
            self.token = SecretStr((secret_of(self, "token") or "").strip())
            self.token_file = None
        if self.token is not None and len(self.token.get_secret_value()) < _SHORTEST_TOKEN:
            raise ValueError(f"the token needs at least {_SHORTEST_TOKEN} characters")
        self.path = self.path.rstrip("/")
        return self
