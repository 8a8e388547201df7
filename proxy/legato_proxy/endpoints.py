"""Feedback and profiles as JSON. Each call goes to the service with the caller's token, so the service's rules hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import msgspec
from aiohttp import web

import legato
from legato_proxy.access import TOKEN_HEADER
from legato_proxy.errors import ProxyError
from legato_proxy.identity import stored_id, user_of
from legato_proxy.prompts import Prompt

V = TypeVar("V", bound=msgspec.Struct)

# Set while a call is made for a caller. At other times the client sends the proxy's own token.
callers_token: ContextVar[str | None] = ContextVar("callers_token", default=None)

MAX_BODY_BYTES = 64 * 1024
_STATUSES = {
    legato.InvalidArgumentError: 400,
    legato.UnauthenticatedError: 401,
    legato.PermissionDeniedError: 403,
    legato.NotFoundError: 404,
    legato.ResourceExhaustedError: 429,
}


class Endpoints:
    def __init__(self, client: legato.AsyncClient) -> None:
        self._client = client

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/legato/feedback", self._submit_feedback),
            web.get("/legato/users/{id}", self._get_profile),
            web.patch("/legato/users/{id}", self._update_profile),
            web.delete("/legato/users/{id}", self._delete_user),
        ]

    async def _submit_feedback(self, request: web.Request) -> web.Response:
        with _as_caller(request):
            fields = await _read_object(request)
            answer_id, withdraw = fields.pop("answer_id", ""), fields.pop("withdraw", False)
            user_id = stored_id(str(fields.pop("user_id", None) or "")) or user_of(request.headers, Prompt())
            if not isinstance(withdraw, bool):
                raise legato.InvalidArgumentError("withdraw: must be true or false")
            feedback = _convert(fields, legato.Feedback)
            await self._client.submit_feedback(
                answer_id=answer_id, user_id=user_id, feedback=feedback, withdraw=withdraw
            )
        return web.Response(status=204)

    async def _get_profile(self, request: web.Request) -> web.Response:
        with _as_caller(request):
            stored = await self._client.get_profile(stored_id(request.match_info["id"]))
        return web.json_response(msgspec.to_builtins(stored.profile))

    async def _update_profile(self, request: web.Request) -> web.Response:
        with _as_caller(request):
            fields = await _read_object(request)
            profile, clear = _convert(fields, legato.Profile), [name for name in fields if fields[name] is None]
            await self._client.update_profile(stored_id(request.match_info["id"]), profile, clear=clear)
        return web.Response(status=204)

    async def _delete_user(self, request: web.Request) -> web.Response:
        with _as_caller(request):
            await self._client.delete_user(stored_id(request.match_info["id"]))
        return web.Response(status=204)


@contextmanager
def _as_caller(request: web.Request) -> Iterator[None]:
    previous = callers_token.set(request.headers.get(TOKEN_HEADER, ""))
    try:
        yield
    except legato.UnauthenticatedError:
        raise ProxyError(401, f"send one of the service's tokens in the {TOKEN_HEADER} header") from None
    except legato.LegatoError as error:
        raise ProxyError(_STATUSES.get(type(error), 503), str(error)) from None
    finally:
        callers_token.reset(previous)


async def _read_object(request: web.Request) -> dict[str, Any]:
    # A page on another origin needs a CORS preflight to send this type, and the proxy grants none.
    if request.content_type != "application/json":
        raise ProxyError(415, "send Content-Type: application/json")
    try:
        return msgspec.json.decode(await request.read(), type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise ProxyError(400, f"the body must be a JSON object: {error}") from None


def _convert(fields: dict[str, Any], kind: type[V]) -> V:
    if unknown := fields.keys() - kind.__struct_fields__:
        raise ProxyError(400, f"{min(unknown)}: is not one of {', '.join(kind.__struct_fields__)}")
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise ProxyError(400, str(error)) from None
