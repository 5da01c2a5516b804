"""A chat server on loopback that streams every answer over a fixed time. It prints its port."""

import asyncio
import json
import socket
import sys

from aiohttp import web

PIECES = 8
ANSWER = (
    '{"action":"experiment","scene":'
    '[{"color":"RED","shape":"BLOCK","size":"SMALL","orientation":"FLAT"}]}'
)


def event(delta, finish=None):
    chunk = {"model": "slow", "choices": [{"delta": delta, "finish_reason": finish}]}
    return f"data: {json.dumps(chunk)}\n\n".encode()


THOUGHT = event({"reasoning_content": "Let me think. " * 100})
END = event({"content": ANSWER}, "stop") + b"data: [DONE]\n\n"


def serve(seconds):
    async def answer(request):
        clock = asyncio.get_running_loop().time
        start = clock()
        await request.read()
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for piece in range(1, PIECES + 1):
            await asyncio.sleep(start + seconds * piece / PIECES - clock())
            await response.write(THOUGHT if piece < PIECES else END)
        return response

    application = web.Application()
    application.router.add_post("/v1/chat/completions", answer)
    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    print(listener.getsockname()[1], flush=True)
    web.run_app(application, sock=listener, backlog=2048, print=None, access_log=None)


if __name__ == "__main__":
    import resource

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (2048, hard))
    serve(float(sys.argv[1]))
