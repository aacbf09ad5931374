import shutil
import subprocess
from pathlib import Path

from tests.conftest import unavailable

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def tool(name):
    return shutil.which(name) or unavailable(f"the checks of deploy/ need {name} on PATH")


def output(name, *arguments):
    done = subprocess.run([tool(name), *arguments], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
