"""What a worker's agents share."""

import threading
from dataclasses import dataclass, field

from confluent_kafka.admin import AdminClient

from siameseduo.settings import Settings
from siameseduo.worker.health.metrics import Metrics
from siameseduo.worker.health.probes import Health
from siameseduo.worker.model_limit import ModelLimit
from siameseduo.worker.outbox import Outbox
from siameseduo.worker.turns import Turns


@dataclass(frozen=True)
class WorkerContext:
    settings: Settings
    model_limit: ModelLimit
    outbox: Outbox
    metrics: Metrics
    health: Health
    admin: AdminClient | None  # None where the journal cannot be trimmed
    settled: threading.Event  # clear during a rebalance
    turns: Turns = field(default_factory=Turns)
