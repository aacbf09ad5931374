"""The API's operations. Each blocks, so it runs off the event loop."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from confluent_kafka.admin import AdminClient

from siameseduo.console.api import (
    asks,
    claims,
    events,
    fleet,
    overview,
    problems,
    replies,
    review,
    rules,
    source_charts,
    sources,
    timeline,
)
from siameseduo.console.api.event_charts import EventCharts
from siameseduo.console.api.history import Histories
from siameseduo.console.api.labelling import Labelling
from siameseduo.console.api.memory import memory_map
from siameseduo.console.api.nearest import nearest
from siameseduo.console.api.tails import Tails
from siameseduo.console.api.traffic import Traffic
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.archive import Archives
from siameseduo.console.state.cache import Cached
from siameseduo.console.state.view import View
from siameseduo.console.state.writer import Writer
from siameseduo.settings import Settings
from siameseduo.settings.console import Role


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    summary: str
    takes: type[asks.Ask]
    gives: type[replies.Reply]
    perform: Callable[[Any], replies.Reply]
    is_for_admins: bool = False
    needs_state: bool = True

    @property
    def role(self) -> Role:
        """The least that it takes."""
        return "admin" if self.is_for_admins else "viewer" if self.method == "GET" else "labeller"


def operations(
    settings: Settings, admin: AdminClient, view: View, unready: Callable[[], list[str]]
) -> list[Operation]:
    writer, archives = Writer(settings), Archives(settings, view)
    labelling = Labelling(settings, view, writer, archives)
    charts = EventCharts(view, Tails(settings, admin, view))
    traffic, last_traffic = Traffic(settings, admin, view.follower), Cached[replies.Traffic](4)

    @lru_cache(8)
    def last_map(model: str) -> Cached[replies.Memory]:
        return Cached(3)

    def memory(ask: asks.AboutModel) -> replies.Memory:
        version = view.heading(ask.model).version
        return last_map(ask.model).get(lambda: memory_map(settings, view, ask.model), version)

    def me(ask: asks.Ask) -> replies.Person:
        console, (name, role) = settings.console, ask.person
        way = None if console.is_anonymous else "proxy" if console.user_header else "token"
        return replies.Person.model_validate({"name": name, "role": role, "signed_in": way})

    def once_started(perform: Callable[[Any], replies.Reply], ask: asks.Ask) -> replies.Reply:
        """Half the state would give wrong answers, such as a 404 that ends a sender's retries."""
        if not view.follower.caught_up:
            raise RefusalError(503, "this worker is starting, and is still reading the state")
        return perform(ask)

    every = [
        Operation(
            *("GET", "/api/models", "List the models."),
            *(asks.Ask, replies.Deployment),
            lambda ask: overview.deployment(view, settings, unready()),
            needs_state=False,
        ),
        Operation(
            *("GET", "/api/me", "Say who you are, and your role."),
            *(asks.Ask, replies.Person),
            me,
            needs_state=False,
        ),
        Operation(
            *("GET", "/api/history", "Search who changed what, and what it was before."),
            *(asks.HistorySearch, replies.History),
            Histories(settings, view, archives).search,
        ),
        Operation(
            *("GET", "/api/model", "Show a model's counts, accuracy, open events and class mix."),
            *(asks.AboutModel, replies.Model),
            lambda ask: overview.model(view, settings, ask.model),
        ),
        Operation(
            *("GET", "/api/memory", "Map the examples that a model holds."),
            *(asks.AboutModel, replies.Memory),
            memory,
        ),
        Operation(
            *("GET", "/api/traffic", "Show the lag, and the dead letters by cause."),
            *(asks.Ask, replies.Traffic),
            lambda ask: last_traffic.get(traffic.show),
            needs_state=False,
        ),
        Operation(
            *("POST", "/api/claims", "Take the best open query, and hold it for two minutes."),
            *(asks.NewClaim, replies.Claimed),
            lambda ask: claims.claim(view, writer, ask),
        ),
        Operation(
            *("DELETE", "/api/claims", "Put a query back."),
            *(asks.Release, replies.Saved),
            lambda ask: claims.release(view, writer, ask),
        ),
        Operation(
            *("GET", "/api/nearest", "Find the example of each class that is most like a query."),
            *(asks.AboutQuery, replies.Nearest),
            lambda ask: nearest(view, archives.of(ask.model), ask),
        ),
        Operation(
            *("GET", "/api/labels", "Search past labels."),
            *(asks.ExampleSearch, replies.Examples),
            lambda ask: review.search(settings, view, archives.of(ask.model), ask),
        ),
        Operation(
            *("POST", "/api/labels", "Answer a query, or correct, pin or withdraw a label."),
            *(asks.NewLabel, replies.Saved),
            labelling.label,
        ),
        Operation(
            *("POST", "/api/pins", "Pin or unpin a label, and change nothing else."),
            *(asks.NewPin, replies.Saved),
            labelling.send_as_asked,
        ),
        Operation(
            *("POST", "/api/undos", "Put back what an edit replaced."),
            *(asks.NewUndo, replies.Saved),
            labelling.send_as_asked,
        ),
        Operation(
            *("GET", "/api/edit", "Say whether the model has taken an edit."),
            *(asks.AboutEdit, replies.Taken),
            lambda ask: replies.Taken(taken=labelling.has_taken(ask.model, ask.edit_id)),
        ),
        Operation(
            *("GET", "/api/classes", "Count the labels that stand."),
            *(asks.AboutModel, replies.Classes),
            lambda ask: review.classes(archives.of(ask.model)),
        ),
        Operation(
            *("GET", "/api/ranges", "Search labelled ranges, the newest first."),
            *(asks.Search, replies.Ranges),
            lambda ask: overview.ranges(view, ask),
        ),
        Operation(
            *("POST", "/api/ranges", "Label a source's time range, or correct or withdraw that."),
            *(asks.NewRange, replies.Saved),
            labelling.label_range,
        ),
        Operation(
            *("GET", "/api/events", "List events, the newest first."),
            *(asks.EventSearch, replies.Events),
            partial(events.search, view),
        ),
        Operation(
            *("GET", "/api/event", "Show an event, with its evidence and who did what."),
            *(asks.AboutEvent, replies.WholeEvent),
            charts.event,
        ),
        Operation(
            *("GET", "/api/problems", "List problems, the open ones first."),
            *(asks.ProblemSearch, replies.Problems),
            charts.problems,
        ),
        Operation(
            *("GET", "/api/problem", "Show a problem, with its likeliest origin and its events."),
            *(asks.AboutEvent, replies.WholeProblem),
            charts.problem,
        ),
        Operation(
            *("POST", "/api/splits", "Put some of a problem's events in a new one."),
            *(asks.NewSplit, replies.Saved),
            partial(problems.regroup, view, labelling),
        ),
        Operation(
            *("POST", "/api/merges", "Put another problem's events in this one."),
            *(asks.NewMerge, replies.Saved),
            partial(problems.regroup, view, labelling),
        ),
        Operation(
            *("POST", "/api/reviews", "Say whether an event or a problem was real, and name it."),
            *(asks.NewReview, replies.Saved),
            partial(problems.review, view, labelling),
        ),
        Operation(
            *("POST", "/api/acknowledgements", "Say that an event or a problem is in hand."),
            *(asks.NewAcknowledgement, replies.Saved),
            partial(problems.acknowledge, view, labelling),
        ),
        Operation(
            *("POST", "/api/acceptances", "Take an event's or a problem's signals as usual."),
            *(asks.NewAcceptance, replies.Saved),
            partial(problems.accept, view, labelling),
        ),
        Operation(
            *("GET", "/api/sources", "List sources, mutes and announced changes."),
            *(asks.FleetSearch, replies.Sources),
            partial(sources.search, view),
        ),
        Operation(
            *("GET", "/api/coverage", "Count the sources in each state, and the open problems."),
            *(asks.AnyModel, replies.Coverage),
            partial(fleet.coverage, view),
        ),
        Operation(
            *("GET", "/api/map", "Map the sources against time, by default for a day."),
            *(asks.MapSearch, replies.FleetMap),
            partial(fleet.fleet_map, view),
        ),
        Operation(
            *("GET", "/api/rules", "Show the rules in force, and what people have set aside."),
            *(asks.AboutModel, replies.Rules),
            partial(rules.in_force, settings, view),
        ),
        Operation(
            *("GET", "/api/source", "Show a source's state, events and labels over some hours."),
            *(asks.SourceSpan, replies.WholeSource),
            lambda ask: timeline.show(settings, view, archives.of(ask.model), ask),
        ),
        Operation(
            *("GET", "/api/signal_list", "List a source's signals, those in trouble first."),
            *(asks.SignalListSearch, replies.SignalList),
            partial(timeline.list_signals, view),
        ),
        Operation(
            *("GET", "/api/chart", "Chart a source's signals, with their bands and its peers."),
            *(asks.ChartAsk, replies.SourceChart),
            partial(source_charts.chart, settings, admin, view),
        ),
        Operation(
            *("GET", "/api/signals", "Read a source's signals over some hours from Kafka."),
            *(asks.SignalSearch, replies.Signals),
            partial(source_charts.signals, settings, admin, view),
        ),
        Operation(
            *(
                "GET",
                "/api/levels",
                "Show a signal's last hours and its last year's days.",
            ),
            *(asks.AboutSignal, replies.SignalHistory),
            partial(source_charts.long_history, view),
        ),
        Operation(
            *("POST", "/api/mutes", "Mute sources for a while, or end that."),
            *(asks.NewMute, replies.Muted),
            partial(sources.mute, view, labelling),
        ),
        Operation(
            *("POST", "/api/changes", "Announce a deploy or an overhaul, or call it off."),
            *(asks.NewChange, replies.Announced),
            partial(sources.expect_change, view, labelling),
        ),
        Operation(
            *("POST", "/api/ignores", "Ignore one signal of a source, or watch it again."),
            *(asks.NewIgnoring, replies.Saved),
            partial(sources.ignore, view, labelling),
        ),
        Operation(
            *("POST", "/api/retirements", "Expect no more of a source."),
            *(asks.Retirement, replies.Saved),
            partial(sources.retire, view, labelling),
            is_for_admins=True,
        ),
    ]
    return [
        replace(each, perform=partial(once_started, each.perform)) if each.needs_state else each
        for each in every
    ]
