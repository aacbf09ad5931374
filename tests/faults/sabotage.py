"""For each promise, a way to break it, which shows that the checker can fail."""

import uuid
from contextlib import suppress

from confluent_kafka import OFFSET_END

from siameseduo.kafka.cluster.repartition import Placement
from siameseduo.kafka.state import follower, lease
from siameseduo.model.labels.applied import AppliedLabels
from siameseduo.model.offsets import AppliedOffsets
from siameseduo.model.queries.log import QueryLog
from siameseduo.notify import targets
from siameseduo.worker.agents import runner
from siameseduo.worker.agents.repartition import RepartitionAgent
from siameseduo.worker.faust_internals import GroupApp
from siameseduo.worker.repartition.progress import Progress
from siameseduo.worker.serving.paging import Paging


def around(owner, name):
    """Replace a method with a function that is given the original first."""

    def install(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, lambda *given, **named: wrapper(original, *given, **named))

    return install


def commit_early():
    @around(GroupApp, "_fetch")
    async def _(fetch, app, wanted):
        fetched = await fetch(app, wanted)
        await app.commit_offsets(
            {key: (batch[-1].offset + 1, "") for key, batch in fetched.items()}
        )
        return fetched


def forget_labels():
    AppliedLabels.has = lambda self, record: False


def forget_queries():
    QueryLog.restore = lambda self, parts: None


def count_again():
    AppliedOffsets.advance = lambda self, partition, offset, timestamp: -1


def remove_fencing():
    @around(lease, "fencing_producer")
    def _(producer, settings, job):
        return producer(settings, uuid.uuid4().hex)


def skip_stored_state():
    follower.OFFSET_BEGINNING = OFFSET_END


def forget_sources():
    Paging.survey = lambda self, *_: []


def skip_replay():
    runner.commit_note = lambda offset, learned: ""


def score_where_read():
    Placement.misplaced = lambda self, readings: []


def forget_copies():
    RepartitionAgent._stored_progress = lambda self: Progress()


def send_once():
    @around(targets.Webhook, "send")
    def _(send, *given):
        with suppress(Exception):
            send(*given)


SABOTAGE = {
    "early-commit": commit_early,
    "forget-labels": forget_labels,
    "forget-queries": forget_queries,
    "count-again": count_again,
    "no-fencing": remove_fencing,
    "skip-state": skip_stored_state,
    "forget-sources": forget_sources,
    "no-replay": skip_replay,
    "no-repartition": score_where_read,
    "forget-copies": forget_copies,
    "send-once": send_once,
}
