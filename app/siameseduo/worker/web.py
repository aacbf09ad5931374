"""The worker's web server: probes and metrics."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from siameseduo.errors import InputError
from siameseduo.worker.health import Health
from siameseduo.worker.metrics import Metrics


def probes(health: Health, metrics: Metrics) -> web.Application:
    def verdict(causes: list[str]) -> web.Response:
        return web.json_response(
            {"ok": not causes, "causes": causes}, status=503 if causes else 200
        )

    async def healthz(request: web.Request) -> web.Response:
        return verdict(health.stalled(0.5))

    async def readyz(request: web.Request) -> web.Response:
        return verdict(health.unready())

    async def scrape(request: web.Request) -> web.Response:
        body = generate_latest(metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz)])
    app.add_routes([web.get("/metrics", scrape)])
    return app


async def serve(app: web.Application, address: str) -> tuple[web.AppRunner, str]:
    """Listen on HOST:PORT, where port 0 picks a free one. Gives the runner and the URL."""
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise InputError(f"the web address {address!r} is not HOST:PORT")
    host = host or "127.0.0.1"
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host.strip("[]"), int(port)).start()
    except OSError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror}; set --web") from error
    return runner, f"http://{host}:{runner.addresses[0][1]}"
