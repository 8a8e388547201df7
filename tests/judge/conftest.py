from tests.reports.conftest import legato, write
from tests.support.judging import grader, judge

__all__ = ["grader", "judge", "legato", "write"]
