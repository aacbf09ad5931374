"""The default install has no extras: it works without them, and says how to get each."""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from siameseduo.extras import EXTRAS

ROOT = Path(__file__).parents[1]
WITHOUT_EXTRAS = f"""
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in {list(EXTRAS)}:
            raise ModuleNotFoundError(f"No module named {{name!r}}", name=name)
sys.meta_path.insert(0, Absent())
"""


def run_without_extras(program, *arguments, cwd=None):
    command = [sys.executable, "-c", WITHOUT_EXTRAS + program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


def test_each_optional_module_comes_with_the_extra_that_is_named_and_not_without():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    distributions = packages_distributions()
    for module, extra in EXTRAS.items():
        name = distributions[module][0]
        assert name in [Requirement(each).name for each in project["optional-dependencies"][extra]]
        assert name not in [Requirement(each).name for each in project["dependencies"]]


def test_the_app_and_the_demos_import_no_extra():
    done = run_without_extras("""
import importlib, pkgutil, siameseduo, siameseduo_replay
for package in (siameseduo, siameseduo_replay):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        is_needed = package is siameseduo or "demo" in module.name
        if is_needed and not module.name.endswith(("__main__", "engines.reference")):
            importlib.import_module(module.name)
""")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("evaluate sea-abrupt --engine torch", "torch"),
        ("evaluate sea-abrupt --method river.naive_bayes:GaussianNB", "river"),
        ("evaluate sea-abrupt --report sea.html", "plots"),
        ("reproduce --quick", "papers"),
    ],
)
def test_a_missing_extra_is_named_in_one_line(arguments, extra, tmp_path):
    main = "from siameseduo.cli import main; main()"
    done = run_without_extras(main, *arguments.split(), cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert f"siameseduo-stream[{extra}]" in line


def test_a_device_needs_torch_too():
    done = run_without_extras("from siameseduo import *; ActiveLearner(device='cuda')")
    assert "InputError: this needs torch" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("command", "chosen"),
    [
        ("siameseduo demo fleet", "--no-dev --extra papers --extra river "),
        ("siameseduo evaluate sea-abrupt --engine torch", "--no-dev --extra all "),
        ("siameseduo worker --device=cuda", "--no-dev --extra all "),
        ("--extra torch siameseduo worker", "--no-dev --extra papers --extra river "),
        ("pytest -k siameseduo", ""),
    ],
)
def test_run_installs_torch_only_when_it_is_wanted(command, chosen, tmp_path):
    (uv := tmp_path / "uv").write_text('#!/bin/sh\necho "$@"\n')
    uv.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    said = subprocess.check_output([ROOT / "run", *command.split()], env=environment, text=True)
    assert said.endswith(f"--frozen {chosen}{command}\n")


def test_the_lock_has_only_public_addresses():
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    files = [file for each in packages for file in [*each.get("wheels", ()), each.get("sdist")]]
    hosts = {file["url"].split("/")[2] for file in files if file}
    assert hosts == {"files.pythonhosted.org"}
