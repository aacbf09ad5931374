"""Metrics that are read, not counted: the worker's readiness, and each model's stored state.

Every worker follows every model, so all give the same values for those.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.view import View
from siameseduo.errors import InputError
from siameseduo.events.status import STATES
from siameseduo.learning.method import Insight
from siameseduo.messages.outputs import EVENT_TYPES
from siameseduo.model.blindness import CAUSES
from siameseduo.model.summary import counts_shown
from siameseduo.settings import Settings
from siameseduo.worker.health.metrics import NAMED_MODELS, OTHER_MODELS
from siameseduo.worker.health.probes import Health


class Gauges(Collector):
    def __init__(self, view: View, health: Health, settings: Settings) -> None:
        self._view, self._health, self._settings = view, health, settings

    def collect(self) -> Iterator[Metric]:
        names = self._view.names()
        ready = not self._health.unready()
        yield GaugeMetricFamily("siameseduo_ready", "Whether /readyz answers 200.", ready)
        if self._view.follower.caught_up:  # until then they would be from the past
            yield GaugeMetricFamily("siameseduo_models", "Models in the deployment.", len(names))
            yield from self._of_models(names[:NAMED_MODELS])
            yield from self._open_events(names)
            yield self._blindness(names)

    def _blindness(self, names: list[str]) -> Metric:
        """Models past the named ones are summed, so that none is blind unseen."""
        meaning = "Whether a model cannot raise events, for this cause."
        gauge = GaugeMetricFamily("siameseduo_blind", meaning, labels=("model", "cause"))
        found_in = self._view.blindness(self._settings, dict.fromkeys([*names, *self._view.lost()]))
        blind = Counter[tuple[str, str]]()
        for number, (name, found) in enumerate(found_in.items()):
            causes = {each.cause for each in found}
            series = name if number < NAMED_MODELS else OTHER_MODELS
            blind.update({(series, cause): int(cause in causes) for cause in CAUSES})
        for labels, count in blind.items():
            gauge.add_metric(labels, count)
        return gauge

    def _open_events(self, names: list[str]) -> Iterator[Metric]:
        """Models past the named ones are summed, so that an alert misses no event."""
        every, critical = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for number, name in enumerate(names):
            series = name if number < NAMED_MODELS else OTHER_MODELS
            with suppress(RefusalError, InputError):
                opened = self._view.open_events(name)
                every.update({(series, type): 0 for type in EVENT_TYPES})
                every.update((series, event.type) for event in opened)
                critical.update((series, e.type) for e in opened if e.severity == "critical")
        for name, meaning, counts in (
            ("open_events", "Events opened and not closed.", every),
            ("critical_events", "Those of the open events that are critical.", critical),
        ):
            gauge = GaugeMetricFamily(f"siameseduo_{name}", meaning, labels=("model", "type"))
            for labels in every:
                gauge.add_metric(labels, counts[labels])
            yield gauge

    def _of_models(self, names: list[str]) -> list[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"siameseduo_{name}", meaning, labels=("model", *labels))

        version = gauge("model_version", "Rises whenever the weights change.")
        trained = gauge("model_trained_timestamp_seconds", "When it last learned from a label.")
        accuracy = gauge("estimated_accuracy", "With its 95% interval's ends.", "value")
        waiting = gauge("open_queries", "Queries that wait for a label.")
        tokens = gauge("budget_tokens", "Queries that the budget allows now.")
        warming = gauge("warming_sources", "Sources that can raise no anomaly yet.")
        sources = gauge("sources", "Sources in each state.", "state")
        meaning = "Since when the source that has been in this state longest has been."
        since = gauge("sources_since_timestamp_seconds", meaning, "state")
        alarms = CounterMetricFamily("siameseduo_drift_alarms", "Drift alarms.", labels=["model"])
        meaning = "What was left out, set back, held back or forgotten."
        counts = CounterMetricFamily("siameseduo_irregular", meaning, labels=["model", "what"])
        for name in names:
            with suppress(RefusalError, InputError):  # deleted just now, or unreadable
                ledger = self._view.ledger(name)
                insight = ledger.insight or Insight()
                version.add_metric([name], ledger.version)
                if when := ledger.totals.trained_at:
                    trained.add_metric([name], when)
                estimates = insight.accuracy or ()
                for which, value in zip(("estimate", "low", "high"), estimates, strict=False):
                    accuracy.add_metric([name, which], value)
                waiting.add_metric([name], ledger.open_queries)
                tokens.add_metric([name], ledger.budget.tokens)
                warming.add_metric([name], len(self._view.warming(name)))
                alarms.add_metric([name], insight.drift_alarms)
                for what, count in counts_shown(ledger.counts).items():
                    counts.add_metric([name, what], count)
                statuses = self._view.statuses(name, time.time()).values()
                for state in STATES:
                    own = [each.since for each in statuses if each.state == state]
                    sources.add_metric([name, state], len(own))
                    if starts := [each for each in own if each is not None]:
                        since.add_metric([name, state], min(starts))
        return [
            version,
            trained,
            accuracy,
            waiting,
            tokens,
            warming,
            alarms,
            counts,
            sources,
            since,
        ]
