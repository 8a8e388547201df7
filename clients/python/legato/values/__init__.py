"""Legato's types, with their ranges. A value that exists is valid."""

# Every import here is an export.
# mypy: implicit-reexport
# ruff: noqa: F401

from legato.values.answer import Basis, Content, Delivery, Origin, Pause, PointsLost, Scores, Task, Timeline
from legato.values.base import Value
from legato.values.experiment import Experiment, ExperimentSnapshot, Measure, Sample
from legato.values.feedback import Feedback, Outcome, Reason, Verdict
from legato.values.figures import Backend, BackendList, Figures, History, ListBackendsRequest, ScoreSummary
from legato.values.judgement import Complaint, Judgement
from legato.values.pacing import (
    PASSTHROUGH,
    Advice,
    Boundary,
    Indicator,
    Latency,
    Limits,
    Mode,
    PausePlacement,
    Plan,
    Recovery,
    Speed,
    StyleHint,
)
from legato.values.profile import Patience, Profile, ProfileSource, Sensitivity, normalise_mbti
from legato.values.requests import (
    BatchPredictRequest,
    ModeSetting,
    PredictRequest,
    RecommendPacingRequest,
    RecordAnswerRequest,
    SubmitFeedbackRequest,
    UpdateProfileRequest,
    UserRequest,
)
from legato.values.results import (
    AnswerScores,
    BatchPrediction,
    CurrentMode,
    ModelInfo,
    Prediction,
    Recommendation,
    StoredProfile,
)
