"""Questions and statements in English, made from the name of a column.

A name is a noun ("bill_length_mm"), ends in a preposition ("played by"), starts with a verb ("has
wings"), or is none of these. Each has its own phrasing, and the last gets one that suits any name.
"""

import re
from collections.abc import Mapping
from typing import Literal

_PREPOSITION = "(?:about|after|as|at|before|by|during|for|from|in|into|of|on|to|when|while|with)"
_UNIT = re.compile(r"(.+?) (?:(?:in )?([mck]m|[mk]?g|ms|ml|[kmg]b|hz|lbs?|ft)|\((\S{1,6})\))", re.I)
_NO_NOUN = re.compile(
    r"(how|what|when|where|which|who|why|is|are|was|has|have|can|does|do|it)\b|\w+[^isu\W]s ", re.I
)
_VERB_AND_OBJECT = re.compile(rf"(\w+(?:[^isu\W]s|ed) {_PREPOSITION}) (.+)", re.I)
_AUXILIARIES = {
    "has": ("Does it have", "does not have"),
    "is": ("Is it", "is not"),
    "was": ("Was it", "was not"),
    "can": ("Can it", "cannot"),
}
"""How a yes/no column that starts with one of these is asked, and denied."""
_PARTICIPLE = re.compile(rf"([a-z]{{2,}}[^e\W]ed|made|heard|found|built|seen) {_PREPOSITION} ")
_SENTENCE_OPENER = re.compile(r"(A|An|All|It|Its|No|Only|The|There|They)\b(?= )")

Form = Literal["noun", "plural", "preposition", "other"]


def plain_words(name: str) -> str:
    """A column's name as it is said: "leaf.halo", "leaf_halo" and "leafHalo" are "leaf halo"."""
    spaced = re.sub(r"_+|(?<=[^\W\d]{2})\.(?=[^\W\d])", " ", name)
    spaced = re.sub(r"(?<=[a-z]{2})[A-Z](?=[a-z]{2})", lambda hump: f" {hump[0].lower()}", spaced)
    return " ".join(spaced.split()).rstrip(":") or name


class Wording:
    """The phrases of one column. Those that are `given` go before those that are made.

    `given` may hold a "question", a "fact" with {value} in it, and a flag's "yes" and "no".
    """

    def __init__(self, name: str, given: Mapping[str, str], is_bare_number: bool = False) -> None:
        self._given = given
        self._name = plain_words(name)
        self.unit = ""
        """Of a number that has its unit in the column's name, with a space before it."""
        if is_bare_number and "fact" not in given and (found := _UNIT.fullmatch(self._name)):
            self._name = found[1]
            self.unit = f" {found[2] or found[3]}"
        self._form = _form_of(self._name)
        if self._form in ("noun", "plural") and self._name[1:].islower():
            self._name = self._name.lower()

    @property
    def subject(self) -> str:
        """What the column is about."""
        return self._name.rstrip("?")

    def question(self, is_number: bool) -> str:
        """The question whose options are the column's values."""
        name = self._name
        if "question" in self._given:
            return self._given["question"]
        if name.endswith("?"):
            return capital(name)
        if self._form == "preposition":
            return f"{capital(name)} what?"
        if phrase := _VERB_AND_OBJECT.fullmatch(name):
            return f"{capital(phrase[1])} which {phrase[2]}?"
        if self._form == "other":
            return f"{capital(name)}: which of these?"
        if not is_number:
            return f"Which {name}?"
        return f"How many {name}?" if self._form == "plural" else f"What is the {name}?"

    def statement(self, value: str, is_number: bool = False) -> str:
        """That the column has this value."""
        if "fact" in self._given:
            return self._given["fact"].replace("{value}", value)
        if self._form == "noun":
            return f"the {self._name} is {value}"
        if self._form == "plural" and is_number and not self.unit:
            return f"{value} {self._name}"
        if self._form == "preposition" or _VERB_AND_OBJECT.fullmatch(self._name):
            return f"{self._name} {value}"
        return f"{self.subject}: {value}"

    def label(self, value: str) -> str:
        """The value as an option, under the column's own question."""
        return self.statement(value) if "fact" in self._given else value

    def check(self, value: str, is_number: bool = False) -> str:
        """The yes/no question whether the column has this value."""
        if self._form == "noun" and "fact" not in self._given:
            return f"Is the {self._name} {value}?"
        return _yes_or_no(self.statement(value, is_number))

    def item(self, item: str, is_held: bool) -> str:
        """That a column of lists holds an item, or does not."""
        if not is_held:
            return f'"{item}" is not listed under {self.subject}'
        if "fact" in self._given or self._form in ("preposition", "other"):
            return self.statement(item)
        return f"the {self._name} include{'s' * (self._form == 'noun')} {item}"

    def item_check(self, item: str) -> str:
        """The yes/no question whether a column of lists holds an item."""
        if "fact" in self._given or self._form in ("preposition", "other"):
            return _yes_or_no(self.statement(item))
        return f"{'Does' if self._form == 'noun' else 'Do'} the {self._name} include {item}?"

    def flag(self, is_true: bool) -> str:
        """That a yes/no column is true, or false."""
        affirmed = self._given.get("yes", self.subject)
        return affirmed if is_true else self.denial or f'"{affirmed}" does not apply'

    @property
    def denial(self) -> str | None:
        """That a yes/no column is false, if there is a natural way to say so."""
        verb, _, rest = self._name.partition(" ")
        if "no" in self._given or "yes" in self._given:
            return self._given.get("no")
        if verb.lower() in _AUXILIARIES and rest and not rest.endswith("?"):
            return f"{_AUXILIARIES[verb.lower()][1]} {rest}"
        return None

    def flag_check(self) -> str:
        """The question whether a yes/no column is true."""
        if "question" in self._given:
            return self._given["question"]
        if "yes" in self._given:
            return _yes_or_no(self._given["yes"])
        if self.denial and "no" not in self._given:
            verb, _, rest = self._name.partition(" ")
            return f"{_AUXILIARIES[verb.lower()][0]} {rest}?"
        return capital(self._name) if self._name.endswith("?") else _yes_or_no(self._name)


def _form_of(name: str) -> Form:
    if re.search(rf" {_PREPOSITION}$", name, re.I):
        return "preposition"
    if name.endswith("?") or _NO_NOUN.match(name) or _VERB_AND_OBJECT.fullmatch(name):
        return "other"
    head = re.split(rf" {_PREPOSITION} ", name)[0]
    is_plural = re.search(r"[A-Za-z][a-z][^isu\W]s$", head) and not head.endswith(
        ("pecies", "series")
    )
    return "plural" if is_plural else "noun"


def _yes_or_no(statement: str) -> str:
    statement = statement.rstrip(".")
    if _SENTENCE_OPENER.match(statement):
        return f"Is it true that {statement[0].lower()}{statement[1:]}?"
    if _PARTICIPLE.match(statement):
        return f"Is it {statement}?"
    return f"{capital(statement)}, yes or no?"


def capital(text: str) -> str:
    """The text as a sentence starts, unless its first word has capitals of its own, as pH has."""
    return text[0].upper() + text[1:] if text.split()[0].islower() else text
