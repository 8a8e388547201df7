"""The result of each call."""

from collections.abc import Mapping, Sequence

from legato.values.answer import Basis, PointsLost, Scores
from legato.values.base import Value
from legato.values.pacing import Advice, Latency, Mode, Plan
from legato.values.profile import Profile, ProfileSource, Sensitivity


class Prediction(Value, frozen=True, kw_only=True):
    """The result of Predict."""

    scores: Scores
    spread: float
    like_probability: float
    out_of_range: bool
    revise: bool
    points_lost: PointsLost | None = None
    model_version: str
    basis: Basis
    profile_source: ProfileSource
    store_unavailable: bool


class BatchPrediction(Value, frozen=True, kw_only=True):
    """The result of BatchPredict, in the order of its rows."""

    overall: Sequence[float]
    content: Sequence[float]
    responsiveness: Sequence[float]
    out_of_range_rows: Sequence[int]
    model_version: str
    basis: Basis
    profile_source: ProfileSource
    store_unavailable: bool


class Recommendation(Value, frozen=True, kw_only=True):
    """The result of RecommendPacing."""

    plan: Plan
    paced: Scores
    unpaced: Scores
    if_paced: Scores | None = None
    mean_lag_s: float
    reasons: Sequence[str]
    advice: Advice
    forecast: Latency
    # None if the service is in a mode that this client does not know. Text is then shown as it arrives.
    mode: Mode | None
    exempt: bool
    model_version: str
    basis: Basis
    profile_source: ProfileSource
    store_unavailable: bool


class CurrentMode(Value, frozen=True):
    """The result of GetMode."""

    mode: Mode | None


class StoredProfile(Value, frozen=True, kw_only=True):
    """The result of GetProfile."""

    profile: Profile = Profile()
    sensitivity: Sensitivity = Sensitivity()


class AnswerScores(Value, frozen=True, kw_only=True):
    """The result of RecordAnswer."""

    paced: Scores | None = None
    unpaced: Scores | None = None
    model_version: str
    hidden_stall_s: float


class ModelInfo(Value, frozen=True, kw_only=True):
    """The result of GetModel."""

    version: str
    origin: str
    basis: Basis
    metrics: Mapping[str, float]
    trees: int
    store_unavailable: bool = False
