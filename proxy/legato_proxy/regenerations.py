"""Marks an answer as regenerated when its user sends the same messages again. Only digests are kept."""

import asyncio
import hashlib
import mmap
import struct
import time
from contextlib import suppress

import legato
from legato_proxy.prompts import Prompt

# An assumption: the same question after this long is a new one.
_REMEMBER_S = 3600.0
_SLOTS = 65_536
# A prompt's digest, its latest answer's id, and when that answer ended.
_SLOT = struct.Struct("16s16sd")


def digest_of(prompt: Prompt, user_id: str, conversation_id: str, model: str) -> bytes | None:
    """None for an unknown user, since two strangers may ask the same.

    The model is part of it, because front ends send one prompt to several models to compare them.
    """
    if not (user_id or conversation_id):
        return None
    digest = hashlib.sha256(f"{user_id}\n{conversation_id}\n{model}".encode())
    for part in prompt.context:
        digest.update(b"\0")
        digest.update(part)
    return digest.digest()[:16]


def new_table() -> mmap.mmap:
    """Of a fixed size, and shared with the workers that are forked later. A new prompt may evict an older one."""
    return mmap.mmap(-1, _SLOTS * _SLOT.size)


class Regenerations:
    def __init__(self, table: mmap.mmap, client: legato.AsyncClient) -> None:
        self._table, self._client = table, client
        self._sending: set[asyncio.Task[None]] = set()

    def remember(self, digest: bytes | None, answer_id: str) -> None:
        if digest:
            _SLOT.pack_into(self._table, _offset(digest), digest, bytes.fromhex(answer_id), time.time())

    def mark_earlier_answer(self, digest: bytes | None, user_id: str) -> None:
        """If this prompt was answered recently, tells the service in the background."""
        if not digest:
            return
        stored, answer_id, ended_unix_s = _SLOT.unpack_from(self._table, _offset(digest))
        if stored == digest and time.time() - ended_unix_s < _REMEMBER_S:
            task = asyncio.create_task(self._send(answer_id.hex(), user_id))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)

    async def flush(self) -> None:
        await asyncio.gather(*self._sending)

    async def _send(self, answer_id: str, user_id: str) -> None:
        # The client already warns when the service is away.
        with suppress(legato.LegatoError):
            feedback = legato.Feedback(regenerated=True)
            await self._client.submit_feedback(answer_id=answer_id, user_id=user_id, feedback=feedback)


def _offset(digest: bytes) -> int:
    return int.from_bytes(digest[:4]) % _SLOTS * _SLOT.size
