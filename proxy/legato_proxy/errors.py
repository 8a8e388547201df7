"""The failures that the proxy reports itself. Their messages go to the caller and the log, so they quote no input."""


class ProxyError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class UpstreamError(ProxyError):
    """The upstream gave no answer, or only part of one."""

    def __init__(self, what_happened: str) -> None:
        super().__init__(502, f"the upstream {what_happened}")
