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
    """An answer may span several messages, as with tools or a retry. The last one decides how it ended."""

    def __init__(self) -> None:
        self.progress_s = 0.0
        # Whether any visible text or a tool call has come.
        self.has_output = False
        # The current message's outcome if nothing more comes, and whether the source itself has said so.
        self.message_outcome, self._ending_given = Outcome.COMPLETE, False
        self.called_tool = False
        # When the source ended its message, if nothing has followed it.
        self.finished_s: float | None = None

    @property
    def outcome(self) -> Outcome:
        """What the answer's outcome is if the source ends now."""
        return self.message_outcome if self.has_output else Outcome.FAILED

    def note_progress(self, now_s: float) -> None:
        self.progress_s, self.finished_s = now_s, None

    def note_string(self, now_s: float) -> None:
        """The caller's own text replaces a message that failed, as a fallback does, but completes no other."""
        self.has_output, self.progress_s, self.finished_s = True, now_s, None
        if self._ending_given and self.message_outcome is Outcome.FAILED:
            self.message_outcome = Outcome.COMPLETE

    def note(self, now_s: float, reading: Reading, starts: bool) -> None:
        # Some servers send white space to keep a connection open.
        is_output = reading.tool_call or (reading.text and not reading.text.isspace())
        if is_output or starts or reading.reasoning:
            self.progress_s, self.finished_s = now_s, None
            # A failure stands until a retry has given something.
            if is_output or self.message_outcome is not Outcome.FAILED:
                self.called_tool = reading.tool_call or (self.called_tool and not (starts or self._ending_given))
                self.message_outcome = Outcome.CUT_OFF if reading.expects_ending else Outcome.COMPLETE
                self._ending_given = False
                self.has_output |= reading.tool_call
        elif reading.busy:
            self.note_progress(now_s)
        elif reading.progress:
            self.progress_s = now_s
        if reading.ending is not None:
            self._note_ending(now_s, reading.ending)

    def _note_ending(self, now_s: float, ending: Outcome) -> None:
        # Some servers follow an error with an ordinary finish.
        if not self._ending_given or _BEST_FIRST.index(ending) > _BEST_FIRST.index(self.message_outcome):
            self.message_outcome = ending
        self._ending_given, self.progress_s = True, now_s
        if self.finished_s is None:
            self.finished_s = now_s
