"""Who is reading, and which backend answers. These names are stored, so they are bounded and hold no personal text."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from legato_proxy.prompts import Prompt, field_of

_USER_HEADERS = ("X-Legato-User", "X-OpenWebUI-User-Id", "X-LiteLLM-End-User-Id", "X-LiteLLM-Customer-Id")
_CONVERSATION_HEADERS = ("X-Legato-Conversation", "X-OpenWebUI-Chat-Id", "X-LiteLLM-Session-Id")
# Numbers, UUIDs and the like. An id with no digit may be a name, and these prefixes are those of providers' keys.
_OPAQUE_ID = re.compile(r"(?!sk[-_]|AIza|gsk_|hf_|xai-)(?=\D*\d)[A-Za-z0-9_:|-]{1,128}")

MAX_MODELS = 100
MAX_UNCONFIRMED_MODELS = 20
_MAX_MODEL_BYTES = 128


def user_of(headers: Mapping[str, str], prompt: Prompt) -> str:
    # Open WebUI sends its pipelines an object, with the name and e-mail address beside the id.
    fields = (prompt.safety_identifier, prompt.user, field_of(prompt.user, "id"), field_of(prompt.metadata, "user_id"))
    return _first_id((*map(headers.get, _USER_HEADERS), *fields))


def conversation_of(headers: Mapping[str, str]) -> str:
    return _first_id(map(headers.get, _CONVERSATION_HEADERS))


def stored_id(given: str) -> str:
    """The id itself, or a digest of it if it could be a name, an e-mail address or a key."""
    if not given or _OPAQUE_ID.fullmatch(given):
        return given
    return "sha256:" + hashlib.sha256(given.encode(errors="surrogateescape")).hexdigest()[:32]


def _first_id(candidates: Iterable[Any]) -> str:
    return next((stored_id(str(each)) for each in candidates if type(each) in (str, int) and each != ""), "")


class BackendNames:
    """`upstream/model` for a bounded number of models, and `upstream` alone for the rest.

    Models that have never answered are counted apart, so that mistyped names cannot crowd out real ones.
    """

    def __init__(self, upstream: str) -> None:
        self._upstream = upstream
        self._confirmed: set[str] = set()
        self._unconfirmed: set[str] = set()

    def name(self, model: str, streams: bool = True) -> str:
        """A whole reply looks like a long first wait with no stalls, so it must not inform the plans for streams."""
        known = model in self._confirmed or _admit(model, self._unconfirmed, MAX_UNCONFIRMED_MODELS)
        name = f"{self._upstream}/{model}" if known else self._upstream
        return name if streams else f"{name} (not streamed)"

    def confirm(self, model: str) -> None:
        """The upstream has accepted a request for this model."""
        if _admit(model, self._confirmed, MAX_MODELS):
            self._unconfirmed.discard(model)


def _admit(model: str, models: set[str], limit: int) -> bool:
    if len(models) < limit and model.isprintable() and 0 < len(model.encode()) <= _MAX_MODEL_BYTES:
        models.add(model)
    return model in models
