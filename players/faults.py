"""Whose fault a failed or odd call is. `zbench run` and Inspect both go by `judged`.

The model's fault becomes a reply, which is played and costs what any bad reply costs. The server's
becomes a failure, which costs nothing and leaves the game unfinished. A reply is judged by its
finish reason and its counts of tokens. Only an outside error, which has neither, goes by its words.
"""

import dataclasses
import re

from zbench.players.finish_reasons import NO_REASON, ending_of
from zbench.players.protocol import Failure, Reply
from zendo_core.errors import quoted

IF_NO_REASONS = f"--whole-reason {NO_REASON} is for a server that never gives one"

_UNREADABLE = "(unreadable answer)"
_REPEATED = "(endless repetition)"
_OUTGROWN = "(no room left in the context)"
"""Each stands in a run file for a reply that the server kept to itself."""

_SEARCHED = 1000
"""Some errors go on to repeat the whole request."""
_BAD_OUTPUT = re.compile(
    r"failed to parse (tool call|input at pos)|output that does not match the expected"  # llama.cpp
    r"|error parsing tool call|XML syntax error|expected element type"  # Ollama
    r"|failed_generation|tool_use_failed|tool call validation failed|model did not call a tool"
    r"|malformed_(function_call|tool_use|model_output)|unexpected_tool_call",  # Gemini, Bedrock
    re.IGNORECASE,
)
_REPEAT_LIMIT = re.compile("token repeat limit")
_REPEATS = re.compile(r"(.{1,40}?)\1{29}", re.DOTALL)
"""Ollama ends a reply without a word once a token has come 30 times in a row."""
_OVERFLOW = re.compile(
    r"context.?(length|window|size|limit|overflow)|maximum (prompt|model) length|model token limit"
    r"|(prompt|input|context) is too long|input (token count|length)|length of the messages",
    re.IGNORECASE,
)
_CROWDED = "Context size has been exceeded"
"""llama.cpp says so to all the calls that share a context, when together they have filled it."""
NO_CREDIT = re.compile(
    r"insufficient.(quota|credits|balance)|credit balance is too low", re.IGNORECASE
)
_LIMIT = re.compile(rf"(HTTP|code:) (402|429)|(rate|usage).?limit|{NO_CREDIT.pattern}", re.I)


def judged(
    result: Reply | Failure, keep_going: bool = False, count_overflow: bool = False
) -> Reply | Failure:
    """What is to be played for a call's result, or why nothing is.

    `keep_going` settles doubts against the model, and `count_overflow` blames it for a chat that
    has outgrown its context.
    """
    if isinstance(result, Failure):
        return _judged_failure(result, count_overflow)
    if ending_of(result.finish) in ("abandoned", "unknown") or result.finish == NO_REASON:
        if _BAD_OUTPUT.search(f"{result.finish} {result.raw_finish}"):
            raw_finish = {**(result.raw_finish or {}), "error": result.finish}
            return dataclasses.replace(
                result, text=_UNREADABLE, tool_calls=(), finish="stop", raw_finish=raw_finish
            )
        if ends_in_repetition(result.text or result.reasoning):
            result = dataclasses.replace(result, finish="repetition")
    return doubt(result, keep_going) or result


def _judged_failure(failure: Failure, count_overflow: bool) -> Reply | Failure:
    cause = failure.cause[:_SEARCHED]
    if _BAD_OUTPUT.search(cause):
        return unreadable(cause)
    if _REPEAT_LIMIT.search(cause):
        return Reply(_REPEATED, finish="repetition", raw_finish={"error": cause})
    if _CROWDED in cause:
        advice = "lower --batch (in Inspect, --max-connections), or give it a longer one"
        return Failure(f"the calls in flight have filled the server's context ({cause}): {advice}")
    if failure.kind != "overflow" and (is_limit(failure) or not _OVERFLOW.search(cause)):
        return failure
    if count_overflow:
        return Reply(_OUTGROWN, finish="model_length", raw_finish={"error": cause})
    return Failure(
        f"the chat has outgrown the model's context ({cause}): give the server a longer one, or "
        "lower max_tokens. Past a game's first move, --count-overflow counts it against the model",
        "overflow",
    )


def unreadable(cause: str) -> Reply:
    """Stands for a reply that the server could not parse."""
    return Reply(_UNREADABLE, raw_finish={"error": cause})


def cut_at(limit: object, reply: Reply) -> Reply:
    """A reply of just as many tokens as it may have was cut off, whichever reason it names."""
    is_cut = reply.tokens and reply.tokens == limit and ending_of(reply.finish) == "whole"
    return dataclasses.replace(reply, finish="length") if is_cut else reply


def concerns_one_game(error: str) -> bool:
    """Whether a server's error is about this chat or its reply, and so not about the set-up."""
    return any(each.search(error, 0, _SEARCHED) for each in (_BAD_OUTPUT, _REPEAT_LIMIT, _OVERFLOW))


def is_overflow(reply: Reply) -> bool:
    """Whether it stands for a refused chat, and so says nothing of how the model writes."""
    return reply.text == _OUTGROWN


def is_limit(failure: Failure) -> bool:
    """Whether a rate or usage limit was reached, which time alone may lift."""
    return bool(_LIMIT.search(failure.cause, 0, _SEARCHED))


def ends_in_repetition(text: str) -> bool:
    return bool(_REPEATS.match(text[-1200:][::-1]))


def doubt(reply: Reply, trusting: bool = False) -> Failure | None:
    """Why this may be the server's fault in the shape of a reply, or None if it is the model's.

    With `trusting`, only a reply that the server admits to have given up on is doubted.
    """
    ending = ending_of(reply.finish)
    if ending == "abandoned":
        return Failure(f"the server gave up on the reply (finish reason {quoted(reply.finish)})")
    if trusting:
        return None
    if ending == "unknown":
        return Failure(
            f"the finish reason {quoted(reply.finish)} is not known to mean a whole reply "
            "(--whole-reason says that it does; --keep-going counts such replies as cut off)"
        )
    if reply.finish == NO_REASON and not reply.tokens:
        return Failure(f"the reply has no finish reason and no count of tokens ({IF_NO_REASONS})")
    # A model that wrote anything has had its turn, even if it was a thought that is not shown.
    has_written = reply.tokens or reply.tool_calls or (reply.text + reply.reasoning).strip()
    # Where no token is counted, the finish reason alone says that they were all used up.
    is_used_up = reply.finish.lower() in ("length", "max_tokens") and not reply.usage
    return None if has_written or is_used_up else Failure("the reply is empty")
