"""A step, which is a seed or a turn, as a row of bytes."""

import struct
from collections.abc import Iterable
from typing import Any, get_args

import numpy as np

from zendo_core.definitions import World
from zendo_core.errors import ZendoError
from zendo_core.game.moves import FaultKind, Turn
from zendo_core.kernels.layout import NO_PIECE, SCENE_BYTES
from zendo_core.scenes import Scene, Vocabulary

EXPERIMENT, SUBMIT, INVALID, SEED, PROSE = range(5)
ACTIONS: tuple[Any, ...] = ("experiment", "submit", "invalid", "seed", "prose")
FAULTS: tuple[Any, ...] = (None, *get_args(FaultKind))
NONE = -1
"""Stands for no text, and for a label or a verdict that is not stated."""

STEP = np.dtype(
    [
        ("scene", np.uint8, SCENE_BYTES),  # a row of a scene array; all NO_PIECE if there is none
        ("action", np.uint8),
        ("label", np.int8),
        ("correct", np.int8),
        ("fault", np.uint8),
        ("rule", np.int32),  # its number among the table's `Texts`
        ("error", np.int32),  # likewise
        ("hypothesis", np.int32),  # likewise
        ("confidence", np.int32),  # likewise, which keeps every digit in half the bytes
        ("options", np.int32),  # likewise, for a scene array in hexadecimal
        ("given", bool),
        ("line", np.uint32),
    ]
)
TEXT_COLUMNS = ("rule", "error", "hypothesis", "confidence", "options")

_ROW = struct.Struct(f"={SCENE_BYTES}sBbbBiiiii?4x")
_PADDING = bytes([NO_PIECE])
_NUMBERS = {None: NONE, False: 0, True: 1}
_FLAGS = (False, True, None)
_NO_TEXTS = [NONE] * len(TEXT_COLUMNS)
_ENDINGS = {
    (action, label): _ROW.pack(b"", action, number, NONE, 0, *_NO_TEXTS, False)[SCENE_BYTES:]
    for action in (SEED, EXPERIMENT)
    for label, number in _NUMBERS.items()
}
"""What follows the scene, in the row of a step that is nothing but a labelled scene."""


class Texts(dict[str | None, int]):
    """Numbers each distinct text as it is first looked up. It only grows, so tables share one."""

    def __init__(self) -> None:
        super().__init__({None: NONE})
        self.listed: list[str] = []

    def __missing__(self, text: str) -> int:
        self[text] = len(self.listed)
        self.listed.append(text)
        return self[text]


def pack_scene(action: int, scene: Scene, label: bool | None, world: World) -> bytes:
    """The row of a step that is nothing but a scene. One too large for the world is refused."""
    return _padded(scene, world) + _ENDINGS[action, label]


def pack_seeds(seeds: Iterable[tuple[Scene, bool | None]], world: World) -> list[bytes]:
    return [pack_scene(SEED, scene, label, world) for scene, label in seeds]


def pack_turn(turn: Turn, world: World, texts: Texts) -> bytes:
    """The row of a turn. A scene that is too large for the world is refused."""
    return _ROW.pack(
        _padded(turn.scene, world),
        ACTIONS.index(turn.action),
        _NUMBERS[turn.label],
        _NUMBERS[turn.correct],
        FAULTS.index(turn.fault),
        texts[turn.rule],
        texts[turn.error],
        texts[turn.hypothesis],
        NONE if turn.confidence is None else texts[repr(turn.confidence)],
        texts[b"".join(_padded(each, world) for each in turn.options).hex() or None],
        turn.given,
    )


def unpack(rows: bytes, vocabulary: Vocabulary, texts: Texts) -> list[Turn]:
    """Rows as turns, with "seed" for an action too. Equal rows share one."""
    fields = list(_ROW.iter_unpack(rows))
    turns = {row: _turn(row, vocabulary, texts.listed) for row in set(fields)}
    return list(map(turns.__getitem__, fields))


def _turn(row: tuple[Any, ...], vocabulary: Vocabulary, texts: list[str]) -> Turn:
    scene, action, label, correct, fault, rule, error, hypothesis, confidence, options, given = row
    offered = b"" if options == NONE else bytes.fromhex(texts[options])
    starts = range(0, len(offered), SCENE_BYTES)
    return Turn(
        ACTIONS[action],
        vocabulary.scene(scene.rstrip(_PADDING)) or None,
        _FLAGS[label],
        None if rule == NONE else texts[rule],
        _FLAGS[correct],
        FAULTS[fault],
        None if error == NONE else texts[error],
        None if hypothesis == NONE else texts[hypothesis],
        None if confidence == NONE else float(texts[confidence]),
        given,
        tuple(vocabulary.scene(offered[k : k + SCENE_BYTES].rstrip(_PADDING)) for k in starts),
    )


def _padded(scene: Scene | None, world: World) -> bytes:
    if scene and not (len(world.places) <= len(scene) <= world.max_pieces):
        raise ZendoError(world.size_error(scene))
    return (scene or b"").ljust(SCENE_BYTES, _PADDING)
