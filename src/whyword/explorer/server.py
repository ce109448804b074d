"""Listening on loopback, and stopping cleanly."""

import os
import secrets
import socket

import uvicorn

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
        config = uvicorn.Config(
            build_app(workbench, token, port),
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
            self._workbench.close()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # First, so that open requests end after the model's present batch.
        self._workbench.close()
        await super().shutdown(sockets)
