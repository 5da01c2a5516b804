"""A chat server on loopback that answers with greedy's moves, and fails when it is told to."""

import contextlib
import functools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec

import zbench
from support.plain_players import greedy
from zbench.players.zendo.scripted import as_presented
from zendo_core import Observation, Scene
from zendo_core.definitions import STANDARD
from zendo_core.game.observation import Sighting


def greedy_move(messages):
    return _greedy_move(messages[-1]["content"])


@functools.cache
def _greedy_move(state):
    seen = json.loads(state)
    world = next(w for w in STANDARD.worlds if w.max_pieces == seen["constraints"]["max_pieces"])
    evidence = tuple(
        Sighting(Scene.from_json(e["scene"]), e["label"], ("seed",)) for e in seen["evidence"]
    )
    left = seen["budget_remaining"], seen["submissions_remaining"]
    return greedy(
        Observation(world, evidence, (), None, *left, tuple(seen["available_actions"])), 0
    ).text


def greedy_reply(messages, tools=None):
    """Greedy's reply in any presentation, for the first dev game of each tier."""
    if messages[1]["content"].startswith("{"):
        return zbench.players.Reply(greedy_move(messages))
    return _replies("tools" if tools else "chat")[_as_shown(messages)]


def _as_shown(messages):
    """The messages without ids, and without what a server attached."""
    return json.dumps(
        [
            [each["role"], each["content"] or ""]
            + [json.loads(call["function"]["arguments"]) for call in each.get("tool_calls") or ()]
            for each in messages
        ]
    )


@functools.cache
def _replies(presentation):
    replies = {}
    for item in {item.tier: item for item in reversed(zbench.manifest().items)}.values():
        conversation = zbench.Conversation(item, presentation)
        while not conversation.outcome:
            request = conversation.request()
            reply = as_presented(greedy(request.observation, 0), request, item.world)
            replies[_as_shown(request.messages)] = reply
            conversation.reply(reply)
    return replies


def completion(content, finish="stop", message=(), choice=(), **top):
    """A completion's JSON text. The last three add to its message, its choice and itself."""
    fields = {"role": "assistant", "content": content, "reasoning_content": "hm", **dict(message)}
    choices = [{"message": fields, "finish_reason": finish, **dict(choice)}]
    usual = {"choices": choices, "usage": {"completion_tokens": 7}, "provider": "loopback"}
    return json.dumps(usual | top)


def calling(*calls, message=(), call=(), **top):
    """A completion with these tool calls, and no content. `call` adds to each of them."""
    functions = [
        {"id": f"id{k}", "type": "function", "function": msgspec.to_builtins(each), **dict(call)}
        for k, each in enumerate(calls)
    ]
    return completion(None, "tool_calls", {"tool_calls": functions, **dict(message)}, **top)


def greedy_completion(body, **fields):
    reply = greedy_reply(body["messages"], body.get("tools"))
    return calling(*reply.tool_calls, **fields) if reply.tool_calls else completion(reply.text)


def play(cli, server, *flags, out="a.jsonl", status=0):
    """Play the first game of each tier against a server."""
    player = "--player", "openai", "--base-url", server.url, "--model", "m"
    return cli("run", *player, "--first", 1, "--out", out, *flags, status=status)


def events(whole, size=16):
    """A completion's JSON text as vLLM would stream it, one event a list entry."""
    body = json.loads(whole)
    (choice,) = body.pop("choices")
    message, usage = choice.pop("message"), body.pop("usage", None)
    calls = message.pop("tool_calls", [])
    deltas = [{"role": message.pop("role", "assistant"), "content": ""}]
    for name, value in sorted(message.items(), reverse=True):
        pieces = _cut(value, size) if isinstance(value, str) else [value]
        deltas += [{name: piece} for piece in pieces]
    for index, call in enumerate(calls):
        function = call["function"]
        opening = {"index": index, **call, "function": {"name": function["name"]}}
        deltas.append({"tool_calls": [opening]})
        for piece in _cut(function["arguments"], size):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    choices = [[{"delta": delta, "finish_reason": None}] for delta in deltas]
    chunks = [body | {"choices": each} for each in [*choices, [{"delta": {}, **choice}]]]
    chunks.append(body | {"choices": [], "usage": usage})
    return [f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"]]


def _cut(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # a connection serves many calls
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):  # a client may hang up at any time
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.calls.append((time.monotonic(), body, self.headers["Authorization"]))
            self.server.paths.append(self.path)
            self.server.headers.append(self.headers)
            fault = next(self.server.faults, None) or self.server.respond(body)
        self.close_connection = fault in ("drip", "think", "linger", "half", "drop")
        if fault == "drip":
            self.drip("\n")
        elif fault == "think":
            self.drip(events(completion("a"))[1])
        elif fault == "linger":
            self.drip("".join(events(completion("a"))))
        elif fault == "half":
            self.send(200, "{", {"Content-Length": "999"})
        elif isinstance(fault, tuple):
            self.send(*fault)
        elif fault != "drop":
            whole = fault or completion(self.server.answer(body["messages"]))
            if body.get("stream"):
                self.send(200, "".join(events(whole)), {"Content-Type": "text/event-stream"})
            else:
                self.send(200, whole, {"Content-Type": "application/json"})

    def do_CONNECT(self):
        """As a proxy that opens no tunnel."""
        self.server.headers.append(self.headers)
        self.send(407, "")

    def send(self, status, text, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(text.encode()), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def drip(self, text):
        """Send the text again and again, until the client hangs up."""
        self.send_response(200)
        self.end_headers()
        while True:
            self.wfile.write(text.encode())
            time.sleep(0.01)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextlib.contextmanager
def chat_server(faults=(), answer=greedy_move, respond=lambda body: None):
    """Each call gets the next of `faults`, or else what `respond` gives, or else `answer`'s text.

    The first two may give None, a raw response as a tuple, "drip", "think", "linger", "drop",
    "half", or a completion's JSON text, which is streamed if the call asks for that.
    """
    with Server(("127.0.0.1", 0), Handler) as server:
        server.faults, server.answer, server.respond = iter(faults), answer, respond
        server.calls, server.paths, server.headers = [], [], []
        server.lock = threading.Lock()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
