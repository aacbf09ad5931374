"""Follows docs/work-orders.md, block by block, on real Kafka."""

import re
import runpy
import shlex
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

from siameseduo.errors import InputError
from tests.brokers.deployment import ROOT, eventually
from tests.cli.commands import json_of, output_of

BLOCKS = re.findall(r"```(\w+) ?(.*?)\n(.*?)```", (ROOT / "docs/work-orders.md").read_text(), re.S)
FLAGS = ["--timezone", "Europe/Oslo", "--config", "plant.toml"]


def run(line, deployment):
    """What it prints."""
    program, *arguments = shlex.split(line)
    if program == "python":
        with redirect_stdout(StringIO()) as printed:
            runpy.run_path(*arguments)
        return printed.getvalue()
    if arguments[0] != "worker":
        return output_of(*arguments)
    assert arguments[1] == "--config"
    deployment.configure(Path(arguments[2]).read_text()).start_worker().ready()
    deployment.served(labels=9)
    return ""


def standing(deployment):
    latest = {example["id"]: example for example in deployment.messages("examples")}
    return {(e["label"], e["labelled_by"]) for id, e in latest.items() if id.startswith("WO-104")}


def test_the_guide_leads_from_files_to_live_events(deployment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SIAMESEDUO_BROKER", deployment.broker)
    monkeypatch.setenv("SIAMESEDUO_NAME", deployment.name)
    printed = []
    for language, name, text in BLOCKS:
        if language == "sh":
            printed += [run(line, deployment) for line in text.splitlines()]
        elif language == "text":
            assert printed[-1] == text
        else:
            Path(name or text.split()[1]).write_text(text)
    assert re.search(r"faults caught +3 +1\b", printed[1])
    assert "sent 9 ranges" in printed[2]
    eventually(lambda: standing(deployment) == {("blocked strainer", "day shift")})

    later = Path("later.csv")
    later.write_text(later.read_text().replace("blocked strainer", "air leak"))
    assert json_of("teach", "--ranges", later, *FLAGS)["examples"] == 0
    eventually(lambda: standing(deployment) == {("air leak", "day shift")})
    output_of("teach", "--ranges", later, "--withdraw", "--by", "planner", *FLAGS)
    eventually(lambda: {label for label, _ in standing(deployment)} == {None})
    later.write_text(later.read_text().replace("2025", "2024"))
    with pytest.raises(InputError, match=r"later\.csv: line 2: .*expired"):
        output_of("teach", "--ranges", later, *FLAGS)

    trial = ["history.csv", "--ranges", "orders.csv", "--otherwise", "normal", *FLAGS]
    live = json_of("replay", *trial, "--model", "replayed", "--hold-out", "pump-3")
    assert (live["predictions"], live["faults"], live["held_out_faults_caught"]) == (4320, 3, 1)
    assert 1 <= live["labels_used"] <= 10
    assert deployment.dead_letters() == []
