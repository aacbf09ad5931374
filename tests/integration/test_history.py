"""History, undo, versions and reshaping, while a worker runs."""

import shlex
import time

import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo.errors import InputError
from siameseduo.events.mutes import MUTES
from siameseduo.kafka.models.control import Models
from siameseduo.kafka.state.chunks import read_state
from siameseduo.model.labels.ranges import RANGE
from tests.brokers.deployment import eventually
from tests.cli.commands import output_of
from tests.integration.plant import accuracy, answers, readings, starters, truth
from tests.integration.traffic import Traffic, commands, predictions_of

OTHER = {"hot": "cold", "cold": "hot"}


def wrong(sent, by="night"):
    return [r | {"label": OTHER[truth(r["features"])], "labelled_by": by} for r in sent]


def standing(deployment, name="default"):
    examples = Models(deployment.settings).examples(name)
    return {e.id: (e.label, e.labelled_by) for e in examples if e.label}


def agreement(first, second):
    """Below 1 even for one model, which goes on adapting to the readings that it sees."""
    return np.mean([a["label"] == b["label"] for a, b in zip(first, second, strict=True)])


def chances_as_stored(model, name, file):
    model("export", name, "--output", file)
    outcomes = ActiveLearner.load(file).observe_many(r["features"] for r in readings(20, seed=3))
    return [each.prediction.probabilities["hot"] for each in outcomes]


def test_fifty_wrong_labels_are_undone_and_the_undo_is_undone(deployment, tmp_path):
    model, worker = commands(deployment.configure("budget = 0")), deployment.start_worker().ready()
    good = [
        each | {"timestamp": 1.7e9 + n} for n, each in enumerate(starters(40, labelled_by="day"))
    ]
    deployment.send("labels", good + [each | {"model": "twin"} for each in good], key=b"in order")
    deployment.model("twin", labels=40)
    deployment.served(labels=40)
    clean = standing(deployment)
    with Traffic(deployment).running() as traffic:
        deployment.send("labels", wrong(good[:10]) + wrong(readings(40, "w", 5)), key=b"in order")
        deployment.model(labels=90)
        assert accuracy(*predictions_of(deployment)) < 0.7
        poisoned = standing(deployment)
        newest = model("history", "default", "--by", "Night", "--search", "s9")["entries"][0]
        assert (newest["before"], newest["before_by"]) == (good[9]["label"], "day")

        undo = "undo", "default", "--by", "night", "--since", "1h", "--as", "chief"
        assert len(model(*undo, "--dry-run")["taken_back"]) == 50
        assert standing(deployment) == poisoned
        done = model(*undo)
        assert standing(deployment) == clean
        assert model(*undo)["taken_back"] == []
    traffic.assert_each_has_a_class()

    model("rebuild", "twin")
    undone, rebuilt = predictions_of(deployment), predictions_of(deployment, "twin")
    assert accuracy(*undone) > 0.85
    assert agreement(undone[0], rebuilt[0]) > 0.95
    [command] = model("history", "default", "--kind", "command")["entries"]
    assert (command["by"], command["subject"]) == ("chief", "undo")

    assert len(model(*shlex.split(done["to_undo"])[2:])["brought_back"]) == 50
    assert standing(deployment) == poisoned
    assert deployment.dead_letters() == []

    assert worker.stop() == 0  # so that neither sees a reading
    model(*undo)
    model("rebuild", "twin")
    undone, rebuilt = (chances_as_stored(model, n, tmp_path / n) for n in ("default", "twin"))
    assert undone == pytest.approx(rebuilt, abs=1e-4)


def test_an_undo_leaves_what_someone_else_changed_since_and_takes_back_a_mute(deployment):
    model, good = commands(deployment), starters(labelled_by="day")
    deployment.start_worker().ready()
    mute = {"source": "pump-*", "muted_until": time.time() + 3600, "labelled_by": "night"}
    mended = good[0] | {"label": "warm", "labelled_by": "chief"}
    for count, labels in [(20, good), (22, [mute, *wrong(good[:2])]), (23, [mended])]:
        deployment.send("labels", labels, key=b"in order")
        deployment.model(labels=count)
    text = output_of(
        *("model", "undo", "default", "--by", "night", "--since", "1h"),
        *("--config", deployment.config),
    )
    assert "s0: chief has changed it since" in text
    found = standing(deployment)
    assert (found["s0"], found["s1"]) == (("warm", "chief"), (good[1]["label"], "day"))
    assert MUTES.read(read_state(deployment.settings).models["default"][MUTES]).all == ()
    with pytest.raises(InputError, match="no model 'defualt'"):
        model("history", "defualt")


