"""From the release of format 1 to this one under load, and back."""

import time
from contextlib import ExitStack, closing

import pytest

from tests.brokers import release
from tests.brokers.deployment import Deployment, eventually
from tests.faults.history import Recorder
from tests.faults.load import SETTINGS, Load
from tests.faults.run import settle
from tests.notify.webhook import Webhook


@pytest.fixture(scope="module")
def old():
    if not release.is_at_hand():
        pytest.skip(f"this copy has no history as far back as {release.COMMIT}")
    return {"environment": release.environment()}


def succeeds(done):
    assert done.returncode == 0, done.stderr


@pytest.mark.timeout(900)
def test_nothing_is_lost_in_a_rolling_upgrade_and_there_is_a_way_back(deployment, old, tmp_path):
    settings, backup = deployment.configure(SETTINGS).create_topics().settings, tmp_path / "backup"
    with ExitStack() as stack:
        recorder = stack.enter_context(closing(Recorder(settings)))
        history, load = recorder.history, Load(settings, recorder.history, seed=0)
        load.for_format_1, hook = True, stack.enter_context(Webhook())

        def goes_on():
            """Until more has been scored and learned, and an event has opened."""
            kinds = history.predictions, history.examples, history.events
            before = list(map(len, kinds))
            eventually(lambda: all(len(k) > n + 2 for k, n in zip(kinds, before, strict=True)))

        earlier = [deployment.start_worker(**old).ready()]
        starters = load.send_starters()
        eventually(lambda: len(history.examples) >= starters, 300)
        load.start()
        stack.callback(load.end)
        earlier.append(deployment.start_worker(**old).ready())
        goes_on()
        succeeds(deployment.run("model", "export", "fans", "--output", backup, **old))

        # One at a time, as Kubernetes does it.
        deployment.configure(SETTINGS + hook.settings)
        later = [deployment.start_worker().ready()]
        assert earlier[0].stop() == 0
        later.append(deployment.start_worker().ready())
        for command in (
            ["model", "rebuild", "fans"],
            ["sources", "mute", "pump-1", "--until", "1h", "--model", "pumps"],
        ):
            assert "an earlier release" in deployment.run(*command).stderr
        goes_on()
        assert all("standing by" in each.log and "assigned" not in each.log for each in later)
        eventually(lambda: history.events[-1]["kind"] == "opened", pause=0.01)
        assert earlier[1].stop() == 0
        eventually(lambda: all("assigned" in each.log for each in later))
        load.for_format_1 = False
        goes_on()

        deployment.configure(SETTINGS)
        straggler = deployment.start_worker(**old)
        assert straggler.process.wait(60) == 2
        assert "from a later version" in straggler.log
        load.end()
        broken = settle(recorder, settings, 60, but="notifications", meanwhile=load.answer)
        assert {promise: found[:5] for promise, found in broken.items() if found} == {}
        assert history.dead_letters == []
        assert history.reviews and hook.received

    with Deployment(deployment.broker, tmp_path) as back:
        topics = f'start_from = "latest"\n[topics]\nreadings = "{settings.topics.readings}"'
        back.configure(topics)
        succeeds(back.run("topics", "create", **old))
        succeeds(back.run("model", "import", backup, **old))
        back.start_worker(**old).ready()
        assert [each.stop() for each in later] == [0, 0]
        labels = tmp_path / "fans.csv"
        succeeds(deployment.run("model", "examples", "fans", "--output", labels))
        succeeds(back.run("teach", labels, "--model", "fans", **old))
        kept = {e["id"] for _, e in history.examples if e["model"] == "fans"}
        eventually(lambda: kept <= {example["id"] for example in back.messages("examples")})
        hot = {"model": "fans", "timestamp": time.time(), "temp": 0.9, "rpm": 0.5}
        back.send("readings", [hot])
        assert [said["label"] for said in back.messages("predictions", 1)] == ["hot"]
        assert back.dead_letters() == []
