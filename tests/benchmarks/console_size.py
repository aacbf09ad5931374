"""What a browser loads for a large fleet: `python -m tests.benchmarks.console_size`."""

import argparse
import itertools
import json
import shutil
import tempfile
import time
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

from siameseduo.kafka.cluster import clients
from siameseduo.limits import EVENTS_KEPT
from tests.brokers.deployment import Deployment, eventually
from tests.brokers.jars import JarBroker
from tests.integration.plant import starters

SETTINGS = (
    'detect = false\nnormal = ["cold"]\nhold = 2\nclear = 2\nnovelty_events = false\nbudget = 0'
)
PAGES = {"problems": ".rows li", "events": ".rows li", "sources": "tbody tr"}


def fill(deployment, sources, events):
    """Every source runs hot and recovers, as often as it takes."""
    models = [f"plant-{number}" for number in range(-(-events // EVENTS_KEPT))]
    for model in models:
        deployment.send("labels", starters(model=model), model)
    for model in models:
        deployment.model(model, labels=20)
    options = {"compression.type": "lz4", "linger.ms": 50, "queue.buffering.max.messages": 0}
    writer, start = clients.producer(deployment.settings, options), time.time() - 3600
    for step, number in itertools.product(range(12 * events // sources), range(sources)):
        features = {"temp": 0.9 if step % 12 < 6 else 0.1, "rpm": 0.5}
        reading = {"model": models[number % len(models)], "timestamp": start + step} | features
        writer.produce(deployment.topics.readings, json.dumps(reading), f"compressor-{number:05}")
    writer.flush()


def load(browser, url, rows, picture):
    """With an empty cache: the bytes and seconds until the list shows, and bytes a minute after."""
    page, finished = browser.new_context().new_page(), []
    page.on("requestfinished", lambda request: finished.append(request))

    def loaded():
        sizes = [request.sizes() for request in list(finished)]
        return sum(each["responseHeadersSize"] + each["responseBodySize"] for each in sizes)

    started = time.monotonic()
    page.goto(url)
    page.locator(rows).first.wait_for(timeout=300_000)
    seconds, first = time.monotonic() - started, loaded()
    page.wait_for_timeout(60_000)
    later = loaded() - first
    if picture:
        page.screenshot(path=picture)
    page.context.close()
    return first, seconds, later


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=10_000)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--pictures", type=Path, help="a folder for screenshots")
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        JarBroker(Path(folder), detached=True) as broker,
        sync_playwright() as playwright,
    ):
        broker.admin()
        with Deployment(broker.address, folder, SETTINGS) as deployment:
            url = deployment.start_worker().ready().url
            fill(deployment, given.sources, given.events)
            api = httpx.Client(base_url=f"{url}/api", timeout=300, trust_env=False)

            def past():
                reply = api.get("events").json()
                return reply["matching"] - reply["open"]

            eventually(lambda: past() >= given.events, 3600, pause=20)
            print(f"{api.get('sources').json()['matching']} sources, {past()} past events")
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for name, rows in PAGES.items():
                picture = given.pictures and given.pictures / f"{name}.png"
                first, seconds, later = load(browser, f"{url}/#page={name}", rows, picture)
                print(f"{name}: {first / 1e3:.0f} kB in {seconds:.1f} s", end=", ")
                print(f"then {later / 1e3:.0f} kB a minute")


if __name__ == "__main__":
    main()
