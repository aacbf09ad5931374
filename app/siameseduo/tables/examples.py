"""Writes a model's kept examples as CSV, and recognises such a file when it is read."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from siameseduo.messages.flatten import flatten
from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.readings import Features
from siameseduo.tables.writing import write_csv

_ABOUT = ("id", "source", "timestamp", "labelled_at", "labelled_by", "pinned")
_TAKEN = re.compile(rf"(features\.)*({'|'.join(_ABOUT)}|label)")


def is_export(titles: Sequence[str]) -> bool:
    return tuple(titles[: len(_ABOUT)]) == _ABOUT and "label" in titles


def feature_name(title: str) -> str | None:
    """Give the feature that a column of an export holds, or None for one of our own columns."""
    if not _TAKEN.fullmatch(title):
        return title
    return title.removeprefix("features.") if "." in title else None


def write_examples(
    path: Path, examples: Sequence[KeptExample], dropped: Sequence[str] = ()
) -> None:
    """Write a row for each example, without the features that are `dropped`."""
    features = [_columns(example.features) for example in examples]
    names = list(dict.fromkeys(name for row in features for name in row))
    names = [
        name for name in names if name not in dropped and name.rpartition(":")[0] not in dropped
    ]
    messages = (example.message() for example in examples)
    rows = (
        [*(message[column] for column in _ABOUT), *map(row.get, names), message["label"]]
        for message, row in zip(messages, features, strict=True)
    )
    write_csv(path, [*_ABOUT, *names, "label"], rows)


def _columns(features: Features) -> dict[str, Any]:
    """A label's own features may be nested, or share a name with one of our columns."""
    if not isinstance(features, Mapping):
        features = {f"x{place}": value for place, value in enumerate(features)}
    return {f"features.{k}" if _TAKEN.fullmatch(k) else k: v for k, v in flatten(features).items()}
