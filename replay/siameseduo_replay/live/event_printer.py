"""Prints a demo's events as they come."""

from siameseduo.messages.outputs import Event, Signal
from siameseduo_replay.output import notices
from siameseduo_replay.reports.events import clock

_SIGNALS_SHOWN = 3


def print_event(event: Event) -> None:
    notices.print(f"{clock(event.timestamp)}  {event.source}  {_text(event)}")


def _text(event: Event) -> str:
    signals = "; ".join(map(Signal.text, event.signals[:_SIGNALS_SHOWN]))
    return event.reason or (f"{event.type}: {signals}" if signals else event.type)
