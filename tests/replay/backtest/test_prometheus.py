"""Against a real Prometheus, which holds two weeks of history and scrapes one target."""

import json
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import numpy as np
import pytest

from siameseduo.past.prometheus import Prometheus
from siameseduo.times import DAY, format_time
from tests.brokers.deployment import eventually
from tests.brokers.jars import free_port
from tests.deploy.tools import tool
from tests.messages import telemetry
from tests.replay.hosts import HOUR, STEP, hosts, openings

FIRST = (int(time.time()) // DAY - 15) * DAY
FAULT = FIRST + 11 * DAY + 9 * HOUR
NODES, SAMPLES = '{job="node"}', 2 * 3 * 14 * DAY // STEP


@contextmanager
def serving(answer):
    """`answer` gives a request's status and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answer(self)
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def open_metrics():
    table = hosts(14, [FAULT], ("db:9100", "web:9100"), FIRST)
    table["requests_total"] = (STEP * table["cpu"]).groupby(table["host"]).cumsum().round()
    lines = [
        f'{metric}{{instance="{host}",job="node"}} {value} {at}\n'
        for metric in ("cpu", "memory", "requests_total")
        for at, host, value in zip(table["time"], table["host"], table[metric], strict=True)
    ]
    return "".join([*lines, *histogram()]) + "# EOF\n"


def histogram():
    """Three days of a service, of whose requests a tenth are slow for the hour from FAULT."""
    random, times = np.random.default_rng(0), np.arange(FAULT - 2 * DAY, FAULT + DAY, STEP)
    waits = random.lognormal(np.log(0.1), 0.4, (len(times), 2000))
    waits[(times >= FAULT) & (times < FAULT + HOUR), :200] *= 20
    for bound in ("0.1", "0.25", "1", "5", "+Inf"):
        for at, count in zip(times, (waits <= float(bound)).sum(1).cumsum(), strict=True):
            yield f'wait_bucket{{instance="api:80",job="api",le="{bound}"}} {count} {at}\n'


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """It refuses a query of more than 100 samples, which is under three hours of these."""
    promtool, prometheus = tool("promtool"), tool("prometheus")
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    (folder / "history.txt").write_text(open_metrics())
    loading = ["tsdb", "create-blocks-from", "--max-block-duration=500h", "openmetrics"]
    subprocess.run([promtool, *loading, "history.txt"], cwd=folder, check=True, capture_output=True)
    with serving(lambda _: (200, "# TYPE restarts counter\nrestarts 3\n")) as target:
        job = {
            "job_name": "app",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [target]}],
        }
        (folder / "settings.yml").write_text(json.dumps({"scrape_configs": [job]}))
        flags = [
            "--config.file=settings.yml",
            "--storage.tsdb.path=data",
            "--query.max-samples=100",
        ]
        flags += ["--storage.tsdb.retention.time=60d", f"--web.listen-address={address}"]

        def is_ready():
            with suppress(httpx.TransportError):
                return httpx.get(f"http://{address}/-/ready", trust_env=False).is_success

        with subprocess.Popen(
            [prometheus, *flags], cwd=folder, stderr=subprocess.DEVNULL
        ) as server:
            try:
                eventually(is_ready)
                yield f"http://{address}"
            finally:
                server.kill()


def test_it_finds_the_fault_in_two_weeks(command, url):
    flags = "--match", NODES, "--since", "16d", "--save", "kept", "--json"
    found = command("backtest", "--prometheus", url, *flags).json
    assert openings(found["events"]) == [("db:9100", "anomaly", "memory", FAULT)]
    assert (found["sources"], found["readings"], found["left_out"]) == (2, SAMPLES / 3, {})
    settings = Path("kept/siameseduo.toml").read_text()
    assert 'format = "prometheus"' in settings
    assert 'counters = ["requests_total"]' in settings


def test_it_finds_a_fault_that_only_a_histogram_s_percentiles_show(command, url):
    flags = "--match", '{job="api"}', "--since", "8d", "--json"
    found = command("backtest", "--prometheus", url, *flags).json
    assert openings(found["events"]) == [("api:80", "anomaly", "wait_p95", FAULT)]
    assert found["left_out"] == {}


def test_teach_warms_a_worker_up_from_it(command, url, deployment):
    settings = 'align = 300\ncounters = ["*_total"]\n[input]\nformat = "prometheus"'
    flags = "--match", NODES, "--since", format_time(FIRST + 12 * DAY), "--json"
    config = deployment.configure(settings).config
    assert command("teach", "--prometheus", url, *flags, "--config", config).json["warmed"] == 2
    for at in range(FIRST + 14 * DAY, FIRST + 14 * DAY + HOUR, STEP):
        deployment.send_pairs("readings", telemetry.prometheus("db:9100", at, {"memory": 70}))
    deployment.start_worker()
    opened = deployment.messages("events", 1)[:1]
    assert openings(opened) == [("db:9100", "anomaly", "memory", FIRST + 14 * DAY)]


@pytest.mark.parametrize("newest_first", [False, True])
def test_each_sample_comes_once_though_the_server_refuses_large_pages(url, newest_first):
    with closing(Prometheus(url, [NODES])) as server:
        pages = list(server.pages(FIRST, FIRST + 2 * DAY, newest_first))
    samples = [(str(labels), at) for page in pages for labels, own in page for at, _ in own]
    assert len(samples) == len(set(samples)) == SAMPLES / 7


def test_a_counter_is_known_by_its_metadata_whatever_its_name(command, url):
    flags = "--prometheus", url, "--match", "restarts", "--since", "1h", "--save", "kept"
    eventually(lambda: command("backtest", *flags).code == 0, pause=1)
    assert 'counters = ["restarts"]' in Path("kept/siameseduo.toml").read_text()


@pytest.mark.parametrize(
    ("path", "selector", "cause"),
    [
        ("", "rate(cpu[5m])", "--match takes a selector"),
        ("", "nothing", "no samples that fit"),
        ("/graph", "cpu", "not as Prometheus's API does"),
    ],
)
def test_a_mistake_is_named(command, url, path, selector, cause):
    assert cause in command("backtest", "--prometheus", url + path, "--match", selector).refusal


def test_a_token_is_sent_and_no_secret_is_shown(command, url):
    def guard(request):
        if request.headers["Authorization"] != "Bearer s3cret":
            return 401, ""
        reply = httpx.get(url + request.path, trust_env=False)
        return reply.status_code, reply.text

    Path("token").write_text("s3cret\n")
    with serving(guard) as address:
        flags = "--match", NODES, "--since", format_time(FIRST + 13.5 * DAY), "--json"
        refused = command("backtest", "--prometheus", f"http://me:wr0ng@{address}", *flags).refusal
        result = command(
            "backtest", "--prometheus", f"http://{address}", "--token-file", "token", *flags
        )
    assert "--token-file" in refused
    assert "wr0ng" not in refused
    assert result.json["sources"] == 2
    assert "s3cret" not in result.out + result.err + Path("backtest.html").read_text()
