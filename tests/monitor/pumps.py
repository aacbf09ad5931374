"""Learners for tests of events. A character a second: . is normal, a and b are faults."""

from siameseduo import ActiveLearner

START = 1_700_000_000.0
HEAT = {".": 0.0, "a": 10.0, "b": -10.0}
EXAMPLES = [(heat + off, name) for name, heat in HEAT.items() for off in (-1, 1)]
# This method has no memory of a source, so its predictions are those of the readings alone.
METHOD = "sklearn.naive_bayes:GaussianNB"


def taught(**settings):
    learner = ActiveLearner(**{"method": METHOD, "budget": 0, "normal": ["."]} | settings)
    name = "heat:mean" if "window" in settings else "heat"
    learner.teach([({name: heat}, label) for heat, label in EXAMPLES])
    return learner


def restarted(learner, folder, **settings):
    learner.save(folder / "model")
    return ActiveLearner.load(folder / "model", method=METHOD, **settings)


def readings(text, first=0, source="pump"):
    """A space is no reading."""
    return [
        (source, START + second, {"heat": HEAT[letter] + second % 7 / 100})
        for second, letter in enumerate(text, first)
        if letter != " "
    ]


def observe(learner, readings):
    """Gives the events."""
    sources, times, rows = zip(*readings, strict=True) if readings else ((), (), ())
    outcomes = learner.observe_many(rows, None, sources, times)
    return [event for outcome in outcomes for event in outcome.events]


def brief(events):
    return [(e.kind, e.label, e.since - START, e.timestamp - START) for e in events]


def observe_in_pieces(learner, readings, dice, largest, folder):
    """In batches of random sizes, with restarts between some. Gives the events."""
    found = []
    while readings:
        size = dice.choice([1, 7, largest])
        found, readings = found + observe(learner, readings[:size]), readings[size:]
        if dice.random() < 0.3:
            learner = restarted(learner, folder)
    return found
