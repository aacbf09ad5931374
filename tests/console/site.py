"""Workers with their consoles, and models for them to show."""

import time
from contextlib import closing, contextmanager
from itertools import count

import httpx

from siameseduo.kafka.models.control import Models
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.model.parts import LEDGER
from siameseduo.model.queries.log import LOGGED
from tests.brokers.deployment import Deployment, eventually
from tests.console.pumps import CHANGES, Pumps

SETTINGS = """
partitions = 2
budget = 0.2
normal = ["healthy"]
hold = 30
range_margin = 0
"""


class Site:
    def __init__(self, deployment, follower):
        self.deployment, self._follower = deployment, follower
        self.urls = [worker.ready().url for worker in deployment.workers]
        self._models = Models(deployment.settings)
        self.api = httpx.Client(base_url=f"{self.urls[0]}/api", timeout=60, trust_env=False)

    def model(self, name, starters=None, source="pump-7", questions=4):
        """Gives its open queries by id: at least `questions`, each with a trend of some length."""
        pumps, start = Pumps(name), time.time() - 86_400
        starters = starters or pumps.starters(start)
        self.deployment.send("labels", [s | {"model": name} for s in starters], key=name)
        self.deployment.served(name, labels=len(starters))
        for batch in count():
            assert batch < 30, "the model asks too few questions"
            readings = [
                pumps.reading(f"r{n}", source, start + 10 * n, "cavitation" if n > 9 else "healthy")
                for n in range(20 * batch, 20 * batch + 20)
            ]
            self.deployment.send("readings", readings, key=source)
            sent = 20 * batch + 20
            eventually(lambda sent=sent: self.totals(name).readings == sent)
            trends = {id: e.question["trend"] for id, e in self.open(name).items()}
            short = [
                id for id, trend in trends.items() if len((trend or {}).get("timestamps", ())) < 20
            ]
            if len(trends) - len(short) >= questions:
                break
        self.deployment.send("labels", [{"id": id, "model": name, "label": None} for id in short])
        eventually(lambda: not self.open(name).keys() & short)
        for url in self.urls:  # each worker follows the state at its own pace
            eventually(lambda url=url: self._shown(url, name) == self.totals(name).labels)
        return self.open(name)

    def totals(self, name):
        return self._follower.totals(name)

    def open(self, name):
        """Once the entries agree with the ledger, which arrives first."""

        def settled():
            logged = LOGGED.all_in(self._follower.parts(name))
            found = {id: each for id, each in logged.items() if each.status == "open"}
            return len(found) == self._follower.part(name, LEDGER).open_queries and [found]

        return eventually(settled)[0]

    def kept(self, name, **wanted):
        """The model's kept examples with these fields, once there is one."""

        def matching():
            examples = self._models.examples(name)
            return [each for each in examples if wanted.items() <= vars(each).items()]

        return eventually(matching)

    def _shown(self, url, name):
        return self.api.get(f"{url}/api/model", params={"model": name}).json().get("labels")


@contextmanager
def running_site(kafka, folder, workers=1, toml=""):
    with Deployment(kafka.address, folder, SETTINGS + toml).create_topics() as deployment:
        for _ in range(workers):
            deployment.start_worker()
        with closing(StateFollower(deployment.settings)) as follower:
            follower.start()
            site = Site(deployment, follower)
            with closing(site.api):
                yield site
        for worker in deployment.workers:
            assert "Traceback" not in worker.log, worker.log


def starters_with_a_slip():
    """One healthy reading is called a fault."""
    starters = Pumps().starters(time.time() - 86_400, each=12)
    assert starters[3]["label"] == "healthy"
    starters[3] |= {"id": "slip", "label": list(CHANGES)[-1], "source": "pump-9"}
    return starters
