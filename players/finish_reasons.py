"""What a finish reason says about a reply. Only a reason known to mean "whole" lets it be read."""

import functools
import re
from typing import Literal

Ending = Literal["whole", "cut_off", "abandoned", "unknown"]

NO_REASON = "none"
"""The finish of a reply that came without a reason. It may have been cut off."""

_ENUM_PREFIX = re.compile(r"^finish_?reason[._]")
_WHOLE = re.compile(
    r"stop|stop_sequence|end_turn|end_of_turn|eos|eos_token|completed?|done|end|finished"
    r"|tool_calls?|tool_use|function_call"
)
_CUT_OFF = re.compile(
    r"(model_|max_)?length|max_(output_|new_)?tokens|model_context_window_exceeded|repetition"
    r"|content_filter.*|recitation|safety|refusal|blocklist|prohibited_content|spii|sensitive"
    rf"|guardrail_intervened|{NO_REASON}"
)
_ABANDONED = re.compile(
    r".*error.*|abort(ed)?|cancell?ed|failed|time_?out|overloaded|insufficient_system_resource"
)


@functools.lru_cache(256)
def ending_of(finish: str) -> Ending:
    """Whether the model ended the reply, a limit cut it off, or the server gave up on it."""
    reason = _ENUM_PREFIX.sub("", finish[:200].strip().lower())
    if _WHOLE.fullmatch(reason):
        return "whole"
    if _CUT_OFF.fullmatch(reason):
        return "cut_off"
    return "abandoned" if _ABANDONED.fullmatch(reason) else "unknown"
