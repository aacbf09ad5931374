import numpy as np
import pytest
from pydantic import ValidationError

from siameseduo.checks.rules import Limits, matched, roles_from_rules, unmatched
from siameseduo.settings.model import ModelSettings
from siameseduo.signals import kinds
from siameseduo.signals.batch import Batcher
from siameseduo.signals.table import SignalTable

NAN = float("nan")


class Rig:
    """One source, with a reading a minute."""

    def __init__(self, rules, names, source="db-1", learned=None, minute=0):
        settings = ModelSettings(rules=rules, clear=60)

        def roles(source, name):
            known = kinds.KNOWN_TOTAL * name.endswith("_total")
            return known | roles_from_rules(settings.rules, source, name)

        self.table, self.minute = SignalTable(roles), minute
        self.batcher, self.check = Batcher(self.table), Limits(settings, self.table)
        self.source = self.table.add(source, learned)
        self.table.add_signals(self.source, names)

    def send(self, rows):
        """Each change, as its minute and its finding."""
        rows = np.array(rows, float).reshape(len(rows), -1)
        minutes = self.minute + np.arange(len(rows))
        self.minute += len(rows)
        batch = self.batcher.of_rows([self.source.slot] * len(rows), minutes * 60, rows)
        return [(minutes[each.row], each.finding) for each in self.check.run(batch)]

    def told(self, rows):
        return [(at, each and (each.severity, *each.names)) for at, each in self.send(rows)]


def test_a_limit_works_from_the_first_reading():
    [(minute, finding)] = Rig([{"signals": ["temp"], "above": 90}], ["temp"]).send([95])
    assert (minute, finding.type, finding.severity) == (0, "limit", "warning")
    assert finding.signals[0].text() == "temp is 95, above its limit of 90"


def test_a_limit_must_be_passed_for_its_hold_and_ends_when_the_signal_is_back():
    rig = Rig([{"signals": ["flow"], "below": 5, "hold": "3m"}], ["flow"])
    changes = rig.send([9, 1, 1, 9, 1, NAN, 1, 1, NAN, 9, 1, 9, 9])
    assert [(at, each and each.since) for at, each in changes] == [(0, None), (7, 240), (12, None)]


def test_severity_is_that_of_the_gravest_limit_and_a_second_signal_joins():
    rules = [
        {"signals": ["disk*"], "above": 80},
        {"signals": ["disk{mount=/}"], "above": 90, "severity": "critical"},
    ]
    root, var = "disk{fs=ext4,mount=/}", "disk{fs=ext4,mount=/var}"
    assert Rig(rules, [var, root]).told([[10, 85], [95, 85], [95, 95]]) == [
        (0, ("warning", root)),
        (1, ("warning", var, root)),
        (2, ("critical", root, var)),
    ]


def test_a_rule_is_only_for_its_sources():
    rules = [{"signals": ["temp"], "sources": ["db-*"], "above": 90}]
    assert Rig(rules, ["temp"], "web-1").told([95]) == [(0, None)]


def test_a_disk_that_never_empties_is_judged_by_how_full_it_is():
    rig = Rig([{"signals": ["disk"], "above": 90}], ["disk"])
    assert rig.told(np.arange(50, 95))[-1] == (41, ("warning", "disk"))


@pytest.mark.parametrize("ignore", [False, True])
def test_a_limit_on_a_total_is_on_its_rise_a_second(ignore):
    rig = Rig([{"signals": ["errors_total"], "above": 2, "ignore": ignore}], ["errors_total"])
    _, (minute, finding) = rig.send([5000, 5060, 5120, 5420])
    assert minute == 3
    assert finding.signals[0].text() == "errors_total is 5 a second, above its limit of 2"


def test_an_acceptance_silences_no_limit_and_a_release_finds_it_anew():
    rig = Rig([{"signals": ["temp"], "above": 90}], ["temp"])
    [(_, finding)] = rig.send([95])
    rig.check.accept(rig.source, finding)
    assert rig.told([95] * 500) == []
    rig.check.release(rig.source)
    assert rig.told([95]) == [(501, ("warning", "temp"))]


def test_a_limit_ends_when_its_rule_is_removed_but_not_when_it_is_only_changed():
    rig = Rig([{"signals": ["temp"], "above": 90}], ["temp"])
    rig.send([95])
    learned = rig.table.save(rig.source)
    assert Rig([], ["temp"], learned=learned, minute=1).told([95]) == [(1, None)]
    slower = [{"signals": ["temp"], "above": 90, "hold": "2m"}]
    told = Rig(slower, ["temp"], learned=learned, minute=1).told([95] * 3)
    assert told == [(3, ("warning", "temp"))]


def test_batches_and_restarts_change_nothing():
    rules = [{"signals": ["*"], "above": 1, "hold": 60}, {"signals": ["a"], "below": -1}]
    rows = np.random.default_rng(0).normal(size=(300, 2))
    whole, parts, learned = Rig(rules, ["a", "b"]).send(rows), [], None
    for start in range(0, 300, 7):
        rig = Rig(rules, ["a", "b"], learned=learned, minute=start)
        parts += rig.send(rows[start : start + 7])
        learned = rig.table.save(rig.source)
    assert len(whole) > 20
    assert parts == whole


def test_rules_give_roles():
    rules = ModelSettings(
        rules=[
            {"signals": ["node_entropy_*"], "ignore": True},
            {"signals": ["latency", "flow"], "direction": "up"},
            {"signals": ["flow"], "sources": ["pump-2"], "direction": "down"},
        ]
    ).rules
    names = "node_entropy_bits{pool=a}", "latency.p99", "flow", "temp"
    found = [roles_from_rules(rules, "pump-2", name) for name in names]
    assert found == [kinds.IGNORED, kinds.ONLY_UP, 0, 0]


def test_what_matches_nothing_is_named():
    settings = ModelSettings(
        rules=[
            {"signals": ["temp"], "above": 90},
            {"signals": ["temp"], "sources": ["fan-*"], "ignore": True},
        ],
        derived={"ratio": "a / b"},
    )
    assert unmatched(settings, matched(settings, "pump-1", ["temp:rate", "a"])) == [
        "the derived signal ratio matches nothing",
        'the rule "temp on fan-*: ignore" matches nothing',
    ]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({}, "needs one of above"),
        ({"signals": [], "above": 1}, "at least 1 item"),
        ({"ignore": True, "hold": 5}, "belong to a limit"),
        ({"ignore": True, "direction": "up"}, "has no direction"),
        ({"above": 1, "below": 2}, "every value is above 1 or below 2"),
        ({"above": NAN}, "finite"),
        ({"above": 1, "hold": "soon"}, "soon"),
        ({"signals": ['a{b=~"c.*"}'], "above": 1}, "write the labels"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(rule, cause):
    with pytest.raises(ValidationError, match=cause):
        ModelSettings(rules=[{"signals": ["a"]} | rule])
