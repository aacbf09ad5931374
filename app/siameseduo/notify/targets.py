"""The services that messages go to. No error names an address, which often holds a secret."""

import logging
import ssl
import time
from collections.abc import Callable, Sequence
from email.utils import parsedate_to_datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Protocol

import httpx

from siameseduo.errors import UnavailableError
from siameseduo.notify import texts
from siameseduo.notify.news import Item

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

    def send(self, items: Sequence[Item]) -> None:
        """Send the items as one message. Raise UnavailableError unless it was accepted."""

    def report(self, report: texts.Report) -> None:
        """Send a message that pages for nothing, if the service has such a thing."""


class Webhook:
    """Posts every event as it is on the topic, and beside them the news of their problems."""

    def __init__(self, address: str, deployment: str, console_url: str) -> None:
        self._address, self._deployment, self._console_url = address, deployment, console_url

    def send(self, items: Sequence[Item]) -> None:
        events, url = [item.event for item in items], self._console_url
        self._post(
            texts.summary(events),
            events=[event.message() | {"url": texts.link(event, url)} for event in events],
            problems=[texts.problem_message(news, url) for item in items for news in item.news],
        )

    def report(self, report: texts.Report) -> None:
        self._post(report.title, events=[], problems=[], report=report._asdict())

    def _post(self, summary: str, **more: object) -> None:
        post(self._address, {"deployment": self._deployment, "summary": summary} | more)


class AppriseService:
    """Tells people the news of problems by chat or mail, in as many words as the service takes."""

    def __init__(self, service: "NotifyBase", console_url: str) -> None:
        self._service, self._console_url = service, console_url

    def send(self, items: Sequence[Item]) -> None:
        if not (news := texts.latest_news([each for item in items for each in item.news])):
            return
        severities = {each.problem.severity for each in news if each.kind != "closed"}
        mood = "failure" if "critical" in severities else "warning" if severities else "success"
        self._notify(texts.title(news), partial(texts.body, news, self._console_url), mood)

    def report(self, report: texts.Report) -> None:
        self._notify(report.title, report.body, "info")

    def _notify(self, title: str, body_within: Callable[[int], str], mood: str) -> None:
        from apprise import Apprise, NotifyFormat, NotifyType

        # Some services put the title in the body, or count the two together.
        room = self._service.body_maxlen - _MARKUP
        title = texts.cut(title, room // 2)
        body, services = body_within(room - len(title)), Apprise(self._service)
        if not services.notify(body, title, NotifyType(mood), body_format=NotifyFormat.TEXT):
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
