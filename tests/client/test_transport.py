"""The channel, against small gRPC servers that note what they are sent and fail when told to."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from opentelemetry import trace

import legato
from legato.transport.channel import SERVICE
from tests.support.llm_clients import Script, text_of, wait_until
from tests.support.service_inputs import stream


class Peer:
    def __init__(self, address, credentials):
        self.calls, self.failures, self.open = [], [], threading.Event()
        self.open.set()
        self.server = grpc.server(ThreadPoolExecutor(4), options=[("grpc.so_reuseport", 0)])
        methods = ["GetMode", "SubmitFeedback", "RecommendPacing", "RecordAnswer"]
        handlers = dict.fromkeys(methods, grpc.unary_unary_rpc_method_handler(self._answer))
        self.server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
        self.port = self.server.add_secure_port(address, credentials or grpc.insecure_server_credentials())
        self.address = f"127.0.0.1:{self.port}"
        self.server.start()

    def _answer(self, request, context):
        self.calls.append((request, dict(context.invocation_metadata())))
        self.open.wait(60)
        if self.failures:
            context.abort(self.failures.pop(), "because")
        return b"\x08\x01"  # mode: MODE_ON


@pytest.fixture
def start_peer():
    peers = []

    def start(address="127.0.0.1:0", credentials=None):
        peers.append(Peer(address, credentials))
        return peers[-1]

    yield start
    for peer in peers:
        peer.open.set()
        peer.server.stop(0)


@pytest.fixture
def peer(start_peer):
    return start_peer()


def succeeds(call):
    try:
        return call()
    except legato.UnavailableError:
        return False


def test_statuses_become_typed_errors_and_are_not_retried(connect, peer):
    client = connect(peer.address)
    kinds = {
        grpc.StatusCode.INVALID_ARGUMENT: legato.InvalidArgumentError,
        grpc.StatusCode.RESOURCE_EXHAUSTED: legato.ResourceExhaustedError,
        grpc.StatusCode.UNAUTHENTICATED: legato.UnauthenticatedError,
        grpc.StatusCode.PERMISSION_DENIED: legato.PermissionDeniedError,
        grpc.StatusCode.INTERNAL: legato.LegatoError,
    }
    for code, kind in kinds.items():
        peer.failures = [code]
        with pytest.raises(kind, match="because"):
            client.get_mode()
    assert len(peer.calls) == len(kinds)


def test_unavailable_is_retried_with_the_same_reading_of_the_clock(connect, peer):
    peer.failures = [grpc.StatusCode.UNAVAILABLE] * 2
    before = time.time()
    connect(peer.address).submit_feedback(answer_id="a1", withdraw=True)
    first, *others = [float(headers["legato-clock-unix-s"]) for _, headers in peer.calls]
    assert others == [first, first]
    assert before - 1e-6 <= first <= time.time()


def test_a_large_request_is_retried(connect, peer):
    peer.failures = [grpc.StatusCode.INTERNAL, grpc.StatusCode.UNAVAILABLE]
    with pytest.raises(legato.LegatoError, match="INTERNAL"):
        connect(peer.address).record_answer(answer_id="a1", arrived=stream(chunks=50_000))
    assert [len(request) > 2**19 for request, _ in peer.calls] == [True, True]


def test_a_deadline_ends_a_hung_call(connect, peer):
    peer.open.clear()
    with pytest.raises(legato.DeadlineExceededError, match=peer.address):
        connect(peer.address, timeout_s=0.05).get_mode()


def test_text_never_waits_for_a_hung_service(connect, peer):
    peer.open.clear()
    assert text_of(connect(peer.address).pace(Script("Hi"))) == "Hi"
    wait_until(lambda: len(peer.calls) == 2)
    peer.failures = [grpc.StatusCode.INTERNAL] * 2
    peer.open.set()


def test_calls_go_round_all_replicas_and_survive_the_loss_of_one(connect, start_peer):
    peers = [start_peer() for _ in range(3)]
    client = connect("ipv4:" + ",".join(peer.address for peer in peers))
    wait_until(lambda: client.get_mode() and all(peer.calls for peer in peers))
    peers[0].server.stop(0).wait()
    assert [client.get_mode() for _ in range(10)] == [legato.Mode.ON] * 10


def test_a_client_made_before_its_service_finds_it(connect, start_peer, nowhere):
    client = connect(nowhere)
    with pytest.raises(legato.UnavailableError):
        client.get_mode()
    start_peer(nowhere)
    wait_until(lambda: succeeds(client.get_mode))


def test_a_token_rotates_and_is_never_quoted(connect, peer):
    tokens = iter(["one", "two\n", "sec\nret"])
    client = connect(f"dns:///{peer.address}", token=lambda: next(tokens))
    client.get_mode()
    client.get_mode()
    assert [headers["authorization"] for _, headers in peer.calls] == ["Bearer one", "Bearer two"]
    with pytest.raises(legato.InvalidArgumentError, match=r"^token: must be printable ASCII on one line$"):
        client.get_mode()
    # By now the function itself raises, which must not cost anyone their answer.
    assert text_of(client.pace(Script("Hi"))) == "Hi"


def test_every_call_joins_the_callers_trace(connect, peer):
    client, peer.failures = connect(peer.address), [grpc.StatusCode.INTERNAL] * 2
    with trace.use_span(trace.NonRecordingSpan(trace.SpanContext(0xABC, 0xDEF, is_remote=False))):
        paced = client.pace(Script("Hi"))
    list(paced)
    wait_until(lambda: not peer.failures)
    with trace.use_span(trace.NonRecordingSpan(trace.SpanContext(0xABC, 0xDEF, is_remote=False))):
        client.get_mode()
    assert [int(headers["traceparent"].split("-")[1], 16) for _, headers in peer.calls] == [0xABC] * 3


def test_mutual_tls(connect, start_peer, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=legato.test"
    options = ["-addext", "subjectAltName=DNS:legato.test", "-out", cert, "-keyout", key]
    subprocess.run([*make.split(), *options], check=True, capture_output=True)
    credentials = grpc.ssl_server_credentials([(key.read_bytes(), cert.read_bytes())], cert.read_bytes(), True)
    address = start_peer(credentials=credentials).address

    trusting = {"ca_file": cert, "server_name": "legato.test"}
    assert connect(address, tls=legato.Tls(**trusting, cert_file=cert, key_file=key)).get_mode() == "on"
    for refused in (legato.Tls(**trusting), True):
        with pytest.raises(legato.UnavailableError):
            connect(address, tls=refused).get_mode()
    with pytest.raises(legato.InvalidArgumentError, match=r"tls\.ca_file: cannot read"):
        connect(address, tls=legato.Tls(ca_file=tmp_path / "none.pem")).get_mode()


def test_a_client_made_before_a_fork_works_in_each_worker(peer):
    script = f"""
import os, legato
client = legato.Client({peer.address!r}, timeout_s=60)
for _ in range(2):
    if not os.fork():
        os._exit(client.get_mode() != "on")
assert [os.wait()[1], os.wait()[1]] == [0, 0]
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
    assert len(peer.calls) == 2
