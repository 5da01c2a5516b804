"""Find the action in a reply."""

from zbench.players.answers import last_object
from zendo_core.game.moves import Action, Malformed, action_from_json

CUT_OFF = ("length", "max_tokens", "content_filter")
"""The finish reasons of a reply that did not end by itself."""


def find_action(reply: str, finish: str = "stop") -> Action:
    """The last action outside any thought."""
    if finish.lower() in CUT_OFF:
        return Malformed("cut_off", "the reply was cut off before it ended")
    if (found := last_object(reply, "action")) is None:
        return Malformed("no_action", 'the reply holds no JSON object with an "action"')
    return action_from_json(found)
