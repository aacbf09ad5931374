"""Decides whether the console may be served, who is asking, and what they may do."""

import hmac
from base64 import b64decode
from contextlib import suppress
from ipaddress import ip_address

from aiohttp import web
from pydantic import SecretStr

from siameseduo.console.refusal import RefusalError
from siameseduo.limits import NAME_LENGTH
from siameseduo.settings.console import ROLES, ConsoleSettings, Role

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via")
_BEHIND_A_PROXY = "behind a proxy it needs the setting console.token or console.user_header"


def why_off(settings: ConsoleSettings, is_local: bool) -> str | None:
    """Why the console must not be served, if strangers could reach it with no credentials.

    >>> why_off(ConsoleSettings(hosts=["plant.example"]), is_local=True)
    'behind a proxy it needs the setting console.token or console.user_header'
    """
    # Anyone can send a user header, so beyond loopback its proxy must have the shared token.
    is_locked = settings.token is not None if settings.user_header else settings.has_tokens
    if not (is_local or is_locked):
        return "beyond loopback it needs the setting console.token"
    if settings.is_anonymous and (settings.hosts or settings.path):
        return _BEHIND_A_PROXY
    return None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_host(request: web.Request, settings: ConsoleSettings) -> None:
    """Another site can point its own name at 127.0.0.1, but cannot change the name it sends."""
    host = request.host.lower()
    name, colon, port = host.rpartition(":")
    name = name if colon and port.isdecimal() else host
    listed = {each.lower() for each in settings.hosts}
    if not is_loopback(name) and listed.isdisjoint((host, name)):
        raise RefusalError(403, f"the host {host!r:.100} is not in the setting console.hosts")


def check_origin(request: web.Request, settings: ConsoleSettings) -> None:
    """Another site may link to the page, and no more."""
    headers = request.headers
    if (origin := headers.get("Origin")) is not None:
        own = {each.lower() for each in (request.host, *settings.hosts)}
        if origin.lower().partition("://")[2] not in own:
            cause = f"requests from {origin!r:.100} are refused"
            raise RefusalError(403, f"{cause}; if that is your proxy, add it to console.hosts")
    is_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    if headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_link:
        raise RefusalError(403, "requests from another site's page are refused")


def identify(request: web.Request, settings: ConsoleSettings) -> tuple[str | None, Role]:
    """Who asks, if that is known, and their role.

    A program sends a token as a bearer token, and a browser as the password of any user.
    """
    if settings.is_anonymous and any(name in request.headers for name in _PROXY_HEADERS):
        raise RefusalError(403, f"the console is closed: {_BEHIND_A_PROXY}")
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    offered = b""
    with suppress(ValueError):
        if scheme.lower() == "bearer":
            offered = given.strip().encode()
        elif scheme.lower() == "basic":
            offered = b64decode(given).partition(b":")[2]
    for name, person in settings.people.items():
        if _is(offered, person.token):
            return name, person.role
    is_open = settings.token is None and (settings.user_header or not settings.has_tokens)
    if not (is_open or _is(offered, settings.token)):
        raise RefusalError(401, "give the console's token, as a bearer token or as the password")
    if settings.user_header is None:
        return None, "admin"
    names = [each.strip() for each in request.headers.getall(settings.user_header, ())]
    if len(names) != 1 or not 0 < len(names[0]) <= NAME_LENGTH or not names[0].isprintable():
        raise RefusalError(403, f"the sign-in proxy must send one name in {settings.user_header}")
    known = (each for each in settings.people.items() if each[0].casefold() == names[0].casefold())
    return next(((name, person.role) for name, person in known), (names[0], settings.role))


def check_role(role: Role, needed: Role) -> None:
    if ROLES.index(role) < ROLES.index(needed):
        raise RefusalError(403, f"this takes the role {needed}, and yours is {role}")


def _is(offered: bytes, token: SecretStr | None) -> bool:
    return token is not None and hmac.compare_digest(offered, token.get_secret_value().encode())
