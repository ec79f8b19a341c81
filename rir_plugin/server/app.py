"""The ASGI application: who may ask, how a body is read, and how a refusal looks."""

import asyncio
import hmac
import time
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from typing import Any, NamedTuple

import prometheus_client
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from .. import limits
from ..journal.connections import Unavailable
from ..recommender.request import BEST_SELLERS, UnknownId
from ..rules.rule import BadField
from . import answers
from .following import Follower
from .live.routes import Writes
from .metrics import Metrics
from .routes import QUESTIONS, WRITES, Question, description
from .served import Served

Endpoint = Callable[[Request], Awaitable[Response]]

_WORKERS, _SHORT_BODY = 16, 4096  # threads, and bytes
_JSON = "application/json"
_PAGES = {
    "/": ("index.html", "text/html"),
    "/explorer.js": ("explorer.js", "text/javascript"),
    "/explorer.css": ("explorer.css", "text/css"),
}
_NO_SNIFFING = {"x-content-type-options": "nosniff"}
_ONLY_OURS = _NO_SNIFFING | {
    "content-security-policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"
}


class Guard(NamedTuple):
    """Who may ask. The token opens every route, and nothing else opens those about customers."""

    token: str
    lists_are_open: bool  # to requests with no token
    hosts: Collection[str] | None  # of which such a request must name one; None for any


def application(
    follower: Follower, metrics: Metrics, guard: Guard, writes: Writes | None = None
) -> ASGIApp:
    def guarded(path: str, endpoint: Endpoint) -> Endpoint:
        is_private = path in WRITES or (path in QUESTIONS and QUESTIONS[path].is_private)
        is_open = guard.lists_are_open and not is_private

        async def answer(request: Request) -> Response:
            started = time.perf_counter()
            response = _turned_away(request, guard, is_open) or await endpoint(request)
            metrics.answered(path, response.status_code, time.perf_counter() - started)
            return response

        return answer

    async def health(_: Request) -> Response:
        of_journal = {"journal": writes.feed.is_journal_there} if writes else {}
        return _json({"status": "ok", "current": follower.is_current} | of_journal)

    async def model(_: Request) -> Response:
        return _json(answers.facts(follower.served))

    async def counts(_: Request) -> Response:
        text = prometheus_client.generate_latest(metrics.registry)
        return Response(text, media_type=prometheus_client.CONTENT_TYPE_LATEST)

    workers = ThreadPoolExecutor(_WORKERS, "rir-request")
    files = resources.files(__package__) / "explorer"
    questions = {
        p: guarded(p, _asking(q, follower, metrics, workers, guard)) for p, q in QUESTIONS.items()
    }
    questions |= {path: guarded(path, _writing(path, writes, workers)) for path in WRITES}
    routes = [
        *(Route(path, endpoint, methods=["POST"]) for path, endpoint in questions.items()),
        Route("/health", health),
        Route("/model", guarded("/model", model)),
        Route("/metrics", guarded("/metrics", counts)),
        Route("/openapi.json", _fixed(to_json(description(bool(writes))), "application/json")),
        *(
            Route(p, _fixed((files / name).read_bytes(), kind))
            for p, (name, kind) in _PAGES.items()
        ),
    ]
    routed = Starlette(routes=routes, exception_handlers={HTTPException: _no_such_route})

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        """Questions go straight to their endpoint: the router's layers take as long as a search."""
        if scope["method"] == "POST" and (endpoint := questions.get(scope["path"])):
            response = await endpoint(Request(scope, receive))
            return await response(scope, receive, send)
        return await routed(scope, receive, send)

    return app


def _turned_away(request: Request, guard: Guard, is_open: bool) -> Response | None:
    # Or a web page could point a name of its own at this machine, and read the answers.
    host, hosts = request.headers.get("host", "localhost").lower(), guard.hosts
    is_our_host = hosts is None or host in hosts or host.rpartition(":")[0] in hosts
    if is_open and is_our_host:
        return None
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and hmac.compare_digest(
        given.strip().encode("latin-1"), guard.token.encode()
    ):
        return None
    if is_open:
        return _refusal(403, "Host", "for any but localhost, set RIR_TOKEN or pass --no-token")
    challenge = {"www-authenticate": "Bearer"}
    return _refusal(401, "Authorization", "give the server's token as a bearer", challenge)


