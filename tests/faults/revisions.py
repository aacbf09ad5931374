"""Promotion and rollback, with something done at each of their steps."""

import time

from siameseduo.kafka.models.revisions import Revisions
from siameseduo.kafka.models.shadows import Shadows
from siameseduo.kafka.models.store import ModelStore
from siameseduo.worker.shadow import ShadowProcess
from tests.brokers.deployment import eventually


class InterruptedStore(ModelStore):
    def __init__(self, settings, at_step):
        super().__init__(settings, "checker")
        self._at_step = at_step

    def write(self, name, changes):
        left = [self._at_step]  # once, since the command tries again if it loses the lease

        def with_the_lease(stored):
            made = changes(stored)
            while left:
                left.pop()()
            return made

        self._at_step()
        super().write(name, with_the_lease)
        self._at_step()


def promote(store, model, seed):
    shadow, until = ShadowProcess(store, model, {"seed": seed}), time.monotonic() + 2
    shadow.run(lambda: time.monotonic() > until)
    eventually(Shadows(store, model).find)  # a dead worker's transaction hides it for a while
    Shadows(store, model).promote()


def roll_back(store, model, seed):
    if not Revisions(store, model).versions():
        promote(store, model, seed)
    Revisions(store, model).rollback(None, withdraw=False)
