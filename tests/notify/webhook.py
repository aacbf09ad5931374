"""A server on loopback that takes notifications."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cret"


class Webhook:
    def __init__(self, refuses=lambda: False):
        self.received, self.refuses = [], refuses
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if not (refused := hook.refuses()):
                    hook.received.append(body)
                self.send_response(503 if refused else 200)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a sender may be killed in mid-request
        self.address = f"127.0.0.1:{self._server.server_port}/{SECRET}"
        route = f'to = "webhook"\nurl = "http://{self.address}"'
        self.settings = f"\n[notify]\nwait = 1\n[notify.routes.hook]\n{route}\n"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
