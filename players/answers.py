"""Find a JSON answer among a model's thoughts, prose and code fences.

Run files are verified by reading their replies again, so no reading here may change. `last_object`
is that of the first presentation, and `find_object` the more lenient one of all later ones.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from zbench.players.protocol import Reply

MAX_SEARCHED = 100_000
"""Only so many characters at the end of a reply are searched, once thoughts are taken out."""
MAX_OBJECT = 32_768
THINK_START, THINK_END = "<think>", "</think>"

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
_TYPESETTING = re.compile(
    r"\\(?:text|texttt|mathrm|mathtt)\{([^{}]*)\}"  # a word that is set in a font
    r"|\\(?:left|right)(?=\\[{}]|[][])"  # a bracket's size
    r"|\\(?=[{}_])"  # the escape of a brace or an underscore
    r"|\\[,; ]"  # a space
)
_STRAIGHT_QUOTES = str.maketrans(dict.fromkeys("\u201c\u201d\u201e\u201f\uff02", '"'))
_DECODER = json.JSONDecoder(strict=False)


def without_thoughts(text: str, forgiving: bool = False, has_thought: bool = False) -> str:
    """A thought that never closes runs to the end; one never opened began in the prompt.

    With `forgiving`, only the first thought can have begun there, and a later closing tag is just
    stray. `has_thought` says that a server has already taken the first one out.
    """
    if text.isascii() and "<" not in text and "think]" not in text.lower():
        return text  # no tag can be in it
    for usual, others in _OTHER_TAGS.items():
        for other in others:
            text = text.replace(other, usual)
    kept: list[str] = []
    position = 0
    open_tag = None
    for tag in _TAG.finditer(text):
        closes = bool(tag[1] or tag[3])
        name = (tag[2] or tag[4]).lower()
        if open_tag is None:
            ends_a_thought = closes and not (forgiving and has_thought)
            kept = [] if ends_a_thought else [*kept[-64:], text[position : tag.start()]]
            position = tag.end()
            open_tag = None if closes else name
        elif closes and name == open_tag:
            position = tag.end()
            open_tag = None
        has_thought = True
    return "".join(kept) + ("" if open_tag else text[position:])


def visible_text(reply: Reply) -> str:
    """What a reply says outside its thoughts."""
    return without_thoughts(reply.text, forgiving=True, has_thought=bool(reply.reasoning.strip()))


def last_object(text: str, key: str) -> dict[str, Any] | None:
    """The last JSON object outside any thought that has this key, in any letter case."""
    found = _search(without_thoughts(text)[-MAX_SEARCHED:], key)
    return found.value if found else None


def find_object(reply: Reply, key: str) -> dict[str, Any] | None:
    """As `last_object`, but also before a stray closing tag, in curly quotes, or set in LaTeX."""
    text = visible_text(reply)[-MAX_SEARCHED:]
    found = _search(text, key)
    # Valid JSON may hold curly quotes in a string, so only what follows it is tidied.
    rest = text[found.end :] if found else text
    if (tidied := _tidied(rest)) != rest:
        found = _search(tidied, key) or found
    return found.value if found else None


def attempts(reply: Reply, key: str) -> list[dict[str, Any] | None]:
    """Every object that `find_object` could find, in order, with None for one that is broken."""
    return list(_attempts(visible_text(reply)[-MAX_SEARCHED:], key, is_tidied=False))


def _attempts(text: str, key: str, is_tidied: bool) -> Iterator[dict[str, Any] | None]:
    broken = re.compile(rf"""\{{\s*["']?{key}\b|["']{key}\\?["']\s*:""", re.IGNORECASE)
    position = 0
    for found in [*_objects(text, key), None]:
        before = text[position : found.start if found else None]
        if not is_tidied:
            yield from _attempts(_tidied(before), key, is_tidied=True)
        elif broken.search(before):
            yield None
        if found:
            yield found.value
            position = found.end


def _tidied(text: str) -> str:
    return _TYPESETTING.sub(r"\1", text).replace("\\_", "_").translate(_STRAIGHT_QUOTES)


class _Found(NamedTuple):
    value: dict[str, Any]
    start: int
    end: int


def _search(text: str, key: str) -> _Found | None:
    found = list(_objects(text, key))
    return found[-1] if found else None


def _objects(text: str, key: str) -> Iterator[_Found]:
    position = 0
    while opening := _OBJECT.search(text, position):
        start = opening.start()
        position = start + 1
        try:
            value, length = _DECODER.raw_decode(text[start : start + MAX_OBJECT])
        except (ValueError, RecursionError):
            continue
        if any(name.strip().lower() == key for name in value):
            position = start + length
            yield _Found(value, start, position)


def strict_object(fields: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of an object with exactly these fields."""
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
