"""Questions and statements in English, made from the name of a column.

A name is a noun ("bill_length_mm"), ends in a preposition ("played by"), starts with a verb ("has
wings"), or is none of these. Each has its own phrasing, and the last gets one that suits any name.
"""

import re
from collections.abc import Mapping, Sequence

_PREPOSITION = "(?:about|after|as|at|before|by|during|for|from|in|into|of|on|to|when|while|with)"
_UNIT = re.compile(r"(.+?) (?:(?:in )?([mck]m|[mk]?g|ms|ml|[kmg]b|hz|lbs?|ft)|\((\S{1,6})\))", re.I)
_NO_NOUN = re.compile(
    r"(how|what|when|where|which|who|why|is|are|was|has|have|can|does|do|it)\b"
    rf"|\w+[^isu\W]s |\w+[^e\W]ed {_PREPOSITION} |.*(\?| {_PREPOSITION})$",
    re.I,
)
_PLURAL = re.compile(r"[A-Za-z][a-z][^isu\W]s(?<!pecies)(?<!series)$")
_AUXILIARIES = {
    "has": ("Does it have", "does not have"),
    "is": ("Is it", "is not"),
    "was": ("Was it", "was not"),
    "can": ("Can it", "cannot"),
}
"""How a yes/no column that starts with one of these is asked, and denied."""
_PARTICIPLE = re.compile(rf"([a-z]{{2,}}[^e\W]ed|made|heard|found|built|seen) {_PREPOSITION} ")
_SENTENCE_OPENER = re.compile(r"(A|An|All|It|Its|No|Only|[Tt]he|There|They)\b(?= )")


def plain_words(name: str) -> str:
    """A column's name as it is said: "leaf.halo", "leaf_halo" and "leafHalo" are "leaf halo"."""
    spaced = re.sub(r"_+|(?<=[^\W\d]{2})\.(?=[^\W\d])", " ", name)
    spaced = re.sub(r"(?<=[a-z]{2})[A-Z](?=[a-z]{2})", lambda hump: f" {hump[0].lower()}", spaced)
    return " ".join(spaced.split()).rstrip(":") or name


class Wording:
    """The phrases of a column of some `kind`: "flag", "category", "number" or "list".

    Those that are `given` go before those that are made: a "question", a "fact" with {value} in it,
    and a flag's "yes" and "no". A number whose cells are `bare` may have its unit in its name.
    """

    def __init__(self, name: str, kind: str, given: Mapping[str, str], bare: bool = False) -> None:
        name = plain_words(name)
        self.unit = ""
        """With a space before it."""
        if bare and "fact" not in given and (found := _UNIT.fullmatch(name)):
            name = found[1]
            self.unit = f" {found[2] or found[3]}"
        if name[1:].islower() and not _NO_NOUN.match(name):
            name = name.lower()
        self.subject = name.rstrip("?")
        """What the column is about."""
        self.yes = given.get("yes", self.subject)
        self.denial = given.get("no")
        """That a flag is false, if there is a natural way to say so."""
        question, fact = _question_and_fact(name, kind, self.unit)
        if kind == "flag" and ("yes" in given or not name.endswith("?")):
            question = yes_or_no(self.yes)
        verb, _, rest = name.partition(" ")
        if verb.lower() in _AUXILIARIES and rest and "yes" not in given and name[-1] != "?":
            asking, denying = _AUXILIARIES[verb.lower()]
            question = f"{asking} {rest}?" if kind == "flag" else question
            self.denial = self.denial or f"{denying} {rest}"
        self.question = given.get("question", question)
        self._fact = given.get("fact", fact)
        self._is_fact_given = "fact" in given

    def statement(self, value: str) -> str:
        """That the column has this value, or that its list holds this item."""
        return self._fact.replace("{value}", value)

    def label(self, value: str) -> str:
        """The value as an option, under the column's own question."""
        return self.statement(value) if self._is_fact_given else value


def _question_and_fact(name: str, kind: str, unit: str) -> tuple[str, str]:
    """The question whose options are a column's values, and the statement of one {value}."""
    plain_fact = f"{name.rstrip('?')}: {{value}}"
    if name.endswith("?"):
        return capital(name), plain_fact
    if re.search(rf" {_PREPOSITION}$", name, re.I):
        return f"{capital(name)} what?", f"{name} {{value}}"
    if _NO_NOUN.match(name):
        return f"{capital(name)}: which of these?", plain_fact
    is_plural = _PLURAL.search(re.split(rf" {_PREPOSITION} ", name)[0])
    if kind == "list":
        return f"Which {name}?", f"the {name} {'include' if is_plural else 'includes'} {{value}}"
    if kind == "number" and is_plural:
        return f"How many {name}?", plain_fact if unit else f"{{value}} {name}"
    question = f"What is the {name}?" if kind == "number" else f"Which {name}?"
    return question, plain_fact if is_plural else f"the {name} is {{value}}"


def yes_or_no(statement: str) -> str:
    """The question whether a statement is true."""
    statement = statement.rstrip(".") or statement
    if _SENTENCE_OPENER.match(statement):
        return f"Is it true that {statement[0].lower()}{statement[1:]}?"
    if _PARTICIPLE.match(statement):
        return f"Is it {statement}?"
    return f"{capital(statement)}, yes or no?"


def capital(text: str) -> str:
    """The text as a sentence starts, unless its first word has capitals of its own, as pH has."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text


def first_of(names: Sequence[str], most: int) -> list[str]:
    """The first few names, and then how many more there are."""
    more = len(names) - most
    return [*names[:most], f"{more:,} more"] if more > 1 else list(names)
