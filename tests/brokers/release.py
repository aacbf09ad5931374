"""The release of format 1, from the project's history, to run beside this one."""

import io
import os
import subprocess
import sys
import tarfile
from functools import cache

import pooch

from tests.brokers.deployment import ROOT

COMMIT = "9ac163c"
_FOLDERS = ("app", "replay")


def is_at_hand():
    """A shallow clone or a source archive lacks it."""
    asked = subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True)
    return asked.returncode == 0


@cache
def environment():
    """The variables with which this Python runs it. Its compiled kernels are kept."""
    folder = pooch.os_cache("siameseduo") / COMMIT
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", COMMIT, *_FOLDERS], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder)
    variables = {"PYTHONPATH": os.pathsep.join(str(folder / name) for name in _FOLDERS)}
    where = [sys.executable, "-c", "import siameseduo; print(siameseduo.__file__)"]
    assert subprocess.check_output(where, env=variables, text=True).startswith(str(folder))
    return variables
