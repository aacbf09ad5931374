import dataclasses
import doctest
import json
import re
from pathlib import Path
from typing import get_args

import pytest
import typer

from siameseduo import ActiveLearner
from siameseduo.cli import build
from siameseduo.events.status import STATES
from siameseduo.messages.labels import decode_label
from siameseduo.messages.outputs import EVENT_TYPES, SEVERITIES, Event, Query, Signal
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.messages.reviews import AboutEvents, Move
from siameseduo.model.scoring import Scoring
from siameseduo.model.summary import COUNTS
from siameseduo.settings import Settings, load_settings
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings
from siameseduo.worker.agents.predictions import encode_predictions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text()
COMMANDS = typer.main.get_command(build()).commands


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", REFERENCE, re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_reference_lists_every_name():
    routes = (ROOT / "app/siameseduo/console/api/operations.py").read_text()
    names = {
        *(*Settings.model_fields, *InputSettings.model_fields, *COUNTS),
        *(field.name for each in (Event, Signal, Query) for field in dataclasses.fields(each)),
        *re.findall(r'"(/api/\w+)"', routes),
        *(name for name in vars(ActiveLearner) if not name.startswith("_")),
    }
    for name, command in COMMANDS.items():
        names |= {name, *getattr(command, "commands", ())}
    for_backtest = {"for_model", "watch"}
    listed = set(re.findall(r"[\w/-]+", " ".join(re.findall(r"`([^`\n]+)`", REFERENCE))))
    assert names - listed == for_backtest


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_commands_shown_exist_and_have_those_flags(page):
    shown = r"(?:^|`|\$ |\./run )siameseduo ([a-z][^`#\n]*)"
    code = "\n".join(re.findall(r"```(?:sh|console)\n(.*?)```", text := page.read_text(), re.S))
    for line in re.findall(shown, "\n".join([code, *re.findall(r"`[^`\n]+`", text)]), re.M):
        first, *words = line.split()
        command = COMMANDS[first]
        if hasattr(command, "commands") and words:
            command = command.commands[words[0]]
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= flags, line


def test_the_manual_has_every_type_of_event_and_state_of_a_source():
    for page, names in ("events", [*EVENT_TYPES, *SEVERITIES]), ("sources", STATES[:-1]):
        text = (ROOT / f"docs/{page}.md").read_text()
        assert [name for name in names if not re.search(rf"(?m)^\| \[?`{name}`", text)] == []


def test_the_console_has_words_for_every_count_that_the_reference_promises():
    script = (ROOT / "app/siameseduo/console/static/pages/model.js").read_text()
    [table] = re.findall(r"const COUNTS = \{(.*?)\};", script, re.S)
    assert set(re.findall(r'(\w+): "', table)) == set(COUNTS)


def test_the_classifiers_example_runs():
    result = doctest.testfile(str(ROOT / "docs/classifier.md"), module_relative=False)
    assert result.attempted
    assert not result.failed


def test_the_check_that_contributing_adds_raises_and_closes_an_event(monkeypatch):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/contributing.md").read_text(), re.S)
    exec(code, defined := {})
    monkeypatch.setattr("siameseduo.monitor.checks.Limits", defined["Negative"])
    rows = [{"flow": flow} for flow in (1, -1, -2, 3)]
    outcomes = ActiveLearner().observe_many(rows, None, ["pump-1"] * 4, [0, 60, 120, 180])
    assert [[event.kind for event in each.events] for each in outcomes] == [
        [],
        ["opened"],
        [],
        ["closed"],
    ]


def test_the_references_responses_are_each_read_as_their_own_kind():
    [lines] = map(str.splitlines, blocks("jsonl"))
    read = [decode_label(Record("t", 0, 0, 0, None, line.encode())) for line in lines]
    assert set(map(type, read)) == set(get_args(AboutEvents)) - {Move}


def test_the_references_examples(tmp_path):
    records = (Record("t", 0, 0, 0, None, block.encode()) for block in blocks("json"))
    reading, event, prediction, label, undo = records
    assert Event.decode(event.value).message() == json.loads(event.value)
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
