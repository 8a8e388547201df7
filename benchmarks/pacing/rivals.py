"""Five other pacers, written from their published rules with their default settings, on a virtual clock.

Each takes arrival times and chunks, and returns the times and pieces that a reader would see.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from statistics import median

Pieces = Iterator[tuple[float, str]]
_WORD = re.compile(r"\s*\S+\s+")
_WORD_END = re.compile(r"\W|$")


class _Arrivals:
    def __init__(self, times_s: Sequence[float], chunks: Sequence[str]) -> None:
        self.times_s, self.text = times_s, "".join(chunks)
        self._ends = list(accumulate(map(len, chunks)))

    def received_by(self, time_s: float) -> int:
        count = bisect_right(self.times_s, time_s)
        return self._ends[count - 1] if count else 0

    def time_of(self, character: int) -> float:
        return self.times_s[bisect_right(self._ends, character)]


def smooth_stream(times_s: Sequence[float], chunks: Sequence[str]) -> Pieces:
    """Vercel's AI SDK: a word with its trailing space, then 10 ms of sleep."""
    source, shown, free_s = _Arrivals(times_s, chunks), 0, 0.0
    while word := _WORD.match(source.text, shown):
        now_s = max(free_s, source.time_of(shown + len(word[0].rstrip())))
        end = min(word.end(), source.received_by(now_s))
        yield now_s, source.text[shown:end]
        shown, free_s = end, now_s + 0.01
    yield max(free_s, times_s[-1]), source.text[shown:]


def librechat(times_s: Sequence[float], chunks: Sequence[str]) -> Pieces:
    """Every 25 ms a tenth of the queue, at least 4 characters, up to a word's end. Drains in 250 ms."""
    source, now_s, shown = _Arrivals(times_s, chunks), times_s[0], 0
    while shown < len(source.text):
        received = source.received_by(now_s)
        ticks = max(math.ceil((times_s[-1] + 0.25 - now_s) / 0.025), 1) if now_s > times_s[-1] else 10
        least = min(shown + max(4, math.ceil((received - shown) / ticks)), received)
        word_end = _WORD_END.search(source.text, least, received)
        end = word_end.start() if word_end else received
        yield now_s, source.text[shown:end]
        shown, now_s = end, now_s + 0.025
        if shown == received < len(source.text):
            now_s = max(now_s, source.time_of(shown))


def cherry_studio(times_s: Sequence[float], chunks: Sequence[str]) -> Pieces:
    """A jitter buffer whose cushion grows with long gaps and decays over 6 s, drawn at 60 frames a second.

    While its speed is not positive, it shows a character a frame.
    """
    source, frame_s = _Arrivals(times_s, chunks), 1 / 60
    now_s, position, cushion_s, seen = times_s[0], 0.0, 0.08, 1
    gaps_s: list[float] = []
    while now_s < times_s[-1]:
        cushion_s = max(cushion_s * math.exp(-frame_s / 6), 0.08)
        while times_s[seen] <= now_s:
            gap_s = times_s[seen] - times_s[seen - 1]
            if gap_s > max(0.25, 6 * median(gaps_s or [0.0])):
                cushion_s = min(max(cushion_s, gap_s), 0.8)
            gaps_s.append(gap_s)
            seen += 1
        received, shown = source.received_by(now_s), int(position)
        rate = received / max(now_s - times_s[0], 1.0)
        speed = rate + (received - position - rate * cushion_s) / 0.3
        position = min(max(position + (speed * frame_s if speed > 0 else 1), received - 400), received)
        yield now_s, source.text[shown : int(position)]
        now_s += frame_s
    yield times_s[-1], source.text[int(position) :]


def lobechat(times_s: Sequence[float], chunks: Sequence[str]) -> Pieces:
    """Its smooth mode: each frame, the speed moves toward the queue's length a second, and faster as that changes."""
    source, frame_s = _Arrivals(times_s, chunks), 1 / 60
    now_s, shown, owed, speed, last_queued = times_s[0], 0, 0.0, 10.0, 0
    while now_s < times_s[-1]:
        queued = source.received_by(now_s) - shown
        if not queued:
            now_s, owed, speed, last_queued = source.time_of(shown), 0.0, 10.0, 0
            continue
        speed += (max(10, queued) - speed) * (0.005 + 0.0008 * abs(queued - last_queued))
        count, owed = divmod(owed + speed * frame_s, 1)
        count = min(int(count), queued)
        yield now_s, source.text[shown : shown + count]
        now_s, shown, last_queued = now_s + frame_s, shown + count, queued - count
    yield times_s[-1], source.text[shown:]


def andes(times_s: Sequence[float], chunks: Sequence[str]) -> Pieces:
    """Never faster than reading speed, 22.6 characters a second."""
    free_s = 0.0
    for time_s, chunk in zip(times_s, chunks, strict=True):
        now_s = max(time_s, free_s)
        yield now_s, chunk
        free_s = now_s + len(chunk) / 22.6


RIVALS: dict[str, Callable[[Sequence[float], Sequence[str]], Pieces]] = {
    "smoothStream": smooth_stream,
    "LibreChat": librechat,
    "Cherry Studio": cherry_studio,
    "LobeChat": lobechat,
    "Andes": andes,
}
