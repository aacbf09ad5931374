import re
import subprocess
import sys
import time

import httpx

from siameseduo.times import format_time
from tests.brokers.deployment import eventually


def test_a_console_user_takes_over_from_the_oracle_and_teaches_the_model(tmp_path):
    flags = ["--budget", "0.1", "--rate", "60"]
    log = tmp_path / "demo.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            [sys.executable, "-m", "siameseduo", "demo", *flags], stderr=output
        ) as demo,
        httpx.Client(timeout=60, trust_env=False) as client,
    ):
        try:
            url = eventually(lambda: re.search(r"console is at (\S+)\n", log.read_text()))[1]

            def model():
                return client.get(f"{url}/api/model").json()

            def claim():
                return (
                    client.post(f"{url}/api/claims", json={"opened_by": "me"}).json().get("query")
                )

            starters = eventually(lambda: model().get("labels"))
            started = format_time(time.time())
            eventually(lambda: model()["labels"] > starters)  # the oracle at work
            assert "taken over" not in log.read_text()
            claim()
            eventually(lambda: "You have taken over" in log.read_text())

            before = eventually(lambda: (now := model())["open_queries"] >= 5 and now)
            answer = {"id": eventually(claim)["id"], "label": "mine", "labelled_by": "visitor"}
            client.post(f"{url}/api/labels", json=answer).raise_for_status()
            after = eventually(lambda: "mine" in (now := model())["classes"] and now)
            assert after["version"] > before["version"]
            assert eventually(lambda: model()["open_queries"] >= before["open_queries"] + 2)

            # The embedded broker has no time index, and keeps little.
            span = {"from": started, "to": format_time(time.time()), "source": "replay"}
            client.post(f"{url}/api/ranges", json=span | {"label": "spell"}).raise_for_status()
            eventually(lambda: "spell" in model()["classes"])
            points = client.get(f"{url}/api/memory").raise_for_status().json()["points"]
            assert "mine" in {point["label"] for point in points}
        finally:
            demo.terminate()


def test_someone_must_answer(command):
    assert "nobody could answer" in command("demo", "--no-oracle", "--no-console").refusal
