"""All that a model has been told outright: its settings' rules, and what people have set aside."""

import time

from siameseduo.console.api import asks, replies, sources
from siameseduo.console.state.view import View
from siameseduo.settings import Settings


def in_force(settings: Settings, view: View, ask: asks.AboutModel) -> replies.Rules:
    model, now = view.chosen(ask.model)[0], time.time()
    own, records = settings.for_model(model), view.sources(model)
    return replies.Rules.model_validate(
        {
            "rules": [
                {"text": rule.text(), "severity": rule.severity if rule.is_limit else None}
                for rule in own.rules
            ],
            "derived": own.derived,
            "conditions": own.conditions,
            "unmatched": view.unmatched(model, own),
            "ignored": {
                name: records[name].ignored for name in sorted(records) if records[name].ignored
            },
            "mutes": sources.mutes_of(view, model, now),
            "changes": sources.changes_of(view, model, now),
        }
    )
