"""Numbers as people write them: with marks between thousands, a decimal comma, or a unit."""

import contextlib
import math
import re
from collections.abc import Sequence

import numpy as np

from zendo_core.errors import ZendoError, quoted
from zendo_core.kernels.layout import Floats

_MARKS = re.compile(r"^[$€£¥]\s*|\s*[%€]$|(?<=\d)[\s'\u2019](?=\d{3}\b)")
"""Currency and percent signs, and spaces or apostrophes between thousands."""
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.ASCII)
_POINTED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?", re.ASCII)
_PLAIN_CHARACTERS = re.compile(r"[0-9.+-]*")
_UNIT = re.compile(r"(.*\d)\s*((?:°|[^\W\d_])(?:[^\W\d_]|[°/²³]){0,11}\.?)")


class CellError(ZendoError):
    """A cell that cannot be read. Whoever knows its line adds that."""

    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(f"{quoted(cell)} {cause}")
        self.cell = cell


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with no unit but a currency or percent sign."""
    text = _bare(cell)
    return bool(
        _NUMBER.fullmatch(text.replace(",", "."))
        or _THOUSANDS.fullmatch(text)
        or _POINTED_THOUSANDS.fullmatch(text)
    )


def are_numbers(cells: Sequence[str]) -> bool:
    """Whether all cells are numbers, of at most one currency."""
    if _plain_numbers(cells) is not None:
        return True
    if not all(map(is_number, cells)):
        return False
    return sum(any(mark in cell for cell in cells) for mark in "$€£¥") < 2


def split_unit(cell: str) -> tuple[str, str]:
    """A cell without its unit, and the unit in the singular. That is empty if there is none."""
    found = _UNIT.fullmatch(cell)
    if not found or not is_number(found[1]):
        return cell, ""
    unit = found[2].rstrip(".")
    return found[1], unit.removesuffix("s") if len(unit) > 2 and "/" not in unit else unit


def units_of(cells: Sequence[str]) -> list[str]:
    """The units that occur, if every cell but a zero is a number with a unit."""
    units = {}
    for cell in cells:
        unit = split_unit(cell)[1]
        if not unit and cell != "0":
            return []
        units[unit] = True
    return [unit for unit in units if unit]


def read_numbers(cells: Sequence[str], delimiter: str) -> Floats:
    """Commas group thousands if they all can, and are decimal points if not."""
    if (numbers := _plain_numbers(cells)) is not None:
        return numbers
    has_unit = len(units_of(cells)) == 1
    bare = [_bare(split_unit(cell)[0] if has_unit else cell) for cell in cells]
    with_comma = [text for text in bare if "," in text]
    commas_group = bool(with_comma) and all(map(_THOUSANDS.fullmatch, with_comma))
    if commas_group and delimiter != "," and not any("." in text for text in bare):
        cause = "could have a decimal comma or a thousands mark; use a point, or no mark"
        raise CellError(cells[bare.index(with_comma[0])], cause)
    points_group = not commas_group and (with_comma or any(text.count(".") > 1 for text in bare))
    if points_group:
        bare = [
            text.replace(".", "") if _POINTED_THOUSANDS.fullmatch(text) else text for text in bare
        ]
    bare = [text.replace(",", "" if commas_group else ".") for text in bare]
    for cell, text in zip(cells, bare, strict=True):
        if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
            raise CellError(cell, "is no number")
    return np.array(bare, float)


def check_points(cells: Sequence[str], delimiter: str) -> str | None:
    """Refuse numbers whose points could all be marks between thousands, where that is plausible.

    It is in a file with semicolons, which is how a decimal comma is saved, and where 12.500 stands
    beside a number with no point. If that is only 12.575, the first such cell is returned.
    """
    pointed = []
    for cell in cells:
        text = _bare(split_unit(cell)[0])
        if "." in text and _POINTED_THOUSANDS.fullmatch(text) and text.count(".") == 1:
            pointed.append((cell, text))
        if "," in text or not (text.lstrip("+-").isdigit() or (pointed and pointed[-1][0] == cell)):
            return None
    is_uneven = 0 < len(pointed) < len(cells)
    is_padded = is_uneven and any(text.endswith("0") for _, text in pointed)
    if pointed and (delimiter == ";" or is_padded):
        raise CellError(
            pointed[0][0],
            "could have a decimal point or a thousands mark; remove the marks, or, if they are "
            'decimal points, give the column kind = "number" in the TOML file',
        )
    return pointed[0][0] if is_uneven else None


def has_some_percentages(cells: Sequence[str]) -> bool:
    """Whether percentages stand beside other numbers, which may be shares or percentages."""
    with_sign = "".join(cells).count("%")
    return 0 < with_sign < len(cells) - cells.count("0")


def typed_number(text: str, values: Sequence[str], unit: str = "") -> float | None:
    """The number that someone typed for a column with these values; None if it is no number.

    Raises a `ZendoError` if its unit is not the column's, or if it can be read in two ways.
    """
    bare, typed_unit = split_unit(text)
    if not is_number(bare):
        return None
    unit = split_unit(f"1 {unit}")[1] or split_unit(values[-1])[1]
    case_matters = re.fullmatch("[mM].|.[bB]", unit)  # as in mW and MW, or Gb and GB
    is_same = typed_unit == unit or (not case_matters and typed_unit.casefold() == unit.casefold())
    if typed_unit and not is_same:
        raise ZendoError(f"type the number in {unit}" if unit else "type the number with no unit")
    typed_sign, sign = (set(each) & set("$€£¥%") for each in (text, values[-1]))
    if typed_sign and sign and typed_sign != sign:
        raise ZendoError(f"type the number in {min(sign)}")
    has_decimal_comma = any(re.search(r",(\d{1,2}|\d{4,})(\D|$)", value) for value in values)
    return float(read_numbers([bare, "0,5"] if has_decimal_comma else [bare], ";")[0])


def _plain_numbers(cells: Sequence[str]) -> Floats | None:
    """The quick way, for cells of only digits, points and signs."""
    if _PLAIN_CHARACTERS.fullmatch("".join(cells)):
        with contextlib.suppress(ValueError):
            numbers = np.fromiter(map(float, cells), float, len(cells))
            return numbers if np.isfinite(numbers).all() else None
    return None


def _bare(cell: str) -> str:
    return _MARKS.sub("", cell).replace("\u2212", "-")
