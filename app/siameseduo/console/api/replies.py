"""What the API gives. Times are RFC 3339 in UTC."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from siameseduo.events.status import SourceState

Features = dict[str, float | None] | list[float | None]
Words = list[tuple[float, str]]


class Reply(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Error(Reply):
    error: str
    version: str | None = Field(None, description="With 409: the version that stands.")


class Saved(Reply):
    """Kafka has acknowledged the message. With an `edit_id`, the model has taken it too."""

    id: str
    version: str | None = Field(None, description="With an `edit_id`: the version that it made.")
    note: str | None = Field(None, description="What was left out, if anything was.")


class Taken(Reply):
    taken: bool = Field(description="If so, sending the edit again says what came of it.")


class Blind(Reply):
    cause: str
    text: str


class Listed(Reply):
    name: str
    open_queries: int
    unacknowledged: int = Field(description="Open events that nobody has acknowledged or reviewed.")
    problems: int = Field(description="How many problems those are in.")
    blind: list[Blind] = Field(description="Why it cannot raise events, if it cannot.")


class Deployment(Reply):
    name: str
    input: list[str] = Field(description="The topics, or the pattern, that readings come from.")
    unready: list[str] = Field(description="Why this worker is not ready, if it is not.")
    starting: bool = Field(description="It is still reading the state, and so lists no model.")
    models: list[Listed]


class Person(Reply):
    name: str | None = Field(description="Null if the deployment does not know who you are.")
    role: str
    signed_in: Literal["token", "proxy"] | None = Field(
        description="What lets you in, if anything."
    )


class HistoryEntry(Reply):
    id: str
    at: str
    by: str | None
    kind: str
    subject: str = Field(description="The id of the example, range or event; a pattern; a command.")
    events: int | None = Field(description="How many it changed, if `subject` is a problem.")
    source: str | None = Field(None, description="That a label, a range or an event is of.")
    about: list[str] = Field([], description="The time of that, or its two ends.")
    value: str | None
    before: str | None
    before_by: str | None
    of: str | None = Field(description="The id of the undo that put this value back.")
    undone: bool


class History(Reply):
    matching: int
    entries: list[HistoryEntry] = Field(description="The newest first.")
    more: bool = Field(False, description="Whether there are older ones than were searched.")


class Accuracy(Reply):
    """An estimate, with its 95% interval."""

    estimate: float
    low: float
    high: float


class EventSignal(Reply):
    name: str
    value: float | None
    expected: float | None
    low: float | None
    high: float | None
    rate: bool = Field(description="Whether these are a running total's rise a second.")
    state: str | None = Field(None, description="The word that `value` stands for.")
    limit: float | None = Field(None, description="The bound that it is past, or heading for.")
    reaches_at: str | float | None = Field(None, description="When it will reach `limit`.")
    time_left: tuple[float, float] | None = Field(None, description="Seconds, at least and most.")
    peers: int | None = Field(None, description="How many other sources `expected` is from.")
    text: str = Field("", description="All this in words.")


class OpenEvent(Reply):
    id: str
    source: str
    type: str
    severity: str = Field(description="notice, warning or critical. A notice pages nobody.")
    label: str | None = Field(description="Null for an anomaly that is like no named one.")
    since: str
    features: list[str]
    signals: list[EventSignal]


class Minute(Reply):
    start: str
    predicted: dict[str, int]


class WarmingUp(Reply):
    sources: int
    until: dict[str, str] = Field(description="For the 20 sources that will be the last.")


class Model(Reply):
    name: str
    method: str
    version: int
    blind: list[Blind] = Field(description="Why it cannot raise events, if it cannot.")
    warming_up: WarmingUp
    unmatched: list[str] = Field([], description="Rules and derived signals that match nothing.")
    classes: list[str]
    classes_declared: bool = Field(description="If so, no other class is taken.")
    normal: list[str]
    features: list[str]
    baseline_as: str | None = Field(
        description="If queries and labels hold changes from a baseline, in what form."
    )
    left_out: dict[str, str]
    readings: int
    counts: dict[str, int] = Field(description="Of what was left out, held back or forgotten.")
    queries: int
    labels: int = Field(description="Messages taken, with corrections and withdrawals.")
    open_queries: int
    budget: float
    tokens: float = Field(description="How many queries the budget allows now.")
    accuracy: Accuracy | None
    drift_alarms: int
    last_alarm_at: str | None
    trained_at: str | None
    open_events: int
    events: list[OpenEvent] = Field(description="The newest 200 of those open.")
    mix: list[Minute]


class Classes(Reply):
    examples: dict[str, int] = Field(description="How many labels stand, by class.")
    more: bool = Field(description="Whether older ones went uncounted.")


class Trend(Reply):
    timestamps: list[str]
    signals: dict[str, list[float | None]]


class EventAction(Reply):
    at: str
    by: str | None
    what: str = Field(
        description="acknowledged, real, false, taken back, accepted, acceptance undone, muted or "
        "change announced."
    )
    label: str | None
    note: str | None


class Line(Reply):
    source: str
    kind: Literal["readings", "means", "peer"] = Field(description="A peer's are means too.")
    points: list[tuple[float, float]] = Field(description="Epoch seconds and values.")


class Lane(Reply):
    """One signal in a chart."""

    signal: str
    rate: bool = Field(False, description="Whether these are a running total's rise a second.")
    words: Words | None = Field(None, description="A state's values, and the word for each.")
    lines: list[Line] = []
    band: list[tuple[float, float, float]] = Field(
        [], description="Epoch seconds, and the low and high expected of the first line's source."
    )
    limit: float | None = Field(None, description="The bound that it is past, or heading for.")
    reference: float | None = Field(None, description="The level that drift is measured from.")


class Origin(Reply):
    source: str
    reason: str = Field(description="Why it stands out; empty if it does not.")
    signals: list[str] = Field(description="Each in words.")


class ListedProblem(Reply):
    id: str
    model: str
    title: str
    severity: str
    since: str
    closed_at: str | None
    sources: list[str] = Field(description="The likeliest origin first.")
    has_origin: bool = Field(description="Whether any source stands out.")
    origin: Origin = Field(description="The first of `sources`, with its leading signals.")
    chart: Lane | None = Field(None, description="Of that source's first signal, if asked for.")
    event_count: int
    needs_attention: bool
    review: EventAction | None = Field(description="If all its events have the same.")
    acknowledged: EventAction | None = Field(description="If all its open events are.")
    version: str = Field(description="Of its events' reviews.")


class ListedEvent(OpenEvent):
    model: str
    problem: str
    held: str | None = Field(description="Why it is a notice, if its check took it for more.")
    needs_attention: bool = Field(description="It is open, and nobody has seen it this bad.")
    timestamp: str
    updated_at: str | None = Field(description="When it last got worse, wider or a name.")
    closed_at: str | None
    reason: str | None
    model_version: int | None
    like: str | None = Field(
        description="The named event that it is most like, by all of it so far."
    )
    note: str | None = Field(description="That one's.")
    confidence: float | None = Field(None, description="In its name, if the classifier gave it.")
    why: str | None = Field(None, description="What that name rests on.")
    review: EventAction | None
    acknowledged: EventAction | None
    accepted: EventAction | None
    version: str = Field(description="Of its review.")


class Events(Reply):
    matching: int
    open: int = Field(description="Of those that match.")
    events: list[ListedEvent]
    open_notices: int = Field(description="That fit the other filters, if no severity was chosen.")
    notices: list[ListedEvent] = Field(description="The newest 10 of those.")


class AlikeEvent(ListedEvent):
    likeness: float | None = Field(description="Up to 1. Null where only type and class are alike.")


class WholeEvent(ListedEvent):
    group: ListedProblem | None = Field(None, description="Its problem, if that has other events.")
    lanes: list[Lane] = Field([], description="Its chart, which goes on while it is open.")
    trend: Trend | None = Field(description="As it was last stored.")
    bands: dict[str, list[tuple[float, float]]] = Field(
        description="For each of `signals`, the expected low and high at each point of the trend."
    )
    actions: list[EventAction]
    alike: list[AlikeEvent] = Field(description="Earlier reviewed events, the most alike first.")
    muted_until: str | None = Field(description="If its source is muted now.")
    can_accept: bool = Field(description="Whether it is open, and of a type that can be accepted.")
    can_ignore: list[str] = Field(description="Its signals, unless ignoring them changes nothing.")
    ignored: list[str] = Field(description="Its source's signals that people have ruled out.")


class Problems(Reply):
    matching: int
    open: int = Field(description="Of those that match.")
    problems: list[ListedProblem] = Field(description="The open first, and then the newest.")


class Coverage(Reply):
    states: dict[str, int] = Field(description="How many sources are in each.")
    warm_at: str | None = Field(description="When the last that is warming up will be done.")
    open_problems: int
    unacknowledged: int = Field(description="Of those.")
    open_notices: int


class MapRow(Reply):
    model: str
    source: str
    cells: str = Field(
        description="A letter for each equal stretch: c critical, w warning, s silent, n notice, "
        "m muted, a dot for none of those, and a space before its first reading."
    )


class Trouble(Reply):
    """One thing that is wrong with a source."""

    event: str | None = Field(description="Null where it is only unlike its peers.")
    type: str
    severity: str | None
    label: str | None
    since: str | None
    text: str
    reaches_at: str | None = Field(description="When its first signal will reach a bound.")


class ListedSource(Reply):
    model: str
    name: str
    state: SourceState | Literal["not watched"]
    since: str | None = None
    until: str | None = None
    events: list[str] = Field(description="The ids of those open.")
    score: float = Field(0, description="From 4 critical, 3 warning, 2 worse than peers, 1 notice.")
    reason: str = Field("", description="What is wrong with it, in words.")
    signals: list[str] = Field([], description="The first few that the reason names.")
    troubles: list[Trouble] = Field([], description="The worst first.")
    last_reading_at: str | None = Field(None, description="As of about half a minute ago.")


class ListedMute(Reply):
    model: str
    source: str
    muted_from: str
    muted_until: str
    labelled_by: str | None


class ListedChange(Reply):
    model: str
    source: str
    change_from: str
    change_until: str
    note: str | None
    labelled_by: str | None


class WholeProblem(ListedProblem):
    origins: list[Origin]
    lanes: list[Lane] = Field([], description="Its main signals, on its first 8 sources.")
    events: list[ListedEvent] = Field(description="In the order of `origins`.")
    changes: list[ListedChange] = Field(description="Those announced for near its start.")
    can_accept: bool = Field(description="Whether any of its events can be accepted.")


class Sources(Reply):
    matching: int
    states: dict[str, int] = Field(description="How many are in each, before `state` is applied.")
    glance: str | None = Field(description="Each state's first letter, in the order by name.")
    sources: list[ListedSource]
    mutes: list[ListedMute] = Field(description="Those that have yet to end.")
    changes: list[ListedChange] = Field(description="Those announced that have yet to end.")


class Muted(Saved):
    matching: int = Field(description="How many of the model's sources the pattern fits now.")
    muted_from: str | None = None
    muted_until: str | None


class Announced(Saved):
    matching: int = Field(description="How many of the model's sources the pattern fits now.")
    change_from: str | None = None
    change_until: str | None


class Query(Reply):
    id: str
    source: str
    timestamp: str
    features: Features
    predicted: str | None
    probabilities: dict[str, float]
    reason: str
    expires_at: str
    trend: Trend | None
    words: dict[str, Words] = Field({}, description="For each state among the features.")
    kind: str = Field("reading", description="What it asks about: reading, notice or name.")
    event: str | None = Field(None, description="That notice, or the event that has no name.")


class Claimed(Reply):
    query: Query | None
    held_by_others: int
    skipped: int


class Example(Reply):
    id: str
    label: str | None
    source: str
    timestamp: str
    features: Features
    labelled_at: str
    labelled_by: str | None
    pinned: bool
    version: str


class Doubted(Example):
    predicted: str | None
    doubt: float | None = Field(description="One less the model's probability for the label.")


class Examples(Reply):
    matching: int
    searched: int
    examples: list[Doubted]


class Neighbour(Example):
    distance: float = Field(description="Root mean square, in standard deviations of a feature.")


class Nearest(Reply):
    examples: list[Neighbour] = Field(description="One for each class, the nearest first.")
    telling: list[str] = Field(description="The features that differ most among them.")


class Range(Reply):
    id: str
    source: str
    start: str = Field(serialization_alias="from")
    end: str = Field(serialization_alias="to")
    label: str
    labelled_by: str | None
    version: str


class Ranges(Reply):
    matching: int
    ranges: list[Range]


class Span(Reply):
    start: str = Field(serialization_alias="from")
    end: str = Field(serialization_alias="to")


class LabelMark(Reply):
    id: str
    label: str
    timestamp: str


class WholeSource(ListedSource, Span):
    """The lists hold the newest 200 of each kind in the span."""

    mutes: list[ListedMute] = Field(description="Those that have yet to end.")
    changes: list[ListedChange] = Field(description="Those announced that have yet to end.")
    ignored: list[str] = Field(description="The signals that people have ruled out.")
    rules: list[str] = Field(description="Those that apply to its signals, in words.")
    past: list[ListedEvent] = Field(description="Events, with those that are open.")
    ranges: list[Range]
    labels: list[LabelMark] = Field(description="Single ones.")
    left_out: int = Field(description="How many more there are.")


class Signals(Span):
    trend: Trend | None = Field(description="Null if Kafka has no readings in the span.")
    more_signals: int = Field(description="How many were left out.")
    sampled: bool = Field(description="Whether only stretches of the span were read.")


class SourceChart(Span):
    lanes: list[Lane] = Field(description="At most 8, those in trouble first.")
    sampled: bool = Field(description="Whether only stretches of the span were read.")
    signals: int = Field(description="How many the source has.")
    matching: int = Field(description="How many of those fit `signal`.")
    nearest: list[str] = Field(description="Names like `signal`, if none fits it.")


class ListedSignal(Reply):
    name: str
    severity: str | None = Field(description="Of the worst open event that names it.")
    trouble: str | None = Field(description="What is wrong with it, in words.")
    ignored: Literal["here", "by a rule"] | None
    is_condition: bool


class SignalList(Reply):
    matching: int
    signals: list[ListedSignal] = Field(description="Those in trouble first.")


class FleetMap(Span):
    rows: list[MapRow] = Field(description="The 30 sources with most trouble, by name.")
    others: int
    worst_of_others: str = Field(description="As a row's `cells`.")


class ListedRule(Reply):
    text: str
    severity: str | None = Field(description="Of a limit.")


class Rules(Reply):
    rules: list[ListedRule]
    derived: dict[str, str]
    conditions: list[str]
    unmatched: list[str] = Field(description="Rules and derived signals that match nothing.")
    ignored: dict[str, list[str]] = Field(description="By source, what people have ruled out.")
    mutes: list[ListedMute] = Field(description="Those that have yet to end.")
    changes: list[ListedChange] = Field(description="Those announced that have yet to end.")


class SignalHistory(Reply):
    hours: list[tuple[float, float]] = Field(description="Epoch seconds and means, for two weeks.")
    days: list[tuple[float, float]] = Field(description="Levels in working hours, for a year.")
    reference: float | None = Field(description="The level that drift is measured from.")
    rate: bool = Field(description="Whether these are a running total's rise a second.")


class Point(Reply):
    id: str
    label: str
    source: str
    pinned: bool
    x: float
    y: float


class Memory(Reply):
    version: int
    points: list[Point]


class Cause(Reply):
    cause: str
    count: int
    first: str = Field(description="Where its first message came from: topic:partition:offset.")
    varies: bool = Field(False, description="Whether others differ in an id or a value.")


class Traffic(Reply):
    lag: dict[str, int] = Field(description="Records past the group's committed offsets.")
    readings: int = Field(description="Records that the readings' topics hold.")
    dead_letters: list[Cause] = Field(description="Of those that wait.")
    causes: int = Field(description="How many there are. The 20 most frequent are listed.")
    counted: int = Field(description="How many dead letters have those causes.")
    more_dead_letters: bool = Field(description="Whether older ones have yet to be counted.")
    uncounted: int = Field(description="How many. Each request counts some more.")
    last_refused_at: str | None
