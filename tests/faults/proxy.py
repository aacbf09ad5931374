"""A TCP proxy on loopback, between one worker and one broker, that can be cut or stalled."""

import socket
import threading
import time
from contextlib import suppress


class Proxy:
    def __init__(self, target_port, on_request=lambda data: None):
        self._on_request = on_request
        self._target = ("127.0.0.1", target_port)
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self._sockets = set()
        self._held_until = {"requests": 0.0, "replies": 0.0}
        self._refusing_until = 0.0
        threading.Thread(target=self._accept, daemon=True).start()

    def stall(self, seconds, directions=("requests", "replies")):
        self._held_until |= dict.fromkeys(directions, time.monotonic() + seconds)

    def cut(self):
        """Whatever is being held is lost."""
        for one in list(self._sockets):
            _shut(one)

    def refuse(self, seconds):
        self._refusing_until = time.monotonic() + seconds
        self.cut()

    def close(self):
        _shut(self._server)
        self._server.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._server.accept()[0]
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        if time.monotonic() < self._refusing_until:
            client.close()
            return
        with client, suppress(OSError), socket.create_connection(self._target) as broker:
            self._sockets.add(client)
            replies = threading.Thread(target=self._pump, args=(broker, client, "replies"))
            replies.daemon = True
            replies.start()
            self._pump(client, broker, "requests")
            replies.join()
        self._sockets.discard(client)

    def _pump(self, source, sink, direction):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                while (wait := self._held_until[direction] - time.monotonic()) > 0:
                    time.sleep(wait)
                if direction == "requests":
                    self._on_request(data)
                sink.sendall(data)
        _shut(source)
        _shut(sink)


def _shut(one):
    with suppress(OSError):
        one.shutdown(socket.SHUT_RDWR)
