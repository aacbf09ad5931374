"""What the agents that write in transactions share: each is a thread with one sole right."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from confluent_kafka import KafkaError, KafkaException

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.clients import cause_of
from siameseduo.worker.context import WorkerContext

log = logging.getLogger(__name__)

_FAILURES_IN_A_ROW = 5
_NOT_ALLOWED = (
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)


class FencedAgent(threading.Thread, ABC):
    """Does a job that one worker has at a time, for as long as the group gives it to this one.

    `_work` fences the job's last holder, and goes on from the stored state. After an error from
    Kafka, which may mean that this worker has been fenced in turn, it is called again.
    """

    def __init__(self, name: str, context: WorkerContext, is_member: Callable[[], bool]) -> None:
        """`is_member` asks the consumer group whether this worker's assignment still stands."""
        super().__init__(name=name, daemon=True)
        self._context, self._is_member = context, is_member
        self._stopping = threading.Event()
        self._failures: list[float] = []  # their times; a commit clears them
        self.failure: BaseException | None = None  # which must end the worker

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        health = self._context.health
        self._progress()
        try:
            while not self._stopping.is_set():
                health.waiting(self.name)
                # A worker back from a long pause must not fence the one that took its place.
                if not (self._context.settled.is_set() and self._is_member()):
                    self._stopping.wait(0.1)
                    continue
                try:
                    self._work()
                except (KafkaException, BrokerError) as error:
                    health.waiting(self.name)
                    self._back_off(error)
        except BaseException as error:
            self.failure = error
        finally:
            health.done(self.name)

    @abstractmethod
    def _work(self) -> None:
        """Until the agent is stopped."""

    def _progress(self) -> None:
        self._context.health.progress(self.name)

    def _back_off(self, error: KafkaException | BrokerError) -> None:
        """Raises if trying again is of no use."""
        cause = cause_of(error) if isinstance(error, KafkaException) else error
        self._failures.append(time.monotonic())
        count, seconds = len(self._failures), self._failures[-1] - self._failures[0]
        if isinstance(error, KafkaException) and error.args[0].code() in _NOT_ALLOWED:
            raise BrokerError(f"{self.name} is not allowed: {cause}") from error
        if count >= _FAILURES_IN_A_ROW and seconds > self._context.settings.stall_timeout:
            raise BrokerError(f"no progress in {self.name} for {seconds:.0f} s: {cause}") from error
        log.warning("%s starts again from the stored state: %s", self.name, cause)
        # Whoever fenced us, such as a `model` command, gets ever more time to finish.
        self._stopping.wait(min(2 ** (count - 1), 30))
