"""The promises of docs/guarantees.md, as checks of a history. Each yields what breaks it."""

from collections import Counter, defaultdict
from itertools import groupby

from siameseduo.messages.records import origin
from siameseduo.model.methods import method_for
from siameseduo.model.queries.budget import LOAN
from siameseduo.times import parse_time
from tests.faults import exact
from tests.faults.history import sent
from tests.faults.load import BAD, HOLD
from tests.integration.plant import truth


def readings_are_predicted(history, settings):
    usable = sent(history.readings, BAD)
    expected = {m.get("id", where) for where, m in usable if m["model"] not in exact.MODELS}
    expected |= {o.prediction.id for o in exact.undisturbed(usable, settings) if o.scored}
    predictions, dead = list(history.predictions), dict(history.dead_letters)
    predicted = {prediction["id"] for prediction in predictions}
    yield from (f"reading {id} has no prediction" for id in expected - predicted)
    yield from (f"prediction {id} is of no reading" for id in predicted - expected)
    for prediction in predictions:
        if None in prediction["probabilities"].values():
            yield f"prediction {prediction['id']} is NaN"
    for record in list(history.readings):
        if record.key == BAD and not dead.get(origin(record)):
            yield f"unusable reading {origin(record)} is no dead letter"


def labels_are_learned_once(history, settings):
    examples, dead = list(history.examples), dict(history.dead_letters)
    learned = {where: example["model"] for where, example in examples}
    for (where, id), times in Counter((where, e["id"]) for where, e in examples).items():
        if times > 1:
            yield f"label {where} ({id}) was learned {times} times"
    for record in list(history.labels):
        where = origin(record)
        if where in learned and (where in dead or record.key == BAD):
            yield f"label {where} was learned, though it is unusable or a dead letter"
        elif where not in learned and not dead.get(where):
            yield f"label {where} was lost"
        elif where not in learned and record.key != BAD:
            yield f"usable label {where} was refused: {dead[where]}"
    reviews = {where: m["model"] for where, m in sent(history.reviews, BAD) if "verdict" in m}
    for model, ledger in dict(history.ledgers).items():
        if (kept := list((learned | reviews).values()).count(model)) != ledger["labels"]:
            yield f"model {model} counts {ledger['labels']} labels, but kept {kept}"


def queries_can_be_answered(history, settings):
    asked = {(query["model"], query["id"]) for query in list(history.queries)}
    answered = {(e["model"], e["id"]) for _, e in list(history.examples) if e["asked"]}
    yield from (f"the answer to {id} was not learned" for _, id in asked - answered)
    published = Counter(model for model, _ in asked)
    for model, ledger in dict(history.ledgers).items():
        if published[model] != ledger["queries"]:
            yield f"model {model} paid for {ledger['queries']} queries, and {published[model]} came"


def the_budget_holds(history, settings):
    readings = Counter(message["model"] for _, message in sent(history.readings, BAD))
    asked = Counter(model for model, _ in {(q["model"], q["id"]) for q in list(history.queries)})
    allowances = {model: method_for(settings.for_model(model)).allowance for model in readings}

    def earned(model, count):
        return allowances[model].start + allowances[model].rate * count + LOAN

    for model, ledger in list(history.ledgers):
        if ledger["readings"] > readings[model]:
            yield f"model {model} counted {ledger['readings']} readings of {readings[model]}"
        elif ledger["readings"] and ledger["queries"] > earned(model, ledger["readings"]):
            yield f"model {model} had asked {ledger['queries']} after {ledger['readings']} readings"
    for model, count in readings.items():
        if asked[model] > earned(model, count):
            yield f"model {model} asked {asked[model]} queries for {count} readings"


def nothing_goes_back(history, settings):
    """A write by a worker that had lost the model would put back what that worker last knew."""
    ledgers, positions = {}, {}
    for model, ledger in list(history.ledgers):
        for name, earlier in ledgers.get(model, {}).items():
            if ledger[name] < earlier:
                yield f"model {model}'s {name} went back from {earlier} to {ledger[name]}"
        ledgers[model] = ledger
    for partition, offset in list(history.positions):
        if offset < positions.get(partition, 0):
            yield f"journal position {partition} went back from {positions[partition]} to {offset}"
        positions[partition] = offset


def ranges_and_events_are_kept(history, settings):
    standing = {example["id"]: example for _, example in list(history.examples)}
    examples = defaultdict(list)
    for example in standing.values():
        examples[example["source"]].append((parse_time(example["timestamp"]), example))
    orders = {
        (m["source"], m["from"], m["to"]): m for _, m in sent(history.labels, BAD) if "to" in m
    }
    for (source, start, end), order in orders.items():
        within = [e for at, e in examples[source] if parse_time(start) <= at <= parse_time(end)]
        if {example["label"] for example in within if "/" in example["id"]} != {order["label"]}:
            yield f"the examples of {source} from {start} are not {order['label']}"

    kinds, openings = defaultdict(list), defaultdict(list)
    for event in list(history.events):
        if event["model"] != exact.CHECKED:  # whose events may be updated, or last
            kinds[event["id"]].append(event["kind"])
        if event["kind"] == "opened":
            openings[event["source"]].append(parse_time(event["timestamp"]))
    yield from (f"event {id} was {seen}" for id, seen in kinds.items() if seen != _OPENED_CLOSED)
    for source, start, end in hot_spells(history):
        if not any(start - 0.01 <= time <= end + 0.01 for time in openings[source]):
            yield f"no event opened for {source}, hot from {start} to {end}"


