"""The language of rules and derived signals: selectors of series, and arithmetic over them."""

import ast
import re
from fnmatch import fnmatchcase
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from simpleeval import InvalidExpression, SimpleEval

_MATCHER = re.compile(r"""\s*([\w.-]+)\s*(!?=)(?!~)\s*(?:"([^"]*)"|'([^']*)'|([^,]*))\s*(?:,|$)""")
_NEXT_LABEL = re.compile(r",(?=[\w.-]+=)")
_SELECTOR = r"""`[^`]+`|[^\W\d][\w.:]*(?:\{(?:"[^"]*"|[^}"])*\})?"""
_OPERAND = re.compile(
    rf"(?<![\w.])(?:(?P<over>sum|avg)\s*\(\s*)?(?P<rate>rate\s*\(\s*)?"
    rf"(?P<selector>(?>{_SELECTOR}))(?!\s*\()(?(rate)\s*\))(?(over)\s*\))"
)
_LONGEST = 1000  # characters
_OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Mod: np.mod,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
# Each is wrapped, since numpy would take a further argument as the place for its result.
_FUNCTIONS = {
    "abs": lambda x: np.abs(x),
    "sqrt": lambda x: np.sqrt(x),
    "log": lambda x: np.log(x),
    "exp": lambda x: np.exp(x),
    "min": lambda x, y, *more: reduce(np.minimum, (x, y, *more)),
    "max": lambda x, y, *more: reduce(np.maximum, (x, y, *more)),
}
_NODES = ast.Name, ast.Constant, ast.UnaryOp, ast.BinOp, ast.Call


def split_series(name: str) -> tuple[str, dict[str, str]]:
    """A signal's metric and labels.

    >>> split_series("disk_free{device=sda1,mountpoint=/}")
    ('disk_free', {'device': 'sda1', 'mountpoint': '/'})
    """
    metric, _, rest = name.partition("{")
    labels, _, ending = rest.rpartition("}")
    pairs = (pair.partition("=") for pair in _NEXT_LABEL.split(labels) if pair)
    return (metric + ending, {key: value for key, _, value in pairs}) if labels else (name, {})


class Selector(NamedTuple):
    """Picks a metric's series by their labels. In the metric and the values, `*` is any text.

    >>> selector = Selector.parse('disk_free{mountpoint="/var*", fstype!=tmpfs}')
    >>> selector.takes({"mountpoint": "/var/log", "fstype": "ext4", "device": "sda1"})
    True
    """

    metric: str
    matchers: tuple[tuple[str, bool, str], ...] = ()  # a label, whether it must fit, and a pattern

    @classmethod
    def parse(cls, text: str) -> Self:
        metric, brace, rest = text.partition("{")
        if not (brace and rest.endswith("}")):
            return cls(text)
        matchers, at, labels = [], 0, rest[:-1].strip()
        while at < len(labels):
            if not (found := _MATCHER.match(labels, at)):
                raise ValueError(f"write the labels of {text!r:.80} as in {{a=x, b!=y*}}")
            value = found[3] or found[4] or (found[5] or "").strip()
            matchers.append((found[1], found[2] == "=", value))
            at = found.end()
        return cls(metric, tuple(matchers))

    def takes(self, labels: dict[str, str]) -> bool:
        return all(
            fnmatchcase(labels.get(key, ""), pattern.replace("[", "[[]")) == must_fit
            for key, must_fit, pattern in self.matchers
        )

    @property
    def fixed(self) -> set[str]:
        """The labels that have one value in all that it takes."""
        return {key for key, must_fit, pattern in self.matchers if must_fit and "*" not in pattern}


class Operand(NamedTuple):
    """Where a formula names a signal."""

    selector: Selector
    is_rate: bool  # of a running total
    over: str | None  # "sum" or "avg", to make one value of all its series


class Formula:
    """Arithmetic over signals, and nothing else. Text that is anything else raises ValueError.

    Each mention of a signal is an operand. The rest is left to simpleeval, on arrays.

    >>> formula = Formula("100 * (1 - disk.free / disk.size)")
    >>> [operand.selector.metric for operand in formula.operands]
    ['disk.free', 'disk.size']
    >>> formula.evaluate(np.array([[20.0, 80.0], [1.0, 0.0]])).tolist()
    [75.0, nan]
    """

    def __init__(self, text: str) -> None:
        if len(text) > _LONGEST:
            raise ValueError(f"it is longer than the limit of {_LONGEST} characters")
        self.operands: list[Operand] = []
        arithmetic = _OPERAND.sub(self._variable, " ".join(text.splitlines())).strip()
        self._evaluator = evaluator = SimpleEval(_OPERATORS, _FUNCTIONS, {})
        evaluator.nodes = {node: evaluator.nodes[node] for node in _NODES}
        try:
            self._tree = ast.parse(arithmetic, mode="eval").body
            self.evaluate(np.ones((1, len(self.operands))))
        except (
            InvalidExpression,
            SyntaxError,
            TypeError,
            ValueError,
            OverflowError,
            RecursionError,
        ):
            raise ValueError(
                f"{text!r:.80} is not arithmetic. Use signals, numbers, + - * / % **, "
                f"{', '.join(_FUNCTIONS)}, and rate, sum or avg of one signal; "
                "put a name with other characters in `backticks`"
            ) from None
        if not self.operands:
            raise ValueError(f"{text!r:.80} names no signal")

    def evaluate(self, values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        """From a column for each operand. NaN where there is no answer, as in a division by 0."""
        self._evaluator.names = {f"x{at}": values[:, at] for at in range(len(self.operands))}
        with np.errstate(all="ignore"):
            result = self._evaluator.eval("", self._tree)
            return np.where(np.isfinite(result), result, np.nan)

    def _variable(self, found: re.Match[str]) -> str:
        selector = Selector.parse(found["selector"].strip("`"))
        operand = Operand(selector, bool(found["rate"]), found["over"])
        if operand not in self.operands:
            self.operands.append(operand)
        return f" x{self.operands.index(operand)} "
