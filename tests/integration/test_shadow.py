"""A shadow beside a live model, each in its own process."""

import signal

import pytest

from siameseduo.errors import InputError
from tests.brokers.deployment import eventually
from tests.cli.commands import output_of
from tests.integration.plant import accuracy, answers, readings, starters, truth
from tests.integration.traffic import Traffic, commands, predictions_of


def examples(count, prefix):
    return [r | {"label": truth(r["features"])} for r in readings(count, prefix, len(prefix))]


def test_a_better_shadow_is_found_promoted_and_rolled_back(deployment):
    # A network that all but never learns.
    toml = 'method = "actiq"\nbudget = 0.05\n[options]\nrate = 1e-9'
    model, worker = commands(deployment.configure(toml)), deployment.start_worker().ready()
    deployment.send("labels", starters(), key=b"in order")
    deployment.served(labels=20)
    with pytest.raises(InputError, match="has no shadow"):
        model("compare", "default")
    with pytest.raises(InputError, match="hodl"):
        model("shadow", "default", "--set", "hodl=3")

    with Traffic(deployment).running() as traffic:
        shadow = deployment.start_shadow("default", "--method", "adaptive")
        eventually(lambda: model("compare", "default")["readings"])
        assert model("compare", "default")["verdict"] == "too early"
        shadow.process.send_signal(signal.SIGSTOP)
        deployment.send("labels", examples(40, "a"), key=b"in order")
        deployment.model(labels=60)  # a shadow that hangs holds nothing up
        shadow.process.send_signal(signal.SIGCONT)
        eventually(lambda: model("compare", "default")["labels"]["count"] == 40)
        shadow.kill()
        shadow = deployment.start_shadow("default")
        deployment.send("labels", examples(40, "bb"), key=b"in order")
        eventually(lambda: model("compare", "default")["labels"]["count"] == 80)
        text = output_of("model", "compare", "default", "--config", deployment.config)
        assert "The shadow is better." in text

        waiting = deployment.messages("queries", 1)
        model("promote", "default")
        assert deployment.model()["method"] == "adaptive"
        assert shadow.process.wait(60) == 0
        deployment.send("labels", answers(waiting[:1]))
        deployment.model(labels=101)
        assert [each["asked"] for each in deployment.messages("examples")].count(True) == 1
        assert accuracy(*predictions_of(deployment)) > 0.9
        assert model("rollback", "default")["learned"] == 1
        assert deployment.model()["method"] == "actiq"
    traffic.assert_each_has_a_class()
    ids = [each["id"] for each in deployment.messages("predictions")]
    assert len(ids) == len(set(ids))
    assert deployment.dead_letters() == []
    assert "CRITICAL" not in worker.log


def test_a_shadow_pages_nobody_and_is_not_promoted_past_the_workers_settings(deployment):
    model = commands(deployment)
    deployment.start_worker().ready()
    deployment.send("labels", starters(), key=b"in order")
    deployment.served(labels=20)
    changes = "--set", 'normal=["cold"]', "--set", "hold=1", "--set", "clear=1"
    shadow = deployment.start_shadow("default", *changes)
    rows = [
        {"source": "p", "timestamp": 1.7e9 + s, "temp": 0.95 if s < 20 else 0.05, "rpm": 0.5}
        for s in range(40)
    ]
    deployment.send("readings", rows, key=b"p")
    eventually(lambda: model("compare", "default")["raised"] == {"shadow: not judged": 1})
    assert len(deployment.messages("predictions", 40)) == 40
    assert deployment.messages("events") == []
    with pytest.raises(InputError, match=r"a running worker does not have the shadow's .*hold"):
        model("promote", "default")
    model("shadow", "default", "--stop")
    assert shadow.process.wait(60) == 0
    with pytest.raises(InputError, match="has no shadow"):
        model("promote", "default")
