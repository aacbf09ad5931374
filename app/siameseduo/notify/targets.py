"""The services that messages go to. No error names an address, which often holds a secret."""

import logging
import ssl
import time
from collections.abc import Sequence
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING, Protocol

import httpx

from siameseduo.errors import UnavailableError
from siameseduo.messages.outputs import Event
from siameseduo.notify import texts

if TYPE_CHECKING:
    from apprise import NotifyBase

_TIMEOUT = 15
_ABOUT_THE_MESSAGE = (400, 413, 422)  # any other status is about the address or the service
_LONGEST_RETRY_AFTER = 3600.0
_MARKUP = 50  # characters that a service may put around a title

for _name in ("apprise", "httpx", "httpcore", "urllib3"):  # they log addresses
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class RefusedError(UnavailableError):
    """The service will not take this message, though it may take a smaller one or another."""


class BusyError(UnavailableError):
    """The service has asked not to be tried again for some `seconds`."""

    def __init__(self, cause: str, seconds: float) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Target(Protocol):
    """Something that takes events. A route has one, or one for each of its Apprise services."""

    def send(self, events: Sequence[Event]) -> None:
        """Send the events as one message. Raise UnavailableError unless it was accepted."""


class Webhook:
    """Posts the events as they are on the topic, each with a link to its page."""

    def __init__(self, address: str, deployment: str, console_url: str) -> None:
        self._address, self._deployment, self._console_url = address, deployment, console_url

    def send(self, events: Sequence[Event]) -> None:
        linked = [each.message() | {"url": texts.link(each, self._console_url)} for each in events]
        about = {"deployment": self._deployment, "summary": texts.summary(events)}
        post(self._address, about | {"events": linked})


class AppriseService:
    """Writes to people by chat, mail or the like, in as many words as the service takes."""

    def __init__(self, service: "NotifyBase", console_url: str) -> None:
        self._service, self._console_url = service, console_url

    def send(self, events: Sequence[Event]) -> None:
        from apprise import Apprise, NotifyFormat, NotifyType

        title = texts.title(events)
        # Some services put the title in the body, or count the two together.
        room = self._service.body_maxlen - _MARKUP
        title = texts.cut(title, room // 2)
        body = texts.body(events, self._console_url, room - len(title))
        severities = {event.severity for event in texts.latest(events) if event.kind != "closed"}
        mood = NotifyType.WARNING if severities else NotifyType.SUCCESS
        mood = NotifyType.FAILURE if "critical" in severities else mood
        if not Apprise(self._service).notify(body, title, mood, body_format=NotifyFormat.TEXT):
            raise UnavailableError("the service refused it, or did not answer")


def request(
    method: str, address: str, body: object = None, query: dict[str, list[str]] | None = None
) -> httpx.Response:
    """Make one request, and give the answer whatever its status."""
    try:
        return httpx.request(
            method, address, json=body, params=query, timeout=_TIMEOUT, verify=_tls()
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(f"no answer ({type(error).__name__})") from None


def post(address: str, body: object) -> None:
    """Post JSON. The kind of error says whether to split it, to wait, or just to try again."""
    answer = request("POST", address, body)
    if answer.is_success:
        return
    cause = f"it answered {answer.status_code}"
    if answer.status_code in _ABOUT_THE_MESSAGE:
        raise RefusedError(cause)
    if wait := answer.headers.get("Retry-After"):
        seconds = float(wait) if wait.isdecimal() else _time_of(wait) - clock_of(answer)
        raise BusyError(cause, min(seconds, _LONGEST_RETRY_AFTER))
    raise UnavailableError(cause)


def clock_of(answer: httpx.Response) -> float:
    """Give the time by the clock of the server that answered, which may differ from ours."""
    return _time_of(answer.headers.get("Date", ""))


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than a request does."""
    return httpx.create_ssl_context()


def _time_of(http_date: str) -> float:
    try:
        return parsedate_to_datetime(http_date).timestamp()
    except (ValueError, OverflowError):
        return time.time()
