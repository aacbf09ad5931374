"""A server on loopback that takes notifications."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cret"


class Webhook:
    def __init__(self, refuses=lambda: False):
        self.received, self.refuses = [], refuses
        self.status_for = lambda body: 503 if self.refuses() else 200
        self.requests, self.headers = 0, {}
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                hook.requests += 1
                if (status := hook.status_for(body)) == 200:
                    hook.received.append(json.loads(body))
                self.send_response(status)
                for name, value in (hook.headers | {"Content-Length": "0"}).items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a sender may be killed in mid-request
        self.address = f"127.0.0.1:{self._server.server_port}/{SECRET}"
        route = f'to = "webhook"\nurl = "http://{self.address}"'
        self.settings = f"\n[notify]\nwait = 1\ninterval = 1\n[notify.routes.hook]\n{route}\n"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
