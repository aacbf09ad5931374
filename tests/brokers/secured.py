"""One broker with a listener for each way to authenticate, and the standard authorizer."""

import base64
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme
from cryptography.hazmat.primitives import serialization

from tests.brokers.jars import JarBroker, free_port

USER, PASSWORD, KEY_PASSWORD = "plant", "s3cret-pa55word", "s3cret-k3y"
_MODULES = "org.apache.kafka.common.security"


def _key(certificate, password=None):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    encryption = (
        serialization.BestAvailableEncryption(password.encode())
        if password
        else serialization.NoEncryption()
    )
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )


def secured_broker(folder):
    """The broker, not yet started, and each listener's address. Its plain listener may do all."""
    authority = trustme.CA()
    server = authority.issue_cert("127.0.0.1")
    client = authority.issue_cert("plant.test", common_name=USER)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    (folder / "server.pem").write_bytes(_key(server) + server.cert_chain_pems[0].bytes())
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    (folder / "client.key").write_bytes(_key(client, KEY_PASSWORD))

    protocols = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT"}
    ports = {name: free_port() for name in protocols}
    logins = {
        "plain": f'plain.PlainLoginModule required user_{USER}="{PASSWORD}"',
        "scram-sha-256": "scram.ScramLoginModule required",
        "scram-sha-512": "scram.ScramLoginModule required",
        "oauthbearer": "oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="x"',
    }
    properties = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.principal.mapping.rules": "RULE:^.*CN=([a-z]+).*$/$1/",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join(logins).upper(),
    } | {
        f"listener.name.{listener}.{mechanism}.sasl.jaas.config": f"{_MODULES}.{login};"
        for listener in ("sasl", "clear")
        for mechanism, login in logins.items()
    }
    listeners = {name: (protocols[name], port, port) for name, port in ports.items()}
    addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    return JarBroker(folder, properties, listeners), addresses


class _Tokens(BaseHTTPRequestHandler):
    """Gives an unsigned token, which the broker's default validator takes, for the right login."""

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"]))
        login = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        allowed = self.headers["Authorization"] == login and b"client_credentials" in form
        claims = {"sub": USER, "iat": int(time.time()) - 5, "exp": int(time.time()) + 3600}
        parts = (
            base64.urlsafe_b64encode(json.dumps(p).encode()) for p in ({"alg": "none"}, claims)
        )
        token = "".join(part.decode().rstrip("=") + "." for part in parts)
        body = json.dumps({"access_token": token} if allowed else {}).encode()
        self.send_response(200 if allowed else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def token_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Tokens) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/token"
        finally:
            server.shutdown()
