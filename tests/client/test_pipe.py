"""`pipe` writes from the source's task and from timers, and must give what `chunks()` gives."""

import asyncio
import contextvars
import gc
import random
import weakref

import pytest

import legato
from legato.streaming.answer import MAX_WAITING_CHUNKS
from tests.support.llm_chunks import chat

WORDS = ["One ", "two, ", "a burst of text that is long enough to be cut. ", "é"]


async def paused(chunks, draw):
    for chunk in chunks:
        await asyncio.sleep(draw.choice([0, 0.001, 0.03]))
        yield chunk


async def endless():
    while True:
        yield "Text "
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("seed", range(3))
def test_every_chunk_is_written_once_and_in_order(nowhere, seed):
    draw, written = random.Random(seed), []
    texts = draw.choices(WORDS, k=20)
    chunks = [chat("", role="assistant"), *map(chat, texts), chat(finish="stop")]

    async def main():
        paced = legato.AsyncClient(nowhere).pace(paused(chunks, draw))
        await paced.pipe(written.append)
        return await paced.result()

    result = asyncio.run(main())
    assert (written[0], written[-1]) == (chunks[0], chunks[-1])
    assert "".join(chunk["choices"][0]["delta"]["content"] for chunk in written[1:-1]) == "".join(texts)
    assert (result.text, result.outcome) == ("".join(texts), "complete")


def test_a_source_that_fills_the_answer_is_read_on(nowhere):
    async def flood():
        for _ in range(2 * MAX_WAITING_CHUNKS):
            yield "word "

    written = []
    asyncio.run(legato.AsyncClient(nowhere).pace(flood).pipe(written.append))
    assert "".join(written) == "word " * 2 * MAX_WAITING_CHUNKS


def test_a_failed_write_is_raised_and_stops_the_answer_without_blaming_the_source(nowhere):
    written = []

    def write(text):
        written.append(text)
        if len(written) == 4:
            raise ConnectionResetError

    async def main():
        paced = legato.AsyncClient(nowhere).pace(endless)
        with pytest.raises(ConnectionResetError):
            await paced.pipe(write)
        return await paced.result()

    assert asyncio.run(main()).outcome == "stopped"
    assert len(written) == 4


def test_a_finished_answer_is_freed_without_the_garbage_collector(service):
    async def main():
        async with legato.AsyncClient(service.address) as client:
            paced = client.pace(paused(WORDS, random.Random(0)))
            await paced.pipe(len)
            await paced.result()
            stream = weakref.ref(paced)
            del paced
            async with asyncio.timeout(30):
                while stream():
                    await asyncio.sleep(0.01)

    gc.disable()
    try:
        asyncio.run(main())
    finally:
        gc.enable()


def test_an_async_write_is_refused(nowhere):
    with pytest.raises(legato.InvalidArgumentError, match="write: must be a plain function"):
        asyncio.run(legato.AsyncClient(nowhere).pace(endless).pipe(lambda text: asyncio.sleep(0)))


def test_a_write_that_skips_keeps_the_order_and_sees_its_callers_variables(nowhere):
    user, written, text = contextvars.ContextVar("user"), [], WORDS[2] * 3

    async def main():
        def write(piece):
            if len(written) == 2:
                paced.skip()
            written.append((piece, user.get()))

        user.set("u1")
        paced = legato.AsyncClient(nowhere).pace(paused([text], random.Random(0)))
        await paced.pipe(write)

    asyncio.run(main())
    pieces, users = zip(*written, strict=True)
    assert ("".join(pieces), set(users)) == (text, {"u1"})


def test_a_write_may_stop_the_answer(nowhere):
    async def main():
        paced = legato.AsyncClient(nowhere).pace(endless)
        await paced.pipe(lambda _: len(paced.text) > 12 and paced.stop())
        return await paced.result()

    assert asyncio.run(main()).outcome == "stopped"
