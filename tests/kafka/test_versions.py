import pytest

from siameseduo.kafka.state import versions
from siameseduo.kafka.state.archive import unbundled
from siameseduo.limits import COMMAND_VERSIONS, DAILY_VERSIONS
from siameseduo.model.parts import WEIGHTS
from siameseduo.storage.packing import pack
from tests.model.labels.owner import Owner

DAY = 86_400


@pytest.mark.parametrize("room", [versions.VERSION_BYTES, 100_000])
def test_a_year_of_versions_stays_within_the_bound(room, monkeypatch):
    monkeypatch.setattr(versions, "VERSION_BYTES", room)
    owner, stored, topic, counts = Owner(method="actiq"), {}, {}, set()

    def store(changes):
        stored.update({part: data for (_, part), data in changes.parts.items()})
        topic.update({each.key: each.value for each in changes.examples})  # as compaction does
        for held in (stored, topic):
            for key in [key for key, data in held.items() if data is None]:
                del held[key]

    for day in range(365):
        owner.clock += DAY
        owner.send({"id": f"r{day}", "features": {"x": day}, "label": "ab"[day % 2]})
        stored.update({part: pack(state) for part, state in owner.model.learner_parts().items()})
        if day % 5:
            store(versions.keep_daily("default", stored, owner.clock + DAY))
            assert not versions.keep_daily("default", stored, owner.clock + DAY + 1).examples
        else:
            store(versions.keep("default", stored, "before undo", None, owner.clock))
        kept = versions.versions_in(stored)
        held = [data for key, data in topic.items() if b'"version",' in key]
        assert sum(map(len, held)) == sum(each.size for each in kept) <= room
        counts.add(len(kept))
    assert WEIGHTS.read(unbundled(held[-1], "")[WEIGHTS]).version == owner.model.live.number
    most = DAILY_VERSIONS + COMMAND_VERSIONS
    assert max(counts) == most if room > 100_000 else 1 < len(kept) < most
