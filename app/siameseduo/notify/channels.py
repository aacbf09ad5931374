"""One delivery to one route. No error names the address, which often holds a secret."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import httpx

from siameseduo.errors import InputError, UnavailableError
from siameseduo.messages.outputs import Event
from siameseduo.names import matches
from siameseduo.notify import texts
from siameseduo.settings import Settings
from siameseduo.settings.notify import Route
from siameseduo.settings.security import secret_of
from siameseduo.times import format_time

_TIMEOUT = 15
# An alert that is not sent again resolves after so long. Workers may be down meanwhile.
_FIRING_SECONDS = 7 * 86_400

for _name in ("apprise", "httpx", "httpcore", "urllib3"):  # they log addresses
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class Channel:
    def __init__(self, name: str, route: Route, deployment: str, console_url: str) -> None:
        self.name, self.route = name, route
        self._deployment, self._console_url = deployment, console_url
        self._address()

    def wants(self, event: Event) -> bool:
        route, label = self.route, (event.label or "").casefold()
        return all(
            not patterns or any(matches(value, pattern) for pattern in patterns)
            for value, patterns in (
                (event.model, route.models),
                (event.source, route.sources),
                (event.type, route.types),
                (label, [name.casefold() for name in route.classes]),
            )
        )

    def send(self, events: Sequence[Event]) -> None:
        """As one message. Raises UnavailableError unless it was accepted."""
        address = self._address()
        if self.route.to == "alertmanager":
            latest = {(event.model, event.id): event for event in events}.values()
            _post(f"{address.rstrip('/')}/api/v2/alerts", list(map(self._alert, latest)))
        elif self.route.to == "webhook":
            linked = [e.message() | {"url": texts.link(e, self._console_url)} for e in events]
            about = {"deployment": self._deployment, "summary": texts.summary(events)}
            _post(address, about | {"events": linked})
        else:
            self._apprise(address, events)

    def _address(self) -> str:
        address, wrong = secret_of(self.route, "url") or "", f"route {self.name!r}: its url is not"
        if self.route.to == "apprise":
            from apprise import Apprise

            if not Apprise().add(address):
                raise InputError(f"{wrong} one that Apprise knows")
        elif not address.startswith(("http://", "https://")):
            raise InputError(f"{wrong} an http or https address")
        return address

    def _alert(self, event: Event) -> dict[str, Any]:
        now, link = time.time(), texts.link(event, self._console_url)
        labels = {"alertname": "SiameseduoEvent", "deployment": self._deployment, "event": event.id}
        labels |= {"model": event.model, "source": event.source, "type": event.type}
        return {
            "labels": labels | ({"class": event.opened_as or event.label} if event.label else {}),
            "annotations": {
                "summary": texts.headline(event),
                "description": "; ".join(texts.details(event)),
            },
            "startsAt": format_time(min(event.since, now - 1)),  # a source's clock may be fast
            "endsAt": format_time(now - 1 if event.kind == "closed" else now + _FIRING_SECONDS),
            "generatorURL": link,
        }

    def _apprise(self, address: str, events: Sequence[Event]) -> None:
        from apprise import Apprise, NotifyFormat, NotifyType

        title, body = texts.for_people(events, self._console_url)
        is_over = all(event.kind == "closed" for event in events)
        mood = NotifyType.SUCCESS if is_over else NotifyType.WARNING
        if not Apprise(address).notify(body, title, mood, body_format=NotifyFormat.TEXT):
            raise UnavailableError("the service refused it, or did not answer")


def channels_of(settings: Settings) -> list[Channel]:
    notify = settings.notify
    console_url = notify.console_url or f"http://{settings.web}{settings.console.path}"
    return [
        Channel(name, route, settings.name, console_url) for name, route in notify.routes.items()
    ]


def _post(address: str, body: object) -> None:
    try:
        status = httpx.post(address, json=body, timeout=_TIMEOUT).status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(f"no answer ({type(error).__name__})") from None
    if not 200 <= status < 300:
        raise UnavailableError(f"it answered {status}")
