"""What a training run found. `Results` is metrics.json."""

from msgspec import Struct

FORMAT_VERSION = 1


class Rejection(Struct):
    rater: str
    reason: str


class Agreement(Struct):
    """Between predictions and ratings. A correlation is None where either is constant."""

    count: int
    rmse: float
    srcc: float | None
    plcc: float | None
    krcc: float | None


class LikeFigures(Struct):
    count: int
    log_loss: float
    calibration_error: float
    # A like is predicted where its chance is above this, which is the share of likes.
    threshold: float
    like_recall: float | None
    dislike_recall: float | None
    balanced_accuracy: float | None
    # The mean predicted chance, and the share of likes, in each bin.
    calibration: list[tuple[float, float]]


class UnseenLevels(Struct):
    """RMSE, by predictor, when each level of a factor is predicted from the others."""

    factor: str
    target: str
    rmse: dict[str, float]


class LevelMean(Struct):
    factor: str
    level: str
    target: str
    count: int
    mean: float
    interval: tuple[float, float] | None


class Ablation(Struct):
    factor: str
    target: str
    rmse_with: float
    rmse_without: float


class Component(Struct):
    variance_share: float
    loadings: dict[str, float]


class TraitEffect(Struct):
    """The change in a rating from a factor's low end to its high end, for the two sides of a trait."""

    trait: str
    factor: str
    target: str
    sides: tuple[str, str]
    people: tuple[int, int]
    change: tuple[float, float]
    difference_interval: tuple[float, float]
    # Corrected for the number of comparisons, by Holm's method.
    p_value: float
    found: bool = False


class FittedParameter(Struct):
    prior: float
    value: float
    # None where the ratings could not inform it, so that it stayed at the prior.
    sd: float | None


class Results(Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    model_version: str
    origin: str
    simulated: bool
    seed: int
    answers: int
    raters: int
    folds: int
    assumptions: list[str]
    # What could not be validated, or only roughly.
    warnings: list[str]
    rejected: list[Rejection]
    parameters: dict[str, FittedParameter]
    # By target, then view ("as_given", "bias_removed", "condition_means"), then predictor.
    unseen_raters: dict[str, dict[str, dict[str, Agreement]]]
    # By predictor.
    likes: dict[str, LikeFigures]
    unseen_levels: list[UnseenLevels]
    level_means: list[LevelMean]
    ablation: list[Ablation]
    components: list[Component]
    trait_effects: list[TraitEffect]
