"""What scripted players say that they believe, in a run that asks for hypotheses."""

import dataclasses
from typing import NamedTuple

from zbench.players.protocol import Reply
from zendo_core.game.moves import compact_json


class StatedRule(NamedTuple):
    """The rule that a player would submit now, and its chance that this is right."""

    rule: str
    confidence: float

    def added_to(self, reply: Reply) -> Reply:
        """A strategy's reply, stating this. A submission names its own rule."""
        hypothesis = self.rule if reply.text.startswith('{"action":"experiment"') else None
        text = stating(reply.text, hypothesis, round(self.confidence, 3))
        return dataclasses.replace(reply, text=text)


def stating(action: str, hypothesis: str | None, confidence: float | None) -> str:
    """An action's JSON, with those of the two fields that are given."""
    fields = {"hypothesis": hypothesis, "confidence": confidence}
    given = {name: value for name, value in fields.items() if value is not None}
    return f"{action[:-1]},{compact_json(given)[1:]}" if given else action
