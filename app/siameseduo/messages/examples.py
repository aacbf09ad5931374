"""Kept examples as a table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.tables import write_csv

_ABOUT = ("id", "source", "timestamp", "labelled_at", "labelled_by", "pinned")


def write_examples(path: Path, examples: Sequence[KeptExample]) -> None:
    features = [
        e.features
        if isinstance(e.features, Mapping)
        else {f"x{i}": v for i, v in enumerate(e.features)}
        for e in examples
    ]
    names = list(dict.fromkeys(name for row in features for name in row))
    messages = (example.message() for example in examples)
    rows = (
        [*(message[column] for column in _ABOUT), *map(row.get, names), message["label"]]
        for message, row in zip(messages, features, strict=True)
    )
    write_csv(path, [*_ABOUT, *names, "label"], rows)