_OPENED_CLOSED = ["opened", "closed"]


def reviews_and_mutes_are_kept_once(history, settings):
    for where, message in sent(history.reviews, BAD):
        if "event" in message:
            by = message.get("labelled_by") or message["acknowledged_by"]
            times = history.kept.get(message["event"], []).count(by)
        else:
            times = history.mutes.count(message["source"])
        if times != 1:
            yield f"{where} ({message}) is kept {times} times"


def events_are_notified(history, settings):
    due = {(event["id"], event["kind"]) for event in list(history.events)}
    notified = [(e["id"], e["kind"]) for each in list(history.notified) for e in each["events"]]
    yield from (f"nobody was told that {id} {kind}" for id, kind in due - set(notified))
    yield from (f"event {id} never {kind}, but was sent" for id, kind in set(notified) - due)


def problems_are_notified(history, settings):
    """Nobody here splits or merges, so an event stays in its problem."""
    problem_of, last = defaultdict(set), {}
    for event in list(history.events):
        problem_of[event["id"]].add(event["problem"])
        last[event["id"]] = event
    yield from (f"event {id} was in {own}" for id, own in problem_of.items() if len(own) > 1)
    still_open = {event["problem"] for event in last.values() if event["kind"] != "closed"}
    problems = {event["problem"] for event in last.values()}
    told = {
        news["id"]: news["kind"] for each in list(history.notified) for news in each["problems"]
    }
    yield from (f"problem {id} has no event, but was sent" for id in told.keys() - problems)
    for id in problems:
        if id not in told or (told[id] == "closed") == (id in still_open):
            state = "open" if id in still_open else "closed"
            yield f"problem {id} is {state}, and the last news of it is {told.get(id)}"


def hot_spells(history):
    """Those long enough that an event must open."""
    records = [record for record in list(history.readings) if record.key != BAD]
    by_source = defaultdict(list)
    for record, (_, message) in zip(records, sent(records, BAD), strict=True):
        if message["model"] == "pumps":
            hot = truth(message["features"]) == "hot"
            by_source[message["source"]].append((hot, record.timestamp / 1000))
    for source, steps in by_source.items():
        for hot, spell in groupby(steps, lambda step: step[0]):
            times = [time for _, time in spell]
            if hot and len(times) > 10 and times[-1] - times[0] > 3 * HOLD:
                yield source, times[0], times[-1]


def events_are_those_of_an_undisturbed_run(history, settings):
    outcomes = exact.undisturbed(sent(history.readings, BAD), settings)
    due = Counter(_facts(event.message()) for outcome in outcomes for event in outcome.events)
    seen = Counter(_facts(e) for e in list(history.events) if e["model"] in exact.MODELS)
    yield from (f"event {facts} is missing" for facts in due - seen)
    yield from (f"event {facts} should not be" for facts in seen - due)


def records_are_copied_once(history, settings):
    copies = Counter(map(origin, list(history.copied)))
    yield from (
        f"record {at} was copied {times} times" for at, times in copies.items() if times > 1
    )


def _facts(event):
    return tuple(
        event[key] for key in ("source", "kind", "type", "severity", "label", "since", "timestamp")
    )


def a_new_worker_recovers(history, versions, followed, compacted):
    """`versions` are the models' when all workers were killed. The probes came after that."""
    probes = [p for p in list(history.predictions) if p["id"].startswith("probe:")]
    for probe in probes:
        if probe["model_version"] < versions[probe["model"]]:
            yield f"{probe['id']} was scored by version {probe['model_version']}"
        if probe["label"] is None:
            yield f"{probe['id']} was scored by a model that knew no class"
    if not probes:
        yield "the new worker scored nothing"
    for model, parts in followed.items():
        if compacted.get(model) != parts:
            yield f"the state topic no longer has all of model {model}"


def readings_are_learned_once(history, stored):
    """`stored` has how many readings each checked source's state reflects, after a clean stop."""
    own = (m for _, m in sent(history.readings, BAD) if m["model"] == exact.CHECKED)
    for source, count in Counter({m["id"]: m["source"] for m in own}.values()).items():
        if stored.get(source) != count:
            yield f"{source} has learned from {stored.get(source)} of its {count} readings"


CHECKS = {
    "1 readings": readings_are_predicted,
    "2 labels": labels_are_learned_once,
    "3 queries": queries_can_be_answered,
    "4 budget": the_budget_holds,
    "5 versions": nothing_goes_back,
    "ranges and events": ranges_and_events_are_kept,
    "reviews and mutes": reviews_and_mutes_are_kept_once,
    "notifications": events_are_notified,
    "problems": problems_are_notified,
    "copied once": records_are_copied_once,
    "same events": events_are_those_of_an_undisturbed_run,
}
