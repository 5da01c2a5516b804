"""Presentations: all that turns a game into messages, and a reply into a move.

Run files hold digests of the messages, so a released version never changes. To change a prompt, an
error's wording or the reading of replies, add a version to `REGISTRY` and leave the old one there.
"""

import re

from zbench.running.presentations import prompts, replies
from zbench.running.presentations.chat import Chat, ToolChat
from zbench.running.presentations.presentation import Presentation
from zendo_core.errors import ZendoError, one_of, quoted

REGISTRY: dict[tuple[str, int], Presentation] = {
    ("stateless", 1): Presentation(replies.read_first_version),
    ("stateless", 2): Presentation(replies.read),
    ("stateless", 3): Presentation(replies.read_strictly, prompts.LAST_ACTION),
    ("chat", 1): Chat(replies.read),
    ("chat", 2): Chat(replies.read_strictly, prompts.LAST_ACTION),
    ("tools", 1): ToolChat(replies.read),
    ("tools", 2): ToolChat(replies.read_strictly, prompts.FIRST_CALL),
}
NEWEST = dict(sorted(REGISTRY))
"""Each presentation's latest version."""


def parse_presentation(text: str) -> tuple[str, int]:
    """The name and version that "chat" or "stateless:1" stands for. A bare name is the newest."""
    match = re.fullmatch(r"(\w+)(?::(\d{1,6}))?", str(text).strip().lower())
    if not match or match[1] not in NEWEST:
        raise ZendoError(f"unknown presentation {quoted(text)}; expected {one_of(NEWEST)}")
    return match[1], int(match[2] or NEWEST[match[1]])


def choose_presentation(asked: str | None, trained_in: str | None) -> str:
    """What was asked for; but a model's own, in its version, if that or nothing was named."""
    if trained_in and (asked is None or trained_in.startswith(f"{asked}:".lower())):
        return trained_in
    return "stateless" if asked is None else asked


def with_version(presentation: str) -> str:
    """A presentation in words that no later release will read differently."""
    name, version = parse_presentation(presentation)
    return f"{name}:{version}"


def presentation_of(name: str, version: int) -> Presentation:
    if (name, version) not in REGISTRY:
        raise ZendoError(
            f"this zbench has no {quoted(name)} prompts of version {version}; upgrade it"
        )
    return REGISTRY[name, version]