def _asking(
    question: Question,
    follower: Follower,
    metrics: Metrics,
    workers: ThreadPoolExecutor,
    guard: Guard,
) -> Endpoint:
    def allowed(request: Request, served: Served, message: Any) -> answers.Answer | Response:
        refusal = answers.is_private(message) and _turned_away(request, guard, False)
        return refusal or question.function(served, message)

    async def reply(request: Request, body: bytearray) -> answers.Answer | Response:
        """A plain list is quicker than a change of thread. Slower ones must not block the loop."""
        parse, served = question.request.model_validate_json, follower.served
        message = parse(body) if len(body) <= _SHORT_BODY else None
        if message and answers.is_quick(served, message):
            answered = allowed(request, served, message)
        else:
            answered = await asyncio.get_running_loop().run_in_executor(
                workers, lambda: allowed(request, served, message or parse(body))
            )
        if isinstance(answered, Response):
            return answered
        if answered.get("source") == BEST_SELLERS and not answered.get("control"):
            metrics.fallbacks.inc()
        if answered.get("skipped"):
            metrics.skipped.inc(answered["skipped"])
        return answered

    return _with_body(reply)


def _writing(path: str, writes: Writes | None, workers: ThreadPoolExecutor) -> Endpoint:
    async def reply(request: Request, body: bytearray) -> answers.Answer | Response:
        if writes is None:
            return _refusal(404, "route", "it needs a journal; start rir serve with --events")
        # A page on another site can send other types with no leave from the browser.
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
            return _refusal(415, "Content-Type", f"it must be {_JSON}")
        loop = asyncio.get_running_loop()
        if path == "/forget":
            return await writes.forget(body)
        if len(body) <= _SHORT_BODY:
            return await writes.commit(writes.arrivals_in(body))
        return await writes.commit(await loop.run_in_executor(workers, writes.arrivals_in, body))

    return _with_body(reply)


def _with_body(
    reply: Callable[[Request, bytearray], Awaitable[answers.Answer | Response]],
) -> Endpoint:
    async def answer(request: Request) -> Response:
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limits.REQUEST_BYTES:
                    return _refusal(413, "body", f"the limit is {limits.REQUEST_BYTES:,} bytes")
            answered = await reply(request, body)
        except ClientDisconnect:
            return _refusal(400, "body", "it broke off")
        except ValidationError as error:
            first = error.errors(include_url=False, include_input=False)[0]
            # pydantic adds the type that it tried, which is no field.
            path = (part for part in map(str, first["loc"]) if not part.startswith("constrained-"))
            problem = first["msg"].removeprefix("Value error, ")
            if first["type"] == "string_pattern_mismatch":
                problem = "it must not be blank, or hold a NUL"
            status = 400 if first["type"] == "json_invalid" else 422
            return _refusal(status, ".".join(path)[:100] or "body", problem)
        except BadField as error:
            return _refusal(422, error.field, error.problem)
        except UnknownId as error:
            return _refusal(404, error.field, f"the model does not know {error.name[:80]!r}")
        except Unavailable as error:
            return _json({"error": f"{error}; send it again"}, 503, {"retry-after": "1"})
        return answered if isinstance(answered, Response) else _json(answered)

    return answer


def _fixed(content: bytes, kind: str) -> Endpoint:
    async def answer(_: Request) -> Response:
        return Response(content, headers=_ONLY_OURS, media_type=kind)

    return answer


async def _no_such_route(_: Request, error: Any) -> Response:
    return _json({"error": f"{error.detail}; see /openapi.json"}, error.status_code, error.headers)


def _refusal(status: int, field: str, problem: str, headers: Any = None) -> Response:
    return _json({"error": f"{field}: {problem}", "field": field}, status, headers)


def _json(content: object, status: int = 200, headers: Any = None) -> Response:
    return Response(to_json(content), status, _NO_SNIFFING | (headers or {}), "application/json")
