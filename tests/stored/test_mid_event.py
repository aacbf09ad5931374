"""What format 1 stored in mid-event is taken over whole, under the same event ids."""

import json
from pathlib import Path

from siameseduo import ActiveLearner
from siameseduo.kafka.state.chunks import read_state
from siameseduo.storage.packing import unpack
from siameseduo.times import format_time
from tests.brokers.deployment import eventually
from tests.stored import mid_event
from tests.stored.make import START, load_dump
from tests.stored.mid_event import APPLIED, SETTINGS, STORED, readings, send

FOLDER = Path(__file__).parent / "format-1"
EXPECTED = json.loads((FOLDER / "mid-event.json").read_text())


def test_a_saved_learner_goes_on_as_it_would_have():
    learner = ActiveLearner.load(
        FOLDER / "mid-event.model", method="sklearn.naive_bayes:GaussianNB"
    )
    found = mid_event.go_on(learner)
    assert [{key: event[key] for key in EXPECTED["after"][0]} for event in found] == EXPECTED[
        "after"
    ]


def test_a_worker_goes_on_from_the_dumped_topics(deployment):
    def ids(events, kind):
        return {event["source"]: event["id"] for event in events if event["kind"] == kind}

    deployment.configure(SETTINGS).create_topics()
    load_dump(deployment, FOLDER / "mid-event.json.gz")
    deployment.start_worker()
    assert ids(deployment.messages("events", 1), "opened") == ids(EXPECTED["pending"], "opened")

    send(deployment, "quiet", [("mute", START + 1, {"heat": 1})])
    send(deployment, "pumps", readings(range(APPLIED, STORED), sources=["open", "halfway"]))
    send(deployment, "pumps", readings(range(STORED, 200), repaired=120))
    events = [e for e in deployment.messages("events", 7) if e["since"] != format_time(START + 1)]
    earlier = ids(EXPECTED["applied"] + EXPECTED["pending"], "opened")
    assert ids(events, "closed") == earlier | ids(events, "opened")
    (halfway,) = (e for e in events if (e["source"], e["kind"]) == ("halfway", "opened"))
    assert (halfway["since"], halfway["timestamp"]) == tuple(
        format_time(START + s) for s in (51, 71)
    )


def test_a_model_takes_the_settings_that_it_is_first_opened_with(deployment):
    def form():
        return unpack(read_state(deployment.settings).models["pumps"]["weights"])["schema"].get(
            "form"
        )

    deployment.configure(f"baseline = 7\n{SETTINGS}").create_topics()
    load_dump(deployment, FOLDER / "mid-event.json.gz")
    assert form() is None
    deployment.start_worker()
    assert eventually(form)["baseline"] == 7
