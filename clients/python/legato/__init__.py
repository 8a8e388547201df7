"""Legato: predicts how people rate a streamed LLM answer, and paces the stream.

Names load on first use, so that importing the values or the model does not load gRPC.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from legato.clients import AsyncClient, Client
    from legato.errors import (
        DeadlineExceededError,
        InvalidArgumentError,
        LegatoError,
        NotFoundError,
        PermissionDeniedError,
        ResourceExhaustedError,
        SourceTimeoutError,
        UnauthenticatedError,
        UnavailableError,
    )
    from legato.pacing.events import Event, Other, Text, ThinkingStarted, ThinkingStopped
    from legato.pacing.pacer import Pacer
    from legato.reading.base import Adapter, Busy, Reading
    from legato.streaming.awaited import AsyncPacedStream
    from legato.streaming.result import PacedResult
    from legato.streaming.threaded import PacedStream
    from legato.transport.channel import Tls
    from legato.values import (
        PASSTHROUGH,
        Advice,
        AnswerScores,
        Backend,
        BackendList,
        Basis,
        BatchPrediction,
        BatchPredictRequest,
        Boundary,
        Complaint,
        Content,
        Delivery,
        Experiment,
        ExperimentSnapshot,
        Feedback,
        Figures,
        Indicator,
        Judgement,
        Latency,
        Limits,
        Mode,
        ModelInfo,
        Origin,
        Outcome,
        Patience,
        Pause,
        PausePlacement,
        Plan,
        PointsLost,
        Prediction,
        PredictRequest,
        Profile,
        ProfileSource,
        Reason,
        Recommendation,
        RecommendPacingRequest,
        RecordAnswerRequest,
        Recovery,
        Scores,
        Sensitivity,
        Speed,
        StoredProfile,
        StyleHint,
        SubmitFeedbackRequest,
        Task,
        Timeline,
        UpdateProfileRequest,
        Verdict,
    )

__all__ = [
    "PASSTHROUGH",
    "Adapter",
    "Advice",
    "AnswerScores",
    "AsyncClient",
    "AsyncPacedStream",
    "Backend",
    "BackendList",
    "Basis",
    "BatchPredictRequest",
    "BatchPrediction",
    "Boundary",
    "Busy",
    "Client",
    "Complaint",
    "Content",
    "DeadlineExceededError",
    "Delivery",
    "Event",
    "Experiment",
    "ExperimentSnapshot",
    "Feedback",
    "Figures",
    "Indicator",
    "InvalidArgumentError",
    "Judgement",
    "Latency",
    "LegatoError",
    "Limits",
    "Mode",
    "ModelInfo",
    "NotFoundError",
    "Origin",
    "Other",
    "Outcome",
    "PacedResult",
    "PacedStream",
    "Pacer",
    "Patience",
    "Pause",
    "PausePlacement",
    "PermissionDeniedError",
    "Plan",
    "PointsLost",
    "PredictRequest",
    "Prediction",
    "Profile",
    "ProfileSource",
    "Reading",
    "Reason",
    "RecommendPacingRequest",
    "Recommendation",
    "RecordAnswerRequest",
    "Recovery",
    "ResourceExhaustedError",
    "Scores",
    "Sensitivity",
    "SourceTimeoutError",
    "Speed",
    "StoredProfile",
    "StyleHint",
    "SubmitFeedbackRequest",
    "Task",
    "Text",
    "ThinkingStarted",
    "ThinkingStopped",
    "Timeline",
    "Tls",
    "UnauthenticatedError",
    "UnavailableError",
    "UpdateProfileRequest",
    "Verdict",
]

# Lightest first: a name is taken from the first of these that has it.
_HOMES = (
    ".values",
    ".errors",
    ".pacing.events",
    ".reading.base",
    ".pacing.pacer",
    ".transport.channel",
    ".clients",
    ".streaming.result",
    ".streaming.threaded",
    ".streaming.awaited",
)

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'legato' has no attribute {name!r}")
        homes = (import_module(home, __name__) for home in _HOMES)
        globals()[name] = next(getattr(home, name) for home in homes if hasattr(home, name))
        return globals()[name]

    def __dir__():
        return __all__
