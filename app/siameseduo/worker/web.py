"""The worker's web server: probes, metrics and the console."""

import asyncio
import logging

from aiohttp import web
from aiohttp.typedefs import Handler
from confluent_kafka.admin import AdminClient
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from siameseduo.console import guard, routes
from siameseduo.console.api import operations as api
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.view import View
from siameseduo.errors import InputError
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.settings import Settings
from siameseduo.worker.health.gauges import Gauges
from siameseduo.worker.health.metrics import Metrics
from siameseduo.worker.health.probes import Health

log = logging.getLogger(__name__)


def application(
    settings: Settings,
    admin: AdminClient,
    follower: StateFollower,
    health: Health,
    metrics: Metrics,
) -> web.Application:
    console, view = settings.console, View(follower)
    is_local = guard.is_loopback(_address(settings.web)[0])
    metrics.registry.register(Gauges(view, health, settings))

    @web.middleware
    async def known_host(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            guard.check_host(request, console)
        except RefusalError as error:
            return routes.refusal(error.status, str(error))
        return await handler(request)

    # Elsewhere, probes and scrapers come by any name, and the token keeps others out.
    middlewares = [known_host] if is_local else []
    app = web.Application(middlewares=middlewares, client_max_size=routes.BODY_BYTES)
    app.add_routes(_probes(health, metrics, view))
    if not console.enabled:
        app.add_routes(_off("the console is off: the setting console.enabled is false"))
    elif why := guard.why_off(console, is_local):
        log.warning(cause := f"the console is off: {why}")
        app.add_routes(_off(cause))
    else:
        operations = api.operations(settings, admin, view, health.unready)
        for operation in operations:
            metrics.requests.labels(f"{operation.method} {operation.path}")
        app.add_routes(
            routes.routes(console, operations, lambda name: metrics.requests.labels(name).inc())
        )
    return app


async def serve(app: web.Application, address: str) -> tuple[web.AppRunner, str]:
    """Listen on HOST:PORT, where port 0 picks a free one. Gives the runner and the URL."""
    host, port = _address(address)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host.strip("[]"), port).start()
    except OSError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror}; set --web") from error
    return runner, f"http://{host}:{runner.addresses[0][1]}"


def _address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise InputError(f"the web address {address!r} is not HOST:PORT")
    return host or "127.0.0.1", int(port)


def _probes(health: Health, metrics: Metrics, view: View) -> list[web.RouteDef]:
    def verdict(causes: list[str]) -> web.Response:
        return web.json_response(
            {"ok": not causes, "causes": causes}, status=503 if causes else 200
        )

    async def healthz(request: web.Request) -> web.Response:
        return verdict(health.stalled(0.5))

    async def readyz(request: web.Request) -> web.Response:
        return verdict(health.unready())

    def exposition() -> bytes:
        for (
            model
        ) in view.names():  # its owner may count an event having scored none of its readings
            metrics.series(model)
        return generate_latest(metrics.registry)

    async def scrape(request: web.Request) -> web.Response:
        body = await asyncio.to_thread(exposition)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", scrape)]


def _off(cause: str) -> list[web.RouteDef]:
    async def explain(request: web.Request) -> web.Response:
        return routes.refusal(404, cause)

    return [web.route("*", "/{anything:.*}", explain)]
