"""Listening on loopback, for the page alone: other web pages and other users of this machine are kept away."""

import os
import secrets
import socket

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from whyword.errors import WhywordError, check_count
from whyword.explorer.routes import build_app
from whyword.explorer.workbench import Workbench

LOOPBACK = "127.0.0.1"
# The same port at each start lets a tab keep what was typed in it.
_USUAL_PORT = 8765
_LAST_PORT = 65_535
_TOKEN_BYTES = 24
# On Ctrl-C, a request that asks no model gets this long to end.
_CLOSING_SECONDS = 2
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    # The address holds the token.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_HTTP_PORT = 80


def listen(port: int | None) -> socket.socket:
    """Open a local socket on `port`. With None, try the usual port first, and then take any free one."""
    if port is not None:
        check_count("--port", port, 0, _LAST_PORT)
    try:
        return socket.create_server((LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((LOOPBACK, 0))
        cause = os.strerror(error.errno or 0)
        raise WhywordError(
            f"Cannot open port {port}: {cause}. Choose another with --port, or leave that out."
        ) from None


class PageServer(uvicorn.Server):
    """Serves a workbench at `address` until Ctrl-C, or until `should_exit` is set."""

    def __init__(self, workbench: Workbench, listener: socket.socket) -> None:
        token = secrets.token_urlsafe(_TOKEN_BYTES)
        port = listener.getsockname()[1]
        self.address = f"http://{LOOPBACK}:{port}/{token}/"
        self._workbench = workbench
        self._listener = listener
        # Or else each answer's body would wait some 40 ms for its header to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            _Guard(build_app(workbench, token), token, port),
            # A log of requests would hold the token.
            access_log=False,
            log_config=None,
            log_level="critical",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        try:
            self.run([self._listener])
        finally:
            self._workbench.scheduler.close()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # First, so that open requests end after the model's present batch.
        self._workbench.scheduler.close()
        await super().shutdown(sockets)


class _Guard:
    """Lets a request through only if its path starts with the token, and its Host and any Origin are this server's.

    The token is in the path and not in a cookie, which a browser would also send to every other port of this host.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._token = token.encode()
        names = (LOOPBACK, "localhost")
        self._hosts = {f"{name}:{port}" for name in names} | set(names if port == _HTTP_PORT else ())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._why_refused(scope)
        app = PlainTextResponse(refusal, status_code=403) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _why_refused(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if host not in self._hosts:
            return "whyword explore answers only at the address that it printed. Through a tunnel, keep the same port."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "whyword explore answers only its own page."
        token = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(token.encode(errors="replace"), self._token):
            return "Open the whole address that whyword explore printed. Its token changes at every start."
        return None
