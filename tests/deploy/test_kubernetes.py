"""A real Kubernetes API server takes the manifests and the chart. It has no node to run a pod."""

import json
import subprocess
from contextlib import ExitStack

import pytest
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.brokers.deployment import eventually
from tests.brokers.jars import free_ports
from tests.deploy.test_files import CHART, VALUES
from tests.deploy.tools import DEPLOY, tool

TOKEN = "only-for-this-test"


def server_commands(folder, client, peer, port):
    key = ec.generate_private_key(ec.SECP256R1())
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    (folder / "key.pem").write_bytes(key.private_bytes(*form, serialization.NoEncryption()))
    (folder / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
    clients, peers = (f"http://127.0.0.1:{each}" for each in (client, peer))
    etcd = {"data-dir": "etcd", "unsafe-no-fsync": "true", "initial-cluster": f"default={peers}"}
    etcd |= dict.fromkeys(("listen-client-urls", "advertise-client-urls"), clients)
    etcd |= dict.fromkeys(("listen-peer-urls", "initial-advertise-peer-urls"), peers)
    server = {
        "etcd-servers": clients,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": "certificates",
        "token-auth-file": "tokens.csv",
        "service-account-issuer": "https://127.0.0.1",
        "service-account-key-file": "key.pem",
        "service-account-signing-key-file": "key.pem",
        "service-cluster-ip-range": "10.0.0.0/24",
        "disable-admission-plugins": "ServiceAccount",  # no controller makes the default account
    }
    for name, flags in (("etcd", etcd), ("kube-apiserver", server)):
        yield [tool(name), *(f"--{flag}={value}" for flag, value in flags.items())]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs kubectl or helm against the server."""
    folder, ports = tmp_path_factory.mktemp("kubernetes"), free_ports(3)
    cluster = {"server": f"https://127.0.0.1:{ports[2]}"}
    cluster["certificate-authority"] = str(folder / "certificates/apiserver.crt")
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": TOKEN}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(yaml.safe_dump(config))

    def run(program, *arguments, input=None):
        command = [tool(program), f"--kubeconfig={folder / 'config'}", *arguments]
        home = {"HOME": str(folder)}
        return subprocess.run(command, input=input, capture_output=True, text=True, env=home)

    with ExitStack() as stack, (folder / "log").open("w") as log:
        for command in server_commands(folder, *ports):
            process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)

        def is_ready():
            assert process.poll() is None, (folder / "log").read_text()[-3000:]
            return run("kubectl", "get", "--raw=/readyz").returncode == 0

        eventually(is_ready, pause=0.5)
        yield run


def taken(done):
    """A warning, as of a field that is unknown or deprecated, counts as a refusal."""
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    ("namespace", "install"),
    [
        ("manifests", ["kubectl", "apply", "--validate=strict", "-k", DEPLOY / "kubernetes"]),
        ("chart", ["helm", "upgrade", "--install", "siameseduo", CHART, *VALUES]),
    ],
    ids=["kustomize", "helm"],
)
def test_it_installs_twice_and_its_pod_meets_the_restricted_standard(run, namespace, install):
    inside, strict = f"--namespace={namespace}", "pod-security.kubernetes.io/enforce=restricted"
    taken(run("kubectl", "create", "namespace", namespace))
    taken(run("kubectl", "label", "namespace", namespace, strict))
    for _ in range(2):
        taken(run(*install, inside))
    kinds = "deployment,service,poddisruptionbudget"
    found = json.loads(taken(run("kubectl", "get", kinds, "siameseduo", inside, "-ojson")))

    def create(spec):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "worker"}, "spec": spec}
        return run("kubectl", "create", "--dry-run=server", inside, "-f-", input=json.dumps(pod))

    spec = found["items"][0]["spec"]["template"]["spec"]
    taken(create(spec))
    assert "violates PodSecurity" in create(spec | {"securityContext": {}}).stderr
