"""The settings that are proposed, each with its reason, and what is in doubt."""

from dataclasses import dataclass, field
from textwrap import fill
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import AoT, Table

from siameseduo.settings import Settings
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings

_WIDTH = 100


class Choice(NamedTuple):
    value: Any
    why: str


@dataclass
class Proposal:
    """The settings that `init` will write. What the user has set already stands.

    >>> proposal = Proposal(Settings(budget=0.5))
    >>> proposal.choose("budget", 0.1, "too late"); proposal.choose("source", "asset", "3 seen")
    >>> print(proposal.toml("").strip())
    [input]
    source = "asset" # 3 seen
    """

    given: Settings
    top: dict[str, Choice] = field(default_factory=dict)
    input: dict[str, Choice] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)

    def choose(self, name: str, value: Any, why: str) -> None:
        is_input = name in InputSettings.model_fields
        if name not in (self.given.input if is_input else self.given).model_fields_set:
            (self.input if is_input else self.top)[name] = Choice(value, why)

    def choose_for(self, model: str, **settings: Any) -> None:
        """Propose settings that apply to one model alone."""
        models = self.top["models"].value if "models" in self.top else {}
        self.choose("models", models | {model: models.get(model, {}) | settings}, "")

    def input_settings(self) -> InputSettings:
        given = self.given.input
        known = {name: getattr(given, name) for name in given.model_fields_set}
        return InputSettings(**known | _values(self.input))

    def model_settings(self, model: str) -> ModelSettings:
        given, top = self.given.for_model(model), _values(self.top)
        chosen = {name: value for name, value in top.items() if name in ModelSettings.model_fields}
        known = {name: getattr(given, name) for name in given.model_fields_set}
        return ModelSettings(**chosen | top.get("models", {}).get(model, {}) | known)

    def toml(self, start: str) -> str:
        """`start` is the text of the user's own settings."""
        document = tomlkit.parse(start)
        for name, choice in self.top.items():
            document[name] = _item(name, choice)
        table = document.setdefault("input", tomlkit.table())
        for name, choice in self.input.items():
            table[name] = _item(name, choice)
        notes = [f"Check: {doubt}" for doubt in self.doubts]
        if self.left_out:
            some = [f"{name!r} ({why})" for name, why in self.left_out.items()]
            more = f" and {len(some) - 10} more" * (len(some) > 10)
            notes.append(f"Left out: {', '.join(some[:10])}{more}")
        lines = (
            fill(_printable(note), _WIDTH, initial_indent="# ", subsequent_indent="#   ")
            for note in notes
        )
        return "".join(f"{line}\n" for line in lines) + "\n" * bool(notes) + tomlkit.dumps(document)


def _values(choices: dict[str, Choice]) -> dict[str, Any]:
    return {name: choice.value for name, choice in choices.items()}


def _item(name: str, choice: Choice) -> Any:
    """The value with its reason as a comment. A long list is wrapped."""
    item = tomlkit.item(choice.value)
    if isinstance(item, Table | AoT):
        return item
    if isinstance(choice.value, list) and len(name + item.as_string()) > _WIDTH - 20:
        lines = [""]
        for each in (f"{tomlkit.item(each).as_string()}, " for each in choice.value):
            lines += [""] * (len(lines[-1] + each) > _WIDTH - 4 and bool(lines[-1]))
            lines[-1] += each
        item = tomlkit.array("[\n" + "".join(f"    {line.rstrip()}\n" for line in lines) + "]")
    return item.comment(_printable(choice.why))


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
