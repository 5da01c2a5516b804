"""The same jobs in NumPy, each the fastest of the forms that we tried."""

import functools
import itertools
import operator

import numpy as np

from support import plain
from zendo_core.labelling.circuits import bit_set_of


def weigh(spaces, weights):
    """Each space's size and largest probability. None may be empty."""
    # Few classes survive, so only the words that hold one are unpacked.
    words = np.flatnonzero(spaces)
    octets = spaces.ravel()[words].view(np.uint8)
    bits = np.flatnonzero(np.unpackbits(octets, bitorder="little").view(bool))
    game, word = np.divmod(words[bits >> 6], spaces.shape[1])
    own = weights[word * 64 + (bits & 63)]
    alive = np.bincount(game)
    firsts = np.cumsum(alive) - alive
    return alive, np.maximum.reduceat(own, firsts) / np.add.reduceat(own, firsts)


def version_spaces(signed_rows, weights, scenes, labels, batch=1024):
    """`signed_rows[label, scene]` is the bit set of the classes that give that label."""
    flat = signed_rows.reshape(-1, signed_rows.shape[-1])
    alive, p_ideal = np.empty(len(scenes), np.int64), np.empty(len(scenes))
    for start in range(0, len(scenes), batch):  # a batch stays in cache
        part = slice(start, start + batch)
        steps = (scenes[part] + labels[part] * signed_rows.shape[1]).T
        spaces = flat.take(steps[0], axis=0)
        for step in steps[1:]:
            spaces &= flat.take(step, axis=0)
        alive[part], p_ideal[part] = weigh(spaces, weights)
    return alive, p_ideal


def pool_numbers(numbers, scenes):
    """`numbers` is a dictionary from each scene of the pool to its place."""
    return np.fromiter(map(numbers.__getitem__, scenes), np.int64, len(scenes))


def numbered(numbers, histories):
    """Lists of (scene, label), all of one length, as an array of places and one of labels."""
    steps = list(itertools.chain.from_iterable(histories))
    scenes = pool_numbers(numbers, [scene for scene, _ in steps])
    labels = np.array([label for _, label in steps])
    return scenes.reshape(len(histories), -1), labels.reshape(len(histories), -1)


def step_games(signed_rows, weights, spaces, turns, hidden):
    """Label, narrow and weigh after each turn. A turn has each game's scene, by its pool number."""
    flat = signed_rows.reshape(-1, signed_rows.shape[-1])
    word, bit = np.divmod(hidden, 64)
    for scenes in turns:
        labels = signed_rows[1, scenes, word].view(np.int64) >> bit & 1
        spaces = spaces & flat.take(scenes + labels * signed_rows.shape[1], axis=0)
        alive, p_ideal = weigh(spaces, weights)
    return alive, p_ideal


def best_experiment(alive_rows, weights):
    """`alive_rows` is float32, and gathered already. Near-ties are settled in float64."""
    shares = weights / weights.sum()
    gaps = np.abs(shares.astype(np.float32) @ alive_rows - np.float32(0.5))
    near = np.flatnonzero(gaps <= gaps.min() + 1e-5)
    exact = np.abs(shares @ alive_rows[:, near] - 0.5)
    return near[np.flatnonzero(exact <= exact.min() + 1e-13)[0]]


def best_packed_experiment(octets, num_scenes, weights):
    """The same, from packed rows. It unpacks tiles of them, which stay in cache."""
    shares = weights / weights.sum()
    rough, width = shares.astype(np.float32), max(64, 16384 // len(octets))
    masses = [
        rough @ np.unpackbits(octets[:, k : k + width], axis=1, bitorder="little").astype("f4")
        for k in range(0, octets.shape[1], width)
    ]
    gaps = np.abs(np.concatenate(masses)[:num_scenes] - np.float32(0.5))
    near = np.flatnonzero(gaps <= gaps.min() + 1e-5)
    exact = np.abs(shares @ (octets[:, near >> 3] >> (near & 7).astype(np.uint8) & 1) - 0.5)
    return near[np.flatnonzero(exact <= exact.min() + 1e-13)[0]]


def greedy_game(table, num_scenes, weights, alive, hidden):
    """The scenes that one greedy game tries."""
    octets = table[alive].view(np.uint8)
    tried = []
    while len(alive) > 1:
        scene = best_packed_experiment(octets, num_scenes, weights[alive])
        labels = octets[:, scene >> 3] >> (scene & 7) & 1
        agrees = labels == labels[alive == hidden]
        octets, alive = octets[agrees], alive[agrees]
        tried.append(scene)
    return tried


def packed_planes(scenes):
    """For each value, and for presence, three bit sets of scenes: one for each slot."""
    slots = scenes[:, :3].T
    flags = {"present": slots < len(plain.PIECES)}
    for attribute, values in plain.ATTRIBUTES.items():
        for value in values:
            having = [k for k, piece in enumerate(plain.PIECES) if piece[attribute] == value]
            flags[value] = np.isin(slots, having)
    return {name: bit_set_of(each) for name, each in flags.items()}


def truth_table(forms, planes):
    """On packed bits. Rules about the same pieces share all the work on those pieces."""
    present = planes["present"]
    table = np.empty((len(forms), present.shape[1]), np.uint64)

    @functools.cache
    def passing(body):
        tests = [planes[test[2]] for test in ((body,) if body[0] == "=" else body[1:])]
        return functools.reduce(operator.and_ if body[0] == "and" else operator.or_, tests)

    @functools.cache
    def at_least(body, count):
        a, b, c = passing(body)
        return a | b | c if count == 1 else a & (b | c) | b & c if count == 2 else a & b & c

    for row, form in zip(table, forms, strict=True):
        match form:
            case "exists", _, body:
                row[:] = at_least(body, 1)
            case "forall", _, body:
                a, b, c = passing(body) ^ present
                np.bitwise_xor(present[0], a | b | c, out=row)
            case "and", first, second, *rest:
                np.bitwise_and(at_least(first[2], 1), at_least(second[2], 1), out=row)
                for part in rest:
                    row &= at_least(part[2], 1)
            case ">=", (_, _, body), count:
                row[:] = at_least(body, int(count))
            case "=", (_, _, body), count:
                np.bitwise_xor(at_least(body, int(count)), at_least(body, int(count) + 1), out=row)
    return table
