"""What a model's one owner can follow, and how soon another takes its place."""

import re
import time
from contextlib import ExitStack, closing
from pathlib import Path

from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.journal import home
from siameseduo.model.parts import LEDGER
from tests.benchmarks.speed.contenders import WORKER, running
from tests.brokers.deployment import eventually

_BACKLOG = 1_200_000  # many reports long, since the first few come closer together


def rates(broker, folder, workload, runs):
    """Millions of readings whose reports, from a busy worker, take a second of the owner's CPU."""
    records, found = list(workload.records(0, _BACKLOG)), []
    module = "tests.benchmarks.speed.named_threads"
    with running(WORKER, broker, folder, workload, module=module) as contender:
        for _ in range(1 + runs):  # in the first, the open questions reach their limit
            before = _owners_seconds(contender.process.pid)
            contender.cost_of(records)
            time.sleep(1)
            found.append(_BACKLOG / (_owners_seconds(contender.process.pid) - before) / 1e6)
    return found[1:]


def _owners_seconds(pid):
    """Of the busiest, since the other journal partitions have no model."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    owners = [task for task in tasks if (task / "comm").read_text().strip() == "owner"]
    return max(int((task / "schedstat").read_text().split()[0]) for task in owners) / 1e9


def takeovers(broker, folder, workload, runs, how):
    """Seconds from the owner's signal until another has learned a label sent just after."""
    start = {"session": 8}  # the default session
    with running(WORKER, broker, folder, workload, **start) as contender, ExitStack() as stack:
        deployment, seconds = contender.deployment, []
        follower = StateFollower(deployment.settings, lambda part: part == LEDGER)
        stack.enter_context(closing(follower)).start()
        partition, pair = home("default", deployment.settings.partitions), deployment.workers[:]

        def shares():
            said = (re.findall(r"assigned (\d+) .* on \[(.*)\]", each.log) for each in pair)
            last = [each[-1] if each else ("", "") for each in said]
            return all(count == "8" for count, _ in last) and [owned for _, owned in last]

        for run in range(runs):
            pair.append(deployment.start_worker().ready())
            owner = pair.pop(str(partition) not in eventually(shares)[0])
            time.sleep(2 + run / runs)  # at any point between two heartbeats
            labels, began = follower.totals("default").labels, time.perf_counter()
            owner.process.terminate() if how == "stop" else owner.process.kill()
            eventually(
                lambda o=owner: o.process.poll() is not None or "stopped" in o.log, pause=0.01
            )
            deployment.send("labels", [workload.examples()[run] | {"id": f"new{run}"}])
            assert follower.wait_for(lambda n=labels: follower.totals("default").labels > n, 60)
            seconds.append(time.perf_counter() - began)
        return seconds
