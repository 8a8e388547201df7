"""Paces and records the chat and completion streams of a LiteLLM proxy. In its config:

litellm_settings:
  callbacks: legato.integrations.litellm.hook
"""

import logging
import os
from collections.abc import AsyncGenerator, Mapping
from typing import Any

from litellm.integrations.custom_logger import CustomLogger

from legato import AsyncClient, InvalidArgumentError

_log = logging.getLogger("legato")


class PacingHook(CustomLogger):  # type: ignore[misc]
    def __init__(self, client: AsyncClient, **pace_options: Any) -> None:
        """`pace_options` go to every `pace`, as in `reasoning="hide"`."""
        super().__init__()
        self._client, self._pace_options = client, pace_options

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: dict[str, Any]
    ) -> AsyncGenerator[Any, None]:
        if not _is_read_by_a_person(user_api_key_dict.request_route or "", request_data):
            async for chunk in response:
                yield chunk
            return
        try:
            paced = self._client.pace(response, **_options_of(user_api_key_dict, request_data) | self._pace_options)
        except InvalidArgumentError as error:
            _log.warning("Legato paces this answer anonymously: %s", error)
            paced = self._client.pace(response, **self._pace_options)
        async with paced:
            async for chunk in paced.chunks():
                yield chunk


def _is_read_by_a_person(route: str, request: Mapping[str, Any]) -> bool:
    """LiteLLM's other routes stream bytes, and structured output is for a program."""
    return route.endswith("/completions") and (request.get("response_format") or {}).get("type", "text") == "text"


def _options_of(key: Any, request: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "user_id": key.end_user_id or request.get("safety_identifier") or request.get("user") or "",
        "conversation_id": request.get("litellm_session_id") or "",
        "backend": request.get("model") or "",
        # Callers get it in the x-litellm-call-id header, and can give feedback under it.
        "answer_id": request.get("litellm_call_id"),
        # The hook begins only once the provider has answered.
        "started_unix_s": (request.get("proxy_server_request") or {}).get("arrival_time"),
    }


hook = PacingHook(AsyncClient(os.environ.get("LEGATO_TARGET", "localhost:50051"), token=os.environ.get("LEGATO_TOKEN")))
