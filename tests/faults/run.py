"""One run: three brokers, workers under load, faults, and then the verdict."""

import random
import signal
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass

import numpy as np

from siameseduo.kafka.cluster import clients
from siameseduo.kafka.cluster.commits import unstored_spans
from siameseduo.kafka.cluster.topics import scored_partitions
from siameseduo.kafka.models.control import Models
from siameseduo.kafka.state.chunks import read_state
from siameseduo.model.files import read_model
from siameseduo.signals.batch import SOURCE
from tests.brokers.deployment import Deployment, eventually
from tests.faults import promises
from tests.faults.cluster import Cluster
from tests.faults.crew import Crew
from tests.faults.exact import CHECKED, KEYED, UNKEYED
from tests.faults.history import Recorder, sent
from tests.faults.load import BAD, SETTINGS, Load
from tests.faults.schedule import Faults
from tests.notify.webhook import Webhook

WORKERS = 3
SESSION = 3  # seconds: short, so that more faults fit in a run
# The only reason that a run gives a worker to exit by itself.
_FAIR_EXITS = ("siameseduo: cannot", "no progress in")


@dataclass
class Verdict:
    faults: Counter
    figures: dict
    broken: dict  # for each promise, what broke it


def run(folder, count, seed=0, sabotage=None, gap=2.0, patience=180, say=print, only=""):
    """`only` is a pattern for the names of the faults."""
    with ExitStack() as stack:
        cluster = stack.enter_context(closing(Cluster(folder, WORKERS + 1)))
        crew = stack.enter_context(closing(Crew(folder, cluster.proxies, sabotage)))
        cluster.start()
        dice = random.Random(seed)
        hook = stack.enter_context(Webhook(refuses=lambda: dice.random() < 0.1))
        toml = f"session_timeout = {SESSION}{SETTINGS}{hook.settings}"
        deployment = Deployment(cluster.address, folder, toml)
        settings = deployment.settings
        cluster.limit_bytes(settings.name)
        deployment.create_topics()
        recorder = stack.enter_context(closing(Recorder(settings)))
        history, load = recorder.history, Load(settings, recorder.history, seed)
        history.notified = hook.received

        crew.supervise(deployment.config, freeze_seconds=2 * SESSION + 2)
        for seat in crew.seats[:WORKERS]:
            seat.vacant_until = 0
        starters = load.send_starters()
        eventually(lambda: len(history.examples) >= starters, 180)
        load.start()
        stack.callback(load.end)
        _kill_while_unstored(settings, crew)
        started, faults = time.monotonic(), Counter()
        schedule = Faults(settings, cluster, crew, load, seed)
        for name in schedule.inject(count, gap, only):
            faults[name] += 1
            say(f"{time.strftime('%X')} {faults.total():4} {name}")
        seconds = time.monotonic() - started
        cluster.wait_until_whole()
        load.end()
        settle(recorder, settings, patience, but="3 queries")

        say("killing every worker, and starting one from nothing")
        for seat in crew.seats:
            seat.vacant_until = seat.leaves_at = float("inf")
        eventually(lambda: not [seat.send(signal.SIGKILL) for seat in crew.seats if seat.process])
        versions = {model: ledger["version"] for model, ledger in list(history.ledgers)}
        load.probe()
        crew.seats[0].vacant_until = 0
        settle(recorder, settings, patience, meanwhile=load.answer)
        crew.seats[0].leaves_at = 0
        eventually(lambda: not crew.seats[0].process)
        broken = settle(recorder, settings, min(patience, 30), meanwhile=load.answer)

        def recovery():
            compacted = read_state(settings).models
            followed = recorder.state.models
            return list(promises.a_new_worker_recovers(history, versions, followed, compacted))

        broken["6 recovery"] = _until_none(recovery, 10)
        learned = _readings_learned(settings, folder / "checked.model")
        broken["learned once"] = list(promises.readings_are_learned_once(history, learned))
        broken["clean exits"] = [e for e in crew.exits if not any(f in e for f in _FAIR_EXITS)]
        figures = _figures(history) | {
            "seconds of faults": round(seconds),
            "leader elections": cluster.leader_elections(),
            "controller elections": cluster.controller_epoch()[0],
            "fewest replicas": _fewest_replicas(settings),
            "workers started": crew.started,
            "times that readings were learned again": sum(
                log.read_text().count("learning again") for log in folder.glob("worker-*.log")
            ),
            "workers that exited by themselves": len(crew.exits),
            "journal records written": sum(dict(history.positions).values()),
            "journal records left": len(deployment.records("journal")),
            "state records written": recorder.state_records,
            "state records left": len(deployment.records("state")),
        }
        return Verdict(faults, figures, dict(sorted(broken.items())))


def _kill_while_unstored(settings, crew):
    """So that every run has readings to learn again. Under faults, few commits are of that kind."""
    places = scored_partitions(clients.connect(settings), settings)
    _until_none(lambda: [] if any(unstored_spans(settings, places).values()) else ["stored"], 40)
    for seat in crew.seats:
        seat.send(signal.SIGKILL)


def settle(recorder, settings, patience, but=None, meanwhile=lambda: None):
    """What is still broken once the workers have caught up, or have stopped getting nearer."""
    broken = {}

    def look():
        meanwhile()
        unread = [] if recorder.has_all_input() else ["the recorder is behind"]
        for name, check in promises.CHECKS.items():
            broken[name] = [] if name == but else list(check(recorder.history, settings))
        return unread + [breach for breaches in broken.values() for breach in breaches]

    _until_none(look, patience)
    return broken


def _until_none(find, patience):
    """Gives up after `patience` seconds in which the number found has not changed."""
    count = deadline = None
    while found := find():
        if len(found) != count:
            count, deadline = len(found), time.monotonic() + patience
        elif time.monotonic() > deadline:
            break
        time.sleep(2)
    return found


def _readings_learned(settings, file):
    """By source, as a backup has them."""
    Models(settings).export(CHECKED, file)
    return {
        source: np.frombuffer(start.learned.records["signals"].data, SOURCE, 1)["readings"].item()
        for source, start in read_model(file).warm_starts().items()
    }


def _fewest_replicas(settings):
    """The brokers' own default is one."""
    topics = clients.connect(settings).list_topics(timeout=30).topics
    own = (topics[name] for name in settings.topics.model_dump().values())
    return min(len(topic.partitions[0].replicas) for topic in own)


def _figures(history):
    labels = [message for _, message in sent(history.labels, BAD)]
    return {
        "readings": len(history.readings),
        "predictions": len(history.predictions),
        "predictions sent again": len(history.predictions)
        - len({prediction["id"] for prediction in history.predictions}),
        "usable labels": len(labels),
        "of which ranges": sum("to" in label for label in labels),
        "queries": len({query["id"] for query in history.queries}),
        "hot spells": len(list(promises.hot_spells(history))),
        "events": len({event["id"] for event in history.events}),
        "of which with windows": len({e["id"] for e in history.events if e["model"] == KEYED}),
        "of which without keys": len({e["id"] for e in history.events if e["model"] == UNKEYED}),
        "of which from the checks": len({e["id"] for e in history.events if e["model"] == CHECKED}),
        "records copied": len(history.copied),
        "reviews, acknowledgements and mutes": len(history.reviews),
        "notifications": len(history.notified),
        "dead letters": len(dict(history.dead_letters)),
        "commits": len(history.positions),
    }
