"""How an answer ended, and when its source last made progress."""

from legato.reading.base import Reading
from legato.values import Outcome

_NOT_GIVEN = frozenset({"", "null", "none", "finish_reason_unspecified", "in_progress", "queued"})
_COMPLETE = frozenset(
    {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed", "pause_turn", "compaction"}
    | {"tool_calls", "tool_call", "tool_use", "function_call"}
)
_FAILED = frozenset(
    # vLLM, SGLang, Mistral, OpenRouter, DeepSeek, Z.ai, Cohere and the Responses API.
    {"error", "abort", "aborted", "insufficient_system_resource", "network_error", "timeout", "failed", "cancelled"}
    # Anthropic and Bedrock.
    | {"server_timeout", "schema_enforcement_failed", "malformed_model_output", "malformed_tool_use"}
    # Gemini.
    | {"malformed_function_call", "malformed_response", "missing_thought_signature", "no_image"}
    | {"unexpected_tool_call", "too_many_tool_calls"}
)
_BEST_FIRST = (Outcome.COMPLETE, Outcome.CUT_OFF, Outcome.FAILED)


def outcome_of(finish_reason: object) -> Outcome | None:
    """Length limits and filters are cut-offs. So is a reason that is not known here, since it may be no success."""
    if not isinstance(finish_reason, str) or (reason := finish_reason.lower()) in _NOT_GIVEN:
        return None
    return Outcome.COMPLETE if reason in _COMPLETE else Outcome.FAILED if reason in _FAILED else Outcome.CUT_OFF


class EndingTracker:
    """An answer may span several messages, as with tools or a retry. The last one that gave output decides."""

    __slots__ = ("_calling_tool", "_reported", "finished_s", "has_output", "latest", "progress_s")

    def __init__(self) -> None:
        self.progress_s = 0.0
        # Whether any visible text or a tool call has come.
        self.has_output = False
        # How the latest message ended, if nothing more comes.
        self.latest = Outcome.COMPLETE
        # When the source said that its message had ended, unless more is to follow.
        self.finished_s: float | None = None
        self._reported = False
        self._calling_tool = False

    @property
    def outcome(self) -> Outcome:
        """What the answer's outcome is if the source ends now."""
        return self.latest if self.has_output else Outcome.FAILED

    def note_progress(self, now_s: float) -> None:
        """The answer goes on."""
        self.progress_s, self.finished_s = now_s, None

    def note(self, now_s: float, reading: Reading) -> None:
        unreported = Outcome.CUT_OFF if reading.expects_ending else Outcome.COMPLETE
        # Some servers send white space to keep a connection open.
        if reading.tool_call or (reading.text and not reading.text.isspace()):
            self.progress_s, self.finished_s = now_s, None
            self.latest, self._reported, self._calling_tool = unreported, False, reading.tool_call
            self.has_output |= reading.tool_call
        elif reading.reasoning or reading.busy:
            self.note_progress(now_s)
        elif reading.progress:
            self.progress_s = now_s
        if reading.ending is not None:
            # Some servers follow an error with an ordinary finish.
            self.latest = max(self.latest, reading.ending, key=_BEST_FIRST.index) if self._reported else reading.ending
            self._reported, self.progress_s = True, now_s
            if self.finished_s is None and not self._calling_tool:
                self.finished_s = now_s
        elif self._calling_tool and self._reported and reading.expects_ending and self.latest is Outcome.COMPLETE:
            # The message that follows a tool's result has begun.
            self.latest, self._reported, self._calling_tool = unreported, False, False
