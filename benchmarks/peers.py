"""The same jobs in NumPy, each the fastest of the forms that we tried."""

import numpy as np

from support import plain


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
        # Few classes survive, so only the words that hold one are unpacked.
        words = np.flatnonzero(spaces)
        bits = np.flatnonzero(
            np.unpackbits(spaces.ravel()[words].view(np.uint8), bitorder="little").view(bool)
        )
        history, word = np.divmod(words[bits >> 6], spaces.shape[1])
        own = weights[word * 64 + (bits & 63)]
        alive[part] = np.bincount(history)
        firsts = np.cumsum(alive[part]) - alive[part]
        p_ideal[part] = np.maximum.reduceat(own, firsts) / np.add.reduceat(own, firsts)
    return alive, p_ideal


def best_experiment(alive_rows, weights):
    """`alive_rows` is float32, and gathered already. Near-ties are settled in float64."""
    shares = weights / weights.sum()
    gaps = np.abs(shares.astype(np.float32) @ alive_rows - np.float32(0.5))
    near = np.flatnonzero(gaps <= gaps.min() + 1e-5)
    exact = np.abs(shares @ alive_rows[:, near] - 0.5)
    return near[np.flatnonzero(exact <= exact.min() + 1e-13)[0]]


def boolean_planes(scenes):
    """For each value, and for presence, a Boolean array of (slot, scene)."""
    slots = scenes[:, :3].T
    planes = {"present": np.ascontiguousarray(slots < 72)}
    for attribute, values in plain.ATTRIBUTES.items():
        for value in values:
            passes = np.array([piece[attribute] == value for piece in plain.PIECES] + [False] * 184)
            planes[value] = np.ascontiguousarray(passes[slots])
    return planes


def truth_table(forms, planes):
    """Rules that count the same pieces share that count."""
    table = np.empty((len(forms), planes["present"].shape[1]), bool)
    sizes = planes["present"].sum(axis=0, dtype=np.uint8)
    counts = {}

    def count(body):
        if body not in counts:
            tests = [planes[test[2]] for test in ((body,) if body[0] == "=" else body[1:])]
            passes = tests[0]
            for test in tests[1:]:
                passes = passes & test if body[0] == "and" else passes | test
            a, b, c = passes.view(np.uint8)
            counts[body] = a + b + c
        return counts[body]

    for row, form in zip(table, forms, strict=True):
        match form:
            case "exists", _, body:
                np.greater(count(body), 0, out=row)
            case "forall", _, body:
                np.equal(count(body), sizes, out=row)
            case "and", *parts:
                np.greater(count(parts[0][2]), 0, out=row)
                for part in parts[1:]:
                    row &= count(part[2]) > 0
            case op, (_, _, body), number:
                (np.equal if op == "=" else np.greater_equal)(count(body), int(number), out=row)
    return table


def count_wide_classes(table, everything):
    """zbench's own method: hash each `and` linearly, derive the `or`s, confirm every match."""
    size = len(table)
    keys = np.random.default_rng(0).integers(0, 2**63, table.shape[1], np.uint64) * np.uint64(
        2
    ) + np.uint64(1)
    hashes, scratch = np.zeros((size, size), np.uint64), np.empty((48, table.shape[1]), np.uint64)
    for tile in range(0, size, len(scratch)):
        rows = table[tile : tile + len(scratch)]
        for j in range(tile, size):
            hashes[tile : tile + len(rows), j] = np.einsum(
                "ij,j->i", np.bitwise_and(rows, table[j], out=scratch[: len(rows)]), keys
            )
    own = hashes.diagonal().copy()
    hashes = np.where(np.tri(size, k=-1, dtype=bool), own[:, None] + own - hashes.T, hashes).ravel()

    def labels(candidates):
        i, j = np.divmod(candidates, size)
        return table[i] & table[j] if i[0] <= j[0] else table[i] | table[j]

    pending, classes = np.argsort(hashes), 0
    while len(pending):
        is_first = np.r_[True, hashes[pending[1:]] != hashes[pending[:-1]]]
        classes += int(is_first.sum())
        twins = pending[is_first][np.cumsum(is_first) - 1][~is_first]
        pending = pending[~is_first]
        differs = np.zeros(len(pending), bool)
        kinds = 2 * (pending // size > pending % size) + (twins // size > twins % size)
        for kind in range(4):
            alike = np.flatnonzero(kinds == kind)
            for start in range(0, len(alike), 12):
                batch = alike[start : start + 12]
                differs[batch] = (labels(pending[batch]) != labels(twins[batch])).any(axis=1)
        pending = pending[differs]
    constants = [np.uint64(0), np.einsum("j,j", everything, keys)]
    return classes - sum(constant in hashes for constant in constants)
