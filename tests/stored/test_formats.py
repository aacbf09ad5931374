"""Every release must open what every earlier one stored. If this fails, mend the code."""

import json
from pathlib import Path

import pytest

from siameseduo import ActiveLearner
from siameseduo.kafka.models.control import Models
from siameseduo.kafka.state import journal
from tests.stored.make import METHODS, SETTINGS, load_dump, probabilities, pump_readings

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
pytestmark = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


def without_newer_keys(found, known):
    if isinstance(found, dict) and isinstance(known, dict) and known:
        return {key: without_newer_keys(found[key], known[key]) for key in known}
    return found


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_predicts_as_it_did_and_goes_on_learning(folder, method):
    file, expected = folder / f"{method}.model", expected_in(folder)[method]
    assert probabilities(file) == pytest.approx(expected["probe"], abs=0.01)
    learner = ActiveLearner.load(file)
    learner.teach([({"flow": -30.0 - number, "shake": 0.0}, "dry") for number in range(10)])
    assert "dry" in learner.observe({"flow": 20, "shake": 50}).prediction.probabilities


def test_a_worker_goes_on_from_the_dumped_topics(folder, deployment):
    expected = expected_in(folder)
    deployment.configure(SETTINGS).create_topics()
    entries = load_dump(deployment, folder / "topics.json.gz")
    changes = "ticks" if folder.name == "format-1" else "updates"
    assert {journal.read_entry(entry).kind for entry in entries} == {"label", "report", changes}
    models = Models(deployment.settings)
    for method in METHODS:
        summary = expected[method]["summary"]
        assert without_newer_keys(models.summary(method), summary) == summary
        assert {example.label for example in models.examples(method)} == {"normal", "rubbing"}

    deployment.start_worker()
    asked = deployment.messages(
        "queries", sum(expected[m]["summary"]["open_queries"] for m in METHODS)
    )
    for method in METHODS:
        deployment.served(method, labels=3)  # the two ranges, and the one still in the journal
        deployment.send("readings", pump_readings(method, range(130, 170), 0))
    closed = deployment.messages("events", len(METHODS))
    assert {(e["id"], e["kind"]) for e in closed} == {
        (e["id"], "closed") for e in expected["events"]
    }

    for method in METHODS:
        query = next(query for query in asked if query["model"] == method)
        ranges = {e.id.partition("#")[0] for e in models.examples(method) if e.label == "rubbing"}
        span = {"source": "pump-1", "from": query["timestamp"], "to": query["timestamp"]}
        withdrawal = {"id": ranges.pop(), "label": None} | span
        answer = {"id": query["id"], "label": "normal"}
        deployment.send("labels", [label | {"model": method} for label in (answer, withdrawal)])
        assert (
            deployment.model(method, labels=5)["version"] > expected[method]["summary"]["version"]
        )
        assert {example.label for example in models.examples(method)} == {"normal", None}
    assert deployment.dead_letters() == []
