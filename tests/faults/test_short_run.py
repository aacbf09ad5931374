import pytest

from tests.faults.run import run


@pytest.mark.timeout(900)
def test_no_promise_is_broken_by_one_fault_of_every_kind(own_kafka, tmp_path, caplog):
    caplog.set_level("CRITICAL", "siameseduo.librdkafka")  # brokers are killed on purpose
    verdict = run(tmp_path, count=41, gap=0.25, patience=120)
    assert {promise: breaches[:5] for promise, breaches in verdict.broken.items() if breaches} == {}
    assert len(verdict.faults) >= 35
    assert sum("at each step" in name for name in verdict.faults) == 2
    assert min(verdict.figures[f"{whose} elections"] for whose in ("leader", "controller")) > 1
    assert verdict.figures["fewest replicas"] == 3
    exercised = "queries", "events", "of which ranges", "of which with windows", "notifications"
    exercised += "of which without keys", "of which from the checks", "records copied"
    exercised += ("times that readings were learned again",)
    assert min(verdict.figures[name] for name in exercised) > 0
