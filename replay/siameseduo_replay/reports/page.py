"""A report as sections of paragraphs, tables and pictures, written as one HTML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from siameseduo_replay.output import writing

Mark = Literal["", "good", "bad", "absent"]


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # a second line
    verdict: str = ""
    mark: Mark = ""


Row = list[str | Cell]


@dataclass(frozen=True)
class HtmlTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    uri: str
    caption: str


Block = str | HtmlTable | Picture


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def write_page(path: Path, title: str, lead: str, sections: Sequence[Section]) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("page.html").render(title=title, lead=lead, sections=sections)
    with writing(path):
        path.write_text(page, "utf-8")
