"""The `model` commands, while a worker runs."""

import csv
import io

import pytest

from siameseduo import ActiveLearner
from siameseduo.errors import InputError
from siameseduo.kafka.state.chunks import read_state
from siameseduo.storage import packing
from tests.brokers.deployment import eventually
from tests.cli.commands import json_of, output_of
from tests.integration.plant import accuracy, answers, readings, starters


def test_an_operator_looks_after_a_model_while_a_worker_runs(deployment, tmp_path, monkeypatch):
    def model(*arguments):
        return json_of("model", *arguments, "--config", deployment.config)

    def predictions_for(prefix, name="default"):
        """Once the worker scores with the model as it now is."""
        version, tries = model("show", name)["version"], iter(range(1000))

        def scored():
            sent = readings(40, f"{prefix}{next(tries)}-", seed=3, model=name)
            before = len(deployment.records("predictions"))
            deployment.send("readings", sent, key=b"one")
            ids = {reading["id"] for reading in sent}
            got = [p for p in deployment.messages("predictions", before + 40) if p["id"] in ids]
            return min(p["model_version"] for p in got) >= version and (got, sent)

        return eventually(scored)

    deployment.configure("budget = 0.1\nmax_models = 3")
    worker = deployment.start_worker().ready()
    baseline = {"source": "pump-7", "baseline": {"temp": 0.1, "rpm": 0.2}}
    deployment.send("labels", [*starters(40), baseline], key=b"in order")
    deployment.served(labels=40)
    deployment.send("readings", readings(300), key=b"one")
    first = deployment.model(readings=300, open_queries=1)
    queries = deployment.messages("queries", first["queries"])
    assert [one["name"] for one in model("list")["models"]] == ["default"]
    assert "cold" in output_of("model", "show", "default", "--config", deployment.config)

    file = tmp_path / "default.model"
    model("export", "default", "--output", file)
    assert ActiveLearner.load(file).observe({"temp": 0.95, "rpm": 0.5}).prediction.label == "hot"

    changes = [
        "--method",
        "actisiamese",
        "--rename",
        "HOT=warm",
        "--add-feature",
        "flow",
        "--unseen",
    ]
    assert model("rebuild", "default", *changes)["examples"] == 40
    rebuilt = model("show", "default")
    assert (rebuilt["method"], set(rebuilt["classes"])) == ("actisiamese", {"warm", "cold"})
    assert "flow" in rebuilt["features"]
    assert rebuilt["version"] > first["version"]
    deployment.send("labels", answers(queries))  # asked of the old model, in the old name
    answered = deployment.model(labels=40 + len(queries))
    assert set(answered["classes"]) == {"warm", "cold"}
    assert "starts again from the stored state" in worker.log
    assert "CRITICAL" not in worker.log

    model("reset", "default")
    assert {p["label"] for p in predictions_for("reset")[0]} == {None}
    model("examples", "default", "--output", tmp_path / "kept.csv")
    rows = list(csv.DictReader((tmp_path / "kept.csv").read_text("utf-8-sig").splitlines()))
    assert (len(rows), {row["label"] for row in rows}) == (40 + len(queries), {"warm", "cold"})
    assert model("rebuild", "default", "--method", "adaptive")["examples"] == len(rows)
    assert {p["label"] for p in predictions_for("rebuilt")[0]} == {"warm", "cold"}

    with pytest.raises(InputError, match="--replace"):
        model("import", file)
    monkeypatch.setattr("sys.stdin", io.StringIO("no\n"))
    with pytest.raises(InputError, match="nothing was deleted"):
        model("delete", "default")
    last = model("show", "default")["version"]
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    model("delete", "default")
    with pytest.raises(InputError, match="no model 'default'"):
        model("examples", "default", "--output", tmp_path / "none.csv")

    model("import", file)
    assert model("show", "default")["version"] > last
    assert "baseline/pump-7" in read_state(deployment.settings).models["default"]
    model("import", file, "--model", "copy")
    assert accuracy(*predictions_for("copy", "copy")) > 0.85
    assert model("examples", "copy", "--output", tmp_path / "copy.csv")["examples"] == 40
    assert deployment.dead_letters() == []
    assert worker.stop() == 0


def test_what_cannot_be_done_is_refused_with_its_cause(deployment, tmp_path, monkeypatch):
    def refusal(*arguments):
        with pytest.raises(InputError) as caught:
            json_of("model", *arguments, "--config", deployment.config)
        return str(caught.value)

    deployment.configure("max_models = 1").create_topics()
    learner, file = ActiveLearner(method="actiq"), tmp_path / "saved"
    learner.teach([(one["features"], one["label"]) for one in starters()])
    learner.save(file)
    json_of("model", "import", file, "--model", "one", "--config", deployment.config)
    before = read_state(deployment.settings).models

    assert "limit of 1 models" in refusal("import", file, "--model", "two")
    assert "no model 'two'" in refusal("reset", "two")
    assert "no class 'warm'" in refusal("rebuild", "one", "--rename", "warm=hot")
    assert "not OLD=NEW" in refusal("rebuild", "one", "--rename", "hot")
    assert "unknown method" in refusal("rebuild", "one", "--method", "best")
    assert "name that as the method" in refusal("rebuild", "one", "--method", "sklearn.svm:SVC")
    assert "cannot write" in refusal("export", "one", "--output", tmp_path / "no" / "folder")
    (tmp_path / "cut").write_bytes(file.read_bytes()[:-9])
    assert "damaged" in refusal("import", tmp_path / "cut")
    with monkeypatch.context() as later:
        later.setattr(packing, "FORMAT", packing.FORMAT + 1)
        learner.save(file)
    assert "later version" in refusal("import", file)
    assert read_state(deployment.settings).models == before
