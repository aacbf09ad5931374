"""A real Prometheus scrapes a real worker."""

import json
import re
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import yaml

from siameseduo.worker.health.metrics import NAMED_MODELS, OTHER_MODELS, Metrics
from tests.brokers.deployment import eventually
from tests.brokers.jars import free_port
from tests.console.pumps import Pumps
from tests.console.site import running_site
from tests.deploy.tools import DEPLOY, ROOT, tool

JOB = "kubernetes-pods"  # as Prometheus's chart calls it
_VARIABLES = {"$job": JOB, "$model": ".*", "$__rate_interval": "10m"}
_NEEDS_A_ROUTE = {"siameseduo_route_failing", 'siameseduo_notifications_total{outcome="refused"}'}


@contextmanager
def prometheus(url, folder):
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    targets = [{"targets": [url.removeprefix("http://")]}]
    config["scrape_configs"] = [{"job_name": JOB, "static_configs": targets}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command = [tool("prometheus"), *flags, f"--web.listen-address={address}"]

    def query(expression):
        with suppress(httpx.TransportError):  # still starting
            response = client.get(f"http://{address}/api/v1/query", params={"query": expression})
            if response.status_code != 503:
                found = response.raise_for_status().json()["data"]["result"]
                return [value for each in found if (value := float(each["value"][1])) == value]
        return []

    def rules():
        response = client.get(f"http://{address}/api/v1/rules").raise_for_status()
        return [rule for group in response.json()["data"]["groups"] for rule in group["rules"]]

    with subprocess.Popen(command, cwd=folder) as server, httpx.Client(trust_env=False) as client:
        try:
            yield query, rules
        finally:
            server.kill()


def test_it_answers_every_query_of_the_dashboard_and_evaluates_every_alert(kafka, tmp_path):
    dashboard = (DEPLOY / "grafana/dashboards/siameseduo.json").read_text()
    for name, value in _VARIABLES.items():
        dashboard = dashboard.replace(name, value)
    unanswered = [t["expr"] for panel in json.loads(dashboard)["panels"] for t in panel["targets"]]

    with (
        running_site(kafka, tmp_path) as site,
        prometheus(site.urls[0], tmp_path) as (query, rules),
    ):
        site.model("pumps")
        pumps, sent = Pumps(seed=1), [site.totals("pumps").readings]

        def all_answered():
            """The plant runs meanwhile: rates need change, and the accuracy needs audits."""
            new = [
                pumps.reading(f"m{n}", "pump-7", time.time(), "cavitation")
                for n in range(sent[0], sent[0] + 50)
            ]
            sent[0] += len(new)
            site.deployment.send("readings", new, key="pump-7")
            eventually(lambda: site.totals("pumps").readings == sent[0])
            answers = [
                {"id": id, "model": "pumps", "label": "cavitation"} for id in site.open("pumps")
            ]
            site.deployment.send("labels", answers)
            unanswered[:] = [expression for expression in unanswered if not query(expression)]
            print(unanswered)
            return not unanswered

        eventually(all_answered, timeout=180, pause=0.5)
        eventually(lambda: query("sum(siameseduo_readings_total)") == sent)
        served = set(
            re.findall(r"(?m)^# TYPE (\w+)", site.deployment.workers[0].get("/metrics")[1])
        )

        def raised():
            return {rule["name"] for rule in rules() if rule["state"] != "inactive"}

        alerts = (DEPLOY / "prometheus/alerts.yml").read_text()
        health = {rule["name"]: rule["health"] for rule in rules()}
        assert health == dict.fromkeys(re.findall(r"- alert: (\w+)", alerts), "ok")
        # A label that the worker never sets would make a rule silent for good.
        selectors = set(re.findall(r"\b(?:up|siameseduo_\w+)(?:\{[^{}]*\})?", alerts))
        assert {each for each in selectors if not query(each)} == _NEEDS_A_ROUTE
        values = yaml.safe_load((DEPLOY / "helm/siameseduo/values.yaml").read_text())
        assert len(query(values["autoscaling"]["query"])) == 1
        assert raised().isdisjoint({"SiameseduoNoWorker", "SiameseduoWorkerUnready"})
        site.deployment.send("readings", [b"not a reading"])
        eventually(lambda: "SiameseduoDeadLetters" in raised())
        site.deployment.close()
        eventually(lambda: raised() >= {"SiameseduoNoWorker", "SiameseduoWorkerUnready"})

    assert set(re.findall(r"siameseduo_\w+", alerts)) <= served
    manual = (ROOT / "docs/operations.md").read_text()
    names = [name.removeprefix("siameseduo_") for name in served if "_process_" not in name]
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_however_many_models_there_are_their_series_are_bounded():
    metrics = Metrics()
    series = [metrics.series(f"model {number}") for number in range(5 * NAMED_MODELS)]
    assert len(set(series)) == NAMED_MODELS + 1
    assert (metrics.series("model 0"), series[-1]) == ("model 0", OTHER_MODELS)
