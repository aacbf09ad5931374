import re
from pathlib import Path

import pytest

from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.settings import load_settings
from tests.messages.producers import record

DOCS, NAMES = Path(__file__).parents[2] / "docs", ("formats", "signals", "windows", "baselines")
PAGE = "".join((DOCS / f"{name}.md").read_text("utf-8") for name in NAMES)
BLOCKS = re.findall(r"(?:```(?:jsonl?|text)\n([^`]*)```\s*)?```toml\n([^`]*)```", PAGE)


@pytest.mark.parametrize(("message", "toml"), BLOCKS, ids=range(len(BLOCKS)))
def test_the_settings_load_and_read_the_message_above_them(tmp_path, message, toml):
    (tmp_path / "s.toml").write_text(toml)
    settings = load_settings(tmp_path / "s.toml")
    if message:
        each = message.splitlines() if f"jsonl\n{message}" in PAGE else [message]
        readings, _ = ReadingDecoder(settings.input).decode([record(one.encode()) for one in each])
        rows = FeatureReader(settings.for_model(readings[0].model)).read(readings)
        assert [(row.source, row.time) for row in rows.readings] == [("pump-7", 1_709_985_600)]
        assert rows.matrix.tolist() == [[1200, 71.5]]


def test_the_page_has_its_examples():
    assert sum(bool(message) for message, _ in BLOCKS) >= 9
