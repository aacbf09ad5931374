"""From a source's update to its events, judged by the reviews and kept with their evidence."""

from dataclasses import replace

from msgspec import structs

from siameseduo.events.evidence import Evidence, KeptTrend
from siameseduo.events.kept import KeptEvent
from siameseduo.events.updates import ANOMALY, CONDITION, Finding, SourceUpdate
from siameseduo.messages.outputs import Event
from siameseduo.model.entries.near_misses import ask_about
from siameseduo.model.model import Effects, Model

_SIGNATURES, _EXAMPLES = 16, 6


def take_update(model: Model, update: SourceUpdate, now: float, effects: Effects) -> None:
    """1. Judge any anomaly. 2. Open and close events. 3. Keep the evidence. 4. Close what ended."""
    if model.events.is_old(update):
        return
    if (fault := update.changes.get(CONDITION)) and fault.type == "fault" and fault.label:
        # Its class may have been renamed while the source was in it.
        fault = structs.replace(fault, label=model.live.classes.renamed(fault.label))
        update = structs.replace(update, changes=update.changes | {CONDITION: fault})
    # 1
    finding, anomaly = update.changes.get(ANOMALY), None
    episode = next((k for k in model.kept.open_of(update.source) if k.event.type == ANOMALY), None)
    if finding and not (episode and episode.status == "raised"):
        anomaly, episode = _judge(model, update, finding, episode, now)
    # 2
    events = model.events.apply(update, now, model.live.number, anomaly)
    effects.events += events
    for event in events:
        if event.kind == "opened" and event is not anomaly:
            model.kept.put(event.id, KeptEvent(event, "raised", now))
    # 3
    if finding and episode:
        _describe(model, episode, update, finding)
    for kept in model.kept.open_of(update.source) if update.evidence else ():
        assert update.evidence is not None
        _add_evidence(model, kept, update.time, update.evidence)
    # 4
    model.kept.follow((event for event in events if event.kind == "closed"), now)
    has_ended = update.forgotten or (ANOMALY in update.changes and finding is None)
    if episode and episode.closed is None and has_ended:
        model.kept.close(episode, update.time, update.reason)
        if episode.status == "near miss" and update.reason == "recovered":
            effects.queries += ask_about(model, episode, now)
    if dropped := model.kept.make_room():
        model.counts["events_dropped"] += dropped


def _judge(
    model: Model, update: SourceUpdate, finding: Finding, episode: KeptEvent | None, now: float
) -> tuple[Event | None, KeptEvent]:
    """The event to open, if any, and the record of the episode."""
    event, precedents = model.events.opening(update, finding, model.live.number), model.precedents
    if like := model.kept.items.get(precedents.most_alike(finding.signature) or ""):
        assert like.review is not None
        event = replace(event, label=like.name, like=like.event.id, note=like.review.note)
    if precedents.raises(update.source, finding.signature, finding.score):
        raised = KeptEvent(event, "raised", now)
        if episode:
            raised.signatures = episode.signatures
            if episode.actions:
                model.kept.close(episode, update.time, "raised")
            else:
                model.kept.remove(episode.event.id)
        model.kept.put(event.id, raised)
        return event, raised
    episode = episode or KeptEvent(event, "near miss", now)
    if finding.score > episode.score:
        episode.event = replace(episode.event, signals=event.signals)
    if finding.score > 1 and episode.status != "held back":
        episode.status, episode.event = "held back", replace(event, id=episode.event.id)
        model.counts["held_back"] += 1
    return None, episode


def _describe(model: Model, episode: KeptEvent, update: SourceUpdate, finding: Finding) -> None:
    seen, schema = update.evidence, model.schema
    if episode.status == "near miss" and finding.score > episode.score and seen and schema:
        features = schema.features(seen.features) if seen.fits(len(schema.names)) else None
        episode.peak = seen.reading, update.time, features
    episode.score = max(episode.score, finding.score)
    episode.signatures = [*episode.signatures[: _SIGNATURES - 1], finding.signature]
    episode.like = model.precedents.most_alike(finding.signature, but=episode.event.id)
    model.kept.put(episode.event.id, episode)


def _add_evidence(model: Model, kept: KeptEvent, time: float, evidence: Evidence) -> None:
    if not (schema := model.schema) or max(evidence.columns, default=0) >= len(schema.names):
        return  # made before that worker knew of the model's new features
    if evidence.points:
        kept.trend = kept.trend or KeptTrend.start(kept.event, evidence, schema.names)
        kept.trend.extend(evidence, schema.names)
    is_classified = kept.event.type in ("fault", "novel") and evidence.abnormal
    if is_classified and evidence.fits(len(schema.names)) and len(kept.examples) < _EXAMPLES:
        kept.examples = [*kept.examples, (time, schema.features(evidence.features))]
    model.kept.put(kept.event.id, kept)