def test_a_rollback_keeps_or_withdraws_later_labels_and_an_import_can_be_exact(
    deployment, tmp_path
):
    model = commands(deployment.configure("budget = 0"))
    deployment.start_worker().ready()
    deployment.send("labels", starters(40), key=b"in order")
    first = deployment.model(labels=40)
    clean, before = standing(deployment), chances_as_stored(model, "default", tmp_path / "backup")
    model("rebuild", "default", "--method", "actiq", "--as", "chief")
    deployment.send("labels", wrong(readings(28, "w", 5)), key=b"in order")
    deployment.model(labels=68)
    [kept] = model("versions", "default")["versions"]
    assert (kept["number"], kept["cause"], kept["by"]) == (
        first["version"],
        "before rebuild",
        "chief",
    )
    with pytest.raises(InputError, match=f"it has {first['version']}"):
        model("rollback", "default", "--to", 999)

    assert model("rollback", "default")["learned"] == 28
    assert (deployment.model()["method"], len(standing(deployment))) == ("adaptive", 68)
    back = "rollback", "default", "--to", first["version"], "--labels", "withdraw"
    assert model(*back, "--as", "chief")["withdrawn"] == 28
    assert standing(deployment) == clean
    assert chances_as_stored(model, "default", tmp_path / "now") == pytest.approx(before, abs=1e-4)

    model("undo", "default", "--by", "chief", "--since", "1h")
    assert len(standing(deployment)) == 68
    assert model("import", tmp_path / "backup", "--replace")["not_in_file"] == 28
    assert model("import", tmp_path / "backup", "--exact")["withdrawn"] == 28
    assert model("rebuild", "default")["examples"] == 40
    assert standing(deployment) == clean


def test_a_rename_and_a_change_of_features_reach_ranges_events_and_questions(deployment, tmp_path):
    model = commands(deployment.configure('normal = ["cold"]\nhold = 1\nclear = 1\nbudget = 0.5'))
    deployment.start_worker().ready()
    deployment.send("labels", starters(40), key=b"in order")
    deployment.served(labels=40)
    start = time.time() - 100

    def send(seconds, temp):
        features = {"temp": temp, "rpm": 0.5, "flow": 1}
        rows = [{"source": "p", "timestamp": start + s, "features": features} for s in seconds]
        deployment.send("readings", rows, key=b"p")

    send(range(40), 0.95)
    opened = deployment.messages("events", 1)[0]
    deployment.send("labels", [{"source": "p", "from": start, "to": start + 9, "label": "hot"}])
    deployment.model(labels=41)
    with pytest.raises(InputError, match=r"'flwo' \(did you mean 'flow'\?\)"):
        model("rebuild", "default", "--add-feature", "flwo")
    with pytest.raises(InputError, match="'rmp'"):
        model("rebuild", "default", "--drop-feature", "rmp")

    changes = "--rename", "hot=overheated", "--drop-feature", "rpm"
    assert model("rebuild", "default", *changes)["skipped"] == {}
    assert deployment.model()["features"] == ["temp"]
    ranges = RANGE.all_in(read_state(deployment.settings).models["default"])
    assert {each.label for each in ranges.values()} == {"overheated"}
    model("examples", "default", "--output", tmp_path / "kept.csv")
    assert "rpm" not in (tmp_path / "kept.csv").read_text()
    eventually(lambda: "overheated" in predictions_of(deployment)[0][0]["probabilities"])

    send(range(40, 45), 0.95)
    send(range(45, 60), 0.05)
    events = eventually(
        lambda: len(e := [e for e in deployment.messages("events") if e["source"] == "p"]) > 1 and e
    )
    assert [(e["id"], e["kind"], e["label"]) for e in events] == [
        (opened["id"], "opened", "hot"),
        (opened["id"], "closed", "overheated"),
    ]

    model("rebuild", "default", "--add-feature", "flow")
    assert deployment.model()["features"] == ["temp", "flow"]
    deployment.send("labels", answers(deployment.messages("queries", 1)[:1]))
    deployment.model(labels=42)
    assert deployment.dead_letters() == []


def test_teaching_again_leaves_later_corrections_and_withdrawals(deployment, tmp_path):
    deployment.start_worker().ready()
    (file := tmp_path / "rows.csv").write_text("id,temp,label\na,1,cold\nb,2,cold\nc,9,hot\n")
    teach = "teach", file, "--config", deployment.config
    output_of(*teach)
    deployment.model(labels=3)
    deployment.send("labels", [{"id": "a", "label": "warm"}, {"id": "b", "label": None}])
    deployment.model(labels=5)
    assert "left 2 that were corrected or withdrawn since" in output_of(*teach)
    deployment.model(labels=6)
    assert standing(deployment) == {"a": ("warm", None), "c": ("hot", None)}
    output_of(*teach, "--overwrite")
    deployment.model(labels=9)
    assert [standing(deployment)[id][0] for id in "abc"] == ["cold", "cold", "hot"]
