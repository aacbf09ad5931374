"""Model files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from siameseduo.errors import InputError
from siameseduo.learning.method import State
from siameseduo.model.model import Model
from siameseduo.model.storage import read_file, write_file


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
        return ModelFile(**state)
    except TypeError as error:
        raise InputError(f"{path} is not a model file") from error
