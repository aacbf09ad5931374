"""What can be checked of deploy/ without a container engine or a cluster."""

import json
import re
import runpy
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from siameseduo import __version__, cli
from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.settings import Settings, load_settings
from tests.deploy.tools import DEPLOY, ROOT, compose, output, tool

CHART, SETTINGS = DEPLOY / "helm/siameseduo", DEPLOY / "kubernetes/siameseduo.toml"
VALUES = ["--set", "image.repository=example/siameseduo", "--set-file", f"settings={SETTINGS}"]
SCALING = ["--set", "autoscaling.enabled=true,autoscaling.prometheus=http://prometheus:9090"]
KUSTOMIZE = ["kubectl", "kustomize", DEPLOY / "kubernetes"]
HELM = ["helm", "template", "plant", CHART, *VALUES]


def parsed(command, *arguments):
    """Raises for a flag that the command lacks."""
    return get_command(cli.build()).commands[command].make_context(command, list(arguments)).params


def test_compose_keeps_to_loopback_and_starts_workers_as_they_expect(monkeypatch):
    services = json.loads(output(*compose(), "config", "--format", "json"))["services"]
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    for service in services.values():
        for volume in service.get("volumes", ()):
            assert volume["type"] == "volume" or Path(volume["source"]).is_dir()

    for name, value in services["worker-1"]["environment"].items():
        monkeypatch.setenv(name, value)
    settings = load_settings(**parsed(*services["worker-1"]["command"]) | {"normal": None})
    assert settings.console.token is not None
    assert parsed(*services["replay"]["command"])["broker"] == settings.broker
    assert f"INNER://{settings.broker}" in str(services["kafka"]["environment"])

    (job,) = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    workers = [f"{n}:{s['ports'][0]['target']}" for n, s in services.items() if "worker" in n]
    assert job["static_configs"][0]["targets"] == workers


def objects(*command):
    return {each["kind"]: each for each in yaml.safe_load_all(output(*command)) if each}


