"""What streams share: their loop's alarms, and their turns to be recorded."""

import asyncio
import gc
import weakref
from concurrent.futures import Future
from functools import partial

import pytest

import legato
from legato.transport import turns
from legato.transport.turns import Turns
from tests.support.llm_clients import wait_until


async def burst(text):
    yield text


async def read(client, text):
    async with client.pace(burst(text)) as paced:
        pieces = [event.text async for event in paced if isinstance(event, legato.Text)]
    return "".join(pieces), await paced.result()


def test_streams_that_end_together_are_all_shown_and_recorded(service):
    texts = [f"Answer {number} comes in one burst, too long for one frame." for number in range(150)]

    async def main():
        async with legato.AsyncClient(service.address, timeout_s=60) as client:
            return await asyncio.gather(*(read(client, text) for text in texts))

    shown, results = zip(*asyncio.run(main()), strict=True)
    assert list(shown) == texts
    assert all(result.scores for result in results)


def test_one_client_serves_loop_after_loop_and_keeps_none_alive(service):
    client, loops, text = legato.AsyncClient(service.address), [], "A burst that takes several frames."

    async def main():
        loops.append(weakref.ref(asyncio.get_running_loop()))
        return (await read(client, text))[0]

    assert [asyncio.run(main()) for _ in range(2)] == [text] * 2
    asyncio.run(client.close())
    gc.collect()
    assert loops[0]() is None


@pytest.fixture
def queue(monkeypatch):
    monkeypatch.setattr(turns, "_AT_ONCE", 2)
    return Turns()


def test_calls_start_in_order_as_earlier_ones_end(queue, monkeypatch):
    monkeypatch.setattr(turns, "_TURN_S", 600)
    outcomes, started = [Future() for _ in range(4)], []
    for index, outcome in enumerate(outcomes):
        queue.add(outcome, partial(started.append, index))
    assert started == [0, 1]
    outcomes[1].set_exception(legato.UnavailableError("down"))
    wait_until(lambda: started == [0, 1, 2])
    outcomes[0].set_result(None)
    wait_until(lambda: started == [0, 1, 2, 3])


def test_hung_calls_give_up_their_places_though_nothing_else_happens(queue):
    started = []
    for index in range(6):
        queue.add(Future(), partial(started.append, index))
    wait_until(lambda: len(started) == 6)
