"""What a worker counts, for Prometheus."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
    disable_created_metrics,
)

from siameseduo import __version__

# Series for each model stop here; later models share one.
NAMED_MODELS = 100
OTHER_MODELS = "(other)"

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector("siameseduo", registry=registry)
        self._started: set[str] = set()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"siameseduo_{name}", meaning, labels, registry=registry)

        def seconds(name: str, meaning: str) -> Histogram:
            name = f"siameseduo_{name}_seconds"
            return Histogram(name, meaning, buckets=_SECONDS, registry=registry)

        build = Info("siameseduo_build", "The release that this worker runs.", registry=registry)
        build.info({"version": __version__})
        self.readings = counter("readings", "Readings scored.", "model")
        self.queries = counter("queries", "Queries published.", "model")
        self.labels = counter("labels", "Labels learned.", "model")
        self.events = counter("events", "Events published.", "model", "kind")
        self.dead_letters = counter("dead_letters", "Messages that could not be used.", "stage")
        for stage in ("score", "label", "learn"):  # from zero, or the first would be no increase
            self.dead_letters.labels(stage)
        self.tombstones = counter("tombstones", "Records with no value on a readings topic.")
        self.repartitioned = counter("repartitioned_records", "Records copied for want of a key.")
        self.expired = counter("expired_records", "Records that expired unread.", "topic")
        for role in ("readings", "labels"):
            self.expired.labels(role)
        self.notifications = counter(
            "notifications", "Events sent or refused, and tries that failed.", "route", "outcome"
        )
        self.route_failing = Gauge(
            "siameseduo_route_failing", "1 if the last try failed.", ["route"], registry=registry
        )
        self.requests = counter("console_requests", "Requests to the API.", "operation")
        self.latency = seconds("latency", "From the oldest reading of a fetch to its prediction.")
        self.training = seconds("training", "Learning one batch of a model's labels.")
        self.lag = Gauge(
            "siameseduo_lag_records", "Records not yet handled.", ["topic"], registry=registry
        )

    def series(self, model: str) -> str:
        """The model's label. Its counters start from zero, or their first would be no increase."""
        if model not in self._started and len(self._started) >= NAMED_MODELS:
            model = OTHER_MODELS
        if model not in self._started:
            self._started.add(model)
            for counter in (self.readings, self.queries, self.labels):
                counter.labels(model)
            for kind in ("opened", "updated", "closed"):
                self.events.labels(model, kind)
        return model
