"""The two clients. Make one per process and share it: both are safe across threads, tasks and event loops."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from legato.transport import calls
from legato.transport.calls import Call
from legato.transport.channel import Tls
from legato.transport.connection import Connection, Token

# The pacer is a third of the import time, so only those who pace load it.
if TYPE_CHECKING:
    from legato.streaming.awaited import AsyncPacedStream, AsyncSource
    from legato.streaming.state import PaceOptions
    from legato.streaming.threaded import PacedStream, Source

C = TypeVar("C")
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

    method.__doc__ = build.__doc__
    return method


def _awaited(build: Callable[P, Call[R]]) -> Callable[Concatenate[_BaseClient, P], Coroutine[Any, Any, R]]:
    async def method(self: _BaseClient, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.wrap_future(self._connection.submit(build(*args, **kwargs)))

    method.__doc__ = build.__doc__
    return method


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

    def pace(self, source: Source[C], **options: Unpack[PaceOptions]) -> PacedStream[C]:
        """Paces one answer. The clock starts on entering the result or iterating over it.

        Pass a function that opens the stream, so that the wait for its headers is timed and gets an indicator.
        """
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

    def pace(self, source: AsyncSource[C], **options: Unpack[PaceOptions]) -> AsyncPacedStream[C]:
        """Paces one answer. The clock starts on entering the result or iterating over it.

        Pass a function or an awaitable that opens the stream, so that the wait for its headers gets an indicator.
        """
        from legato.streaming.awaited import AsyncPacedStream

        return AsyncPacedStream(self._connection, source, options)

    async def close(self) -> None:
        """Waits for the records that are on their way, then closes the channel."""
        await asyncio.to_thread(self._connection.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()
