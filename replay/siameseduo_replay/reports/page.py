"""A report as sections of paragraphs, tables and pictures, written as one HTML file."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from siameseduo_replay.reports.terminal import writing

Mark = Literal["", "good", "bad", "absent"]
_ROWS_SHOWN = 1000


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

    @classmethod
    def of_svg(cls, svg: bytes, caption: str) -> "Picture":
        return cls(f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}", caption)


@dataclass(frozen=True)
class Code:
    """Text to be copied as it stands."""

    code: str


Block = str | HtmlTable | Picture | Code


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def capped_table(header: Sequence[str], rows: Sequence[Row], if_empty: str) -> Block:
    caption = f"The first {_ROWS_SHOWN:,} of {len(rows):,}." if len(rows) > _ROWS_SHOWN else ""
    return HtmlTable(header, rows[:_ROWS_SHOWN], caption) if rows else if_empty


def short(name: str, most: int = 40) -> str:
    """A name as it fits in a picture."""
    shown = "".join(letter if letter.isprintable() else " " for letter in name)
    return shown if len(shown) <= most else f"{shown[: most // 2 - 1]}…{shown[-most // 2 :]}"


def write_page(path: Path, title: str, lead: str, sections: Sequence[Section]) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("page.html").render(title=title, lead=lead, sections=sections)
    with writing(path):
        path.write_text(page, "utf-8")
