"""The daily or weekly digest: what needs a look, but paged nobody or is far from over."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from siameseduo.events.health import Health
from siameseduo.events.kept import KeptEvent
from siameseduo.events.status import STATES
from siameseduo.notify import texts
from siameseduo.notify.channels import Channel

_LISTED = 10  # in each section of each model


class FleetState(Protocol):
    """What a digest reads of the stored state."""

    def names(self) -> list[str]: ...

    def kept(self, model: str) -> Mapping[str, KeptEvent]: ...

    def health(self, model: str, now: float) -> Sequence[Health]: ...


def digest(state: FleetState, channel: Channel, since: float, now: float) -> texts.Report:
    """Sum up the route's models and sources, for the time since the last digest."""
    lines: list[str] = []
    for model in state.names():
        sources = [each for each in state.health(model, now) if channel.covers(model, each.source)]
        kept = [k for k in state.kept(model).values() if channel.covers(model, k.event.source)]
        recent = [k for k in kept if k.closed is None or max(k.closed, k.made_at) > since]
        if sources or recent:
            lines += [""] * bool(lines) + list(_about(model, sources, recent))
    title = f"Digest since {texts.minute(since)}"
    return texts.Report("digest", title, lines or ["No source is watched."], channel.console_url)


def _about(model: str, sources: Sequence[Health], recent: Sequence[KeptEvent]) -> Iterator[str]:
    states = Counter(each.state for each in sources)
    counts = ", ".join(f"{states[state]} {state}" for state in STATES if states[state])
    yield f"Sources of {model}: {counts or 'none'}"
    raised = [each for each in recent if not each.is_notice]
    still_open = {each.event.problem for each in raised if each.closed is None}
    yield f"Problems: {len({each.event.problem for each in raised})}, {len(still_open)} still open"
    drifts = [each for each in recent if each.event.type == "drift" and each.closed is None]
    notices = [each for each in recent if each.is_notice and each.event.type != "drift"]
    unwell = [each for each in sources if each.state not in ("healthy", "muted") or each.score >= 1]
    yield from _section("Least healthy", [f"{h.source}: {h.reason or h.state}" for h in unwell])
    yield from _section("Drifts", list(map(_line, sorted(drifts, key=_soonest))))
    yield from _section("Notices", list(map(_line, sorted(notices, key=lambda k: -k.score))))


def _section(heading: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"{heading} ({len(lines)}):"
        yield from (f"- {line}" for line in lines[:_LISTED])


def _soonest(kept: KeptEvent) -> tuple[bool, float]:
    times = [signal.reaches_at for signal in kept.event.signals if signal.reaches_at]
    return not times, min(times, default=kept.event.since)


def _line(kept: KeptEvent) -> str:
    return "; ".join([texts.headline(kept.event), *texts.details(kept.event)[:1]])
