"""A chat page in front of any OpenAI-compatible server, paced by Legato.

python examples/chat/app.py --base-url http://localhost:11434/v1 --model llama3.2
"""

import argparse
import json
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

import openai
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

import legato

# A proxy that buffers or compresses the stream would undo the pacing.
SSE_HEADERS = {"Cache-Control": "no-cache, no-transform", "X-Accel-Buffering": "no"}
# Longer than a local model takes to load. The openai package would wait half an hour, with its retries.
GIVE_UP_AFTER_S = 90.0
log = logging.getLogger("chat")


class Message(BaseModel):
    role: Literal["user", "assistant"]
    content: str


# The page makes up its own user id. A real backend takes it from the login.
class Question(BaseModel):
    user_id: str
    conversation_id: str
    messages: list[Message]


class Reaction(BaseModel):
    user_id: str
    answer_id: str
    verdict: legato.Verdict | None = None
    reasons: list[legato.Reason] = []
    withdraw: bool = False
    regenerated: bool | None = None


def describe(error: Exception) -> str:
    """What the user is told. The error's own text goes only to the log, since it may quote a key."""
    match error:
        case legato.SourceTimeoutError() | openai.APITimeoutError():
            return "The model went silent, so we stopped waiting."
        case openai.APIConnectionError():
            return "The connection to the model server failed."
        case openai.AuthenticationError() | openai.PermissionDeniedError():
            return "The model server refused this app's key."
        case openai.NotFoundError():
            return "The model server does not know this model."
        case openai.RateLimitError():
            return "The model server is busy, or its quota is used up."
        case openai.BadRequestError():
            return "The model server refused the request. If this chat has grown too long, start a new one."
        case openai.APIStatusError():
            return f"The model server failed, with status {error.status_code}."
        case openai.APIError():
            return "The model server reported an error."
    return "The model server's answer broke off."


def create_app(
    llm: openai.AsyncOpenAI, model: str, client: legato.AsyncClient, give_up_after_s: float = GIVE_UP_AFTER_S
) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with llm, client:
            yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/chat")
    async def chat(question: Question) -> StreamingResponse:
        messages = [message.model_dump() for message in question.messages]
        paced = client.pace(
            lambda: llm.chat.completions.create(model=model, messages=messages, stream=True),
            user_id=question.user_id,
            conversation_id=question.conversation_id,
            backend=model,
            reasoning="show",
            give_up_after_s=give_up_after_s,
        )

        # When the page hangs up this is cancelled, and leaving the block closes the model's stream.
        async def frames() -> AsyncIterator[str]:
            try:
                async with paced:
                    async for frame in paced.sse():
                        yield frame
            except Exception as error:
                log.exception("The model failed")
                yield f"event: problem\ndata: {json.dumps({'text': describe(error)})}\n\n"

        # A stopped answer never gets its `done` frame, and can be rated too.
        headers = SSE_HEADERS | {"X-Answer-Id": paced.answer_id}
        return StreamingResponse(frames(), media_type="text/event-stream", headers=headers)

    @app.post("/feedback", status_code=204)
    async def feedback(said: Reaction) -> None:
        await client.submit_feedback(
            user_id=said.user_id,
            answer_id=said.answer_id,
            feedback=legato.Feedback(verdict=said.verdict, reasons=said.reasons, regenerated=said.regenerated),
            withdraw=said.withdraw,
        )

    @app.exception_handler(legato.LegatoError)
    async def explain(request: Request, error: legato.LegatoError) -> JSONResponse:
        if isinstance(error, legato.InvalidArgumentError):
            return JSONResponse({"detail": str(error)}, 422)
        log.warning("Legato: %s", error)
        return JSONResponse({"detail": "Legato did not answer"}, 503)

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def main() -> None:
    parser = argparse.ArgumentParser(description="A paced chat page. Reads OPENAI_API_KEY and LEGATO_TOKEN if set.")
    parser.add_argument("--base-url", required=True, help="the model server, such as http://localhost:11434/v1")
    parser.add_argument("--model", required=True)
    parser.add_argument("--legato", default="localhost:50051", help="the Legato service (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--give-up-after-s", type=float, default=GIVE_UP_AFTER_S, help="of silence from the model")
    args = parser.parse_args()
    llm = openai.AsyncOpenAI(base_url=args.base_url, api_key=os.environ.get("OPENAI_API_KEY") or "none")
    client = legato.AsyncClient(args.legato, token=os.environ.get("LEGATO_TOKEN"))
    uvicorn.run(create_app(llm, args.model, client, args.give_up_after_s), host="127.0.0.1", port=args.port)


if __name__ == "__main__":
    main()
