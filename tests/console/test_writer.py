import socket

import pytest

from siameseduo.console.state import writer
from siameseduo.errors import BrokerError
from siameseduo.settings import load_settings


def test_a_message_that_is_not_acknowledged_is_an_error(monkeypatch):
    monkeypatch.setattr(writer, "_TIMEOUT_MS", 200)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        settings = load_settings(broker=f"127.0.0.1:{mute.getsockname()[1]}")
        with pytest.raises(BrokerError, match="did not acknowledge"):
            writer.Writer(settings).send({"model": "pumps", "id": "r1", "label": "hot"})
