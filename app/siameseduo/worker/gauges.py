"""Metrics that are read, not counted: the worker's readiness, and each model's stored state.

Every worker follows every model, so all give the same values for those.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from siameseduo.console.refusal import RefusalError
from siameseduo.console.view import View
from siameseduo.errors import InputError
from siameseduo.worker.health import Health
from siameseduo.worker.metrics import NAMED_MODELS

_EVENT_TYPES = ("fault", "novel", "silent", "frozen")


class Gauges(Collector):
    def __init__(self, view: View, health: Health) -> None:
        self._view, self._health = view, health

    def collect(self) -> Iterator[Metric]:
        names = self._view.names()
        ready = not self._health.unready()
        yield GaugeMetricFamily("siameseduo_ready", "Whether /readyz answers 200.", ready)
        if self._view.follower.caught_up:  # until then they would be from the past
            yield GaugeMetricFamily("siameseduo_models", "Models in the deployment.", len(names))
            yield from self._of_models(names[:NAMED_MODELS])

    def _of_models(self, names: list[str]) -> list[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"siameseduo_{name}", meaning, labels=("model", *labels))

        version = gauge("model_version", "Rises whenever the weights change.")
        trained = gauge("model_trained_timestamp_seconds", "When it last learned from a label.")
        accuracy = gauge("estimated_accuracy", "With its 95% interval's ends.", "value")
        waiting = gauge("open_queries", "Queries that wait for a label.")
        tokens = gauge("budget_tokens", "Queries that the budget allows now.")
        events = gauge("open_events", "Events opened and not closed.", "type")
        alarms = CounterMetricFamily("siameseduo_drift_alarms", "Drift alarms.", labels=["model"])
        for name in names:
            with suppress(RefusalError, InputError):  # deleted just now, or unreadable
                ledger = self._view.ledger(name)
                insight = ledger["insight"] or {}
                version.add_metric([name], ledger["version"])
                if when := ledger["tally"]["trained_at"]:
                    trained.add_metric([name], when)
                estimates = insight.get("accuracy") or ()
                for which, value in zip(("estimate", "low", "high"), estimates, strict=False):
                    accuracy.add_metric([name, which], value)
                waiting.add_metric([name], ledger["open_queries"])
                tokens.add_metric([name], ledger["bucket"]["tokens"])
                alarms.add_metric([name], insight.get("drift_alarms", 0))
                types = Counter(event["type"] for event in self._view.open_events(name))
                for type in _EVENT_TYPES:
                    events.add_metric([name, type], types[type])
        return [version, trained, accuracy, waiting, tokens, events, alarms]
