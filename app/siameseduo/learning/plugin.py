"""Code of the user's own, named as `package.module:Name`."""

import sys
from pkgutil import resolve_name
from typing import Any

from siameseduo.errors import InputError


def import_plugin(path: str) -> Any:
    if "" not in sys.path:
        sys.path.append("")  # the working directory, last so that it hides no installed package
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        hint = "; install siameseduo-stream[river]" if getattr(error, "name", "") == "river" else ""
        raise InputError(f"cannot import {path}: {error}{hint}") from error


def construct(path: str, target: Any, arguments: dict[str, Any]) -> Any:
    try:
        return target(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot build {path}: {error}") from error
