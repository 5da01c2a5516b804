"""Tiny models that have learned a few replies by heart."""

import json
from pathlib import Path

import zbench
from support.files import read_lines, write_lines
from zendo_core import Submit

EXPERIMENT = json.dumps(
    {"action": "experiment", "scene": ["red block small flat"]}, separators=(",", ":")
)


def right(item):
    return Submit(item.rule).to_text()


def wrong(item):
    return Submit(f"(not {item.rule})").to_text()


def chat(item, *replies):
    conversation = zbench.Conversation(item, "chat")
    for reply in replies:
        conversation.reply(reply)
    return {"messages": list(conversation.messages[:-1])}


def decisions(item, *replies):
    """The same game in the stateless presentation, where each decision is an example."""
    conversation = zbench.Conversation(item)
    examples = []
    for reply in replies:
        examples.append(
            {"messages": [*conversation.messages, {"role": "assistant", "content": reply}]}
        )
        conversation.reply(reply)
    return examples


def imitate(cli, examples, more="", shape="--no-roles"):
    """Build the model `tiny`, and train the adapter `base` on these examples."""
    write_lines(Path("t.jsonl"), examples * 2)
    cli(*f"train init --data t.jsonl --width 32 --layers 1 {shape} --out tiny".split())
    command = (
        "train sft --data t.jsonl --model tiny --full --optimizer muon --learning-rate 0.02 "
        f"--schedule linear --steps 40 --save-every 40 --batch {len(examples)} --out base {more}"
    )
    return cli(*command.split())


def metrics(folder, name):
    return [line[name] for line in read_lines(Path(folder) / "metrics.jsonl") if name in line]
