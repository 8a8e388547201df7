"""Any model as the judge, through an OpenAI-compatible chat endpoint."""

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from legato.errors import InvalidArgumentError
from legato.values import Judgement, ranges
from legato_judge.controls import ModelCheck, check_text
from legato_judge.grading import SCHEMA, JudgeError, grading_messages, read_grades

_TIMEOUT_S = ranges.Range(0.01, 3600)
_CONCURRENCY = ranges.Range(1, 256)
# A reply with log-probabilities takes about 500 bytes a token, and a model may reason for thousands.
_MOST_REPLY_BYTES = 16 << 20
_STRUCTURED = {"type": "json_schema", "json_schema": {"name": "grades", "strict": True, "schema": SCHEMA}}
# What to ask for, best first. Servers refuse options that they lack, and reasoning models refuse a temperature.
_OPTIONS: tuple[dict[str, Any], ...] = (
    {"response_format": _STRUCTURED, "temperature": 0, "logprobs": True, "top_logprobs": 5},
    {"response_format": _STRUCTURED},
    {"response_format": {"type": "json_object"}},
)
_REFUSED_OPTION_STATUSES = (400, 403, 422, 501)


@dataclass(frozen=True)
class Endpoint:
    """Where to send answers. `url` is the base URL, such as http://localhost:8080/v1."""

    url: str
    model: str
    _: KW_ONLY
    api_key: str | None = field(default=None, repr=False)
    # The most calls at once.
    concurrency: int = 4
    # For one answer, including its wait for a free call.
    timeout_s: float = 30.0
    # False skips the control answers. That halves the calls, and lets the judged text sway its own grades.
    checked: bool = True

    def __post_init__(self) -> None:
        if not re.match(r"https?://[^/\s\[\]]|https?://\[[\da-fA-F:.]+\]", self.url):
            raise InvalidArgumentError("url: must be an http or https address, such as http://localhost:8080/v1")
        ranges.check_id("model", self.model, required=True)
        if self.api_key and not (self.api_key.isascii() and self.api_key.isprintable()):
            raise InvalidArgumentError("api_key: must be one line of ASCII")
        _CONCURRENCY.check("concurrency", self.concurrency)
        _TIMEOUT_S.check("timeout_s", self.timeout_s)


class EndpointClient:
    """Calls an endpoint, and remembers which options it takes."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._first_option = endpoint, 0
        base = urlsplit(endpoint.url)
        self._url = base._replace(path=base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
        self._headers = {"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {}
        self._model_check = ModelCheck()

    def grade(self, question: str, answer: str, sources: Sequence[str], asked_at: float) -> Judgement:
        """Blocks, so call it from a thread with no event loop. `asked_at` is monotonic time. Raises JudgeError."""
        grade = partial(self._grade, asked_at + self._endpoint.timeout_s)
        if self._endpoint.checked:
            self._model_check.require(grade)
            check_text(grade, question, answer, sources)
        return grade(question, answer, sources)

    def _grade(self, deadline: float, question: str, answer: str, sources: Sequence[str]) -> Judgement:
        within_s = deadline - time.monotonic()
        try:
            reply = asyncio.run(asyncio.wait_for(self._ask(grading_messages(question, answer, sources)), within_s))
        except TimeoutError:
            raise JudgeError(f"judge: the endpoint gave no reply within {self._endpoint.timeout_s:g} s") from None
        except aiohttp.ClientConnectorError as error:
            raise JudgeError(f"judge: cannot connect to {error.host}:{error.port}") from None
        except (aiohttp.ClientError, ValueError) as error:
            # The error's own text may hold the address, and a key within it.
            raise JudgeError(f"judge: the call to the endpoint failed ({type(error).__name__})") from None
        return read_grades(reply, self._endpoint.model)

    async def _ask(self, messages: list[dict[str, str]]) -> bytes:
        async with aiohttp.ClientSession(headers=self._headers, timeout=aiohttp.ClientTimeout()) as session:
            for index in range(self._first_option, len(_OPTIONS)):
                body = {"model": self._endpoint.model, "messages": messages, **_OPTIONS[index]}
                # Following a redirect would send the text to a host that nobody named.
                async with session.post(self._url.geturl(), json=body, allow_redirects=False) as response:
                    if response.status == 200:
                        self._first_option = index
                        return await _read(response)
                    if response.status not in _REFUSED_OPTION_STATUSES:
                        break
        raise JudgeError(f"judge: the endpoint answered with HTTP {response.status}")


async def _read(response: aiohttp.ClientResponse) -> bytes:
    reply = bytearray()
    async for part in response.content.iter_any():
        reply += part
        if len(reply) > _MOST_REPLY_BYTES:
            raise JudgeError(f"judge: the endpoint's reply is over {_MOST_REPLY_BYTES >> 20} MiB")
    return bytes(reply)
