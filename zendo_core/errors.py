"""The errors that bad input raises, under one base class."""

from collections.abc import Iterable


class ZendoError(ValueError):
    """The base of every error for bad input. The message names the place and the cause."""


class SceneError(ZendoError):
    """A scene that is malformed, or too large for its world."""


class RuleError(ZendoError):
    """A rule that is malformed, past a limit, or foreign to its world.

    Args:
        cause: What is wrong, and what was expected.
        text: The rule's text, if the fault has a place in it.
        offset: That place, counting characters from 0.
    """

    def __init__(self, cause: str, text: str = "", offset: int = 0) -> None:
        super().__init__(cause, text, offset)
        self.cause = cause
        self.text = text
        self.offset = offset

    @property
    def column(self) -> int:
        """Where the fault is, counting the rule's characters from 1."""
        return self.offset + 1

    def __str__(self) -> str:
        return f"column {self.column}: {self.cause}" if self.text else self.cause

    def pointer(self, width: int = 72) -> str:
        """Two lines: up to `width` characters of the rule around the fault, and a caret."""
        centred = self.offset - width // 2
        latest = len(self.text) + 1 - width
        start = max(0, min(centred, latest))
        excerpt = "".join(c if c.isprintable() else " " for c in self.text[start : start + width])
        return f"{excerpt}\n{' ' * (self.offset - start)}^"


def one_of(choices: Iterable[object]) -> str:
    """'A, B or C', for a message."""
    *most, last = map(str, choices)
    return f"{', '.join(most)} or {last}" if most else last


def quoted(value: object, limit: int = 40) -> str:
    """A user's value, short and printable, for a message."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    text = str(value)
    shown = printable(text[:limit]) + ("..." if len(text) > limit else "")
    return f'"{shown}"' if isinstance(value, str) else shown


def printable(text: str, keep_lines: bool = False) -> str:
    """The text with control characters spelled out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    kept = "\n\t" if keep_lines else ""
    return "".join(c if c.isprintable() or c in kept else ascii(c)[1:-1] for c in text)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """As "1 game" or "1,200 games"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
