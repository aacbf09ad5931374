"""The methods, by name."""

from pkgutil import resolve_name

from siameseduo.errors import InputError
from siameseduo.learning.method import Method, MethodConfig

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
        method: Method = resolve_name(METHODS[name])(config)
        return method
    if ":" not in name:
        raise InputError(
            f"unknown method {name!r}: use {', '.join(METHODS)} or package.module:Name"
        )
    from siameseduo.learning.plugin import plugin_method

    return plugin_method(name, config)
