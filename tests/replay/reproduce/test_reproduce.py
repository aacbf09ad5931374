import csv
from pathlib import Path

import numpy as np
import pytest

from siameseduo_replay.reproduce import claims_2020, tables
from siameseduo_replay.reproduce.plan import EXPERIMENTS, Setup, planned
from siameseduo_replay.reproduce.report import write_report
from siameseduo_replay.reproduce.store import Result, ResultStore

SMALL = ["reproduce", "2020", "--data", "sea4-drift", "--method", "actiq", "--json"]


def made_up(curve, origin="file"):
    summary = {"readings": 50 * len(curve), "labels_used": 9, "pmauc": 0.5, "seconds": 1}
    summary |= {"gmean_final": float(curve[-1]), "gmean_mean": float(np.mean(curve))}
    return Result(origin, 0.01, summary, list(map(float, curve)))


def results_in(folder):
    return list(csv.DictReader(Path(folder, "results.csv").read_text().splitlines()))


def test_it_resumes_and_runs_again_what_was_cut_short(command):
    assert command(*SMALL, "--repeats", 2, "--jobs", 1).json["runs"] == 2
    before = [row["gmean_mean"] for row in results_in("reproduction")]
    first = min(Path("reproduction/runs").rglob("*.json"))
    first.write_bytes(first.read_bytes()[:50])
    assert command(*SMALL, "--repeats", 3, "--jobs", 1).json["runs"] == 2
    assert [row["gmean_mean"] for row in results_in("reproduction")][:2] == before
    assert command(*SMALL, "--repeats", 3).json["runs"] == 0


def test_several_processes_give_what_evaluate_gives(command):
    assert command(*SMALL, "--repeats", 2, "--jobs", 2).json["runs"] == 2
    flags = ["--method", "actiq", "--budget", 0.05, "--seed", 1, "--json"]
    alone = command("evaluate", "sea4-drift", *flags).json
    assert float(results_in("reproduction")[1]["gmean_mean"]) == alone["gmean_mean"]


def test_data_that_cannot_be_had_is_marked_not_run(command):
    run = ["reproduce", "real", "memory", "--data", "emg", "--data", "digits", "--json"]
    result = command(*run, "--method", "siameseduo", "--repeats", 1, "--jobs", 1).json
    assert (result["runs"], list(result["not_run"])) == (2, ["emg"])
    page = Path(result["report"]).read_text("utf-8")
    assert "Kaggle login" in page
    assert "not run<small>paper 0.592 (0.006)" in page
    assert "principal components" in page


def test_unknown_names_are_refused(command):
    assert "table7" in command("reproduce", "table-7").refusal
    assert "no run" in command("reproduce", "table7", "--data", "emg").refusal


def test_the_plan_shares_runs_and_quick_is_a_part_of_it():
    full, quick = planned(), planned(quick=True)
    assert sum(run == (Setup("sea-abrupt", "siameseduo"), 0) for run in full) == 1
    assert all(run in full for run in quick)
    assert len(planned(["table7"])) == 3 * 5 * 10


@pytest.mark.parametrize(
    ("method", "score", "agrees"),
    [("siameseduo", 0.55, True), ("siameseduo", 0.53, False), ("actiq", 0.11, False)],
)
def test_a_cell_agrees_within_a_tenth_or_two_deviations(tmp_path, method, score, agrees):
    store = ResultStore(tmp_path)
    store.put(Setup("sea-abrupt", method), 0, made_up([1] * 199 + [score] + [1] * 160))
    assert tables.TABLE_7.gap(store, "sea-abrupt", method)[1] == agrees


@pytest.mark.parametrize(("learned_at", "verdict"), [(50, "held"), (49, "not held")])
def test_a_claim_of_2020_can_hold_or_not(tmp_path, learned_at, verdict):
    store, sooner = ResultStore(tmp_path), claims_2020.CLAIMS[2]
    assert claims_2020.verdict(store, sooner, "sea4").text == "not run"
    for setup, step in zip(sooner.setups("sea4"), (10, learned_at), strict=True):
        store.put(setup, 0, made_up([0] * step + [0.9] * (100 - step)))
    assert claims_2020.verdict(store, sooner, "sea4").verdict == verdict


def test_every_experiment_has_its_place_in_the_report(tmp_path):
    store, rng = ResultStore(tmp_path), np.random.default_rng(0)
    for setup, seed in planned(EXPERIMENTS.keys() - {"memory"}, repeats=2):
        store.put(setup, seed, made_up(rng.random(360)))
    page = write_report(tmp_path, store, {})["report"].read_text("utf-8")
    assert page.lower().count("not run") == 1  # the memory
    assert page.count("<img") == 7
    assert "sea-abrupt" in (tmp_path / "table7.svg").read_text("utf-8")
    assert "differs by" in page
