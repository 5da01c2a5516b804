"""Read a reply's `usage`, which each server fills in a way of its own. None means unknown."""

from collections.abc import Mapping
from typing import Any

Usage = Mapping[str, Any]


def output_tokens(usage: Usage) -> tuple[float | None, float | None]:
    """All that the model wrote, and the part of it that is reasoning."""
    completion = amount(usage.get("completion_tokens"))
    reasoning = amount(_details(usage).get("reasoning_tokens"))
    prompt = amount(usage.get("prompt_tokens"))
    total = amount(usage.get("total_tokens"))
    # The completion should include the reasoning, but some servers count that only elsewhere.
    if prompt and total and total - prompt > (completion or 0):
        hidden = None if completion is None else total - prompt - completion
        return total - prompt, reasoning or hidden
    if completion is not None and reasoning and reasoning > completion:
        return completion + reasoning, reasoning
    return completion, reasoning


def cost(usage: Usage) -> float | None:
    """With the user's own key for a host, a router reports its fee and the host's price apart."""
    fee = amount(usage.get("cost"))
    details = usage.get("cost_details")
    price = amount(details.get("upstream_inference_cost")) if isinstance(details, dict) else None
    if usage.get("is_byok") or (price and not fee):
        return None if price is None else price + (fee or 0)
    return fee


def beside_a_thought(usage: dict[str, Any]) -> dict[str, Any]:
    """The usage of a reply with a thought. A count of 0 for that was never taken, and goes."""
    details = _details(usage)
    if details.get("reasoning_tokens") != 0:
        return usage
    rest = {name: value for name, value in details.items() if name != "reasoning_tokens"}
    return rest if details is usage else usage | {"completion_tokens_details": rest}


def amount(value: Any) -> float | None:
    """A server may send anything in the place of a number."""
    return value if type(value) in (int, float) and 0 <= value < 1e15 else None


def _details(usage: Usage) -> Usage:
    details = usage.get("completion_tokens_details")
    return details if isinstance(details, dict) else usage
