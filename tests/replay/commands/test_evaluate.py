import base64
import csv
import re
from pathlib import Path

import numpy as np
import pytest

CONTRACT = "readings predictions features classes labels_used gmean_final gmean_mean gmean_at"
CONTRACT += " balanced_accuracy pmauc seconds"
AWKWARD = ["=1+1", "<script>alert(1)</script>", "_$\\frac$ 故障"]


@pytest.fixture
def pumps(tmp_path):
    """Three classes with awkward names, told apart by a temperature in the hundreds."""
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=430)
    rows = [(rng.normal(300 + 100 * each, 10), rng.normal(), AWKWARD[each]) for each in classes]
    with (path := tmp_path / "pumps.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("temp", "hum", "label"), *rows])
    return path


def test_json_has_the_contracts_fields_and_the_model_learns(command, pumps):
    result = command("evaluate", pumps, "--method", "actiq", "--budget", 0.2, "--json").json
    assert all(isinstance(result[name], int | float) for name in CONTRACT.split())
    assert [result[name] for name in CONTRACT.split()[:4]] == [400, 400, 2, 3]
    assert result["gmean_at"] == result["gmean_final"] > 0.8


def test_repeats_give_the_mean_of_the_seeds(command, pumps):
    run = ["evaluate", pumps, "--method", "actiq", "--report-at", 200, "--budget", 0.1, "--json"]
    singles = [command(*run, "--seed", seed).json["gmean_at"] for seed in (4, 5)]
    both = command(*run, "--seed", 4, "--repeats", 2).json
    assert singles[0] != singles[1]
    assert both["gmean_at"] == pytest.approx(np.mean(singles))
    assert both["deviations"]["gmean_at"] == pytest.approx(np.std(singles, ddof=1))


def test_delay_noise_drift_and_supervision_take_effect(command, pumps):
    def run(*flags):
        return command("evaluate", pumps, "--method", "actiq", "--json", *flags).json

    assert run("--label-delay", 400)["labels_used"] == 0
    supervised = run("--strategy", "supervised")
    assert supervised["labels_used"] == 400
    assert run("--strategy", "supervised", "--label-noise", 1)["gmean_final"] < 0.3
    assert run("--strategy", "supervised", "--drift-at", 390)["gmean_final"] == 1
    assert supervised["gmean_final"] < 1


def test_predictions_are_traced_to_their_rows_and_names_stay_text(command, pumps):
    result = command("evaluate", pumps, "--shuffle", "--predictions", "out.csv", "--json").json
    given = list(csv.DictReader(pumps.read_text("utf-8").splitlines()))
    rows = list(csv.DictReader(Path("out.csv").read_text("utf-8").splitlines()))
    assert len(rows) == 400
    assert all(row["label"].lstrip("'") == given[int(row["id"]) - 1]["label"] for row in rows)
    assert {row["label"] for row in rows} == {"'=1+1", *AWKWARD[1:]}
    assert sum(int(row["queried"]) for row in rows) == result["labels_used"]


def test_the_report_is_self_contained_and_names_stay_text(command, pumps):
    assert command("evaluate", pumps, "--method", "actiq", "--report", "out.html").code == 0
    page = Path("out.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    assert len(pictures) == page.count("src=") == 3
    assert AWKWARD[2] in base64.b64decode(pictures[1]).decode()


def test_a_misspelt_class_that_would_lift_the_gmean_is_named(command, pumps):
    with pumps.open("a") as file:
        file.write("300.5,0.5,nromal\n")
    assert "'nromal'" in command("evaluate", pumps, "--method", "actiq").err


def test_a_file_without_labels_is_run_but_not_scored(command, tmp_path):
    (path := tmp_path / "log.csv").write_text("temp,hum\n1.5,2.5\n1.7,2.25\n1.1,2.75\n")
    result = command("evaluate", path, "--json", "--report", "out.html").json
    assert (result["predictions"], result["labels_used"], result["gmean_final"]) == (3, 0, None)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--report-at", 401], "past the last reading, 400"),
        (["--drift-at", 400], "--drift-at"),
        (["--starters-per-class", 500], "no rows left"),
        (["--starters", "absent.csv"], "absent.csv"),
        (["--normal", "fine"], "'fine' is no class"),
        (["--method", "magic"], "unknown method"),
        (["--option", "depth=3"], "options.depth"),
        (["--label-noise", "nan"], "--label-noise"),
        (["--budget", 2], "budget"),
        (["--predictions", "pumps.csv"], "already uses"),
        (["--report", "nowhere/out.html"], "no folder"),
    ],
)
def test_a_mistake_is_one_line(command, pumps, flags, cause):
    assert cause in command("evaluate", pumps, *flags).refusal


def test_the_normal_class_is_spelt_as_any_label_may_be(command):
    Path("f.csv").write_text("x,label\n" + "0.5,0\n9.5,1\n" * 12)
    result = command("evaluate", "f.csv", "--method", "actiq", "--normal", "0.0", "--json").json
    assert "false_alarm_rate" in result


def test_a_misspelt_name_gets_the_nearest(command):
    assert "blobs-abrupt" in command("evaluate", "blob-abrupt").refusal


def test_compare_pairs_seeds_and_finds_the_better_method(command, pumps):
    Path("settings.toml").write_text('[models.tiny]\nmethod = "baseline"\noptions.encoder = [1]\n')
    bayes = "sklearn.naive_bayes:GaussianNB"
    run = [pumps, "--config", "settings.toml", "--shuffle", "--repeats", 3, "--json"]
    result = command("compare", *run, "--method", "tiny", "--method", bayes, "--report", "c.html")
    (difference,) = result.json["significance"]["differences"]
    assert (difference["better"], difference["significant"]) == (bayes, True)
    alone = command("evaluate", *run, "--method", bayes).json
    for measure in ("gmean_mean", "labels_used"):
        assert result.json["methods"][bayes][measure] == alone[measure]
    assert "least significant difference" in Path("c.html").read_text("utf-8")


def test_compare_prints_labels_beside_the_score(command, pumps):
    out = command("compare", pumps, "--method", "actiq", "--method", "baseline").out
    assert re.match(r"method +mean G-mean +labels used", out)
    assert "two different" in command("compare", pumps, "--method", "actiq").refusal
