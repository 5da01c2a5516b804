"""Small run files and transcripts, and edits to them."""

import json
from pathlib import Path

import zbench
from zbench.players import Reply
from zbench.running.conversation import text_game_of
from zendo_core import Scene

RED = "(exists x0 (= (color x0) RED))"
BLUE = "(exists x0 (= (color x0) BLUE))"


def scene(*colors):
    return Scene.parse(", ".join(f"{color} block small flat" for color in colors))


def transcript(**changes):
    """A game of T1 whose hidden rule is RED: an experiment, a wrong submission, a right one."""
    return {
        "task_id": "g1",
        "tier": "T1",
        "rule": RED,
        "seeds": [
            {"scene": scene("red").to_json(), "label": True},
            {"scene": scene("green").to_json(), "label": False},
        ],
        "turns": [
            {"action": "experiment", "scene": scene("red", "blue").to_json()},
            {"action": "submit", "rule": BLUE, "counterexample": scene("blue").to_json()},
            {"action": "submit", "rule": RED},
        ],
        **changes,
    }


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def decisions_in(path):
    return [record for record in read_lines(Path(path)) if record["type"] == "decision"]


def turns_of(path):
    """What was played, whatever the order of the records."""
    return {
        (r["task_id"], r["number"]): r["turn"] for r in read_lines(path) if r["type"] == "decision"
    }


def find_action(text, finish="stop", presentation="stateless"):
    """The move that a reply makes in the standard game."""
    conversation = zbench.Conversation(zbench.manifest().items[0], presentation)
    return text_game_of(conversation).read(Reply(text, finish=finish))
