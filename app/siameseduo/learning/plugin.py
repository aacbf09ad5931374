"""Code of the user's own, named as `package.module:Name`."""

import sys
from pkgutil import resolve_name
from typing import Any

from siameseduo.errors import InputError
from siameseduo.extras import explaining_missing_extras


def import_plugin(path: str) -> Any:
    if "" not in sys.path:
        sys.path.append("")  # the working directory, last so that it hides no installed package
    try:
        with explaining_missing_extras():
            return resolve_name(path)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(f"cannot import {path}: {error}") from error


def construct(path: str, target: Any, arguments: dict[str, Any]) -> Any:
    try:
        return target(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot build {path}: {error}") from error
