"""What the followed state alone can tell of the deployment and of a model."""

from siameseduo.console.api import asks, replies
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.view import View
from siameseduo.errors import InputError
from siameseduo.model.blindness import Blindness
from siameseduo.model.changes.subjects import range_version
from siameseduo.model.labels.ranges import StoredRange
from siameseduo.model.summary import summary, warming_shown
from siameseduo.settings import Settings
from siameseduo.times import format_time

_EVENTS = 200


def deployment(view: View, settings: Settings, unready: list[str]) -> replies.Deployment:
    chosen = [*settings.input.topics, *filter(None, [settings.input.pattern])]
    is_starting = not view.follower.caught_up
    blindness = view.blindness(settings, [] if is_starting else view.names())
    return replies.Deployment(
        name=settings.name,
        input=chosen or [settings.topics.readings],
        unready=unready,
        starting=is_starting,
        models=[_listed(view, name, blind) for name, blind in blindness.items()],
    )


def _listed(view: View, name: str, blind: list[Blindness]) -> replies.Listed:
    """One model that cannot be read must not hide the rest. Choosing it gives the cause."""
    try:
        queries = view.ledger(name).open_queries
        waiting = [kept.event.problem for kept in view.kept(name).values() if kept.needs_attention]
    except (RefusalError, InputError):
        queries, waiting = 0, []
    return replies.Listed(
        name=name,
        open_queries=queries,
        unacknowledged=len(waiting),
        problems=len(set(waiting)),
        blind=[replies.Blind(**vars(each)) for each in blind],
    )


def model(view: View, settings: Settings, name: str) -> replies.Model:
    heading, ledger, own = view.heading(name), view.ledger(name), settings.for_model(name)
    events = sorted(view.open_events(name), key=lambda event: -event.since)
    shown = summary(name, heading, ledger, view.blindness(settings, [name])[name])
    classes = shown["classes"]
    applied = heading.schema.applied_to(own) if heading.schema else own
    return replies.Model.model_validate(
        shown
        | {
            "baseline_as": applied.baseline_as if applied.baseline else None,
            "classes_declared": bool(own.classes),
            "normal": [each for each in classes if own.normal_classes and not own.is_fault(each)],
            "warming_up": warming_shown(view.warming(name)),
            "unmatched": view.unmatched(name, own),
            "budget": own.budget,
            "open_events": len(events),
            "events": [event.message() for event in events[:_EVENTS]],
            "mix": [
                {"start": format_time(start), "predicted": counts}
                for start, counts in ledger.totals.mix
            ],
        }
    )


def ranges(view: View, ask: asks.Search) -> replies.Ranges:
    view.heading(ask.model)
    newest_first = sorted(view.ranges(ask.model).items(), key=lambda pair: -pair[1].given_at)
    found = [
        range_shown(id, item)
        for id, item in newest_first
        if item.label
        and ask.overlaps(item.start, item.end)
        and ask.finds(id, item.source, item.label, item.by, *map(ask.local, (item.start, item.end)))
    ]
    return replies.Ranges(matching=len(found), ranges=found[ask.offset : ask.offset + ask.limit])


def range_shown(id: str, item: StoredRange) -> replies.Range:
    return replies.Range(
        id=id,
        source=item.source,
        start=format_time(item.start),
        end=format_time(item.end),
        label=item.label or "",
        labelled_by=item.by,
        version=range_version(item),
    )
