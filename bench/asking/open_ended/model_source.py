"""Hypotheses from a language model, for domains that have no table."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from zbench.asking.engine.belief import Belief
from zbench.asking.engine.choosing import next_question
from zbench.asking.engine.dialogue import DEFAULT_SLIP
from zbench.asking.engine.domain import Domain
from zbench.asking.engine.records import Exchange
from zbench.asking.open_ended.proposals import SCHEMA, Proposal, domain_of, hypothesis_numbers
from zbench.players.answers import attempts
from zbench.players.finish_reasons import ending_of
from zbench.players.protocol import Backend, Failure, Reply, Request
from zbench.players.retrying import Retrier
from zendo_core.errors import ZendoError
from zendo_core.seeding import derive_seed

TRIES = 4
"""For a usable proposal; and, through the `Retrier`, for each call. Someone is waiting."""

SYSTEM = """\
You help to identify something that a person has in mind, in as few questions as possible. You are \
given the topic, their answers so far, and a mindmap of what is known. Reply with one JSON object.
"hypotheses": the 4 to 8 likeliest candidates that fit every answer, or fewer if no more fit. Each \
has a "description", one specific sentence in the present tense, and a "weight" from 1 to 100.
"questions": up to 4 that would tell those candidates apart, on things not yet answered. Each has \
a "dimension" (a short name; reuse a name for the same thing), its "context" (the branch of the \
mindmap), "is_context" (true if it asks what the thing is, not how it looks or works), the "text" \
to ask, "multi" (true if several options can hold at once) and 3 or 4 "options". An option has a \
"value", one fact, and "hypotheses": the numbers, from 1, of those that would choose it. Make \
options about equally likely, and leave out "none of these".
"unexplained": a context with a fact that you cannot connect to the others, or "".
"doubted": the dimension whose answer is likeliest to be wrong, or "". "other_readings": what the \
person may have meant by that answer."""


class UnusableReply(ZendoError):
    """The model gave nothing to go on. The dialogue stands as it was."""


class RefusedCall(UnusableReply):
    """No call can work, as with a bad key or model name."""


class Turn(msgspec.Struct):
    """What the model said in one turn, and the answer that this came `after`."""

    after: tuple[int, ...]
    proposal: Proposal
    reasoning: str


class ModelSource:
    """Asks a model for new hypotheses at every turn, and keeps them so that none is asked twice."""

    def __init__(self, topic: str, backend: Backend, seed: int = 0) -> None:
        if not topic.strip():
            raise ZendoError("the topic is empty")
        self.topic = topic
        self.backend = backend
        self.seed = seed
        self.identity = f"the topic {json.dumps(topic)}"
        self._turns: dict[tuple[tuple[int, ...], ...], Turn] = {}
        """By all the answers that led to each, since they can be undone and given differently."""

    def domain_after(self, history: Sequence[Exchange]) -> Domain:
        answers = tuple(each.chosen or () for each in history)
        if answers not in self._turns:
            self._turns[answers] = Turn(answers[-1] if answers else (), *self._propose(history))
        return domain_of(self.topic, self._proposals(history), history)

    def turns(self, history: Sequence[Exchange]) -> list[Turn]:
        """What the model has said before and after each of these answers."""
        answers = tuple(each.chosen or () for each in history)
        openings = (answers[:count] for count in range(len(answers) + 1))
        return [self._turns[opening] for opening in openings if opening in self._turns]

    def restore(self, turns: Sequence[Turn], history: Sequence[Exchange]) -> None:
        """Take up the turns of a saved dialogue."""
        answers = tuple(turn.after for turn in turns[1:])
        self._turns = {answers[:count]: turn for count, turn in enumerate(turns)}
        if len(self.turns(history)) < len(history):
            raise ZendoError("the model's saved proposals are damaged")

    def _proposals(self, history: Sequence[Exchange]) -> list[Proposal]:
        return [turn.proposal for turn in self.turns(history)]

    def _propose(self, history: Sequence[Exchange]) -> tuple[Proposal, str]:
        """A poor proposal gets one more try, and is used if that is no better."""
        state = self._state(history)
        cause = ""
        poor = None
        for attempt in range(TRIES):
            seed = derive_seed(self.seed, len(history), attempt)
            request = Request(SYSTEM, json.dumps(state, ensure_ascii=False), seed, schema=SCHEMA)
            reply = Retrier(self.backend, TRIES - 1).ask(request, "the model")
            if isinstance(reply, Failure):
                if not reply.is_transient:
                    raise (RefusedCall if reply.kind == "fatal" else UnusableReply)(reply.cause)
                cause = reply.cause
                break
            try:
                proposal, cause = self._read(reply, history)
            except (ZendoError, msgspec.ValidationError) as error:
                cause = str(error)
            else:
                if poor or not cause:
                    return proposal, reply.reasoning
                poor = proposal, reply.reasoning
            state["your_last_reply_was_unusable"] = cause
        if poor:
            return poor
        raise UnusableReply(f"the model gave no usable reply in {TRIES} tries: {cause}")

    def _read(self, reply: Reply, history: Sequence[Exchange]) -> tuple[Proposal, str]:
        """The proposal, and what is poor about it, if anything. An unusable one raises."""
        if ending_of(reply.finish) != "whole":
            raise ZendoError("it was cut off")
        found = attempts(reply, "hypotheses")
        if not found or found[-1] is None:  # a draft does not stand in for a broken answer
            raise ZendoError('it held no JSON object with "hypotheses"')
        proposal = msgspec.convert(found[-1], Proposal, strict=False)
        domain = domain_of(self.topic, [*self._proposals(history), proposal], history)
        belief = Belief(domain, history, DEFAULT_SLIP)
        question = next_question(belief)
        if question is None and not history:
            raise ZendoError("it held no question to ask")
        if max(hypothesis_numbers(proposal), default=0) > len(proposal.hypotheses):
            return proposal, "an option names a hypothesis that is not there"
        if not belief.fitting[domain.is_named].any():
            return proposal, "every hypothesis conflicts with an answer"
        tells = question and question.bits > belief.negligible_bits
        if tells or belief.is_sure or (question and question.kind == "correction"):
            return proposal, ""
        return proposal, "no new question tells the hypotheses apart"

    def _state(self, history: Sequence[Exchange]) -> dict[str, Any]:
        state: dict[str, Any] = {"topic": self.topic, "answers": list(map(_summary, history))}
        if history:
            belief = Belief(self.domain_after(history[:-1]), history, DEFAULT_SLIP)
            state["mindmap"] = belief.mindmap()
            state["rejections_in_a_row"] = belief.rejections
        return state


def _summary(exchange: Exchange) -> dict[str, Any]:
    facts = [(option.attribute, option.value) for option in exchange.question.options[:-1]]
    if exchange.chosen is None:
        return {"not_known": list(dict.fromkeys(attribute for attribute, _ in facts))}
    summary: dict[str, Any] = {
        "true": [fact for k, fact in enumerate(facts) if k in exchange.chosen],
        "false": [fact for k, fact in enumerate(facts) if k not in exchange.chosen],
    }
    if exchange.question.kind == "correction":
        summary["replaces_earlier_answers"] = True
    return summary
