"""Prints a demo's events as they come."""

from siameseduo.messages.outputs import Event, Signal
from siameseduo_replay.output import notices
from siameseduo_replay.reports.events import clock

_SIGNALS_SHOWN = 3


def print_event(event: Event) -> None:
    notices.print(f"{clock(event.timestamp)}  {event.source}  {_text(event)}")


def _text(event: Event) -> str:
    signals = "; ".join(map(_signal_text, event.signals[:_SIGNALS_SHOWN]))
    return event.reason or (f"{event.type}: {signals}" if signals else event.type)


def _signal_text(signal: Signal) -> str:
    if signal.value is None or signal.low is None or signal.high is None:
        return signal.name
    return f"{signal.name} is {signal.value:.4g}, expected {signal.low:.4g} to {signal.high:.4g}"
