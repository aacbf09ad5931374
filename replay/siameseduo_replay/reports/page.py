"""A report as sections of paragraphs, tables and pictures, written as one HTML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from siameseduo_replay.output import writing
from siameseduo_replay.significance import Significance

Mark = Literal["", "good", "bad", "absent"]


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # a second line
    verdict: str = ""
    mark: Mark = ""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    uri: str
    caption: str


Block = str | Table | Picture


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def spread(values: Sequence[float], digits: int = 3) -> str:
    """The mean, and the deviation in brackets if there is one."""
    deviation = f" ({np.std(values, ddof=1):.{digits}f})" if len(values) > 1 else ""
    return f"{np.mean(values):.{digits}f}{deviation}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def anova_text(test: Significance) -> str:
    return f"F{test.degrees} = {test.f:.3g}, {p_value(test.p)}"


def write_page(path: Path, title: str, lead: str, sections: Sequence[Section]) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("page.html").render(title=title, lead=lead, sections=sections)
    with writing(path):
        path.write_text(page, "utf-8")
