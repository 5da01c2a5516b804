"""What a server attaches to a turn and needs back in a tool loop, put together from a stream."""

from typing import Any

TEXT_FIELDS = ("reasoning_content", "reasoning")
"""Each holds the reply's reasoning, which the completion joins anyway."""
OTHER_FIELDS = ("reasoning_details", "thinking_blocks", "extra_content", "provider_specific_fields")
_STREAMED = ("text", "summary", "thinking")
"""The fields of a block that come in pieces. A signature covers the whole of them."""


class Attachments:
    """Those of one message, or of one tool call."""

    def __init__(self) -> None:
        self._fields: dict[str, Any] = {}
        self._text_names: set[str] = set()

    def add(self, piece: dict[str, Any]) -> None:
        for name in piece.keys() & TEXT_FIELDS:
            if isinstance(piece[name], str):
                self._text_names.add(name)
        for name in piece.keys() & OTHER_FIELDS:
            if isinstance(value := piece[name], list):
                for block in value:
                    _add_block(self._fields.setdefault(name, []), block)
            elif value:
                self._fields.setdefault(name, value)

    def fields(self, reasoning: str = "") -> dict[str, Any]:
        """The reasoning goes back under the server's first name for it, unless blocks hold it."""
        names = [name for name in TEXT_FIELDS if name in self._text_names]
        if names and "reasoning_details" not in self._fields:
            return {names[0]: reasoning, **self._fields}
        return dict(self._fields)


def _add_block(blocks: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    if not (blocks and _continues(blocks[-1], piece)):
        blocks.append(dict(piece))
        return
    block = blocks[-1]
    for name, value in piece.items():
        if value:
            block[name] = (block.get(name) or "") + value if name in _STREAMED else value


def _continues(block: dict[str, Any], piece: dict[str, Any]) -> bool:
    """A signed or encrypted block is complete."""
    is_alike = all(block.get(name) == piece.get(name) for name in ("type", "index"))
    return is_alike and not (block.get("signature") or block.get("data"))
