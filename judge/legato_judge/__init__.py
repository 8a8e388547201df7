"""An optional judge that reads answers in the caller's process, so that their content counts in their scores."""

from legato_judge.endpoint import Endpoint
from legato_judge.grading import JudgeError
from legato_judge.judge import Judge

__all__ = ["Endpoint", "Judge", "JudgeError"]
