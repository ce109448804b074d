"""The page, its scripts and its JSON routes, which are private to it."""

import asyncio
import json
from collections.abc import Callable
from importlib.resources import files
from typing import Any, get_type_hints

from msgspec import convert
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from whyword.errors import WhywordError, describe_error
from whyword.explorer.open_audit import OpenAudit
from whyword.explorer.rows import Rows
from whyword.explorer.scheduler import Dropped, Job
from whyword.explorer.views import View, Views
from whyword.explorer.workbench import Workbench


def build_app(workbench: Workbench, token: str) -> Starlette:
    """Build the web application, whose every path starts with the token. No path of a request reaches the disk."""
    views = Views(workbench)
    scripts = (files("whyword.explorer") / "static").iterdir()
    answering: list[Callable[..., View | None]] = [views.status, views.screen, views.ask, views.retry, views.edit]
    if workbench.rows:
        answering += [views.rows, views.row, views.predict_rows]
    if audit := workbench.audit:
        answering += [views.audit, views.label, audit.judge, audit.require, audit.restore]
    routes = [
        _file_route("/", lambda: views.page("index.html"), "text/html"),
        _file_route("/label.html", lambda: views.page("label.html"), "text/html"),
        *(_file_route(f"/{script.name}", script.read_bytes, "text/javascript") for script in scripts),
        *(_json_route(view, workbench) for view in answering),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)])


def _file_route(path: str, read: Callable[[], str | bytes], media_type: str) -> Route:
    return Route(path, lambda _: Response(read(), media_type=media_type))


def _json_route(view: Callable[..., View | None], workbench: Workbench) -> Route:
    """Each of the view's parameters is a field of the request's JSON, unless it is the job, the rows or the audit."""
    parameters = {name: kind for name, kind in get_type_hints(view).items() if name != "return"}

    async def endpoint(request: Request) -> Response:
        try:
            body = await request.body()
        except ClientDisconnect:
            return Response(status_code=400)
        job = Job()
        watcher = asyncio.create_task(drop_on_disconnect(request, job))
        try:
            return await run_in_threadpool(respond, body, job)
        finally:
            watcher.cancel()

    async def drop_on_disconnect(request: Request, job: Job) -> None:
        """The page hangs up on a request as soon as its text has changed."""
        await request.receive()
        workbench.scheduler.drop(job)

    def respond(body: bytes, job: Job) -> Response:
        try:
            # Not msgspec's decoder, which refuses half an emoji.
            fields = json.loads(body)
            given = {Job: job, Rows: workbench.rows, OpenAudit: workbench.audit}
            arguments = [given.get(kind) or convert(fields.get(name), kind) for name, kind in parameters.items()]
        except ValueError as error:
            return _as_json({"error": str(error)}, 400)
        try:
            return _as_json(view(*arguments) or {})
        except Dropped:
            return _as_json({"error": "whyword explore has stopped."}, 503)
        except Exception as error:
            return _as_json({"error": describe_error(error)}, 422 if isinstance(error, WhywordError) else 500)

    return Route(f"/api/{view.__name__}", endpoint, methods=["POST"])


def _as_json(content: Any, status: int = 200) -> Response:
    # As ASCII, since half an emoji has no UTF-8.
    return Response(json.dumps(content, allow_nan=False), status, media_type="application/json")
