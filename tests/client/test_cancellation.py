"""What only asyncio can do to an answer."""

import asyncio

import anyio
import pytest

import legato


class SlowToClose:
    def __init__(self):
        self.closing, self.closed = asyncio.Event(), 0

    async def __aiter__(self):
        yield "Hello"
        await asyncio.Event().wait()

    async def aclose(self):
        self.closing.set()
        await asyncio.sleep(0.02)
        self.closed += 1


async def read(paced, started):
    async with paced:
        async for event in paced:
            if isinstance(event, legato.Text):
                started.set()


async def others_finish():
    await asyncio.wait_for(asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}), 30)


@pytest.mark.parametrize("twice", [False, True])
def test_cancelling_the_consumer_closes_the_source_once(nowhere, twice):
    async def main():
        source, started = SlowToClose(), asyncio.Event()
        paced = legato.AsyncClient(nowhere).pace(source)
        task = asyncio.create_task(read(paced, started))
        await started.wait()
        task.cancel()
        if twice:
            await source.closing.wait()
            task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        if twice:
            await others_finish()
        assert asyncio.all_tasks() == {asyncio.current_task()}
        assert source.closed == 1
        assert paced.text + paced.unshown_text == "Hello"
        assert (await paced.result()).outcome == legato.Outcome.STOPPED

    asyncio.run(main())


def test_a_cancel_scope_as_in_starlette_lets_the_source_finish_closing(nowhere):
    async def main():
        source, started = SlowToClose(), asyncio.Event()
        async with anyio.create_task_group() as group:
            group.start_soon(read, legato.AsyncClient(nowhere).pace(source), started)
            await started.wait()
            group.cancel_scope.cancel()
        await others_finish()
        assert source.closed == 1

    asyncio.run(main())


def test_stop_while_the_headers_are_awaited_cancels_the_request(nowhere):
    async def main():
        cancelled, told = [], []

        async def request():
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.append(True)

        async def on_thinking(on):
            told.append(on)
            paced.stop()

        paced = legato.AsyncClient(nowhere).pace(request())
        assert [chunk async for chunk in paced.chunks(on_thinking)] == []
        assert (told, cancelled) == ([True, False], [True])
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(main())
