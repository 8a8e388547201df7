"""The errors that Legato raises, on either side of a call."""


class LegatoError(Exception):
    """The base of every error below."""


class InvalidArgumentError(LegatoError, ValueError):
    """Input that Legato refuses. The message starts with the field or file at fault."""


class NotFoundError(LegatoError):
    """Nothing is stored under that name."""


class UnavailableError(LegatoError):
    """The service or its store did not answer. A write may or may not have happened, and is safe to repeat."""


class DeadlineExceededError(UnavailableError):
    """The call outlasted its deadline."""


class SourceTimeoutError(LegatoError, TimeoutError):
    """A paced source made no progress for `give_up_after_s`."""


class ResourceExhaustedError(LegatoError):
    """The message was too large, or the service is shedding load."""


class UnauthenticatedError(LegatoError):
    """The call had no valid token."""


class PermissionDeniedError(LegatoError):
    """The token does not allow this call."""
