"""Bearer tokens in two roles, read from a folder that may change while the server runs."""

import hashlib
import logging
import re
from pathlib import Path

from legato.errors import InvalidArgumentError, PermissionDeniedError, UnauthenticatedError

log = logging.getLogger(__name__)

# In rising order: a token in both files is an admin's.
ROLES = ("backend", "admin")
# Any other method, a new one included, needs an admin token.
BACKEND_METHODS = frozenset(
    {
        "Predict",
        "BatchPredict",
        "RecommendPacing",
        "RecordAnswer",
        "RecordAnswers",
        "SubmitFeedback",
        "UpdateProfile",
        "GetModel",
        "GetMode",
    }
)
_TOKEN = re.compile(r"[!-~]+")


class Tokens:
    """Keeps only digests, so the time that a lookup takes says nothing about any token."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._roles, self._faults = _read(folder)
        if self._faults:
            raise InvalidArgumentError(f"tokens_dir (LEGATO_TOKENS_DIR): {self._faults[0]}")

    def reread(self) -> None:
        """What cannot be read admits nobody, so a slip in a file never keeps a revoked token alive."""
        roles, faults = _read(self._folder)
        if (roles, faults) != (self._roles, self._faults):
            self._roles, self._faults = roles, faults
            log.info("The tokens have changed: %d are valid.", len(roles))
            for fault in faults:
                log.error("%s.", fault)

    def check(self, method: str, authorization: str) -> None:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthenticatedError("token: this server needs one, sent as `authorization: Bearer TOKEN`")
        role = self._roles.get(_digest(token.strip()))
        if role is None:
            raise UnauthenticatedError("token: is not one that this server knows")
        if role != "admin" and method not in BACKEND_METHODS:
            raise PermissionDeniedError(f"token: {method} needs an admin token, and this is a backend's")


def token_lines(path: Path) -> list[tuple[int, str]]:
    """With their numbers, and without blank lines and comments."""
    try:
        lines = map(str.strip, path.read_text("utf-8-sig").splitlines())
    except UnicodeDecodeError:
        raise InvalidArgumentError(f"{path}: is not UTF-8 text") from None
    return [(number, line) for number, line in enumerate(lines, 1) if line and not line.startswith("#")]


def _read(folder: Path) -> tuple[dict[bytes, str], list[str]]:
    """Roles by digest, and what is wrong with the files."""
    roles, faults = {}, []
    for role in ROLES:
        try:
            for number, line in token_lines(folder / role):
                if _TOKEN.fullmatch(line):
                    roles[_digest(line)] = role
                else:
                    faults.append(f"{folder / role}, line {number}: a token must be printable ASCII with no spaces")
        except FileNotFoundError:
            pass
        except (OSError, InvalidArgumentError) as error:
            faults.append(str(error))
    if not (roles or faults):
        faults.append(f"{folder} has no token: put one a line in the files `backend` and `admin` there")
    return roles, faults


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
