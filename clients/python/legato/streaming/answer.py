"""One live answer: chunks go through the reader and the pacer, and wait here until the consumer takes them.

It does no I/O and reads no clock. Times are seconds from the request.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from legato.errors import InvalidArgumentError, SourceTimeoutError
from legato.pacing.events import Text, ThinkingStarted, ThinkingStopped
from legato.pacing.pacer import Pacer
from legato.pacing.plans import light_plan
from legato.reading.reader import ChunkReader
from legato.streaming.options import PaceOptions
from legato.streaming.output import End, Heartbeat, Step
from legato.values import Outcome, Plan, Timeline, ranges

# The source is not read while this much waits. Both are above what 5 s, the default lag limit, bring at 800 chunks a
# second, so it takes a stuck consumer to reach them.
MAX_WAITING_CHUNKS = 4096
MAX_WAITING_TOKENS = 250_000
# Well inside the 60 s of silence after which nginx and most load balancers close a response.
HEARTBEAT_S = 15.0


@dataclass(slots=True, eq=False, repr=False)
class LiveAnswer:
    _options: PaceOptions
    pacer: Pacer = field(init=False)
    ready: deque[Step] = field(default_factory=deque)
    # What to raise after the last step.
    error: BaseException | None = None
    # Whether the source has ended, or is no longer wanted.
    ended: bool = False
    # Set once nothing more will be taken in or shown.
    outcome: Outcome | None = None
    # When to call `poll` again if nothing else happens.
    wake_s: float = 0.0
    # Whether to stop reading the source until some of what waits has been taken.
    full: bool = False
    _reader: ChunkReader = field(init=False)
    _sends_text: bool = False
    # When the reader stopped waiting for more text, if they ever waited in vain.
    _waited_until_s: float | None = None
    # The last heartbeat, or infinity if none is wanted.
    _heartbeat_s: float = math.inf
    # When next to see about a heartbeat or giving up. Chunks only postpone both, so they need not move it.
    _deadline_s: float = 0.0
    _taken_characters: int = 0
    _thinking: bool = False

    def __post_init__(self) -> None:
        options = self._options
        self.pacer = Pacer(light_plan(options.request.limits))
        self._reader = ChunkReader(self.pacer, options.adapter, options.reasoning, options.starts_in_reasoning)

    def count_silence_from(self, now_s: float) -> None:
        """Reading begins or resumes, so the time before this was not the source's silence."""
        self._reader.ending.progress_s = now_s

    def send_as_text(self, now_s: float) -> None:
        """The consumer gets only text, over HTTP. So silence needs heartbeats, and unread chunks would be lost."""
        self._sends_text, self._heartbeat_s = True, now_s
        self._deadline_s = self.wake_s = 0.0

    def set_plan(self, plan: Plan) -> None:
        self.pacer.set_plan(plan)
        self.wake_s = 0.0

    def skip(self) -> None:
        if self.outcome is None:
            self.pacer.skip()
            self.wake_s = 0.0

    @property
    def understood(self) -> bool:
        return not self._reader.unreadable_type

    def feed(self, now_s: float, chunk: Any) -> None:
        if self.ended:
            return
        self._reader.feed(now_s, chunk)
        self.wake_s = 0.0
        if self.pacer.holds(MAX_WAITING_CHUNKS - len(self.ready), MAX_WAITING_TOKENS):
            self.full = True
            # The pacer must not be what holds the source up, and the wait that follows is not the backend's.
            self.pacer.flush()
            self.pacer.busy(now_s)

    def end(self, now_s: float, error: BaseException | None = None) -> None:
        """The source has ended, or has raised `error`."""
        if self.ended:
            return
        self.ended, self.error, self.wake_s = True, error, 0.0
        self._reader.finish(now_s, ended_well=error is None)
        self.pacer.end(now_s)
        # An answer that ends well with a tool call has left nobody waiting for text.
        if not (self._source_outcome() is Outcome.COMPLETE and self.pacer.history.busy):
            finished_s = self._reader.ending.finished_s
            self._waited_until_s = now_s if finished_s is None or error is not None else finished_s

    def stop(self, now_s: float) -> None:
        """Ends the answer where the consumer has got to. One whose text was all shown keeps its own outcome."""
        finished_s = self._reader.ending.finished_s
        # Consumers often leave at the finish reason. One who stays on is waiting for a further message.
        if finished_s is not None and now_s <= max(finished_s, self.pacer.history.shown.last_s) + ranges.STALL_AFTER_S:
            self.end(now_s)
        elif not self.ended:
            self.ended = True
            self._reader.finish(now_s, ended_well=False)
            self._waited_until_s = None if self.full else now_s
            self.outcome = Outcome.FAILED if self._reader.ending.message_outcome is Outcome.FAILED else Outcome.STOPPED
        self.outcome = self.outcome or self._source_outcome()
        if self.outcome is not Outcome.FAILED and self.unshown_text:
            self.outcome = Outcome.STOPPED
        self.full = False
        self.ready.clear()
        self.ready += [ThinkingStopped()] * self._thinking
        self.ready.append(End(self._options.answer_id, self.outcome))

    def poll(self, now_s: float) -> bool:
        """Whether there is a step to take."""
        if not self.ready and now_s >= self.wake_s and self.outcome is None:
            if now_s >= self._deadline_s:
                self._check_silence(now_s)
            self.ready.extend(self.pacer.poll(now_s))
            wake_s = self.pacer.wake_s
            self.wake_s = wake_s if wake_s < self._deadline_s else self._deadline_s
            if self.ended and self.pacer.done:
                self._finish()
        return bool(self.ready)

    def take(self) -> Step:
        """The next step. The End stays, for whoever asks again."""
        step = self.ready[0]
        if type(step) is Text:
            if not step.reasoning:
                self._taken_characters += len(step.text)
        elif isinstance(step, ThinkingStarted | ThinkingStopped):
            self._thinking = isinstance(step, ThinkingStarted)
        elif isinstance(step, End):
            return step
        self.ready.popleft()
        if self.full:
            self.full = self.pacer.holds(MAX_WAITING_CHUNKS - len(self.ready), MAX_WAITING_TOKENS)
        return step

    @property
    def text(self) -> str:
        return self.pacer.history.answer_text()[: self._taken_characters]

    @property
    def unshown_text(self) -> str:
        return self.pacer.history.answer_text()[self._taken_characters :]

    def timelines(self) -> tuple[Timeline, Timeline]:
        """As it arrived, and as it was shown."""
        return self.pacer.history.timelines(self._waited_until_s)

    def _source_outcome(self) -> Outcome:
        return self._reader.ending.outcome if self.error is None else Outcome.FAILED

    def _finish(self) -> None:
        drops_unread_chunks = self._sends_text or self._options.reasoning == "hide"
        if self.error is None and drops_unread_chunks and (unreadable := self._reader.unreadable_type):
            self.error = InvalidArgumentError(f"source: cannot read chunks of {unreadable}; give pace() an adapter")
        self.outcome = self._source_outcome()
        self.ready.append(End(self._options.answer_id, self.outcome))

    def _check_silence(self, now_s: float) -> None:
        ending, limit_s = self._reader.ending, self._options.give_up_after_s
        if self.full:
            ending.progress_s = now_s
        give_up_s = math.inf if limit_s is None or self.ended else ending.progress_s + limit_s
        if now_s >= give_up_s:
            give_up_s = math.inf
            self.end(now_s, SourceTimeoutError(f"the source made no progress for {limit_s:g} s"))
        heartbeat_s = max(self._heartbeat_s, self.pacer.history.shown.last_s) + HEARTBEAT_S
        if now_s >= heartbeat_s:
            self.ready.append(Heartbeat())
            self._heartbeat_s, heartbeat_s = now_s, now_s + HEARTBEAT_S
        self._deadline_s = min(give_up_s, heartbeat_s)
