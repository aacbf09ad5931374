"""A route from the settings, made ready to use: which events it wants, and where they go."""

import re

from siameseduo.errors import InputError
from siameseduo.messages.outputs import SEVERITIES, Event
from siameseduo.names import matches
from siameseduo.notify.alertmanager import Alertmanager
from siameseduo.notify.targets import AppriseService, Target, Webhook
from siameseduo.settings import Settings
from siameseduo.settings.notify import Route
from siameseduo.settings.security import secret_of

_BETWEEN_ADDRESSES = re.compile(r"[\s,]+(?=https?://)")


class Channel:
    """One named route. A mistake in its address raises InputError at once.

    >>> route = Route(to="webhook", url="http://127.0.0.1:8080", min_severity="critical")
    >>> warning = Event("id", "pumps", "pump-7", "opened", "drift", None, 0, 60, [])
    >>> Channel("pager", route, "siameseduo", "https://console").wants(warning)
    False
    """

    def __init__(self, name: str, route: Route, deployment: str, console_url: str) -> None:
        self.name, self.route = name, route
        self._deployment, self.console_url = deployment, console_url
        self.targets()

    def wants(self, event: Event) -> bool:
        """Whether an event is severe enough, and fits each list that the route gives."""
        route, label = self.route, event.label or ""
        classes = [label.casefold(), (event.opened_as or label).casefold()]
        return (
            SEVERITIES.index(event.severity) >= SEVERITIES.index(route.min_severity)
            and self.covers(event.model, event.source)
            and _fits([event.type], list(route.types))
            and _fits(classes, [name.casefold() for name in route.classes])
        )

    def covers(self, model: str, source: str) -> bool:
        """Whether the route is about this source."""
        return _fits([model], self.route.models) and _fits([source], self.route.sources)

    def address(self) -> str:
        """Read the address afresh, since the file that holds it may have been replaced."""
        return (secret_of(self.route, "url") or "").strip()

    def targets(self) -> list[Target]:
        address, wrong = self.address(), f"route {self.name!r}: its url is not"
        if self.route.to == "apprise":
            from apprise import Apprise

            if not (services := Apprise()).add(address):
                raise InputError(f"{wrong} one that Apprise knows")
            return [AppriseService(service, self.console_url) for service in services]
        if not address.startswith(("http://", "https://")):
            raise InputError(f"{wrong} an http or https address")
        if self.route.to == "webhook":
            return [Webhook(address, self._deployment, self.console_url)]
        replicas = _BETWEEN_ADDRESSES.split(address)
        return [Alertmanager(replicas, self._deployment, self.console_url)]


def _fits(values: list[str], patterns: list[str]) -> bool:
    return not patterns or any(matches(value, each) for value in values for each in patterns)


def channels_of(settings: Settings) -> list[Channel]:
    """Make each route ready. Links go through the console's proxy, if it has one."""
    notify, console = settings.notify, settings.console
    origin = f"https://{console.hosts[0]}" if console.hosts else f"http://{settings.web}"
    console_url = notify.console_url or origin + console.path
    return [
        Channel(name, route, settings.name, console_url) for name, route in notify.routes.items()
    ]
