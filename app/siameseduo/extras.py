"""The libraries that are installed only on request, and the error that says how to get one."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from siameseduo.errors import InputError

# For each optional module, the extra in pyproject.toml that installs it.
EXTRAS = {
    "torch": "torch",
    "river": "river",
    "matplotlib": "plots",
    "sklearn": "sklearn",
    "joblib": "papers",
    "pooch": "papers",
    "threadpoolctl": "papers",
}


@contextmanager
def explaining_missing_extras() -> Iterator[None]:
    """Turn the failed import of an optional library into an InputError that names its extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if (extra := EXTRAS.get(module)) is None:
            raise
        raise InputError(
            f"this needs {module}, which is not installed: add the extra"
            f" siameseduo-stream[{extra}]. In a clone, run `pip install '.[{extra}]'`,"
            f" or start with `./run --extra {extra}`"
        ) from error


def require(extra: str) -> None:
    """Fail now for want of an extra, and not at the end of a long run that then needs it."""
    with explaining_missing_extras():
        for module in (module for module, its_extra in EXTRAS.items() if its_extra == extra):
            import_module(module)
