"""What the followed state alone can tell of the deployment and of a model."""

from siameseduo.console import asks, replies
from siameseduo.console.refusal import RefusalError
from siameseduo.console.view import View
from siameseduo.errors import InputError
from siameseduo.model.summary import summary, warming_shown
from siameseduo.settings import Settings
from siameseduo.times import format_time

_EVENTS = 200


def deployment(view: View, settings: Settings, unready: list[str]) -> replies.Deployment:
    chosen = [*settings.input.topics, *filter(None, [settings.input.pattern])]
    return replies.Deployment(
        name=settings.name,
        input=chosen or [settings.topics.readings],
        unready=unready,
        models=[_listed(view, name) for name in view.names()],
    )


def _listed(view: View, name: str) -> replies.Listed:
    """One model that cannot be read must not hide the rest. Choosing it gives the cause."""
    try:
        return replies.Listed(name=name, open_queries=view.ledger(name).open_queries)
    except (RefusalError, InputError):
        return replies.Listed(name=name, open_queries=0)


def model(view: View, settings: Settings, name: str) -> replies.Model:
    heading, ledger, own = view.heading(name), view.ledger(name), settings.for_model(name)
    events = sorted(view.open_events(name), key=lambda event: -event.since)
    return replies.Model.model_validate(
        summary(name, heading, ledger, view.blindness(settings, [name])[name])
        | {
            "classes_declared": bool(own.classes),
            "normal": [
                each for each in heading.classes if own.normal_classes and not own.is_fault(each)
            ],
            "warming_up": warming_shown(view.warming(name)),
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
        replies.Range(
            id=id,
            source=item.source,
            start=format_time(item.start),
            end=format_time(item.end),
            label=item.label,
            labelled_by=item.by,
        )
        for id, item in newest_first
        if item.label and ask.finds(id, item.source, item.label, item.by)
    ]
    return replies.Ranges(matching=len(found), ranges=found[ask.offset : ask.offset + ask.limit])
