"""The floor: an aiohttp relay that parses each event and encodes it again. Usage: relay.py PORT UPSTREAM"""

import sys

import aiohttp
import msgspec
import uvloop
from aiohttp import web

SESSION = web.AppKey("session", aiohttp.ClientSession)


async def relay(request):
    body, headers = await request.read(), {"Content-Type": "application/json"}
    async with request.app[SESSION].post(sys.argv[2] + request.path, data=body, headers=headers) as reply:
        response, rest = web.StreamResponse(headers={"Content-Type": reply.content_type}), b""
        await response.prepare(request)
        while data := await reply.content.readany():
            *events, rest = (rest + data).split(b"\n\n")
            for event in events:
                if event.startswith(b"data: {"):
                    event = b"data: " + msgspec.json.encode(msgspec.json.decode(event[6:]))
                await response.write(event + b"\n\n")
    return response


async def make_app():
    app = web.Application()
    app[SESSION] = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
    app.router.add_post("/{path:.*}", relay)
    return app


if __name__ == "__main__":
    web.run_app(make_app(), host="127.0.0.1", port=int(sys.argv[1]), access_log=None, loop=uvloop.new_event_loop())
