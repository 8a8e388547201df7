"""The handler of `Predict`, which answers concurrent calls in batches."""

import grpc
from opentelemetry import trace

from legato_service.rpc.batching import Batcher, Queued
from legato_service.rpc.handling import Handler, Response
from legato_service.rpc.methods import QoeService
from legato_service.rpc.statuses import status_of
from legato_service.rpc.threads import SlowCallers
from legato_service.security.tokens import Tokens
from legato_service.telemetry.setup import Telemetry


class PredictHandler(Handler):
    def __init__(
        self, service: QoeService, slow_callers: SlowCallers, tokens: Tokens | None, telemetry: Telemetry
    ) -> None:
        super().__init__(service, "Predict", slow_callers, tokens, telemetry)
        self._service, self._batcher = service, Batcher(self._answer_together)

    def for_grpc(self) -> "grpc.RpcMethodHandler[Queued[Response], bytes]":
        return grpc.stream_unary_rpc_method_handler(self.handle, self._batcher.enqueue)

    def _arrived_s(self, request: Queued[Response]) -> float:
        """A batch may have answered the request before its call woke."""
        return request.arrived_s

    def _answer(self, request: Queued[Response], context: grpc.ServicerContext, span: trace.Span | None) -> Response:
        if span:
            # A trace shows the call's own work.
            self._batcher.withdraw(request)
        return self._batcher.reply_to(request) or super()._answer(request.data, context, span)

    def _answer_together(self, requests: list[bytes]) -> list[Response | None]:
        try:
            replies = self._service.predict_together([self._parse(data) for data in requests])
            return [reply and (reply[0], reply[1].SerializeToString()) for reply in replies]
        except Exception as error:
            # This logs a bug. Each call then answers its own request, so that a bad one fails only its sender.
            status_of("A batch of Predict", error)
            return [None] * len(requests)
