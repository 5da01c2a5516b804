"""Find a JSON answer among a model's thoughts, prose and code fences."""

import json
import re
from typing import Any

MAX_SEARCHED = 100_000
"""Only so many characters at the end of a reply are searched, once thoughts are taken out."""
MAX_OBJECT = 32_768

_TAG = re.compile(r"<(/?)(think|thinking|thought|reasoning)>|\[(/?)(think)\]", re.IGNORECASE)
_OTHER_TAGS = {
    "<think>": ("\u25c1think\u25b7", "<|channel|>analysis", "<|channel>thought", "<seed:think>"),
    "</think>": (
        "\u25c1/think\u25b7",
        "<|channel|>final",
        "<|channel|>commentary",
        "<channel|>",
        "</seed:think>",
    ),
}
"""Those of Kimi, gpt-oss, Gemma and Seed, which reach us when a server does not parse them."""
_OBJECT = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)


def without_thoughts(text: str) -> str:
    """A thought that never closes runs to the end; one never opened began in the prompt."""
    for usual, others in _OTHER_TAGS.items():
        for other in others:
            text = text.replace(other, usual)
    kept: list[str] = []
    position, open_tag = 0, None
    for tag in _TAG.finditer(text):
        closes, name = tag[1] or tag[3], (tag[2] or tag[4]).lower()
        if open_tag is None:
            kept = [] if closes else [*kept[-64:], text[position : tag.start()]]
            position, open_tag = tag.end(), None if closes else name
        elif closes and name == open_tag:
            position, open_tag = tag.end(), None
    return "".join(kept) + ("" if open_tag else text[position:])


def last_object(reply: str, key: str) -> dict[str, Any] | None:
    """The last JSON object outside any thought that has this key, in any letter case."""
    text = without_thoughts(reply)[-MAX_SEARCHED:]
    found, position = None, 0
    while start := _OBJECT.search(text, position):
        position = start.start() + 1
        try:
            value, length = _DECODER.raw_decode(text[start.start() : start.start() + MAX_OBJECT])
        except (ValueError, RecursionError):
            continue
        if any(name.strip().lower() == key for name in value):
            found, position = value, start.start() + length
    return found


def strict_object(fields: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of an object with exactly these fields."""
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
