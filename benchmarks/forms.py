"""Whether a rule's form occurred in training, whatever its wording there."""

import itertools
import json
import re

import zbench
from zendo_core import catalog

_WORD = re.compile(r"\w+")


class TrainedForms:
    """The hidden rules of some files of traces, all of one game."""

    def __init__(self, paths, game):
        self._game = zbench.load_game(game)
        self._rules = set()
        for path in paths:
            with path.open() as lines:
                for origin in (json.loads(line)["zbench"] for line in lines):
                    self._rules.add((self._game.world_of(origin["tier"]), origin["rule"]))

    def holds(self, item):
        """Whether some renaming of the item's rule is equivalent to one of them, in its world."""
        world = self._game.world_of(item.world.name)
        found = map(catalog(world).find, renamings(item.rule, world.vocabulary.attributes))
        return any(each and (world, each.text) in self._rules for each in found)


def renamings(rule, attributes):
    """The rule with any attributes and values in the place of its own, one for one.

    No other attribute becomes one of two values, where a negated test is a plain one.
    """
    words = _WORD.findall(rule)
    used = [name for name in attributes if name in words]
    for targets in itertools.permutations(attributes, len(used)):
        options = []
        for old, new in zip(used, targets, strict=True):
            values = [value for value in attributes[old] if value in words]
            is_allowed = new == old or len(attributes[new]) > 2
            orders = itertools.permutations(attributes[new], len(values)) if is_allowed else ()
            options.append([[(old, new), *zip(values, each, strict=True)] for each in orders])
        for choice in itertools.product(*options):
            names = dict(itertools.chain(*choice))
            yield _WORD.sub(lambda word, names=names: names.get(word[0], word[0]), rule)
