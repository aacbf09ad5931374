import json
import re
from pathlib import Path

import pytest

from siameseduo.messages.labels import decode_label
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.model.scoring import Scoring
from siameseduo.settings import Settings, load_settings
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings
from siameseduo.worker.agents.predictions import encode_predictions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", REFERENCE, re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_setting_and_page_is_mentioned():
    text = "".join(page.read_text() for page in PAGES)
    assert [name for name in Settings.model_fields if not re.search(rf"`\[?{name}\b", text)] == []
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_the_references_examples(tmp_path):
    records = (Record("t", 0, 0, 0, None, block.encode()) for block in blocks("json"))
    reading, prediction, label, undo = records
    readings, _ = ReadingDecoder(InputSettings()).decode([reading])
    (made,) = encode_predictions("pumps", Scoring(ModelSettings(), {}.get).score(readings, 0))
    assert json.loads(made).keys() == json.loads(prediction.value).keys()
    assert decode_label(label).by == "night shift"
    assert decode_label(undo).change.edit == "e1"
    (config := tmp_path / "settings.toml").write_text(blocks("toml")[0])
    assert load_settings(config).for_model("pumps").budget == 0.002


def test_the_files_that_contributing_names_exist():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/contributing.md").read_text())
    places = ROOT, ROOT / "app/siameseduo"
    assert len(named) > 30
    assert [name for name in named if not any((place / name).exists() for place in places)] == []
