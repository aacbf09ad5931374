import subprocess
import sys

import pytest
from confluent_kafka import KafkaError, KafkaException

from siameseduo import cli
from siameseduo.errors import UnavailableError
from siameseduo.kafka import models


def test_help_imports_nothing_heavy():
    program = (
        "import sys; from siameseduo.cli import build; build()\n"
        "print([m for m in ('numpy', 'pydantic', 'confluent_kafka') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


GONE = KafkaException(KafkaError(KafkaError._TRANSPORT, "it went away"))


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        (["worker", "--brokr", "x"], None, "--brokr"),
        (["model", "list"], GONE, "Kafka failed: it went away"),
        (["model", "list"], UnavailableError("no registry"), "no registry"),
    ],
)
def test_a_failure_is_one_line(arguments, error, cause, monkeypatch, capsys):
    def vanish(settings):
        raise error

    monkeypatch.setattr(models, "connect", vanish)
    monkeypatch.setattr(sys, "argv", ["siameseduo", *arguments])
    with pytest.raises(SystemExit) as exited:
        cli.main()
    (line,) = capsys.readouterr().err.splitlines()
    assert exited.value.code == 2
    assert cause in line
