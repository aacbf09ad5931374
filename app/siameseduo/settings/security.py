"""How to authenticate to Kafka: set once, and translated for each of the two clients."""

import asyncio
import ssl
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FilePath, HttpUrl, SecretStr, model_validator

from siameseduo.errors import InputError

# As RFC 7628 has them, less the commas and spaces that librdkafka's list cannot carry.
ExtensionName = Annotated[str, Field(pattern=r"^[A-Za-z]+$")]
ExtensionValue = Annotated[str, Field(pattern=r"^[!-+\--~]+$")]


def secret_of(settings: BaseModel, name: str) -> str | None:
    """Read the secret setting `name`, or the file that the setting `name_file` gives.

    The file comes first. It is read afresh each time, without its last line break.
    """
    file: Path | None = getattr(settings, f"{name}_file")
    if file is None:
        secret: SecretStr | None = getattr(settings, name)
        return secret.get_secret_value() if secret else None
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError):  # the error itself might quote the secret
        raise InputError(f"{name}_file {file} is not readable UTF-8") from None


class Security(BaseModel):
    """The `[security]` table: TLS and SASL for every connection to Kafka.

    >>> Security(tls=True, mechanism="PLAIN", username="plant", password="secret").protocol
    'SASL_SSL'
    """

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    tls: bool = False  # implied by any of the files below
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    key_password: SecretStr | None = None
    key_password_file: FilePath | None = None
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = None
    username: str | None = None  # for OAUTHBEARER, the client's id
    password: SecretStr | None = None  # for OAUTHBEARER, the client's secret
    password_file: FilePath | None = None
    token_url: HttpUrl | None = None
    scope: str | None = None
    extensions: dict[ExtensionName, ExtensionValue] = {}  # sent to the broker with the token

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("cert_file and key_file go together")
        credentials = (self.mechanism, self.username, self.password or self.password_file)
        if any(credentials) and not all(credentials):
            raise ValueError("mechanism, username and password (or password_file) go together")
        if (self.mechanism == "OAUTHBEARER") != bool(self.token_url):
            raise ValueError("mechanism OAUTHBEARER and token_url go together")
        if self.extensions and not self.token_url:
            raise ValueError("extensions need mechanism OAUTHBEARER")
        return self

    @property
    def protocol(self) -> str:
        transport = "SSL" if self.tls or self.ca_file or self.cert_file else "PLAINTEXT"
        return f"SASL_{transport}" if self.mechanism else transport

    def for_librdkafka(self) -> dict[str, str]:
        options = {
            "security.protocol": self.protocol,
            "ssl.ca.location": self.ca_file,
            "ssl.certificate.location": self.cert_file,
            "ssl.key.location": self.key_file,
            "ssl.key.password": secret_of(self, "key_password"),
            "sasl.mechanism": self.mechanism,
        }
        if self.token_url:
            extensions = ",".join(f"{name}={value}" for name, value in self.extensions.items())
            options |= {
                "sasl.oauthbearer.method": "oidc",
                "sasl.oauthbearer.token.endpoint.url": str(self.token_url),
                "sasl.oauthbearer.client.id": self.username,
                "sasl.oauthbearer.client.secret": secret_of(self, "password"),
                "sasl.oauthbearer.scope": self.scope,
                "sasl.oauthbearer.extensions": extensions or None,
            }
        else:
            options |= {
                "sasl.username": self.username,
                "sasl.password": secret_of(self, "password"),
            }
        return {key: str(value) for key, value in options.items() if value is not None}

    def for_aiokafka(self) -> dict[str, Any]:
        return {
            "security_protocol": self.protocol,
            "ssl_context": self.ssl_context() if self.protocol.endswith("SSL") else None,
            "sasl_mechanism": self.mechanism or "PLAIN",
            "sasl_plain_username": self.username,
            "sasl_plain_password": secret_of(self, "password"),
            "sasl_oauth_token_provider": self._token_provider() if self.token_url else None,
        }

    def ssl_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                password = secret_of(self, "key_password") or ""  # None would prompt for one
                context.load_cert_chain(self.cert_file, self.key_file, password)
        except OSError as error:
            raise InputError(f"the TLS files or key password cannot be used: {error}") from error
        return context

    def _token_provider(self) -> object:
        import httpx
        from aiokafka.abc import AbstractTokenProvider
        from aiokafka.errors import KafkaConnectionError

        def fetch() -> str:
            form = {"grant_type": "client_credentials"}
            if self.scope:
                form["scope"] = self.scope
            login = (self.username or "", secret_of(self, "password") or "")
            response = httpx.post(str(self.token_url), data=form, auth=login).raise_for_status()
            return str(response.json()["access_token"])

        extensions = self.extensions

        class Provider(AbstractTokenProvider):  # type: ignore[misc]
            def extensions(self) -> dict[str, str]:
                return extensions

            async def token(self) -> str:
                try:
                    return await asyncio.to_thread(fetch)
                except (httpx.HTTPError, KeyError, ValueError) as error:  # aiokafka tries again
                    raise KafkaConnectionError(f"no token from token_url: {error!r}") from error

        return Provider()
