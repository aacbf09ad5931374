"""Against a real worker process, on the embedded broker."""

import csv
from contextlib import closing

import numpy as np
import pytest

from siameseduo.settings import load_settings
from siameseduo.settings.model import ModelSettings
from siameseduo_replay.demos.processes import WorkerProcess, embedded_broker

SETTINGS = """
method = "actiq"
budget = 0.1

[models.windowed]
method = "sklearn.naive_bayes:GaussianNB"
window = { size = 10, summaries = ["std"] }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("replay"), np.random.default_rng(0)
    (folder / "settings.toml").write_text(SETTINGS)
    levels = [(rng.normal(9000 + 100 * k, 10), k) for k in rng.integers(2, size=220)]
    # Only the spread over several readings tells these classes apart.
    shaking = [(rng.normal(0, 1 + 9 * k), k) for k in np.repeat([0, 1] * 4, 100)]
    for name, rows in (("levels", levels), ("shaking", shaking)):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([(name, "label"), *rows])
    return folder


@pytest.fixture(scope="module")
def broker(folder):
    with embedded_broker() as address:
        settings = load_settings(broker=address, web="127.0.0.1:0")
        with closing(
            WorkerProcess(settings, folder / "settings.toml", "-", ModelSettings())
        ) as worker:
            worker.url()
            yield address


@pytest.fixture
def replay(command, folder, broker):
    def run(file, model, *flags):
        return command("replay", folder / file, "--broker", broker, "--model", model, *flags)

    return run


def test_it_scores_as_offline_and_scales_for_the_workers_method(replay, command, folder):
    offline = command(
        "evaluate", folder / "levels.csv", "--config", folder / "settings.toml", "--json"
    )
    # Told of a method that takes raw features, it finds that the worker's needs them scaled.
    live = replay("levels.csv", "paced", "--method", "adaptive", "--json")
    assert live.json.keys() == offline.json.keys()
    assert live.json["predictions"] == live.json["readings"] == 200
    assert live.json["labels_used"] == pytest.approx(offline.json["labels_used"], abs=5)
    assert live.json["gmean_final"] == pytest.approx(offline.json["gmean_final"], abs=0.1)
    assert live.json["gmean_final"] > 0.8
    assert "G-mean" in live.err


def test_a_fixed_rate_and_a_second_replay_into_one_model(replay):
    for _ in range(2):
        result = replay("levels.csv", "twice", "--rate", 400, "--json").json
        assert result["predictions"] == 200
        assert result["labels_used"] > 0
        assert result["seconds"] >= 0.49
    assert "refused a message" in replay("shaking.csv", "twice").refusal


def test_windows_and_a_plug_in_work_in_the_worker_as_offline(replay, command, folder):
    flags = ["--config", folder / "settings.toml", "--starters-per-class", 4, "--json"]
    live = replay("shaking.csv", "windowed", "--rate", 2000, *flags).json
    offline = command("evaluate", folder / "shaking.csv", "--model", "windowed", *flags).json
    for result in (live, offline):
        assert (result["readings"], result["predictions"]) == (800, 80)
        assert result["balanced_accuracy"] > 0.9


def test_with_no_worker_it_says_so(replay):
    result = replay("levels.csv", "default", "--name", "nobody", "--timeout", 0.3)
    assert "20 messages on nobody.labels" in result.refusal
