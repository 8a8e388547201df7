"""The providers' own packages, through the proxy and without it."""

import json

import pytest

from tests.proxy.providers import PROVIDERS
from tests.proxy.upstream import DIE, JSON
from tests.support.redis_server import free_port

BURSTS = [
    "Paris is the capital of France, and has been for most of the last thousand years. ",
    'Its name in Chinese is 巴黎, and "City of Light" is another. 👩‍🚀\n\nIt lies on the Seine.',
]
# The openai package says so of legacy completions.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated")
every_provider = pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)


def message_headers(request):
    headers = {name.lower(): value for name, value in request.headers.items()}
    return headers | {"accept-encoding": "", "connection": ""}


def bursts(provider):
    before, (first, second), after = provider.frames(BURSTS)
    return [*before, first, 0.4, second, 0.2, *after]


@every_provider
def test_the_sdk_rebuilds_the_same_message_from_smaller_pieces(provider, upstream, start_proxy):
    proxy = start_proxy(heartbeat_s=0.05)
    upstream.play(provider.stream(BURSTS), provider.headers)
    *direct_pieces, direct_message = provider.ask(upstream.url)
    upstream.play(bursts(provider), provider.headers)
    *pieces, message = provider.ask(proxy.url)

    assert direct_pieces == BURSTS
    assert "".join(pieces) == "".join(BURSTS)
    assert len(pieces) > len(BURSTS)
    assert message == direct_message
    direct, proxied = upstream.requests
    assert (proxied.path, proxied.body) == (direct.path, direct.body)
    assert message_headers(proxied) == message_headers(direct)


@every_provider
def test_an_upstream_that_dies_raises_after_all_its_text(provider, upstream, proxy):
    before, middle, _ = provider.frames([*BURSTS, "never sent"])
    upstream.play([b"".join([*before, *middle[:2], middle[2][:20]]), DIE], provider.headers)
    pieces = []
    with pytest.raises(Exception, match="Legato proxy: the upstream broke off its reply"):
        pieces += provider.ask(proxy.url)
    assert "".join(pieces) == "".join(BURSTS)


@every_provider
def test_an_upstream_that_is_down_gives_502_in_the_providers_shape(provider, start_proxy):
    proxy = start_proxy(upstream=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(Exception, match=r"Legato proxy: the upstream .* did not answer") as raised:
        list(provider.ask(proxy.url))
    assert (getattr(raised.value, "status_code", None) or raised.value.code) == 502


@every_provider
def test_a_whole_stream_is_recorded_as_complete(provider, upstream, start_proxy, record_of):
    upstream.play(provider.stream(["It is ", "twelve."]), provider.headers)
    record = record_of(start_proxy(name="lab").read(provider))
    assert (record.outcome, record.backend, record.features["tokens"]) == ("complete", "lab/m", 13 / 4)


def test_geminis_json_array_is_paced_too(upstream, proxy, record_of):
    gemini = PROVIDERS["gemini"]
    objects = [json.dumps(event, indent=2).encode() for events in gemini.events(BURSTS) for event in events]
    upstream.play([b"[" + objects[0], b",\r\n" + objects[1], 0.3, b",\r\n".join([b"", *objects[2:]]), b"]"], JSON)
    response = proxy.post(gemini.path.removesuffix("?alt=sse"), json=gemini.body)
    parts = [part for event in response.json() for part in event["candidates"][0]["content"]["parts"]]
    assert "".join(part.get("text", "") for part in parts) == "Hm." + "".join(BURSTS)
    assert len(parts) > len(objects)
    assert record_of(response).outcome == "complete"
