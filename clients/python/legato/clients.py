"""The two clients. Make one per process and share it: both are safe across threads, tasks and event loops."""

from __future__ import annotations

import asyncio
import inspect
import uuid
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, get_args

from legato.transport import calls
from legato.transport.calls import Call
from legato.transport.channel import Tls
from legato.transport.connection import Connection, Token
from legato.values import Content, Latency, Limits, Profile, RecommendPacingRequest
from legato.values.requests import REVISE_BELOW

# The pacer is a third of the import time, so only those who pace load it.
if TYPE_CHECKING:
    from legato.reading.base import Adapter
    from legato.reading.reader import Reasoning
    from legato.streaming.awaited import AsyncPacedStream, AsyncSource
    from legato.streaming.judging import Judge, Question, Sources
    from legato.streaming.options import PaceOptions
    from legato.streaming.threaded import PacedStream, Source

C = TypeVar("C")
F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
R = TypeVar("R")


class _BaseClient:
    def __init__(
        self,
        target: str = "localhost:50051",
        *,
        timeout_s: float = 5.0,
        token: Token = None,
        tls: Tls | bool | None = None,
    ) -> None:
        """Nothing is opened until the first call.

        `target` is `HOST:PORT`, or `dns:///HOST:PORT`; calls go round all the addresses of the name. `timeout_s` is
        each call's deadline, retries included. `token` is a bearer token, or a quick function that gives the current
        one. `tls=True` trusts the public roots.
        """
        self._connection = Connection(target, timeout_s, token, Tls() if tls is True else tls or None)


def _blocking(build: Callable[P, Call[R]]) -> Callable[Concatenate[_BaseClient, P], R]:
    def method(self: _BaseClient, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._connection.call(build(*args, **kwargs))

    return _described_as(build, method)


def _awaited(build: Callable[P, Call[R]]) -> Callable[Concatenate[_BaseClient, P], Coroutine[Any, Any, R]]:
    async def method(self: _BaseClient, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.wrap_future(self._connection.submit(build(*args, **kwargs)))

    return _described_as(build, method)


def _described_as(build: Callable[..., Call[Any]], method: F) -> F:
    """Gives `method` the name, parameters and docstring of `build`, for `help`, editors and mocks."""
    signature = inspect.signature(build)
    self = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    (result,) = get_args(signature.return_annotation)
    method.__name__, method.__qualname__, method.__doc__ = build.__name__, build.__name__, build.__doc__
    vars(method)["__signature__"] = inspect.Signature([self, *signature.parameters.values()], return_annotation=result)
    return method


def _pace_options(arguments: dict[str, Any]) -> PaceOptions:
    """Sorts the arguments of `pace` into the request for a plan and the rest, which checks them all."""
    from legato.streaming.options import PaceOptions

    request = {name: arguments[name] for name in RecommendPacingRequest.__struct_fields__ if name in arguments}
    options = {name: arguments[name] for name in PaceOptions.__struct_fields__ if name in arguments}
    if options["answer_id"] is None:
        options["answer_id"] = uuid.uuid4().hex
    return PaceOptions(request=RecommendPacingRequest(**request), **options)


class Client(_BaseClient):
    """Calls the service and paces streams, for threaded code."""

    predict = _blocking(calls.predict)
    batch_predict = _blocking(calls.batch_predict)
    recommend_pacing = _blocking(calls.recommend_pacing)
    get_profile = _blocking(calls.get_profile)
    update_profile = _blocking(calls.update_profile)
    delete_user = _blocking(calls.delete_user)
    record_answer = _blocking(calls.record_answer)
    submit_feedback = _blocking(calls.submit_feedback)
    get_model = _blocking(calls.get_model)
    get_mode = _blocking(calls.get_mode)
    set_mode = _blocking(calls.set_mode)
    list_backends = _blocking(calls.list_backends)
    get_experiment = _blocking(calls.get_experiment)

    def pace(
        self,
        source: Source[C],
        *,
        user_id: str = "",
        profile: Profile | None = None,
        backend: str = "",
        latency: Latency = Latency(),
        content: Content = Content(),
        revise_below: float = REVISE_BELOW,
        limits: Limits = Limits(),
        conversation_id: str = "",
        answer_id: str | None = None,
        reasoning: Reasoning = "keep",
        starts_in_reasoning: bool = False,
        adapter: Adapter | None = None,
        give_up_after_s: float | None = None,
        started_unix_s: float | None = None,
        judge: Judge | None = None,
        question: Question = "",
        sources: Sources = (),
        timeout_s: float | None = None,
    ) -> PacedStream[C]:
        """Paces one answer. The clock starts on entering the result or iterating over it.

        Pass a function that opens the stream, so that the wait for its headers is timed and gets an indicator.
        """
        options = _pace_options(locals())
        from legato.streaming.threaded import PacedStream

        return PacedStream(self._connection, source, options)

    def close(self) -> None:
        """Waits for the records that are on their way, then closes the channel."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


class AsyncClient(_BaseClient):
    """Calls the service and paces streams, for asyncio."""

    predict = _awaited(calls.predict)
    batch_predict = _awaited(calls.batch_predict)
    recommend_pacing = _awaited(calls.recommend_pacing)
    get_profile = _awaited(calls.get_profile)
    update_profile = _awaited(calls.update_profile)
    delete_user = _awaited(calls.delete_user)
    record_answer = _awaited(calls.record_answer)
    submit_feedback = _awaited(calls.submit_feedback)
    get_model = _awaited(calls.get_model)
    get_mode = _awaited(calls.get_mode)
    set_mode = _awaited(calls.set_mode)
    list_backends = _awaited(calls.list_backends)
    get_experiment = _awaited(calls.get_experiment)

    def pace(
        self,
        source: AsyncSource[C],
        *,
        user_id: str = "",
        profile: Profile | None = None,
        backend: str = "",
        latency: Latency = Latency(),
        content: Content = Content(),
        revise_below: float = REVISE_BELOW,
        limits: Limits = Limits(),
        conversation_id: str = "",
        answer_id: str | None = None,
        reasoning: Reasoning = "keep",
        starts_in_reasoning: bool = False,
        adapter: Adapter | None = None,
        give_up_after_s: float | None = None,
        started_unix_s: float | None = None,
        judge: Judge | None = None,
        question: Question = "",
        sources: Sources = (),
        timeout_s: float | None = None,
    ) -> AsyncPacedStream[C]:
        """Paces one answer. The clock starts on entering the result or iterating over it.

        Pass a function or an awaitable that opens the stream, so that the wait for its headers gets an indicator.
        """
        options = _pace_options(locals())
        from legato.streaming.awaited import AsyncPacedStream

        return AsyncPacedStream(self._connection, source, options)

    async def close(self) -> None:
        """Waits for the records that are on their way, then closes the channel."""
        await asyncio.to_thread(self._connection.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()
