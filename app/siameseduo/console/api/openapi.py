"""The API's description, made from the types that it checks requests and builds replies with."""

from collections.abc import Sequence

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from siameseduo import __version__
from siameseduo.console.api import replies
from siameseduo.console.api.operations import Operation
from siameseduo.learning.method import State


def description(operations: Sequence[Operation]) -> State:
    used: list[tuple[type[BaseModel], JsonSchemaMode]] = [(replies.Error, "serialization")]
    used += [(each.gives, "serialization") for each in operations]
    used += [(each.takes, "validation") for each in operations if each.method == "POST"]
    references, schemas = models_json_schema(used, ref_template="#/components/schemas/{model}")

    def content(model: type[BaseModel], mode: JsonSchemaMode = "serialization") -> State:
        return {"content": {"application/json": {"schema": references[model, mode]}}}

    paths: dict[str, State] = {}
    for each in operations:
        described: State = {
            "operationId": f"{each.method.lower()}_{each.path.rpartition('/')[2]}",
            "summary": each.summary,
            "description": f"It takes the role {each.role}.",
            "responses": {
                "200": {"description": "Done."} | content(each.gives),
                "default": {"description": "Refused, or failed."} | content(replies.Error),
            },
        }
        if each.method == "POST":
            described["requestBody"] = {"required": True} | content(each.takes, "validation")
        else:
            described["parameters"] = _parameters(each.takes.model_json_schema())
        paths.setdefault(each.path, {})[each.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "siameseduo console", "version": __version__},
        "servers": [{"url": "."}],
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _parameters(schema: State) -> list[State]:
    return [
        {"name": name, "in": "query", "required": name in schema.get("required", ()), "schema": own}
        for name, own in schema["properties"].items()
    ]
