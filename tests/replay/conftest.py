import json
import sys
from dataclasses import dataclass

import pytest

from siameseduo.cli import main


@pytest.fixture(autouse=True)
def no_downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("SIAMESEDUO_OFFLINE", "1")
    monkeypatch.setenv("SIAMESEDUO_CACHE_DIR", str(tmp_path / "cache"))


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        assert (self.code, self.out) == (2, "")
        (line,) = [line for line in self.err.splitlines() if line.startswith("siameseduo:")]
        return line


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `siameseduo` in this process, in an empty folder."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["siameseduo", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code or 0, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return run
