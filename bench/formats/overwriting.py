"""A command replaces a file only if that carries the mark of what the command writes."""

import os
import re
from collections.abc import Iterable, Sequence

from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.lines import MAX_LINE_BYTES
from zbench.files.streams import open_bytes

_START_BYTES = 1 << 20
_FIXED_COLUMNS = 10
"""A sheet's first ten columns do not depend on its arms."""
_OPTIONAL_COLUMN = (
    r'(win_rate|low|high)_[^,\n]*|"(win_rate|low|high)_([^"]|"")*"'
    r"|agreement(_low|_high)?|(hypotheses|occam|choice)_\w+"
)
"""Those that a sheet has only for some tiers or arms."""

_REPORT_MARKS = (
    r'\{\s*"format": ?"zbench-(diagnosis|score|comparison|power)"',
    r'\{"tier":.*,"family":.*,"mass":.*,"rule":.*\}\n',
    r'\{"world":.*,"nodes":.*,"exact":.*,"classes":.*\}\n',
    r"<!-- zbench report -->",
    r"% Needs \\usepackage\{booktabs\}\. With \\usepackage\{graphicx\}, a wide table shrinks",
    r"\s*<!doctype html>\s(.*\n){5}<title>zbench report</title>",
    # A plot is known by its width, and by the date that it leaves out.
    r'<\?xml(.*\n){3}<svg .* width="345\.6pt"(.*\n){4}\s*<dc:type .*\n\s*<dc:format>',
    r"%PDF(?s:.*?)/MediaBox \[ 0 0 345\.6 (?s:.*)/Producer \(Matplotlib pdf backend [^)]*\) >>",
)
_MARKS = {
    "zbench-report": "|".join(_REPORT_MARKS),
    "zbench-manifest": r'\{\s*"format": ?"zbench-manifest"',
    "zbench-trace": r'\{.*"format": ?"zbench-trace"',
}
"""How each kind of file begins."""


def check_outputs(
    outputs: Iterable[AnyPath],
    inputs: Iterable[AnyPath] = (),
    *,
    own_format: str = "zbench-report",
    own_columns: Sequence[str] = (),
) -> None:
    """Refuse to write over an input, another output, or any file without the writer's own mark.

    `own_format` is the kind of file that it writes. A CSV's mark is its header, `own_columns`.
    """
    mark = _MARKS[own_format] + (f"|{_header(own_columns)}" if own_columns else "")
    taken = set(map(os.path.realpath, inputs))
    for path in outputs:
        if os.path.realpath(path) in taken:
            raise FileError(Place(path), "this command already reads or writes that file")
        taken.add(os.path.realpath(path))
        start = _start(path) if os.path.isfile(path) else ""
        if start.strip() and not re.match(mark, start):
            raise FileError(
                Place(path),
                "that file is not known to be an earlier output of this kind, and would be lost; "
                "choose another name, or remove it",
            )


def _header(columns: Sequence[str]) -> str:
    """Other runs give other columns. A user's own never fits."""
    fixed = re.escape(",".join(columns[:_FIXED_COLUMNS]))
    own = "|".join(map(re.escape, columns))
    others = f"{own}|{_OPTIONAL_COLUMN}"
    return f"{fixed}(,(?>({others})(?=[,\n])))*\n"


def _start(path: AnyPath) -> str:
    with open_bytes(path) as file:
        start = file.read(_START_BYTES) + file.readline(MAX_LINE_BYTES)
    return start.decode(errors="replace").replace("\r\n", "\n")
