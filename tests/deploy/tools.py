import shutil
import subprocess
from pathlib import Path

from tests.conftest import unavailable, works

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def tool(name):
    return shutil.which(name) or unavailable(f"this test needs {name} on PATH")


def compose():
    """The plug-in or the program. Version 1 has no `config --format`, and no `ls`."""
    for command in (["docker", "compose"], ["docker-compose"]):
        if works(*command, "version") and works(*command, "ls", "--help"):
            return command
    return unavailable(
        "the checks of deploy/ need Docker Compose 2: `docker compose` or `docker-compose`"
    )


def output(name, *arguments):
    done = subprocess.run([tool(name), *arguments], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
