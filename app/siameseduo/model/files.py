"""Writes and reads model files: a whole model, for a backup or to move it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from siameseduo.errors import InputError
from siameseduo.learning.method import State
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.model import Model
from siameseduo.model.parts import WEIGHTS
from siameseduo.monitor.pages import HISTORY, PAGE, Page, WarmStart
from siameseduo.storage.migrations.upgrading import upgraded_file
from siameseduo.storage.packing import FORMAT, read_file, write_file
from siameseduo.storage.parts import Part


class ModelFile(Struct):
    """What `model export` and `ActiveLearner.save` write."""

    name: str
    settings: State
    parts: dict[str, Any]
    local: State | None  # the scoring half, if the file was saved by an ActiveLearner
    examples: list[KeptExample]  # every label kept, if the file was exported from Kafka
    sources: Page | None = None  # the workers' checkpoints, if the file was exported from Kafka

    def warm_starts(self) -> dict[str, WarmStart]:
        """What was learned of each source: from its own readings, or else from a history."""
        page = PAGE.read(self.local["sources"]) if self.local else self.sources
        starts = HISTORY.all_in(self.parts)
        for source, start in page.warm_starts().items() if page else ():
            if start.warm_until is None or source not in starts or starts[source].warm_until:
                starts[source] = start
        return starts


def write_model(
    path: Path,
    model: Model,
    local: State | None = None,
    examples: Sequence[KeptExample] = (),
    sources: Page | None = None,
) -> None:
    settings = model.settings.model_dump(mode="json")
    write_file(path, ModelFile(model.name, settings, model.parts(), local, list(examples), sources))


def read_model(path: Path) -> ModelFile:
    stored, format = read_file(path)
    if not isinstance(stored, dict) or "parts" not in stored:
        raise InputError(f"{path} is not a model file")
    stored = stored if format == FORMAT else upgraded_file(stored)
    file = Part("model file", ModelFile).read(stored, str(path))
    file.parts[WEIGHTS] = WEIGHTS.read(file.parts.get(WEIGHTS), str(path))
    return file
