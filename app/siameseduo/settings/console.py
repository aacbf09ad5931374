"""The console's settings: who may use it, and how it is reached."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator

from siameseduo.limits import NAME_LENGTH
from siameseduo.settings.security import secret_of

_SHORTEST_TOKEN = 16
HostName = Annotated[str, Field(pattern=r"^(\[[0-9A-Fa-f:]+\]|[A-Za-z0-9._-]+)(:\d+)?$")]


Role = Literal["viewer", "labeller", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)


class _WithToken(BaseModel):
    model_config = ConfigDict(extra="forbid")

    token: SecretStr | None = None
    token_file: FilePath | None = None

    @model_validator(mode="after")
    def _read_token(self) -> Self:
        if self.token_file:
            if self.token:
                raise ValueError("give one of token and token_file")
            self.token = SecretStr((secret_of(self, "token") or "").strip())
            self.token_file = None
        if self.token is not None and len(self.token.get_secret_value()) < _SHORTEST_TOKEN:
            raise ValueError(f"the token needs at least {_SHORTEST_TOKEN} characters")
        return self


class Person(_WithToken):
    """One entry of `console.people`: a role, and a token unless a proxy signs people in."""

    role: Role = "labeller"


class ConsoleSettings(_WithToken):
    """The `[console]` table. Its `token` is shared, and gives the role of admin."""

    enabled: bool = True
    hosts: list[HostName] = []  # as browsers name the proxy, with its port if that is unusual
    path: str = Field("", pattern=r"^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?$")
    people: dict[Annotated[str, Field(min_length=1, max_length=NAME_LENGTH)], Person] = {}
    user_header: str | None = Field(None, pattern=r"^[A-Za-z0-9-]+$")
    role: Role = "viewer"  # of anyone whom that header names, and `people` does not

    def _tokens(self) -> list[SecretStr]:
        return list(filter(None, [self.token, *(each.token for each in self.people.values())]))

    @property
    def has_tokens(self) -> bool:
        return bool(self._tokens())

    @property
    def is_anonymous(self) -> bool:
        """Whether the console lets anyone in, as an admin, without asking who they are."""
        return not (self.has_tokens or self.user_header)

    @model_validator(mode="after")
    def _usable(self) -> Self:
        tokens = self._tokens()
        if len(set(tokens)) < len(tokens):
            raise ValueError("no two tokens may be the same")
        for name, person in self.people.items():
            if not (person.token or self.user_header):
                raise ValueError(f"{name!r} needs a token, unless user_header is set")
        self.path = self.path.rstrip("/")
        return self
