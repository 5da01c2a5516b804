"""Games as the compact JSON that the page's script draws."""

from typing import Any

import msgspec

from zbench.analysis.walkthrough import Moment, walk_through
from zbench.formats.games import PlayedGame
from zendo_core import RuleClass


class GameEncoder:
    """Rules in English recur in thousands of turns, so games give their place in `phrases`."""

    def __init__(self) -> None:
        self.phrases: list[str] = []
        self._places: dict[str, int] = {}

    def summary(self, game: PlayedGame) -> list[Any]:
        """A row of the list of games."""
        experiments = sum(turn.action == "experiment" for turn in game.turns)
        return [
            game.item.task_id,
            game.item.tier,
            game.outcome or "unfinished",
            experiments,
            self._phrase(game.hidden),
        ]

    def details(self, game: PlayedGame) -> dict[str, Any]:
        return {
            "rule": game.hidden.text,
            "family": game.hidden.family,
            "hints": game.hints,
            "seeds": [
                {"scene": list(scene), "label": label, "number": k}
                for k, (scene, label) in enumerate(game.item.seeds, 1)
            ],
            "turns": list(map(self._turn, walk_through(game))),
        }

    def _turn(self, moment: Moment) -> dict[str, Any]:
        turn = moment.turn
        fields = {
            "action": turn.action,
            "alive": moment.alive,
            "leaders": [
                [self._phrase(each.rule_class), round(each.probability, 3)]
                for each in moment.leaders
            ],
            "scene": turn.scene and list(turn.scene),
            "label": turn.label,
            "number": moment.scene_number,
            "bits": turn.action == "experiment"
            and [round(b, 2) for b in (moment.bits, moment.expected_bits, moment.best_bits)],
            "rule": turn.rule,
            "english": moment.english,
            "correct": turn.correct,
            "contradicts": moment.contradicts,
            "error": turn.error,
            "reasoning": moment.reasoning,
        }
        return {name: value for name, value in fields.items() if value}

    def _phrase(self, rule_class: RuleClass) -> int:
        if rule_class.text not in self._places:
            self._places[rule_class.text] = len(self.phrases)
            self.phrases.append(rule_class.rule.english)
        return self._places[rule_class.text]


def embeddable(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")
