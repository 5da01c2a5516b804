"""Games as the compact JSON that the page's script draws."""

import itertools
from collections.abc import Hashable
from typing import Any

import msgspec

from zbench.analysis.diagnosis.causes import CAUSES
from zbench.analysis.diagnosis.walkthrough import Moment, Walk
from zbench.formats.played.games import PlayedGame
from zbench.reports.layouts.accounts import account_of, english, remarks_on
from zbench.reports.page.content import ArmReport
from zendo_core import Scene
from zendo_core.definitions import World
from zendo_core.errors import printable

_PRIOR = "prior"
"""It stands in place of a cause, for a game that was won beyond its evidence."""


class _Pool:
    """Values that recur. Each is written once, and named by its place in `values`."""

    def __init__(self) -> None:
        self.values: list[object] = []
        self._places: dict[Hashable, int] = {}

    def place(self, key: Hashable, value: object) -> int:
        if key not in self._places:
            self._places[key] = len(self.values)
            self.values.append(value)
        return self._places[key]


class GameEncoder:
    """Encodes games one by one, and gathers the index that lists them in the same order."""

    def __init__(self) -> None:
        self._arms = _Pool()
        self._items = _Pool()
        self._phrases = _Pool()
        self._pieces = _Pool()
        self._rows: list[list[Any]] = []

    def add(self, report: ArmReport, key: str, walk: Walk) -> dict[str, Any]:
        """Put a game into the index, and return all that is needed only to open it."""
        game = walk.game
        self._rows.append(
            [
                self._arms.place(report.name, report.name),
                self._item(game),
                _repeat(game, key),
                game.outcome or "unfinished",
                sum(turn.action == "experiment" for turn in game.turns),
                walk.facts.cause or (_PRIOR if walk.beats_reader else None),
                game.item.tier in report.score.averaged_tiers,
            ]
        )
        seeds = [
            {"scene": self._scene(scene, game.item.world), "label": label, "number": number}
            for number, (scene, label) in enumerate(game.item.seeds, 1)
        ]
        turns = [self._turn(moment, game) for moment in walk.moments]
        account = account_of(walk)._asdict()
        return {"hints": game.hints, "account": account, "seeds": seeds, "turns": turns}

    def index(self) -> dict[str, Any]:
        """What the list needs of every game added so far, and the values that games share."""
        return {
            "arms": self._arms.values,
            "items": self._items.values,
            "games": self._rows,
            "phrases": self._phrases.values,
            "pieces": self._pieces.values,
            "causes": (*CAUSES, _PRIOR),
        }

    def _item(self, game: PlayedGame) -> int:
        """Two arms played the same game only if all of it agrees: transcripts may share an id."""
        item = game.item
        fields = {
            "id": printable(item.task_id),
            "tier": item.tier,
            "family": printable(str(game.hidden.family)),
            "rule": game.hidden.text,
            "english": self._phrase(game.hidden.text, item.world),
        }
        return self._items.place((item.world, item.task_id, game.hidden.text, item.seeds), fields)

    def _turn(self, moment: Moment, game: PlayedGame) -> dict[str, Any]:
        turn, belief, world = moment.turn, moment.belief, game.item.world
        leader = belief.rule and [self._phrase(belief.rule, world), round(belief.chance, 3)]
        bits = moment.bits, moment.expected_bits
        fields = {
            "action": turn.action,
            "given": turn.given,
            "alive": belief.alive,
            "leader": leader,
            "scene": turn.scene and self._scene(turn.scene, world),
            "label": turn.label,
            "number": moment.scene_number,
            "bits": turn.action == "experiment" and [round(each, 2) for each in bits],
            "rule": turn.rule,
            "english": turn.action == "submit" and english(str(turn.rule), world),
            "correct": turn.correct,
            "contradicts": moment.contradicts,
            "remarks": remarks_on(moment, game),
            "error": turn.error,
            "thought": moment.thought,
            "reply": moment.reply,
        }
        return {name: value for name, value in fields.items() if value}

    def _scene(self, scene: Scene, world: World) -> list[int]:
        vocabulary, numbers = world.vocabulary, []
        for place, piece in itertools.zip_longest(world.places, scene):
            values = vocabulary.objects[piece]
            fields = {vocabulary.bare: values} if vocabulary.bare else values
            named = {"@": place, **fields} if place else fields
            numbers.append(self._pieces.place((vocabulary, place, piece), named))
        return numbers

    def _phrase(self, rule: str, world: World) -> int:
        phrase = english(rule, world)
        return self._phrases.place(phrase, phrase)


def _repeat(game: PlayedGame, key: str) -> str:
    """What tells a game from others of its arm and task, whether or not this report has them."""
    if key != game.item.task_id:
        return printable(key.removeprefix(f"{game.item.task_id}@"))
    return str(game.header.settings.seed if game.header else 0)


def embeddable(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")
