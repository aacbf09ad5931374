"""A stored model that names parts which the adaptive method has lost still opens, and learns."""

from pathlib import Path

import pytest

from siameseduo import ActiveLearner
from siameseduo.learning.adaptive.options import MEMBERS
from siameseduo.storage import packing
from siameseduo.storage.migrations.adaptive import upgraded_settings
from siameseduo.storage.migrations.upgrading import upgraded_part

REMOVED = {"without": ["doubt", "reading_alarms", "smoothing"], "augmentation_checks": True}


@pytest.mark.parametrize("format", [1, 2])
def test_a_file_that_holds_removed_options_opens_without_them(format, tmp_path, monkeypatch):
    tree, _ = packing.read_file(Path(__file__).parent / f"format-{format}" / "adaptive.model")
    tree["settings"]["options"] = tree["parts"]["weights"]["identity"]["options"] = REMOVED
    with monkeypatch.context() as earlier:
        earlier.setattr(packing, "FORMAT", format)
        packing.write_file(tmp_path / "old.model", tree)

    learner = ActiveLearner.load(tmp_path / "old.model")
    learner.teach([({"flow": -30.0 - number, "shake": 0.0}, "dry") for number in range(10)])
    assert "dry" in learner.observe({"flow": 20, "shake": 50}).prediction.probabilities
    learner.save(tmp_path / "new.model")
    saved, _ = packing.read_file(tmp_path / "new.model")
    assert saved["parts"]["weights"]["identity"]["options"] == {"without": ["smoothing"]}


def test_a_shadows_settings_lose_them_too():
    record = upgraded_part("shadow/record", {"changed": {"options": REMOVED, "seed": 3}})
    assert record["changed"] == {"options": {"without": ["smoothing"]}, "seed": 3}


def test_the_neighbours_stand_in_for_a_forest_that_voted_alone():
    upgraded = upgraded_settings({"options": {"without": list(MEMBERS)}})
    assert set(MEMBERS) - set(upgraded["options"]["without"]) == {"neighbours"}


def test_another_methods_options_are_left_alone():
    settings = {"method": "own:Method", "options": REMOVED}
    assert upgraded_settings(settings) == settings
