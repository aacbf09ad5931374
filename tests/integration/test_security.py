"""TLS, SASL and ACLs against a real broker, with both Kafka clients."""

import asyncio
import json
import re
from contextlib import closing
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaConsumer
from confluent_kafka import admin as kafka_admin

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster import clients
from siameseduo.settings import load_settings
from siameseduo.worker.preflight import findings
from tests.brokers.deployment import ROOT, Deployment, eventually
from tests.brokers.secured import KEY_PASSWORD, PASSWORD, USER, secured_broker, token_server
from tests.faults.proxy import Proxy
from tests.integration.plant import readings, starters

MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")


@pytest.fixture(scope="module")
def cluster(own_kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    broker, addresses = secured_broker(folder)
    with broker, token_server() as token_url:
        admin = broker.admin()
        for mechanism in ("SCRAM_SHA_256", "SCRAM_SHA_512"):
            kind = kafka_admin.ScramCredentialInfo(kafka_admin.ScramMechanism[mechanism], 4096)
            login = kafka_admin.UserScramCredentialUpsertion(USER, kind, PASSWORD.encode())
            admin.alter_user_scram_credentials([login])[USER].result()
        (folder / "password").write_text(PASSWORD + "\r\n")
        (folder / "key-password").write_text(KEY_PASSWORD + "\n")
        tls = {"ca_file": folder / "ca.pem"}
        mutual = {"cert_file": folder / "client.pem", "key_file": folder / "client.key"}
        login = tls | {"username": USER, "password_file": folder / "password"}
        ways = {
            "TLS": (addresses["TLS"], tls),
            "mutual": (
                addresses["MUTUAL"],
                tls | mutual | {"key_password_file": folder / "key-password"},
            ),
        } | {name: (addresses["SASL"], login | {"mechanism": name}) for name in MECHANISMS}
        ways["OAUTHBEARER"][1]["token_url"] = token_url
        cluster = SimpleNamespace(address=broker.address, admin=admin, ways=ways)
        cluster.clear_port = int(addresses["CLEAR"].rpartition(":")[2])
        eventually(lambda: findings(settings_for(cluster, "SCRAM-SHA-512"))[0].level == "ok")
        yield cluster


def settings_for(cluster, way, config=None, **changes):
    address, security = cluster.ways[way]
    return load_settings(config, broker=address, security=security | changes)


def start_worker(cluster, deployment, way):
    address, security = cluster.ways[way]
    variables = {f"SIAMESEDUO_SECURITY__{k.upper()}": str(v) for k, v in security.items()}
    if variables.pop("SIAMESEDUO_SECURITY__PASSWORD_FILE", None):
        variables["SIAMESEDUO_SECURITY__PASSWORD"] = PASSWORD
    variables["SIAMESEDUO_LOG_LEVEL"] = "debug"
    return deployment.start_worker("--broker", address, environment=variables)


def grant_documented_rights(cluster, deployment, but=()):
    """Exactly those in the table of docs/clusters.md."""
    page = (ROOT / "docs/clusters.md").read_text()
    rules = []
    for kind, names, rights in re.findall(
        r"^\| (topic|group|transactional id) \|(.+?)\|(.+?)\|", page, re.M
    ):
        for name in re.findall("`siameseduo(.*?)`", names):
            pattern = "PREFIXED" if name.endswith("*") else "LITERAL"
            rules += [
                kafka_admin.AclBinding(
                    kind.replace(" ", "_").upper(),
                    deployment.name + name.rstrip("*"),
                    pattern,
                    f"User:{USER}",
                    "*",
                    re.sub("(?<=[a-z])(?=C)", "_", right).upper(),
                    "ALLOW",
                )
                for right in re.findall(r"\w+", rights)
                if (kind, name, right) not in but
            ]
    assert len(rules) > 10
    for future in cluster.admin.create_acls(rules).values():
        future.result()


@pytest.mark.parametrize("way", ["TLS", "mutual", *MECHANISMS])
def test_one_setting_serves_both_clients(cluster, way):
    settings = settings_for(cluster, way)

    async def port_for_aiokafka():
        options = settings.security.for_aiokafka()
        async with AIOKafkaConsumer(bootstrap_servers=settings.broker, **options) as consumer:
            await consumer.topics()
            return [broker.port for broker in consumer._client.cluster.brokers()]

    port = int(settings.broker.rpartition(":")[2])
    brokers = clients.connect(settings).list_topics(timeout=30).brokers
    assert (
        [broker.port for broker in brokers.values()] == asyncio.run(port_for_aiokafka()) == [port]
    )


@pytest.mark.parametrize(
    ("way", "changes", "cause"),
    [
        ("SCRAM-SHA-256", {"password_file": None, "password": "s3cret-wrong"}, "authentication"),
        ("TLS", {"ca_file": None, "tls": True}, "certificate verify failed"),
    ],
)
def test_a_wrong_login_or_certificate_is_named(cluster, way, changes, cause):
    with pytest.raises(BrokerError, match=cause) as caught:
        clients.connect(settings_for(cluster, way, **changes))
    assert "s3cret" not in str(caught.value)


def test_the_documented_rights_are_enough_and_no_secret_is_logged(cluster, tmp_path):
    toml = 'create_topics = false\nmethod = "actiq"\nbudget = 0.2'
    with Deployment(cluster.address, tmp_path, toml).create_topics() as deployment:
        grant_documented_rights(cluster, deployment)
        settings = settings_for(cluster, "mutual", deployment.config)
        eventually(lambda: {finding.level for finding in findings(settings)} == {"ok"})
        ways = ("TLS", "mutual", "SCRAM-SHA-512", "OAUTHBEARER")
        workers = [start_worker(cluster, deployment, way) for way in ways]
        eventually(lambda: all("assigned 4 partitions" in w.log for w in workers if w.url))

        for partition in range(4):  # so that every worker reads, learns and writes
            labels = [one for model in "acdf" for one in starters(4, model=model)]
            labels = [label | {"id": f"{partition}-{label['id']}"} for label in labels]
            deployment.send("labels", [*labels, b"?"], partition=partition)
            deployment.send(
                "readings", readings(20, f"{partition}-", model="a"), partition=partition
            )
        assert all(deployment.model(name, labels=16) for name in "acdf")
        assert len({p["id"] for p in deployment.messages("predictions", 80)}) == 80
        assert deployment.messages("queries", 1)
        assert deployment.dead_letters(4)
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            assert worker.process.wait(60) == 0, worker.log
            assert "s3cret" not in worker.log


def test_check_names_each_right_that_is_lacking(cluster, tmp_path):
    lacking = [
        ("topic", ".state", "Write"),
        ("topic", ".journal", "Delete"),
        ("group", "", "Read"),
        ("transactional id", ".*", "Write"),
    ]
    with Deployment(cluster.address, tmp_path, "create_topics = false") as deployment:
        missing = json.loads((result := deployment.run("check", "--json")).stdout)
        assert (result.returncode, missing["ok"]) == (2, False)
        assert "topics create" in result.stderr

        grant_documented_rights(cluster, deployment.create_topics(), but=lacking)
        settings = settings_for(cluster, "PLAIN", deployment.config)

        def trouble():
            return [f"{f.level} {f.text}" for f in findings(settings) if f.level != "ok"]

        journal, state, group, ids = eventually(lambda: len(found := trouble()) == 4 and found)
        assert journal.startswith(f"warning no right to DELETE on {deployment.topics.journal}")
        assert state == f"failed no right to WRITE topic {deployment.topics.state}"
        assert re.match("failed.* consumer group", group)
        assert ids.startswith("failed transactional ids")

        grant_documented_rights(cluster, deployment, but=lacking[1:])
        eventually(lambda: len(trouble()) == 3)
        worker = start_worker(cluster, deployment, "PLAIN")
        assert worker.process.wait(90) == 2
        assert "GroupAuthorizationFailed" in worker.log.splitlines()[-1]


def test_check_says_what_notifications_need_beyond_the_released_rights(cluster, tmp_path):
    def about_routes():
        found = findings(settings_for(cluster, "PLAIN", deployment.config))
        return [f"{f.level} {f.text}" for f in found if f.level != "ok" or "route" in f.text]

    with Deployment(cluster.address, tmp_path, "create_topics = false") as deployment:
        grant_documented_rights(cluster, deployment.create_topics())
        (advice,) = eventually(lambda: len(found := about_routes()) == 1 and found)
        assert re.fullmatch(r"ok .* need READ on topic \S+events and .*\.notify\.\*", advice)
        deployment.configure('[notify.routes.chat]\nto = "webhook"\nurl = "http://127.0.0.1:1"')
        topic, group = about_routes()
        assert topic.startswith(f"failed no right to READ topic {deployment.topics.events}")
        assert re.match(r"failed .*\.notify\.chat", group)


def test_both_clients_send_the_oauth_extensions_with_their_token(cluster):
    extensions, sent = {"logicalCluster": "lkc-1", "identityPoolId": "pool-A"}, bytearray()
    security = cluster.ways["OAUTHBEARER"][1] | {"ca_file": None, "extensions": extensions}

    async def connect_aiokafka():
        options = settings.security.for_aiokafka()
        async with AIOKafkaConsumer(bootstrap_servers=settings.broker, **options) as consumer:
            await consumer.topics()

    with closing(Proxy(cluster.clear_port, sent.extend)) as proxy:
        settings = load_settings(broker=f"127.0.0.1:{proxy.port}", security=security)
        for connect in (lambda: asyncio.run(connect_aiokafka()), lambda: clients.connect(settings)):
            sent.clear()
            connect()
            assert b"\1logicalCluster=lkc-1\1identityPoolId=pool-A\1\1" in sent


def test_check_fails_where_a_worker_may_not_create_its_topics(cluster, tmp_path):
    settings = settings_for(cluster, "PLAIN", Deployment(cluster.address, tmp_path).config)
    failed = [finding.text for finding in findings(settings) if finding.level == "failed"]
    assert sum(text.startswith("cannot create topic") for text in failed) == 11
