"""What streams share: their loop's alarms, and their queue of records."""

import asyncio
import gc
import weakref

import legato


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
