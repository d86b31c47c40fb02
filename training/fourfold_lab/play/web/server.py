"""A server for one person's own browser: it listens on loopback, and answers no other site."""

import contextlib
import os
import re
import secrets
import socket
import sys
import threading
import webbrowser
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fourfold.core.errors import AgentError, FourfoldError, whole_number
from fourfold_lab.kits import KITS
from fourfold_lab.printing import printable
from fourfold_lab.tracebacks import print_error

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8044
MAX_BODY_BYTES = 1024
#: Any port is allowed, for SSH tunnels. Checking the name is enough to stop DNS rebinding.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_STATIC = Path(__file__).parent / "static"
#: Stated here, since some systems' own tables call scripts plain text, which browsers then refuse to run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": printable(message)}, status)


class Guard:
    """Refuses other hosts, other sites and large bodies before the application sees a request."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # An old tab tells by this header that another command has taken over its address.
        self._headers = {**_HEADERS, "Fourfold-Server": secrets.token_hex(8)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        if refusal := self._check(scope):
            await refusal(scope, receive, send_guarded)
            return
        body = await _read_small_body(receive)
        if body is None:
            refusal = _refusal(413, f"A request has at most {MAX_BODY_BYTES:,} bytes.")
            await refusal(scope, receive, send_guarded)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send_guarded)

    def _check(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return _refusal(403, "This server answers only as 127.0.0.1 or localhost.")
        # Browsers send no Origin with a plain GET, but they do say where it comes from.
        foreign_site = scope["path"] != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        own_origin = f"http://{host}".lower()
        foreign_origin = headers.get("origin", own_origin).lower() != own_origin
        if foreign_site or foreign_origin:
            return _refusal(403, "This server answers only its own page.")
        media_type = headers.get("content-type", "").split(";")[0]
        if scope["method"] == "POST" and media_type != "application/json":
            return _refusal(415, "Requests are JSON.")
        return None


async def _read_small_body(receive: Receive) -> bytes | None:
    """Return a request's body, or None as soon as it proves too long."""
    body = b""
    while True:
        message = await receive()
        chunk: bytes = message.get("body", b"")
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
        if not message.get("more_body", False):
            return body


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        return _refusal(400, f"Malformed request, at {place}: {problem['msg']}.")
    if isinstance(error, AgentError):  # Its message quotes the position, with the agent's own hand.
        print_error(error)
        return _refusal(502, "The agent failed. The terminal where fourfold runs says why.")
    return _refusal(400, str(error))


def new_app() -> FastAPI:
    """Make an application that serves the page, and turns every refusal into `{"error": words}`."""
    app = FastAPI(openapi_url=None, docs_url=None, redoc_url=None)
    app.add_middleware(Guard)
    folders = [_STATIC, *(kit.page for kit in KITS.values() if kit.page)]
    files = {file.name: file for folder in folders for file in folder.iterdir() if file.suffix in _MEDIA_TYPES}
    for kind in (FourfoldError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)

    @app.get("/")
    async def page() -> Response:
        return await static("index.html")

    @app.get("/static/{name}")
    async def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return FileResponse(files[name], media_type=_MEDIA_TYPES[files[name].suffix])

    return app


def listen(port: int | None) -> socket.socket:
    """Listen on a loopback port. None takes the usual one if it is free, and 0 takes any."""
    if port is None:
        with contextlib.suppress(FourfoldError):
            return listen(DEFAULT_PORT)
        port = 0
    port = whole_number("the port", port, 0, 65535)
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise FourfoldError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from None


def new_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app, log_level="warning", ws="none", lifespan="off", proxy_headers=False, timeout_graceful_shutdown=2
    )
    return uvicorn.Server(config)


def serve(app: FastAPI, port: int | None, open_browser: bool | None) -> None:
    """Print the address, and serve until Ctrl-C."""
    if open_browser is None:  # Without a desktop, Python would start a text browser over the server's own terminal.
        desktop = sys.platform in ("darwin", "win32") or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
        open_browser = desktop and sys.stdout.isatty()
    with listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        _, bound_port = listener.getsockname()
        address = f"http://{LOOPBACK}:{bound_port}/"
        print(f"Open {address} in a browser. Ctrl-C stops the server.", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        new_server(app).run([listener])
