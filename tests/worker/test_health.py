from types import SimpleNamespace

import pytest

from siameseduo.worker.health import probes as module
from siameseduo.worker.health.probes import Health


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    return clock


def test_a_silent_activity_is_first_unready_and_then_stalled(clock):
    health = Health(80)
    health.progress("fetching")
    health.progress("training", patience=10)
    clock.now = 11
    assert (health.unready(), health.stalled()) == (["no progress in fetching for 11 s"], [])
    clock.now = 81
    assert health.stalled() == ["no progress in fetching for 81 s"]
    health.done("fetching")
    assert health.stalled() == []


def test_a_pause_of_the_whole_process_is_nobodys_stall(clock):
    health = Health(80)
    health.progress("fetching")
    clock.now = 500
    health.excuse(490)
    assert health.stalled() == []
