import re
import subprocess
import sys

import pytest
from confluent_kafka import KafkaError, KafkaException
from typer.main import get_command

from siameseduo import __version__, cli
from siameseduo.errors import UnavailableError
from siameseduo.kafka.models import store as model_store
from siameseduo.worker.health.metrics import Metrics
from tests.cli.commands import output_of


def test_help_imports_nothing_heavy():
    program = (
        "import sys; from siameseduo.cli import build; build()\n"
        "print([m for m in ('numpy', 'pydantic', 'confluent_kafka') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_the_command_and_the_metrics_name_the_release(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["siameseduo", "--version"])
    with pytest.raises(SystemExit) as exited:
        cli.main()
    assert (exited.value.code, capsys.readouterr().out) == (0, f"siameseduo {__version__}\n")
    labels = {"version": __version__}
    assert Metrics().registry.get_sample_value("siameseduo_build_info", labels) == 1


def test_help_lists_every_command_with_an_operators_first_and_the_papers_last():
    listed = re.findall(r"(?m)^  ([a-z][a-z-]+)  ", output_of("--help"))
    assert sorted(listed) == sorted(get_command(cli.build()).commands)
    assert listed.index("worker") < listed.index("events") < listed.index("evaluate")
    assert listed[-1] == "reproduce"


GONE = KafkaException(KafkaError(KafkaError._TRANSPORT, "it went away"))


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        (["worker", "--brokr", "x"], None, "--brokr"),
        (["events", "review", "ID", "reel"], None, "'verdict': 'reel' is not one of"),
        (["model", "list"], GONE, "Kafka failed: it went away"),
        (["model", "list"], UnavailableError("no registry"), "no registry"),
    ],
)
def test_a_failure_is_one_line(arguments, error, cause, monkeypatch, capsys):
    def vanish(settings):
        raise error

    monkeypatch.setattr(model_store, "connect", vanish)
    monkeypatch.setattr(sys, "argv", ["siameseduo", *arguments])
    with pytest.raises(SystemExit) as exited:
        cli.main()
    (line,) = capsys.readouterr().err.splitlines()
    assert exited.value.code == 2
    assert cause in line
