"""A real Alertmanager on loopback."""

import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.brokers.deployment import eventually
from tests.brokers.jars import free_port
from tests.deploy.tools import tool

NOBODY = "route: {receiver: none}\nreceivers: [{name: none}]"


@contextmanager
def running_alertmanager(folder, config=NOBODY, port=None):
    folder.mkdir(exist_ok=True)
    (folder / "alertmanager.yml").write_text(config)
    address = f"127.0.0.1:{port or free_port()}"
    flags = ["--config.file=alertmanager.yml", "--storage.path=.", "--cluster.listen-address="]
    command = [tool("prometheus-alertmanager"), *flags, f"--web.listen-address={address}"]

    def is_ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}/-/ready", trust_env=False).is_success

    with subprocess.Popen(command, cwd=folder) as server:
        try:
            eventually(is_ready)
            yield f"http://{address}"
        finally:
            server.kill()


def firing(url):
    return httpx.get(f"{url}/api/v2/alerts", trust_env=False).json()
