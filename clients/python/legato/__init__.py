"""Legato: predicts how people rate a streamed LLM answer, and paces the stream.

These are all the public names. `X as X` tells type checkers that a name is exported.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from legato.errors import DeadlineExceededError as DeadlineExceededError
from legato.errors import InvalidArgumentError as InvalidArgumentError
from legato.errors import LegatoError as LegatoError
from legato.errors import NotFoundError as NotFoundError
from legato.errors import PermissionDeniedError as PermissionDeniedError
from legato.errors import ResourceExhaustedError as ResourceExhaustedError
from legato.errors import SourceTimeoutError as SourceTimeoutError
from legato.errors import UnauthenticatedError as UnauthenticatedError
from legato.errors import UnavailableError as UnavailableError
from legato.pacing.events import Event as Event
from legato.pacing.events import Other as Other
from legato.pacing.events import Text as Text
from legato.pacing.events import ThinkingStarted as ThinkingStarted
from legato.pacing.events import ThinkingStopped as ThinkingStopped
from legato.reading.base import Adapter as Adapter
from legato.reading.base import Busy as Busy
from legato.reading.base import Reading as Reading
from legato.values import PASSTHROUGH as PASSTHROUGH
from legato.values import Advice as Advice
from legato.values import AnswerScores as AnswerScores
from legato.values import Backend as Backend
from legato.values import BackendList as BackendList
from legato.values import Basis as Basis
from legato.values import BatchPrediction as BatchPrediction
from legato.values import BatchPredictRequest as BatchPredictRequest
from legato.values import Boundary as Boundary
from legato.values import Complaint as Complaint
from legato.values import Content as Content
from legato.values import Delivery as Delivery
from legato.values import Experiment as Experiment
from legato.values import ExperimentSnapshot as ExperimentSnapshot
from legato.values import Feedback as Feedback
from legato.values import Figures as Figures
from legato.values import Indicator as Indicator
from legato.values import Judgement as Judgement
from legato.values import Latency as Latency
from legato.values import Limits as Limits
from legato.values import Mode as Mode
from legato.values import ModelInfo as ModelInfo
from legato.values import Origin as Origin
from legato.values import Outcome as Outcome
from legato.values import Patience as Patience
from legato.values import Pause as Pause
from legato.values import PausePlacement as PausePlacement
from legato.values import Plan as Plan
from legato.values import PointsLost as PointsLost
from legato.values import Prediction as Prediction
from legato.values import PredictRequest as PredictRequest
from legato.values import Profile as Profile
from legato.values import ProfileSource as ProfileSource
from legato.values import Reason as Reason
from legato.values import Recommendation as Recommendation
from legato.values import RecommendPacingRequest as RecommendPacingRequest
from legato.values import RecordAnswerRequest as RecordAnswerRequest
from legato.values import Recovery as Recovery
from legato.values import Scores as Scores
from legato.values import Sensitivity as Sensitivity
from legato.values import Speed as Speed
from legato.values import StoredProfile as StoredProfile
from legato.values import StyleHint as StyleHint
from legato.values import SubmitFeedbackRequest as SubmitFeedbackRequest
from legato.values import Task as Task
from legato.values import Timeline as Timeline
from legato.values import UpdateProfileRequest as UpdateProfileRequest
from legato.values import Verdict as Verdict

# These load on first use, so that importing the values or the model does not load gRPC.
if TYPE_CHECKING:
    from legato.clients import AsyncClient as AsyncClient
    from legato.clients import Client as Client
    from legato.pacing.pacer import Pacer as Pacer
    from legato.streaming.awaited import AsyncPacedStream as AsyncPacedStream
    from legato.streaming.result import PacedResult as PacedResult
    from legato.streaming.threaded import PacedStream as PacedStream
    from legato.transport.channel import Tls as Tls
else:
    _LAZY = {
        "AsyncClient": ".clients",
        "Client": ".clients",
        "Pacer": ".pacing.pacer",
        "AsyncPacedStream": ".streaming.awaited",
        "PacedResult": ".streaming.result",
        "PacedStream": ".streaming.threaded",
        "Tls": ".transport.channel",
    }
    __all__ = [name for name in (*globals(), *_LAZY) if name[0].isupper() and name != "TYPE_CHECKING"]

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'legato' has no attribute {name!r}")
        globals()[name] = getattr(import_module(_LAZY[name], __name__), name)
        return globals()[name]

    def __dir__():
        return __all__
