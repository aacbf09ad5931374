"""What one more range, event or correction costs, after many and after ten times as many."""

import time

import numpy as np

from siameseduo.checks.deviations import Deviations
from siameseduo.checks.findings import Finding
from siameseduo.events.updates import SourceUpdate
from siameseduo.kafka.state.examples import ExampleIndex
from siameseduo.kafka.state.stored import example_record
from siameseduo.limits import EVENTS_KEPT
from siameseduo.messages.labels import Label, RangeLabel
from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.reviews import Review
from siameseduo.model.entries.labels import Labels
from siameseduo.model.entries.updates import Updates
from siameseduo.model.labels.ranges import KEPT
from siameseduo.model.model import Model
from siameseduo.settings.model import ModelSettings
from tests.benchmarks.speed.whole_job import SIGNALS
from tests.brokers.deployment import Deployment

_TIMED = 30


def _milliseconds(call, *given):
    start = time.perf_counter()
    call(*given)
    return 1000 * (time.perf_counter() - start)


def _model():
    """Its method costs little, and the same at any size."""
    model = Model("default", ModelSettings(detect=True, method="river.naive_bayes:GaussianNB"))
    features = {f"s{number}": 0.0 for number in range(SIGNALS)}
    model.apply([Labels([Label("first", "default", "normal", 0, features)])], 0)
    return model, features


def ranges():
    """All of one source, each with one example."""
    model, features = _model()

    def label(number):
        span, readings = ("pump", 100 * number, 100 * number + 50), [(100 * number, features)]
        given = RangeLabel(f"r{number}", "default", "normal", number, *span, None, None, readings)
        assert model.apply([Labels([given])], number).kept

    times = [_milliseconds(label, number) for number in range(KEPT + _TIMED)]
    return [(count, times[count:][:_TIMED]) for count in (KEPT // 10, KEPT)]


def events():
    """An anomaly opens, closes and is reviewed."""
    (model, features), rng = _model(), np.random.default_rng(0)

    def event(number):
        deviations = Deviations.of(list(features), rng.normal(0, 3, (SIGNALS, 4)), score=5)
        anomaly = Finding("anomaly", 2 * number, score=5, deviations=deviations)
        for step, finding in enumerate((anomaly, None)):
            at = 2 * number + step
            update = SourceUpdate(f"pump-{number % 100}", at, (0, at, 0), 0, {"anomaly": finding})
            [found] = model.apply([Updates([update])], at).events
        return Review(found.id, "default", "real", None, None, None, at)

    def reviewed(number):
        assert not model.apply([Labels([event(number)])], number).refused

    made = 0
    for count in (EVENTS_KEPT // 10, EVENTS_KEPT):
        model.apply([Labels([event(number) for number in range(made, count)])], count)
        made = count + _TIMED
        yield count, [_milliseconds(reviewed, number) for number in range(count, made)]


def corrections(broker, folder):
    """An owner finds an example that is too old for the model's own log."""
    with Deployment(broker, folder).create_topics() as deployment:
        features, made = _model()[1], 0
        for count in (10_000, 100_000):
            kept = (
                KeptExample(f"e{n}", "default", "a", features, "", 0, 0) for n in range(made, count)
            )
            records, made = map(example_record, kept), count
            deployment.send_pairs("examples", ((r.key, r.value) for r in records), partition=0)
            index = ExampleIndex(deployment.settings, 0)
            first, *later = (
                _milliseconds(lambda n=n, index=index: index.find("default", [f"e{n}"])[f"e{n}"])
                for n in range(0, count, count // 10)
            )
            yield count, first, later
