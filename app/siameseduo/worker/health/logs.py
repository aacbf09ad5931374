"""A worker's log, on standard error: plain lines, or one JSON object a line."""

import json
import logging

from siameseduo.times import format_time


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": format_time(record.created),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def set_up_logs(style: str, level: str) -> None:
    handler = logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%H:%M:%S")
    handler.setFormatter(_JsonLines() if style == "json" else plain)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("siameseduo").setLevel(level.upper())
    # The clients narrate every retry. What matters of that, the worker says itself.
    quiet = logging.INFO if level == "debug" else logging.CRITICAL
    for name in ("aiokafka", "mode"):
        logging.getLogger(name).setLevel(quiet)
    # librdkafka calls it critical when a producer is fenced, as every `model` command does.
    logging.getLogger("siameseduo.librdkafka").setLevel(quiet if level == "debug" else quiet + 1)
    # Faust's services log under the module of their class, which may be one of ours.
    for name in ("faust", "siameseduo.worker.faust_internals"):
        logging.getLogger(name).setLevel(min(quiet, logging.ERROR))
