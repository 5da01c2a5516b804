"""Ask a chat server, and tell a model's reply from a server's fault."""

import functools
import logging
import re
from collections.abc import Iterable, Mapping, Set
from typing import Any

from zbench.arguments import plain_arguments
from zbench.players.faults import NO_CREDIT, concerns_one_game, cut_at, unreadable
from zbench.players.finish_reasons import NO_REASON, ending_of
from zbench.players.function_backends import AsyncBackend
from zbench.players.identity import model_settings, served_name
from zbench.players.protocol import Failure, Reply, Request, ToolCall
from zbench.players.server.bodies import BodyMaker, refused_part
from zbench.players.server.completions import Completion, NoCompletion, ServerError, Swallowed
from zbench.players.server.credentials import Credentials
from zbench.players.server.transport import Endpoint
from zendo_core.errors import ZendoError, quoted

log = logging.getLogger("zbench")

_RESERVED = frozenset({"model", "messages", "stream", "n"})
_GRAVEST_FIRST = ("abandoned", "cut_off", "unknown", "whole")
_REFUSING = (400, 404, 422)
"""The statuses of a request that is refused for what it holds. `mlx_lm server` says 404."""
_BAD_KEY = re.compile(
    r"invalid.api.key|api.key.{0,20}(not valid|invalid)|incorrect api key", re.IGNORECASE
)


