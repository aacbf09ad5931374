"""An owner's thread, with a lease that is kept in memory."""

import threading
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from confluent_kafka import KafkaError, KafkaException
from msgspec import structs

from siameseduo.kafka.cluster.clients import connect
from siameseduo.kafka.cluster.topics import Trimmer
from siameseduo.learning.papers.method import PaperTrainer
from siameseduo.settings import load_settings
from siameseduo.worker.agents import learn as module
from siameseduo.worker.agents.learn import LearnAgent
from siameseduo.worker.health.probes import Health
from tests.brokers.deployment import eventually
from tests.integration.plant import starters
from tests.worker.journal import examples_in, label_entry

RECORDS = [label_entry(label, offset) for offset, label in enumerate(starters(8))]


class Killed(BaseException):
    pass


class Partition:
    """What the broker would hold, and every lease on it."""

    def __init__(self):
        self.models, self.position, self.tries, self.leases = {}, 0, 0, 0
        self.examples, self.dead_letters, self.refusal = [], [], None

    def lease(self, *_):
        self.leases += 1
        return self

    def commit(self, changes, position=None, passing=None, tries=0):
        if self.refusal:
            raise KafkaException(KafkaError(self.refusal))
        for (model, part), data in changes.parts.items():
            self.models.setdefault(model, {})[part] = data
        self.examples += examples_in(changes)
        self.dead_letters += changes.dead_letters
        self.position, self.tries = position, tries

    def close(self):
        pass


@pytest.fixture
def partition(monkeypatch):
    partition = Partition()
    monkeypatch.setattr(module, "Lease", partition.lease)
    monkeypatch.setattr(LearnAgent, "_resume_at", lambda owner, position: position)
    return partition


def own(partition, is_member=lambda: True, **settings):
    """Run one owner until it has applied the journal, or has failed."""
    settled = threading.Event()
    settled.set()
    shared = MagicMock(
        settings=load_settings(method="actiq", **settings),
        health=Health(60),
        settled=settled,
        admin=None,
    )
    owner = LearnAgent(0, shared, is_member)
    owner._stopping = SimpleNamespace(
        is_set=owner._stopping.is_set, set=owner._stopping.set, wait=lambda _: None
    )
    owner.start()

    def is_over():
        while not owner.rewinds.empty():
            owner.offer(RECORDS[owner.rewinds.get() :])
        return not owner.is_alive() or partition.position == len(RECORDS)

    eventually(is_over, pause=0.005)
    owner.stop()
    owner.join()
    return owner


def test_a_label_that_kills_every_owner_becomes_a_dead_letter(partition, monkeypatch):
    learn = PaperTrainer.learn

    def fatal(trainer, examples):
        if any(example.id == "s5" for example in examples):
            raise Killed
        learn(trainer, examples)

    monkeypatch.setattr(PaperTrainer, "learn", fatal)
    assert [own(partition).failure is None for _ in range(8)] == [False] * 7 + [True]
    assert [letter.value for letter in partition.dead_letters] == [RECORDS[5].value]
    assert len(partition.examples) == 7


@pytest.mark.parametrize(
    ("kinds", "tries", "sizes"),
    [("rrllrrr", 3, [2, 1, 1, 3]), ("lrr", 4, [1, 2]), ("rrl", 4, [1, 1, 1])],
)
def test_under_suspicion_reports_go_in_runs_until_one_fails(kinds, tries, sizes):
    records = [
        r if kind == "l" else structs.replace(r, headers=())
        for kind, r in zip(kinds, RECORDS, strict=False)
    ]
    assert [len(step) for step in module._in_steps(records, tries)] == sizes


def test_crashes_after_training_count_against_no_label(partition, monkeypatch):
    def killed(owner, step):
        raise Killed

    with monkeypatch.context() as crashing:
        crashing.setattr(LearnAgent, "passing", killed)
        assert all(own(partition).failure for _ in range(12))
    own(partition)
    assert (len(partition.examples), partition.dead_letters) == (8, [])


def test_rebalances_count_against_no_label(partition, monkeypatch):
    commit = partition.commit

    def then_revoked(*given, **named):
        commit(*given, **named)
        threading.current_thread().stop()

    partition.tries = module._GO_SINGLY + 1  # as a fatal label further on leaves it
    monkeypatch.setattr(partition, "commit", then_revoked)
    for _ in range(12):
        own(partition)
    assert (len(partition.examples), partition.dead_letters) == (8, [])


def test_a_failed_commit_neither_counts_nor_ends_the_search_for_a_fatal_label(
    partition, monkeypatch
):
    sizes, failures = [], [KafkaException(KafkaError(KafkaError.NOT_ENOUGH_REPLICAS))] * 3
    apply = module.JournalApplier.apply

    def failing(applier, records, now):
        if records:
            sizes.append((len(records), module._first_try.locked()))
            if failures:
                raise failures.pop()
        return apply(applier, records, now)

    partition.tries = module._PASS_OVER - 1
    monkeypatch.setattr(module.JournalApplier, "apply", failing)
    own(partition)
    assert sizes == [(1, True)] * 11
    assert (len(partition.examples), partition.dead_letters) == (8, [])


def test_no_lease_is_taken_until_the_group_confirms_the_assignment(partition):
    leases_when_asked = []

    def is_member():
        leases_when_asked.append(partition.leases)
        return len(leases_when_asked) > 3

    own(partition, is_member)
    assert (leases_when_asked, partition.leases) == ([0] * 4, 1)


@pytest.mark.parametrize(
    ("refusal", "cause", "leases"),
    [
        (KafkaError.TOPIC_AUTHORIZATION_FAILED, "is not allowed", 1),
        (KafkaError.NOT_ENOUGH_REPLICAS, "no progress in learning .* in-sync replicas", 5),
    ],
)
def test_commits_that_keep_failing_end_the_worker_with_the_cause(partition, refusal, cause, leases):
    partition.refusal = refusal
    with pytest.raises(module.BrokerError, match=cause):
        raise own(partition, stall_timeout=1e-6).failure
    assert partition.leases == leases


def test_the_journal_is_trimmed_up_to_the_committed_position(deployment):
    deployment.create_topics().send("journal", [b"0", b"1", b"2"], partition=1)
    shared = MagicMock(settings=deployment.settings, admin=connect(deployment.settings))
    owner = LearnAgent(1, shared, lambda: True)
    Trimmer(shared.admin).trim({(deployment.topics.journal, 1): 2})
    eventually(lambda: [record.value for record in deployment.records("journal")] == [b"2"])
    assert [owner._resume_at(position) for position in (0, 2, 3, 99)] == [2, 2, 3, 2]
