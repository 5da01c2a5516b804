"""Encoded examples on disk, so that the data may be far larger than memory."""

import array
import os
import tempfile
import weakref

import numpy as np

from zbench.players.mlx.encoding import Example

_TOKEN = np.dtype([("token", np.int32), ("weight", np.float32)])


class ExampleFile:
    """A list of supervised examples, of which memory holds only where each starts."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the list
        weakref.finalize(self, self._file.close)
        self._starts = array.array("q", [0])

    def append(self, example: Example) -> None:
        """Store an example. Its targets are the tokens with a weight."""
        rows = np.zeros(len(example.tokens), _TOKEN)
        rows["token"] = example.tokens
        rows["weight"][example.targets] = example.weights
        self._starts.append(self._starts[-1] + self._file.write(rows.tobytes()))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> Example:
        self._file.flush()
        start, stop = self._starts[number], self._starts[number + 1]
        rows = np.frombuffer(os.pread(self._file.fileno(), stop - start, start), _TOKEN)
        targets = np.flatnonzero(rows["weight"])
        return Example(rows["token"].tolist(), targets.tolist(), rows["weight"][targets].tolist())
