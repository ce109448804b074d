"""The page's files and its JSON routes, which are private to it."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePath
from typing import Any, TypeVar

from msgspec import Struct, convert
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from whyword.errors import WhywordError, describe_error
from whyword.explorer import answers, messages
from whyword.explorer.guard import Guard
from whyword.explorer.messages import View
from whyword.explorer.scheduler import Dropped, Job
from whyword.explorer.workbench import Workbench

Message = TypeVar("Message", bound=Struct)
Endpoint = Callable[[Request], Awaitable[Response]]

# By hand, since the system's table may call a script plain text, which a browser refuses to run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def build_app(workbench: Workbench, token: str, port: int) -> ASGIApp:
    """Build the web application, whose every path starts with the token."""

    def plain(name: str, kind: type[Message], answer: Callable[[Message], View]) -> Route:
        return scheduled(name, kind, lambda message, _: answer(message))

    def scheduled(name: str, kind: type[Message], answer: Callable[[Message, Job], View]) -> Route:
        return Route(f"/api/{name}", _json_endpoint(workbench, kind, answer), methods=["POST"])

    routes = [
        scheduled("predict", messages.Question, workbench.predict),
        scheduled("explain", messages.Question, workbench.explain),
        scheduled("flip", messages.Question, workbench.flip),
        scheduled("stress", messages.Question, workbench.stress),
        scheduled("predict-rows", messages.RowFilter, workbench.predict_rows),
        plain("overview", messages.Nothing, lambda _: workbench.overview()),
        plain("status", messages.Nothing, lambda _: workbench.status()),
        plain("edit", messages.WordEdit, answers.edited_view),
        plain("change", messages.TwoWordings, answers.change_view),
        plain("similar", messages.AboutText, workbench.similar),
        plain("rows", messages.RowFilter, workbench.rows),
        plain("row", messages.RowChoice, workbench.row),
        plain("audit", messages.Nothing, lambda _: workbench.audit.view()),
        plain("judge", messages.Judgement, lambda judgement: workbench.audit.judge(judgement)),
        plain("require", messages.RequiredCase, lambda case: workbench.audit.require(case)),
        plain("restore", messages.Nothing, lambda _: workbench.audit.restore_case()),
        plain("labelling", messages.Nothing, lambda _: workbench.labelling.view()),
        plain("label", messages.LiveAnswer, lambda answer: workbench.labelling.answer(answer)),
        *_file_routes(),
    ]
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token, port)


def _file_routes() -> list[Route]:
    """Serve the page's own files and the reports' styles. No path of a request ever reaches the disk."""
    templates = files("whyword.display") / "templates"
    sources = [*(files("whyword.explorer") / "static").iterdir(), templates / "style.css", templates / "page.css"]
    routes = []
    for source in sources:
        if media_type := _MEDIA_TYPES.get(PurePath(source.name).suffix):
            path = "/" if source.name == "index.html" else f"/{source.name}"
            routes.append(Route(path, _file_endpoint(source.read_bytes(), media_type)))
    return routes


def _file_endpoint(content: bytes, media_type: str) -> Endpoint:
    async def endpoint(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return endpoint


def _json_endpoint(workbench: Workbench, kind: type[Message], answer: Callable[[Message, Job], View]) -> Endpoint:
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
            message = convert(json.loads(body), kind)
        except ValueError as error:
            return _as_json({"error": str(error.__cause__ or error)}, 400)
        try:
            return _as_json(answer(message, job))
        except Dropped:
            return _as_json({"error": "whyword explore has stopped."}, 503)
        except Exception as error:
            return _as_json({"error": describe_error(error)}, 422 if isinstance(error, WhywordError) else 500)

    return endpoint


def _as_json(content: Any, status: int = 200) -> Response:
    # As ASCII, since half an emoji has no UTF-8.
    return Response(json.dumps(content, allow_nan=False), status, media_type="application/json")
