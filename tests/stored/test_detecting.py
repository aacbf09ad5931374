from pathlib import Path

import pytest

from siameseduo import ActiveLearner
from siameseduo.storage.packing import FORMAT
from tests.checks.usual.sources import HOUR
from tests.monitor.pumps import observe
from tests.monitor.test_anomalies import FAULT, host, until


@pytest.mark.parametrize("format", range(2, FORMAT + 1))
def test_what_the_detector_learned_goes_on_with_its_reviews_and_mutes(format):
    learner = ActiveLearner.load(Path(__file__).parent / f"format-{format}/detecting")
    (closed,) = observe(learner, until(host(), FAULT + HOUR)[1])
    assert (closed.reason, closed.label, learner.warming_up) == ("recovered", "leak", {})
    assert {event.note for event in observe(learner, host("new"))} == {"restart it"}
    assert observe(learner, host("muted")) == []