@pytest.mark.parametrize("command", [KUSTOMIZE, HELM], ids=["kustomize", "helm"])
def test_workers_get_their_settings_and_secret(command, tmp_path):
    by_kind = objects(*command)
    template, settings = by_kind["Deployment"]["spec"]["template"], by_kind["ConfigMap"]
    (worker,), labels = template["spec"]["containers"], template["metadata"]["labels"]
    assert by_kind["Service"]["spec"]["selector"] == labels
    assert by_kind["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    assert by_kind["Deployment"]["spec"]["selector"]["matchLabels"] == labels
    port = worker["ports"][0]["containerPort"]
    assert f"SIAMESEDUO_WEB=0.0.0.0:{port}" in (DEPLOY / "Dockerfile").read_text()

    # Lay the volumes out under a folder, as the kubelet would under the root.
    mounts = {mount["name"]: mount["mountPath"] for mount in worker["volumeMounts"]}
    volumes = {volume["name"]: volume for volume in template["spec"]["volumes"]}
    assert volumes["settings"]["configMap"]["name"] == settings["metadata"]["name"]
    files = {"settings": settings["data"], "secrets": {"console-token": "t" * 32}}
    for volume, own in files.items():
        (folder := Path(f"{tmp_path}{mounts[volume]}")).mkdir(parents=True)
        for name, text in own.items():
            (folder / name).write_text(text.replace('"/etc/', f'"{tmp_path.as_posix()}/etc/'))
    config = Path(f"{tmp_path}{parsed(*worker['args'])['config']}")
    assert load_settings(config).console.token.get_secret_value() == "t" * 32


@pytest.mark.parametrize("file", [SETTINGS, DEPLOY / "telegraf/siameseduo.toml"])
def test_the_shipped_settings_watch_every_source(file):
    given = tomllib.loads(file.read_text())
    settings = Settings(**{name: value for name, value in given.items() if name != "console"})
    assert settings.for_model("default").checks_signals("pump-7")


def test_the_image_raises_events_as_it_compiles_the_checks():
    """Some kernels run only for a finding."""
    exercise = runpy.run_path(str(DEPLOY / "compile_kernels.py"))["exercise_checks"]
    assert {"anomaly", "limit"} <= exercise()


def test_the_chart_runs_the_worker_that_kustomize_does():
    for more in ([], SCALING):
        output("helm", "lint", "--strict", CHART, *VALUES, *more)
    pods = [objects(*each)["Deployment"]["spec"]["template"]["spec"] for each in (KUSTOMIZE, HELM)]
    plain, chart = (pod["containers"][0] for pod in pods)
    assert chart == plain | {"image": f"example/siameseduo:{__version__}"}
    assert plain["image"].endswith(f":{__version__}")
    assert pods[0]["securityContext"] == pods[1]["securityContext"]


def test_the_chart_scales_on_lag_if_asked():
    fixed, scaled = objects(*HELM), objects(*HELM, *SCALING, "--set", "replicas=3")
    assert (fixed["Deployment"]["spec"]["replicas"], "ScaledObject" in fixed) == (2, False)
    assert "replicas" not in scaled["Deployment"]["spec"]  # or each upgrade would undo the scaling
    scaling = scaled["ScaledObject"]["spec"]
    assert scaling["scaleTargetRef"]["name"] == scaled["Deployment"]["metadata"]["name"]
    assert (scaling["minReplicaCount"], scaling["maxReplicaCount"]) == (3, 4)
    assert scaling["triggers"][0]["metadata"]["threshold"] == "50000"


def test_the_chart_passes_any_settings_on_as_they_are_and_restarts_workers_for_them(tmp_path):
    text = ' # {{ .Values }} "\\ ü\r\n---\n[console]\n'
    (file := tmp_path / "odd.toml").write_bytes(text.encode())
    usual, odd = objects(*HELM), objects(*HELM, "--set-file", f"settings={file}")
    assert odd["ConfigMap"]["data"] == {"siameseduo.toml": text}
    assert usual["Deployment"]["spec"]["template"] != odd["Deployment"]["spec"]["template"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("replica=3", "replica"),
        ("image.repository=", "image.repository"),
        ("autoscaling.enabled=true", "autoscaling.prometheus"),
        ("autoscaling.enabled=true,replicas=9", "maxReplicas"),
    ],
)
def test_the_chart_names_a_mistake(values, cause):
    done = subprocess.run(
        [tool("helm"), *HELM[1:], "--set", values], capture_output=True, text=True
    )
    assert (done.returncode, cause in done.stderr) == (1, True)


def test_each_alert_has_a_test_that_passes_and_a_runbook_entry():
    folder = DEPLOY / "prometheus"
    output("promtool", "check", "config", folder / "prometheus.yml")
    output("promtool", "test", "rules", folder / "alerts.test.yml")
    alerts = set(re.findall(r"- alert: (\w+)", (folder / "alerts.yml").read_text()))
    cases = yaml.safe_load((folder / "alerts.test.yml").read_text())["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == alerts
    assert {check["alertname"] for check in checks if "exp_alerts" not in check} == alerts
    runbook = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"(?m)^### (Siameseduo\w+)", runbook)) == alerts


def test_the_worker_reads_what_telegraf_is_set_to_write():
    telegraf = tomllib.loads((DEPLOY / "telegraf/telegraf.conf").read_text())
    (kafka,), (mqtt,) = telegraf["outputs"]["kafka"], telegraf["inputs"]["mqtt_consumer"]
    assert (mqtt["json_string_fields"], mqtt["json_time_key"]) == (["*"], "timestamp")
    settings = load_settings(DEPLOY / "telegraf/siameseduo.toml")
    assert (settings.input.topics, settings.input.format) == (
        [kafka["topic"]],
        kafka["data_format"],
    )
    line = b'pumps,source=pump-7 temp=71.5,rpm=1200,mode="auto",door=false 1709985600000000000\n'
    record = Record(kafka["topic"], 0, 0, 0, b"pump-7", line, ())
    (reading,), _ = ReadingDecoder(settings.input).decode([record])
    assert (reading.model, reading.source, reading.time) == ("pumps", "pump-7", 1_709_985_600)
    assert FeatureReader(settings).read([reading]).matrix.tolist() == [[0, 5.45, 1200, 71.5]]
