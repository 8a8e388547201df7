"""The one place where errors become statuses."""

import logging
import traceback

from grpc import StatusCode

from legato.transport.channel import ERRORS

log = logging.getLogger(__name__)

# The rest are the caller's doing, and do not mark a span as failed.
SERVER_FAULTS = (StatusCode.UNAVAILABLE, StatusCode.INTERNAL)


def status_of(method: str, error: Exception) -> tuple[StatusCode, str]:
    """Only Legato's errors are written for callers. The text of another could quote a request, so it is not logged."""
    for code, kind in ERRORS.items():
        if isinstance(error, kind):
            return code, str(error)
    log.error("%s failed with %s:\n%s", method, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return StatusCode.INTERNAL, "Legato failed unexpectedly; the server's log says where"
