"""Names that differ only in letter case, spacing or Unicode spelling are one name."""

import logging
import re
import unicodedata

from zbench.files.errors import Place
from zendo_core.errors import quoted

log = logging.getLogger("zbench")

_WHOLE_NUMBER = re.compile(r"(\d+)\.0+")


class Spellings:
    """The names of one kind, such as "arm", that have been met.

    As two classes or two games, two spellings would narrow an interval. As two arms, each would
    lack games.
    """

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._firsts: dict[str, str] = {}
        self._has_warned = False

    def first(self, name: str, place: Place) -> str:
        """The spelling in which a name first came, such as "Red" for "red", or 7 for 7.0."""
        first = self._firsts.setdefault(folded(name), name)
        if first != name and not self._has_warned:
            self._has_warned = True
            log.warning(f"{place}: the {self._kind} {quoted(name)} is taken to be {quoted(first)}")
        return first


def folded(name: str) -> str:
    """One spelling of a name. A stray byte of Windows-1252 turns a file's "café" into "cafÃ©"."""
    if not name.isascii():
        from ftfy import fix_encoding  # takes 0.2 s to load

        name = fix_encoding(name)
    name = " ".join(unicodedata.normalize("NFC", name).casefold().split())
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else name
