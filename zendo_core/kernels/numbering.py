"""Make a scene array, and find each scene's place in the list of its world's scenes.

The list is by size, and then lexicographic; where order means nothing, it holds only sorted scenes.
In either case a scene's place is a sum of one term for each piece, which depends only on the piece,
its slot and the scene's size. So a small table of terms replaces a search.
"""

import numpy as np

from zendo_core.kernels.jit import kernel
from zendo_core.kernels.layout import NO_PIECE, SCENE_BYTES, Bytes, Ints


@kernel
def spread_out(pieces: bytes, sizes: bytes) -> Bytes:
    """The scene array of scenes of these sizes, whose pieces lie end to end."""
    scenes = np.full((len(sizes), SCENE_BYTES), NO_PIECE, np.uint8)
    start = 0
    for k in range(len(sizes)):
        for slot in range(sizes[k]):
            scenes[k, slot] = pieces[start + slot]
        start += sizes[k]
    return scenes


@kernel
def number_scenes(scenes: Bytes, terms: Ints, ordered: bool) -> Ints:
    """Each scene's place, given `terms[size, slot, piece]`, which is 0 for `NO_PIECE`."""
    slots = terms.shape[1]
    numbers = np.empty(len(scenes), np.int64)
    for k in range(len(scenes)):
        size = 0
        for slot in range(SCENE_BYTES):
            size += scenes[k, slot] != NO_PIECE
        number = 0
        for slot in range(slots):
            piece = scenes[k, slot]
            # Counting the pieces that sort before this one needs no branch, unlike sorting.
            sorted_slot = 0
            for other in range(SCENE_BYTES):
                sorted_slot += scenes[k, other] < piece + (other < slot)
            place = slot if ordered else sorted_slot
            number += terms[np.uint64(size), np.uint64(place), piece]
        numbers[k] = number
    return numbers