class ServerBackend(AsyncBackend):
    """A model behind an OpenAI-compatible chat API. Calls are streamed, on one event loop.

    Args:
        base_url: Such as "http://localhost:8000/v1". A query in it is kept.
        model: The server's name for the model. Of a path, a run records the last part and a digest.
        sampling: Joins each request's body. A None in it leaves a field out.
        guided: Send a JSON Schema for the answer, or with tools demand a call.
        api_key_env: The environment variable that holds the key. Without it, OPENAI_API_KEY goes
            only to OpenAI, to the host of OPENAI_BASE_URL and to this machine.
        header_env: Further headers, each with the variable that holds its value, such as
            {"api-key": "AZURE_KEY"}. OPENAI_API_KEY is then sent only if `api_key_env` names it.
        timeout: The seconds that one call may take, from connecting to its last byte.
        whole_reasons: Finish reasons that mean a whole reply, beside those that zbench knows.
            "none" stands for a missing one.

    Raises:
        ZendoError: If the `openai` extra is missing, or an argument is unusable.

    Example:
        >>> backend = ServerBackend("http://localhost:8000/v1", "Qwen/Qwen3.5-4B")
        >>> backend.sent(Request("Be brief.", "Hello", seed=7))["seed"]
        7
    """

    batch = 8
    supports_tools = True

    @plain_arguments
    def __init__(
        self,
        base_url: str,
        model: str,
        *,
        sampling: Mapping[str, Any] | None = None,
        guided: bool = False,
        api_key_env: str | None = None,
        header_env: Mapping[str, str] | None = None,
        timeout: float = 3600.0,
        whole_reasons: Iterable[str] = (),
    ) -> None:
        sampling = dict(sampling or {})
        if taken := _RESERVED & sampling.keys():
            raise ZendoError(f'the sampling settings cannot set "{min(taken)}"')
        self._whole_reasons = _checked_reasons(whole_reasons)
        self._model = model
        self._credentials = Credentials(base_url, api_key_env, header_env or {})
        self._endpoint = Endpoint(self._credentials, timeout)
        self._bodies = BodyMaker(model, sampling, guided)
        self._dropped: set[str] = set()
        self._accepted: set[str] = set()
        """The optional parts that the server has taken, and which no later error is blamed on."""
        self._has_answered = False
        self._warn_once = functools.cache(log.warning)
        settings = {
            "player": "openai",
            **model_settings(model),
            "sampling": sampling,
            "guided": guided,
        }
        super().__init__(self._ask, settings)

    @property
    def streamed(self) -> int:
        """About how many tokens have come so far, those of unfinished calls included."""
        return self._endpoint.chunks

    def sent(self, request: Request) -> dict[str, Any]:
        """The JSON body that would be posted for a request."""
        return self._bodies.body(request, self._dropped)

    async def _disconnect(self) -> None:
        await self._endpoint.close()

    async def _ask(self, request: Request) -> Reply | Failure:
        try:
            return await self._negotiate(request)
        except ServerError as error:
            return self._failure(error)
        except NoCompletion as error:
            if request.tools and isinstance(error, Swallowed):
                return unreadable("nothing: it ended its stream in the place of a tool call")
            cause, *seen = error.args
            return Failure(f"{cause}: {self._shown(seen[0])}" if seen else cause)

    async def _negotiate(self, request: Request) -> Reply | Failure:
        """Post the request, and again without any optional part that the server refuses.

        A part stays out of later requests only if leaving it out got an answer.
        """
        optional = self._bodies.optional_parts(request)
        dropped = self._dropped & optional
        refusals: dict[str, ServerError] = {}
        while True:
            body = self._bodies.body(request, dropped)
            try:
                completion = await self._endpoint.post(body)
                break
            except ServerError as error:
                part = refused_part(error.text, optional - dropped - self._accepted)
                if not part or error.status not in _REFUSING or concerns_one_game(error.text):
                    raise
                dropped.add(part)
                refusals[part] = error
        self._has_answered = True
        for part in refusals.keys() - self._dropped:
            log.warning(f'going on without "{part}": it got {self._said(refusals[part])}')
        self._dropped |= dropped
        self._accepted |= optional - dropped
        return self._reply(body, completion, dropped)

    def _reply(
        self, body: dict[str, Any], completion: Completion, dropped: Set[str]
    ) -> Reply | Failure:
        hidden = self._credentials.hidden
        about = hidden(completion.about)
        fingerprint = about.get("system_fingerprint")
        reply = Reply(
            hidden(str(completion.content)),
            hidden(str(completion.reasoning)),
            hidden(self._finish_of(completion)),
            usage=about.get("usage"),
            provider=about.get("provider") or fingerprint,
            tool_calls=tuple(
                ToolCall(hidden(c.name), hidden(c.arguments)) for c in completion.tool_calls
            ),
            model=served_name(about.get("model")),
            fingerprint=fingerprint,
            raw_finish={"finish_reason": None} | hidden(completion.raw_finish),
            dropped=tuple(sorted(dropped)),
            attached=hidden(completion.attached) if "tools" in body else None,
        )
        has_written = reply.text or reply.reasoning or reply.tool_calls or reply.tokens
        if not has_written and (reply.finish == NO_REASON or ending_of(reply.finish) == "whole"):
            return Failure("the reply is empty")
        if "response_format" in body and "vllm" in str(fingerprint) and not reply.reasoning:
            cause = "under a schema, vLLM lets a model think only with its --reasoning-parser"
            self._warn_once(f"this reply has no reasoning: {cause}")
        return cut_at(body.get("max_completion_tokens", body.get("max_tokens")), reply)

    def _finish_of(self, completion: Completion) -> str:
        """The graver of two reasons: a router says "stop" for much that its host names truly."""
        names = map(completion.raw_finish.get, ("finish_reason", "native_finish_reason"))
        given = [str(name) for name in names if name] or [NO_REASON]
        reasons = ["stop" if each.lower() in self._whole_reasons else each for each in given]
        return min(reasons, key=lambda reason: _GRAVEST_FIRST.index(ending_of(reason)))

    def _failure(self, error: ServerError) -> Failure:
        if 300 <= error.status < 400:
            cause = f"the server redirects to {self._shown(error.text)}, and no call follows"
            advice = "if you trust that address, make it the base URL"
            return Failure(f"{cause}; {advice}", "transient" if self._has_answered else "fatal")
        said = self._said(error)
        if error.status != 429 and concerns_one_game(error.text):
            return Failure(f"HTTP {error.status}: {self._shown(error.text, 900)}", "request")
        if error.status == 402 or NO_CREDIT.search(error.text):
            # Some servers throttle in these words.
            may_lift = error.retry_after > 0 or self._has_answered
            cause = f"the account has no credit or quota left, for now or for good ({said})"
            return Failure(cause, "transient" if may_lift else "fatal", error.retry_after)
        if fatal := self._fatal_cause(error):
            return Failure(f"{fatal} ({said})", "fatal")
        if error.status not in (400, 413, 422):
            return Failure(said, retry_after=error.retry_after)
        if not self._has_answered:
            said += """ (--sampling '{"FIELD": null}' leaves out a field, such as the seed)"""
        return Failure(said, "request")

    def _fatal_cause(self, error: ServerError) -> str | None:
        """Why no call at all can work, if the error shows that."""
        if error.status == 401:
            return self._credentials.refusal
        if self._has_answered:
            return None  # a 403 or 404 is now more likely a proxy's moment than our error
        if error.status == 403 or _BAD_KEY.search(error.text):
            return self._credentials.refusal
        if error.status == 404:
            return f"the server has no model {quoted(self._model, 200)}, or the base URL is wrong"
        return None

    def _said(self, error: ServerError) -> str:
        through = f" through the proxy {self._credentials.proxy}" if self._credentials.proxy else ""
        return f"HTTP {error.status}{through}: {self._shown(error.text)}"

    def _shown(self, text: str, length: int = 300) -> str:
        return quoted(" ".join(self._credentials.hidden(text).split()), length)


def _checked_reasons(reasons: Iterable[str]) -> frozenset[str]:
    reasons = [reasons] if isinstance(reasons, str) else list(reasons)
    for reason in reasons:
        if reason != NO_REASON and ending_of(reason) in ("cut_off", "abandoned"):
            raise ZendoError(f"the finish reason {quoted(reason)} marks a reply that is not whole")
    return frozenset(reason.lower() for reason in reasons)
