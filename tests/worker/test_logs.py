import json
import re
import subprocess
import sys

SCRIPT = """
import logging, sys
from siameseduo.worker.health.logs import set_up_logs
set_up_logs(sys.argv[1], "info")
logging.getLogger("aiokafka").error("a retry")
logging.getLogger("siameseduo.librdkafka").critical("a producer was fenced")
logging.getLogger("siameseduo.worker").info("model %r is new", "pumps")
logging.getLogger("siameseduo.worker").error("two\\nlines", exc_info=ValueError("why"))
"""


def logged(style):
    command = [sys.executable, "-c", SCRIPT, style]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()


def test_json_is_one_object_a_line_whatever_the_message():
    first, second = map(json.loads, logged("json"))
    assert first.keys() == {"time", "level", "logger", "message"}
    assert (first["level"], first["message"]) == ("info", "model 'pumps' is new")
    assert (second["message"], second["exception"]) == ("two\nlines", "ValueError: why")


def test_text_has_the_time_the_level_and_none_of_the_clients_retries():
    assert re.fullmatch(r"\d\d:\d\d:\d\d INFO +model 'pumps' is new", logged("text")[0])
