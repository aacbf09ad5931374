"""Starts real workers that have crash points, and sabotage if asked. The product has neither.

It imports everything once and forks, so that a worker starts in a moment. Each line on its
standard input asks for a worker, and it answers with the process id.
"""

import json
import os
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

import numpy as np

from siameseduo import ActiveLearner, cli
from siameseduo.learning.adaptive.trainer import AdaptiveTrainer
from siameseduo.learning.papers.method import PaperTrainer
from siameseduo.settings import load_settings
from siameseduo.worker import run, startup  # noqa: F401
from siameseduo.worker.agents.journal_applier import JournalApplier
from siameseduo.worker.agents.learn import LearnAgent
from siameseduo.worker.agents.repartition import RepartitionAgent
from siameseduo.worker.agents.score import ScoreAgent
from siameseduo.worker.faust_internals import GroupApp
from siameseduo.worker.serving import checkpoint
from tests.faults.sabotage import SABOTAGE, around
from tests.integration.plant import readings, starters


def add_crash_points(orders):
    """An order is a file. Whichever worker reaches its step first removes it and obeys."""

    def taken(order):
        try:
            (orders / order).unlink()
        except FileNotFoundError:
            return False
        print(f"obeying: {order}", flush=True)
        return True

    def reach(step, linger=0.0):
        for verb, number in (("kill", signal.SIGKILL), ("freeze", signal.SIGSTOP)):
            if taken(f"{verb} at {step}"):
                time.sleep(linger)
                signal.raise_signal(number)

    @around(JournalApplier, "apply")
    def _(apply, *arguments):
        applied = apply(*arguments)
        at_stake = applied.changes.examples or applied.changes.events or applied.queries
        threading.current_thread().has_much_at_stake = bool(at_stake)
        return applied

    @around(LearnAgent, "passing")
    def _(passing, owner, step):
        passing(owner, step)
        if owner.has_much_at_stake:
            # What was written gets time to reach the broker, where it can do harm.
            reach(step, 0.1 if step.endswith("written") else 0)

    @around(RepartitionAgent, "passing")
    def _(passing, agent, step):
        passing(agent, step)
        reach(step, 0.1 if step.endswith("written") else 0)

    @around(ScoreAgent, "_handle_records")
    async def _(score, *arguments):
        reach("fetched")
        await score(*arguments)
        reach("scored")

    @around(GroupApp, "commit_offsets")
    async def _(commit, app, offsets):
        if offsets:
            reach("acknowledged")
        return await commit(app, offsets)

    for trainer in (AdaptiveTrainer, PaperTrainer):

        @around(trainer, "learn")
        def _(learn, self, examples):
            poisons = {example.id.partition(":")[0] for example in examples}
            learn(self, examples)
            if "nan" in poisons:
                self.is_spoilt = True  # for good: later labels of the same commit must not cure it
            if "fatal" in poisons:
                print("obeying: a fatal label", flush=True)
                signal.raise_signal(signal.SIGKILL)
            if "raises" in poisons or taken("raise once"):
                raise ArithmeticError("injected")

        @around(trainer, "weights")
        def _(weights, self):
            return spoilt(weights(self)) if getattr(self, "is_spoilt", False) else weights(self)


def spoilt(node):
    if isinstance(node, dict):
        return {key: spoilt(child) for key, child in node.items()}
    if isinstance(node, list | tuple):
        return [spoilt(child) for child in node]
    return node * np.nan if isinstance(node, np.ndarray) and node.dtype.kind == "f" else node


def warm_up():
    for method in ("adaptive", "siameseduo"):
        learner = ActiveLearner(method=method, budget=0.1)
        learner.teach([(one["features"], one["label"]) for one in starters()])
        for reading in readings(30):
            for query in learner.observe(reading["features"]).queries:
                learner.answer(query.id, "hot")
    startup.compile_checks(load_settings())


def become_worker(arguments, log):
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(output, stream)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    sys.argv = ["siameseduo", *arguments]
    try:
        cli.main()
    except SystemExit:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(0)


def main(orders, sabotage=None):
    warm_up()
    checkpoint._WRITTEN_PER_BYTE_READ = 0.01  # these tiny states are stored as seldom as large ones
    add_crash_points(Path(orders))
    if sabotage:
        SABOTAGE[sabotage]()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("ready", flush=True)
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            become_worker(**json.loads(line))
        print(child, flush=True)
    os.killpg(os.getpid(), signal.SIGKILL)  # the checker is gone: so are its workers


if __name__ == "__main__":
    main(*sys.argv[1:])
