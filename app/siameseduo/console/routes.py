"""The console over HTTP."""

import asyncio
import logging
from base64 import b64encode
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from siameseduo.console import guard
from siameseduo.console.api.asks import Ask
from siameseduo.console.api.openapi import description
from siameseduo.console.api.operations import Operation
from siameseduo.console.refusal import RefusalError
from siameseduo.errors import BrokerError, InputError
from siameseduo.settings.console import ConsoleSettings

log = logging.getLogger(__name__)

BODY_BYTES = 64 * 1024
_STATIC = Path(__file__).with_name("static")
_SIGNED_OUT = f"Basic {b64encode(b'signed-out:signed-out').decode()}"
_TYPES = {
    ".txt": "text/plain",
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def routes(
    settings: ConsoleSettings, operations: Sequence[Operation], count: Callable[[str], None]
) -> list[web.RouteDef]:
    """`count` hears of each operation that is asked for."""
    described = cache(lambda: description(operations))

    async def openapi(request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(described))

    async def add_slash(request: web.Request) -> web.Response:
        return web.Response(status=308, headers={"Location": f"{request.path.split('/')[-1]}/"})

    files = (each.relative_to(_STATIC) for each in _STATIC.rglob("*") if each.is_file())
    handlers: dict[tuple[str, str], Handler] = {
        ("GET", "/"): _file(_STATIC / "index.html"),
        ("GET", "/openapi.json"): openapi,
        **{("GET", f"/static/{path.as_posix()}"): _file(_STATIC / path) for path in files},
        **{(each.method, each.path): _performer(each, settings, count) for each in operations},
    }
    if settings.path:
        handlers["GET", ""] = add_slash
    guarded = [
        web.route(method, settings.path + path, _guarded(handler, settings))
        for (method, path), handler in handlers.items()
    ]
    return [*guarded, web.get(f"{settings.path}/sign-out", _sign_out)]


async def _sign_out(request: web.Request) -> web.Response:
    """A browser forgets a password only for another that works, so this takes a useless one."""
    if request.headers.get("Authorization") != _SIGNED_OUT:
        return refusal(401, "give the user name signed-out, and the same as the password")
    return web.json_response({}, headers=_HEADERS)


def refusal(status: int, cause: str, version: str | None = None) -> web.Response:
    challenge = {"WWW-Authenticate": 'Basic realm="siameseduo", charset="UTF-8"'}
    headers = _HEADERS | (challenge if status == 401 else {})
    body = {"error": cause} | ({"version": version} if version else {})
    return web.json_response(body, status=status, headers=headers)


def _guarded(handler: Handler, settings: ConsoleSettings) -> Handler:
    async def guarded(request: web.Request) -> web.StreamResponse:
        try:
            guard.check_origin(request, settings)
            guard.identify(request, settings)
            response = await handler(request)
        except RefusalError as error:
            return refusal(error.status, str(error), error.version)
        except InputError as error:
            return refusal(400, str(error))
        except BrokerError as error:
            return refusal(503, str(error))
        except ConnectionError:
            return refusal(400, "the request was cut short")
        except Exception:
            log.exception("the console could not answer %s", request.path)
            return refusal(500, "the console failed: the worker's log has the cause")
        response.headers.update(_HEADERS)
        return response

    return guarded


def _file(path: Path) -> Handler:
    async def file(request: web.Request) -> web.FileResponse:
        # Not left to `mimetypes`, which follows the machine's own tables.
        return web.FileResponse(
            path, headers={"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8"}
        )

    return file


def _performer(
    operation: Operation, settings: ConsoleSettings, count: Callable[[str], None]
) -> Handler:
    # Threads of its own, so that neither a slow operation nor a crowd holds up the rest.
    threads = ThreadPoolExecutor(4, f"console {operation.path}")

    def answer(ask: Ask) -> str:
        return operation.perform(ask).model_dump_json(by_alias=True)

    async def perform(request: web.Request) -> web.Response:
        name, role = guard.identify(request, settings)
        guard.check_role(role, operation.role)
        ask = (await _asked(request, operation.takes)).sign(name, role)
        count(f"{operation.method} {operation.path}")
        reply = await asyncio.get_running_loop().run_in_executor(threads, answer, ask)
        return web.json_response(text=reply)

    return perform


async def _asked(request: web.Request, takes: type[Ask]) -> Ask:
    try:
        if request.method != "POST":
            return takes.model_validate(dict(request.query))
        # No form can send this type, and another site's script must first ask leave to.
        if request.content_type != "application/json":
            raise RefusalError(415, "the body must be application/json")
        return takes.model_validate_json(await request.read())
    except web.HTTPRequestEntityTooLarge:
        raise RefusalError(413, f"the body is past the limit of {BODY_BYTES} bytes") from None
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the body"
        raise InputError(f"{field:.100}: {first['msg']}") from None
