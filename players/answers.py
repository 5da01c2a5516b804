"""Find a JSON answer among a model's thoughts, prose and code fences."""

import json
import re
from typing import Any

MAX_SEARCHED = 100_000
"""Only so many characters at the end of a reply are searched, once thoughts are taken out."""
MAX_OBJECT = 32_768

_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_OBJECT = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)


def without_thoughts(text: str) -> str:
    """A thought that never closes runs to the end; one never opened began in the prompt."""
    kept: list[str] = []
    position, thinking = 0, False
    for tag in _TAG.finditer(text):
        if not thinking:
            kept = [] if tag[1] else [*kept[-64:], text[position : tag.start()]]
        position, thinking = tag.end(), not tag[1]
    return "".join(kept) + ("" if thinking else text[position:])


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
