"""On a fresh machine a missing tool is a skip that names it. In CI it is a failure."""

import os
import subprocess
import sys

import pytest

from tests.brokers.deployment import ROOT

FILES = "tests/deploy/test_files.py"
NEEDS = {
    f"{FILES}::test_compose_keeps_to_loopback_and_starts_workers_as_they_expect": "Compose 2",
    f"{FILES}::test_workers_get_their_settings_and_secret[kustomize]": "kubectl",
    f"{FILES}::test_the_chart_scales_on_lag_if_asked": "helm",
    f"{FILES}::test_each_alert_has_a_test_that_passes_and_a_runbook_entry": "promtool",
    "tests/kafka/test_lease.py": "no java",
}


@pytest.mark.parametrize(("ci", "exit_code"), [("", 0), ("1", 1)])
def test_with_only_a_docker_client_that_has_no_compose(tmp_path, ci, exit_code):
    (docker := tmp_path / "docker").write_text('#!/bin/sh\n[ "$1" = info ]\n')
    docker.chmod(0o755)
    environment = os.environ | {"PATH": str(tmp_path), "CI": ci, "TEST_BROKER": ""}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *NEEDS]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == exit_code, done.stdout
    assert [name for name in NEEDS.values() if name not in done.stdout] == []
    assert ("skipped" in done.stdout.splitlines()[-1]) == (not ci)
