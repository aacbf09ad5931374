"""Model files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from siameseduo.errors import InputError
from siameseduo.features.baselines import BASELINE
from siameseduo.features.schema import Schema
from siameseduo.learning.method import State
from siameseduo.model.model import WEIGHTS, Model
from siameseduo.settings.model import ModelSettings
from siameseduo.storage.packing import read_file, write_file


@dataclass(frozen=True)
class ModelFile:
    name: str
    settings: State
    parts: dict[str, State]
    local: State | None  # the scoring half, if the file was saved by an ActiveLearner
    examples: list[State]  # every label kept, if the file was exported from Kafka


def write_model(
    path: Path, model: Model, local: State | None = None, examples: Sequence[State] = ()
) -> None:
    settings = model.settings.model_dump(mode="json")
    write_file(path, vars(ModelFile(model.name, settings, model.parts(), local, list(examples))))


def read_model(path: Path) -> ModelFile:
    state = read_file(path)
    try:
        file = ModelFile(**state)
    except TypeError as error:
        raise InputError(f"{path} is not a model file") from error
    if (schema := file.parts[WEIGHTS]["schema"]) and "form" not in schema:
        # Format 1 has the form only among the settings of whoever wrote the file. If that was a
        # command without the workers' settings, they lack the baseline that its sources have.
        settings = ModelSettings(**file.settings)
        if settings.baseline or not any(_is_baseline(*part) for part in file.parts.items()):
            file.parts[WEIGHTS]["schema"] = Schema.restore(schema).recording(settings).state()
    return file


def _is_baseline(part: str, state: State) -> bool:
    return part.startswith(BASELINE) and any(level for _, level in state["epochs"])
