"""The methods, by name."""

from pkgutil import resolve_name
from typing import cast

from siameseduo.errors import InputError
from siameseduo.learning.classifier import ClassifierMethod
from siameseduo.learning.method import Method, MethodConfig
from siameseduo.learning.plugin import import_plugin

METHODS = {
    "adaptive": "siameseduo.learning.adaptive:Adaptive",
    "siameseduo": "siameseduo.learning.papers.siameseduo:siameseduo",
    "actisiamese": "siameseduo.learning.papers.actisiamese:actisiamese",
    "actiq": "siameseduo.learning.papers.softmax:actiq",
    "baseline": "siameseduo.learning.papers.softmax:baseline",
}
PAPER_METHODS = ("baseline", "actiq", "actisiamese", "siameseduo")


def method_named(name: str, config: MethodConfig) -> Method:
    if name in METHODS:
        return cast(Method, resolve_name(METHODS[name])(config))
    if ":" not in name:
        raise InputError(
            f"unknown method {name!r}: use {', '.join(METHODS)} or package.module:Name"
        )
    target = import_plugin(name)
    if hasattr(target, "scorer") and hasattr(target, "trainer"):
        return cast(Method, target(config))
    return ClassifierMethod(name, target, config)
