"""A chat server on loopback that answers with greedy's moves, and fails when it is told to."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from zbench.players.zendo.scripted import greedy
from zendo_core import Observation, Scene
from zendo_core.game.observation import Sighting
from zendo_core.worlds import WORLDS


def greedy_move(messages):
    seen = json.loads(messages[-1]["content"])
    world = next(w for w in WORLDS if w.max_pieces == seen["constraints"]["max_pieces"])
    evidence = tuple(
        Sighting(Scene.from_json(e["scene"]), e["label"], ("seed",)) for e in seen["evidence"]
    )
    left = seen["budget_remaining"], seen["submissions_remaining"]
    return greedy(
        Observation(world, evidence, (), None, *left, tuple(seen["available_actions"])), 0
    ).text


def completion(content, finish="stop"):
    message = {"role": "assistant", "content": content, "reasoning_content": "hm"}
    choices = [{"message": message, "finish_reason": finish}]
    return json.dumps(
        {"choices": choices, "usage": {"completion_tokens": 7}, "provider": "loopback"}
    )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.calls.append((time.monotonic(), body, self.headers["Authorization"]))
            fault = next(self.server.faults, None)
        if fault == "slow":
            time.sleep(1.5)
        if fault == "half":
            self.send(200, "{", {"Content-Length": "999"})
        elif fault not in ("slow", "drop"):
            self.send(*fault or (200, completion(self.server.answer(body["messages"]))))

    def send(self, status, text, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(text.encode()), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def chat_server(faults=(), answer=greedy_move):
    """`faults` gives one for each call: None, a response, "slow", "drop" or "half"."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.answer, server.calls, server.lock = (
            iter(faults),
            answer,
            [],
            threading.Lock(),
        )
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
