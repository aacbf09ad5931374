"""Which rules are about a signal, and which rules are about none."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from siameseduo.messages import roles
from siameseduo.messages.values import RATE
from siameseduo.settings.formulas import Selector, split_series
from siameseduo.settings.rules import Rule, RuleSettings
from siameseduo.signals import kinds

_DIRECTIONS = {None: 0, "up": kinds.ONLY_UP, "down": kinds.ONLY_DOWN}
_BOTH_WAYS = kinds.ONLY_UP | kinds.ONLY_DOWN


def applies(rule: Rule, source: str, signal: str) -> bool:
    return _selects(tuple(rule.signals), signal) and rule.covers(source)


def roles_from_rules(rules: Sequence[Rule], source: str, signal: str) -> int:
    """The signal's roles, as in signals/kinds.py. Where rules name both directions, both matter.

    >>> rules = [Rule(signals=["entropy_*"], ignore=True)]
    >>> roles_from_rules(rules, "db-1", "entropy_bits") == kinds.IGNORED
    True
    """
    found = 0
    for rule in rules:
        if (rule.ignore or rule.direction) and applies(rule, source, signal):
            found |= kinds.IGNORED * rule.ignore | _DIRECTIONS[rule.direction]
    return found & ~_BOTH_WAYS if found & _BOTH_WAYS == _BOTH_WAYS else found


def matched(settings: RuleSettings, source: str, signals: Collection[str]) -> set[str]:
    """The rules and derived signals that have something to work on in this source, in words."""
    patterns = [(f"the derived signal {name}", name) for name in settings.derived]
    patterns += [each for rule in settings.rules if rule.covers(source) for each in _parts(rule)]
    return {text for text, one in patterns if any(_selects((one,), name) for name in signals)}


def unmatched(settings: RuleSettings, found: Iterable[str]) -> list[str]:
    """A sentence for each rule or derived signal that no source has `matched`.

    >>> settings = RuleSettings(rules=[{"signals": ["temp", "tmep"], "above": 90}])
    >>> unmatched(settings, matched(settings, "pump-1", ["temp"]))
    ['the rule "tmep: above 90" matches nothing']
    """
    texts = [f"the derived signal {name}" for name in settings.derived]
    texts += [text for rule in settings.rules for text, _ in _parts(rule)]
    known = set(found)
    return [f"{text} matches nothing" for text in dict.fromkeys(texts) if text not in known]


def most_limits(rules: Sequence[Rule]) -> int:
    """No signal can have more of these rules than this, to judge by how their patterns begin."""
    starts = [[_start(pattern) for pattern in rule.signals] for rule in rules]
    sharing = (
        sum(any(start.startswith(other) for other in others) for others in starts)
        for own in starts
        for start in own
    )
    return max(sharing, default=0)


def _start(pattern: str) -> str:
    literal = pattern.partition("{")[0].partition("*")[0].partition("?")[0]
    return literal.partition(":")[0]  # a rate goes by its total's name too


def _parts(rule: Rule) -> list[tuple[str, str]]:
    """A misspelt pattern is pointed out even if its rule's other patterns match."""
    return [
        (f'the rule "{rule.model_copy(update={"signals": [pattern]}).text()}"', pattern)
        for pattern in rule.signals
    ]


@lru_cache(maxsize=1 << 16)
def _selects(patterns: tuple[str, ...], signal: str) -> bool:
    """A pattern takes the series of a metric, the fields under a name, and a total's rate."""
    metric, labels = split_series(signal)
    names = {metric, metric.removesuffix(RATE)}
    return signal in patterns or any(
        any(roles.matches(name, [selector.metric]) for name in names) and selector.takes(labels)
        for selector in map(Selector.parse, patterns)
    )
