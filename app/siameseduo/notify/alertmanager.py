"""Keeps an alert firing in Alertmanager for each open event, and for no other."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from siameseduo.errors import UnavailableError
from siameseduo.messages.outputs import SEVERITIES, Event
from siameseduo.notify import texts
from siameseduo.notify.news import Item
from siameseduo.notify.targets import clock_of, post, request
from siameseduo.times import DAY, format_time, parse_time

log = logging.getLogger(__name__)

Alert = dict[str, Any]

# An alert that is not sent again resolves after so long. Workers may be down meanwhile.
_FIRING_SECONDS = 7 * DAY
# An event that is over before it is sent fires this long, which is more than Alertmanager's usual
# `group_interval`. Nobody is told of an alert that arrives resolved.
_BRIEF_SECONDS = 6 * 60
_ALERTS_AT_ONCE = 500


class _Listed(msgspec.Struct, rename="camel"):
    labels: dict[str, str]
    annotations: dict[str, str]
    starts_at: str
    ends_at: str


class Alertmanager:
    """Sends events as alerts to every replica of one Alertmanager. One that accepts is enough.

    An alert is known by its labels, so an event whose severity rises, or which is moved to another
    problem, becomes another alert. Each replica is therefore first asked what it has firing, and
    the event's earlier alert is resolved in the same request that raises the new one. Times are by
    the replica's own clock: it takes an end that lies in its future for no end at all.
    """

    def __init__(self, addresses: Sequence[str], deployment: str, console_url: str) -> None:
        self._addresses = [f"{address.rstrip('/')}/api/v2/alerts" for address in addresses]
        self._labels = {"alertname": "SiameseduoEvent", "deployment": deployment}
        self._console_url = console_url

    def send(self, items: Sequence[Item]) -> None:
        self.update([item.event for item in items], closed=())

    def report(self, report: texts.Report) -> None:
        """Alertmanager takes only alerts, each of which could page."""

    def update(self, events: Sequence[Event], closed: Collection[str]) -> None:
        """Send the events, and resolve whatever still fires for the ids that are `closed`."""
        errors = []
        for number, address in enumerate(self._addresses, 1):
            try:
                firing, now = self._firing(address)
                alerts = list(self._changes(events, closed, firing, now))
                for start in range(0, len(alerts), _ALERTS_AT_ONCE):
                    post(address, alerts[start : start + _ALERTS_AT_ONCE])
            except UnavailableError as error:
                errors.append((number, error))
        if len(errors) == len(self._addresses):
            raise errors[0][1]
        for number, cause in errors:
            log.warning("Alertmanager number %d of a route missed some alerts: %s", number, cause)

    def _firing(self, address: str) -> tuple[dict[str, list[_Listed]], float]:
        """Ask a replica for this deployment's alerts, by event id, and for its time."""
        ours = [f'{name}="{value}"' for name, value in self._labels.items()]
        answer, firing = request("GET", address, query={"filter": ours}), defaultdict(list)
        try:
            for alert in msgspec.json.decode(answer.content, type=list[_Listed]):
                firing[alert.labels.get("event", "")].append(alert)
        except msgspec.DecodeError:  # which must not keep anyone from being paged
            log.warning("Alertmanager did not list its alerts: it answered %d", answer.status_code)
        return firing, clock_of(answer)

    def _changes(
        self,
        events: Sequence[Event],
        closed: Collection[str],
        firing: dict[str, list[_Listed]],
        now: float,
    ) -> Iterator[Alert]:
        was_open = {event.id for event in events if event.kind != "closed"}
        for event in texts.latest(events):
            earlier = firing[event.id]
            if earlier:  # a new name is no reason to page again, so it is only in the summary
                event = replace(event, opened_as=earlier[0].labels.get("class", ""))
            labels = self._labels_of(event)
            severities = {alert.labels.get("severity") for alert in earlier}
            if event.kind != "closed":
                if severities.intersection(SEVERITIES[SEVERITIES.index(event.severity) + 1 :]):
                    continue  # a repeat of an older message, since severity never falls
                yield self._alert(event, now, now + _FIRING_SECONDS)
                stale = [alert for alert in earlier if alert.labels != labels]
            else:
                if event.id in was_open and event.severity not in severities:
                    yield self._alert(event, now, now + _BRIEF_SECONDS)
                elif not earlier:  # in case the list could not be had
                    yield self._alert(event, now, now - 1)
                stale = [alert for alert in earlier if not _is_brief(alert, now)]
            yield from (self._alert(event, now, now - 1) | {"labels": a.labels} for a in stale)
        for id in filter(closed.__contains__, firing):
            yield from (_resolved(each, now) for each in firing[id] if not _is_brief(each, now))

    def _labels_of(self, event: Event) -> dict[str, str]:
        """Alertmanager drops a label that is empty, so none is sent."""
        labels = {"event": event.id, "model": event.model, "source": event.source}
        labels |= {"type": event.type, "severity": event.severity, "problem": event.problem}
        labels |= {"class": (event.label or "") if event.opened_as is None else event.opened_as}
        return self._labels | {name: value for name, value in labels.items() if value}

    def _alert(self, event: Event, now: float, end: float) -> Alert:
        return {
            "labels": self._labels_of(event),
            "annotations": {
                "summary": texts.headline(event),
                "description": "; ".join(texts.details(event)),
            },
            "startsAt": format_time(min(event.since, now - 1)),  # a source's clock may be fast
            "endsAt": format_time(end),
            "generatorURL": texts.link(event, self._console_url),
        }


def _is_brief(alert: _Listed, now: float) -> bool:
    return parse_time(alert.ends_at) <= now + _BRIEF_SECONDS


def _resolved(alert: _Listed, now: float) -> Alert:
    return {
        "labels": alert.labels,
        "annotations": alert.annotations,
        "startsAt": format_time(min(parse_time(alert.starts_at), now - 1)),
        "endsAt": format_time(now - 1),
    }
