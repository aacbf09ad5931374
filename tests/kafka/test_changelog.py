"""Pages in the sources topic, on real Kafka."""

import threading

import numpy as np
import pytest

from siameseduo.kafka.state.changelog import ChangelogWriter, Rewrite, read_pages, rosters_in
from siameseduo.kafka.state.chunks import CHUNK_BYTES, read_state
from siameseduo.monitor.pages import Page, Roster

NAME, OTHER = ("pumps", "sources/plant:5/0"), ("hosts", "sources/plant:5/0")


def page(seed, size=1000):
    return Page([f"pump-{seed}"], np.random.default_rng(seed).integers(0, 256, size, np.uint8), {})


@pytest.fixture
def settings(deployment):
    return deployment.create_topics().settings


def write(settings, name, page, location=None, writer=ChangelogWriter):
    rewrite = Rewrite(name, page and Roster(page.names), page, location, 1)
    writer(settings, 1, is_inline=False).write([rewrite], threading.Event())
    return rewrite.location


def stored(settings):
    rosters = {}
    for model, parts in read_state(settings, wanted=lambda part: True).rosters.items():
        rosters |= rosters_in(model, parts)
    return {name: (p.names, p.states.tobytes()) for name, p in read_pages(settings, rosters)}


def as_read(page):
    return page.names, page.states.tobytes()


def standing(deployment):
    """What compaction would leave."""
    latest = {record.key: record for record in deployment.records("sources")}
    return [record for record in latest.values() if record.value]


def test_each_page_is_read_as_it_was_last_written_from_its_partitions_own(deployment, settings):
    write(settings, OTHER, page(9))
    location = None
    for seed, size in enumerate([3 * CHUNK_BYTES, 1000, 1000, 2 * CHUNK_BYTES]):
        location = write(settings, NAME, page(seed, size), location)
        assert stored(settings) == {NAME: as_read(page(seed, size)), OTHER: as_read(page(9))}
    assert {record.partition for record in deployment.records("sources")} == {5 % 4}
    write(settings, NAME, None, location)
    assert stored(settings) == {OTHER: as_read(page(9))}
    assert len(standing(deployment)) == 1


def test_a_write_that_is_cut_short_leaves_the_last_version_whole(deployment, settings):
    class Dying(ChangelogWriter):
        sent = 0

        def _send(self, messages, location=None):
            if not self.sent:
                super()._send(messages, location)
            self.sent += 1

    first = page(0, 2 * CHUNK_BYTES)
    location = write(settings, NAME, first)
    before = standing(deployment)
    write(settings, NAME, page(1, 2 * CHUNK_BYTES), location, Dying)
    assert len(after := standing(deployment)) == len(before) + 1
    assert {record.offset for record in before} < {record.offset for record in after}
    assert stored(settings) == {NAME: as_read(first)}


def test_a_page_that_is_lost_or_damaged_is_told_of_and_stops_no_other(deployment, settings, caplog):
    write(settings, OTHER, page(9))
    location = write(settings, NAME, page(0))
    roster = Roster(["pump-0"], location=location)
    location.offset += 1
    assert list(read_pages(settings, {NAME: roster})) == []
    assert "model 'pumps' are left out: the checkpoint sources/plant:5/0 is lost" in caplog.text
    last = deployment.records("sources")[-1]
    about = {"headers": list(last.headers), "partition": last.partition}
    deployment.send("sources", [last.value[::-1]], last.key, **about)
    caplog.clear()
    assert list(read_pages(settings, {NAME: roster})) == []
    assert "model 'pumps' are left out" in caplog.text
    assert "is lost" not in caplog.text
    assert stored(settings)[OTHER] == as_read(page(9))
