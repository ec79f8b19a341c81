"""The routes, and their OpenAPI description."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from . import answers, messages


class Question(NamedTuple):
    """A route that reads the model: its two bodies, and the function that answers it."""

    request: type[BaseModel]
    answer: type[BaseModel]
    function: Callable[..., answers.Answer]
    is_private: bool = False  # it names customers or their purchases, so it always needs the token


QUESTIONS = {
    "/recommend": Question(messages.Recommend, messages.Items, answers.recommend),
    "/similar": Question(messages.Similar, messages.Items, answers.similar),
    "/rank": Question(messages.Rank, messages.Items, answers.rank),
    "/explain": Question(messages.Explain, messages.Explanation, answers.explain, is_private=True),
    "/history": Question(messages.History, messages.Past, answers.history, is_private=True),
    "/search": Question(messages.Search, messages.Matches, answers.search, is_private=True),
}
# Those of a server with a journal. They need the token, and a JSON content type.
WRITES: dict[str, tuple[type[BaseModel], type[BaseModel]]] = {
    "/events": (messages.Batch, messages.Taken),
    "/forget": (messages.Forget, messages.Removed),
}
_OF_WRITES = {415: "The content type is not JSON", 503: "The journal is away; send it again"}
_REFUSALS = {
    400: "The body is not JSON",
    404: "An id is unknown",
    413: "The body is too large",
    422: "A field is not valid",
}


def description(has_journal: bool = False) -> dict[str, Any]:
    def body(kind: type[BaseModel], meaning: str) -> dict[str, Any]:
        schema = {"$ref": f"#/components/schemas/{kind.__name__}"}
        return {"description": meaning, "content": {"application/json": {"schema": schema}}}

    def operation(path: str, summary: Any, responses: dict[int, Any], **more: Any) -> Any:
        is_private = path in WRITES or (path in QUESTIONS and QUESTIONS[path].is_private)
        if path != "/health":
            responses = responses | {401: body(messages.Problem, "The token is missing or wrong")}
        if path != "/health" and not is_private:
            responses[403] = body(messages.Problem, "There is no token, and the Host is not local")
        by_text = {str(status): responses[status] for status in sorted(responses)}
        return {"operationId": path[1:], "summary": summary, "responses": by_text, **more}

    refusals = {status: body(messages.Problem, meaning) for status, meaning in _REFUSALS.items()}
    paths = {
        path: {
            "post": operation(
                path,
                request.__doc__,
                {200: body(answer, "The answer")} | refusals,
                requestBody=body(request, "The question") | {"required": True},
                **({"security": [{"token": []}]} if is_private else {}),
            )
        }
        for path, (request, answer, _, is_private) in QUESTIONS.items()
    }
    for path, (request, answer) in WRITES.items() if has_journal else ():
        of_writes = {status: body(messages.Problem, why) for status, why in _OF_WRITES.items()}
        responses = {200: body(answer, "It is committed")} | refusals | of_writes
        given = body(request, "What to write") | {"required": True}
        secured = {"requestBody": given, "security": [{"token": []}]}
        paths[path] = {"post": operation(path, request.__doc__, responses, **secured)}
    counts = {
        "description": "The counts",
        "content": {"text/plain": {"schema": {"type": "string"}}},
    }
    facts, health = (body(kind, "The answer") for kind in (messages.Facts, messages.Health))
    paths["/model"] = {"get": operation("/model", messages.Facts.__doc__, {200: facts})}
    paths["/metrics"] = {"get": operation("/metrics", "For Prometheus.", {200: counts})}
    paths["/health"] = {
        "get": operation("/health", messages.Health.__doc__, {200: health}, security=[])
    }
    kinds: list[Any] = [messages.Facts, messages.Health, messages.Problem]
    kinds += [kind for question in QUESTIONS.values() for kind in question[:2]]
    kinds += [kind for both in WRITES.values() for kind in both if has_journal]
    schemas = models_json_schema(
        [(kind, "validation") for kind in kinds], ref_template="#/components/schemas/{model}"
    )[1]["$defs"]
    return {
        "openapi": "3.1.0",
        "info": {"title": "rir serve", "version": version("rir-plugin")},
        "paths": paths,
        "security": [{"token": []}, {}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
