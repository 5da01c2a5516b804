"""Ask a chat server, and tell a model's reply from a server's fault."""

import asyncio
import logging
import re
from collections.abc import Iterable, Mapping, Set
from typing import Any

from zbench.arguments import plain_arguments
from zbench.players.calling import AsyncBackend
from zbench.players.endings import NO_REASON, ending_of
from zbench.players.faults import concerns_one_game, cut_at, unreadable
from zbench.players.protocol import Failure, Reply, Request, ToolCall
from zbench.players.server.bodies import NAMES_A_SCHEMA, ROOT_CHOICE, BodyMaker, refused_part
from zbench.players.server.completions import Completion, NoCompletion, ServerError, Swallowed
from zbench.players.server.credentials import Credentials
from zbench.players.server.names import model_settings, served_name
from zbench.players.server.transport import Endpoint, Redirected
from zendo_core.errors import ZendoError, quoted

log = logging.getLogger("zbench")

_RESERVED = frozenset({"model", "messages", "stream", "n"})
_GRAVEST_FIRST = ("abandoned", "cut_off", "unknown", "whole")
_REFUSING = (400, 404, 422)
"""The statuses of a request that is refused for what it holds. `mlx_lm server` says 404."""
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such|valid) model|model\b.{0,120}(not found|not exist)",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    r"invalid.api.key|api.key.{0,20}(not valid|invalid)|incorrect api key", re.IGNORECASE
)
_NO_CREDIT = re.compile(
    r"insufficient.(quota|credits|balance)|credit balance is too low", re.IGNORECASE
)
_NO_TOOLS = re.compile(
    r"tool.?choice|tool.call.parser|--jinja|support.{0,20}(tool|function.call)"
    r"|(tool|function.call).{0,40}(not (supported|enabled|permitted)|unsupported)",
    re.IGNORECASE,
)
_RESPONSES_ONLY = re.compile(r"v1/responses|responses API", re.IGNORECASE)
_MLX_FINGERPRINT = re.compile(r"\d+\.\d+\.\d+-\d+\.\d+\.\d+\S*-(macOS|Linux)")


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
        self._guided = guided
        self._credentials = Credentials(base_url, api_key_env, header_env or {})
        self._endpoint = Endpoint(self._credentials, timeout)
        self._bodies = BodyMaker(model, sampling, guided)
        self._dropped: set[str] = set()
        self._accepted: set[str] = set()
        """The optional parts that the server has taken, and which no later error is blamed on."""
        self._has_answered = False
        self._gives_reasons: bool | None = None
        self._probing = asyncio.Lock()
        self._warned: set[str] = set()
        settings = {
            "player": "openai",
            **model_settings(model),
            "sampling": sampling,
            "guided": guided,
        }
        super().__init__(self._ask, settings, self._disconnect)

    @property
    def streamed(self) -> int:
        """About how many tokens have come so far, those of unfinished calls included."""
        return self._endpoint.chunks

    def sent(self, request: Request) -> dict[str, Any]:
        """The JSON body that would be posted for a request."""
        return self._bodies.body(request, self._dropped)

    async def _disconnect(self) -> None:
        await self._endpoint.close()
        self._probing = asyncio.Lock()  # a lock belongs to one event loop

    async def _ask(self, request: Request) -> Reply | Failure:
        try:
            body, completion, dropped = await self._negotiate(request)
            return await self._judge(body, completion, dropped)
        except ServerError as error:
            return self._failure(error, request)
        except Redirected as error:
            cause = f"the server redirects to {self._shown(error.args[0])}, where no key follows"
            advice = "if you trust that address, make it the base URL"
            return Failure(f"{cause}; {advice}", "transient" if self._has_answered else "fatal")
        except NoCompletion as error:
            if request.tools and isinstance(error, Swallowed):
                return unreadable("nothing: it ended its stream in the place of a tool call")
            cause, *seen = error.args
            return Failure(f"{cause}: {self._shown(seen[0])}" if seen else cause)

    async def _negotiate(self, request: Request) -> tuple[dict[str, Any], Completion, Set[str]]:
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
                if not part or error.status not in _REFUSING or _has_another_cause(error):
                    raise
                if part == ROOT_CHOICE and error.status == 404:
                    raise
                dropped.add(part)
                refusals[part] = error
        self._has_answered = True
        self._dropped |= dropped
        self._accepted |= optional - dropped
        for part, refusal in refusals.items():
            self._warn(part, _going_without(part, self._said(refusal)))
        return body, completion, dropped

    async def _judge(
        self, body: dict[str, Any], completion: Completion, dropped: Set[str]
    ) -> Reply | Failure:
        """The reply, with a finish that says whether it is whole."""
        hidden = self._credentials.hidden
        about = hidden(completion.about)
        if completion.finish_reason:
            self._gives_reasons = True
        is_empty = not (
            completion.content
            or completion.refusal
            or completion.reasoning
            or completion.tool_calls
        )
        if is_empty and not completion.finish_reason:
            return Failure("the reply is empty")
        fingerprint = about.get("system_fingerprint")
        reply = Reply(
            hidden(str(completion.content) or str(completion.refusal)),
            hidden(str(completion.reasoning)),
            hidden(await self._finish_of(body, completion)),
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
        if is_empty and not reply.tokens and ending_of(reply.finish) == "whole":
            return Failure("the reply is empty")
        self._warn_of_habits(body, reply)
        return cut_at(body.get(_limit_field(body)), reply)

    async def _finish_of(self, body: dict[str, Any], completion: Completion) -> str:
        names = (completion.finish_reason, completion.raw_finish.get("native_finish_reason"))
        reasons = [
            "stop" if str(name).lower() in self._whole_reasons else str(name)
            for name in names
            if name
        ]
        if not reasons:
            return NO_REASON if await self._gives_finish_reasons(body) else "stop"
        # A router says "stop" for much that the provider behind it names truly.
        return min(reasons, key=lambda reason: _GRAVEST_FIRST.index(ending_of(reason)))

    async def _gives_finish_reasons(self, body: dict[str, Any]) -> bool:
        """Ask for one token, and see whether the server says why it stopped.

        Waiting for another game's reply to tell would make results depend on timing.
        """
        async with self._probing:
            if self._gives_reasons is None:
                probe = await self._endpoint.post(body | {_limit_field(body): 1})
                self._gives_reasons = bool(probe.finish_reason or self._gives_reasons)
        if not self._gives_reasons:
            self._warn(
                "no reasons",
                "this server sends no finish reasons, so a reply that it cut off cannot be told "
                "from a whole one; all are read as whole",
            )
        return self._gives_reasons

    def _warn_of_habits(self, body: dict[str, Any], reply: Reply) -> None:
        """Say what a known server does silently."""
        fingerprint = reply.fingerprint or ""
        if "seed" in body and _MLX_FINGERPRINT.match(fingerprint):
            self._warn(
                "mlx",
                "mlx_lm server answers requests that have a seed one at a time; to have them "
                """batched, start a run with --sampling '{"seed": null}'""",
            )
        if "response_format" in body and fingerprint.startswith("vllm") and not reply.reasoning:
            self._warn(
                "vllm",
                "this reply has no reasoning: under a schema, vLLM lets a model think only if it "
                "was started with --reasoning-parser",
            )

    def _failure(self, error: ServerError, request: Request) -> Failure:
        said = self._said(error)
        if error.status != 429 and concerns_one_game(error.text):
            return Failure(f"HTTP {error.status}: {self._shown(error.text, 900)}", "request")
        if error.status == 402 or _NO_CREDIT.search(error.text):
            # Some servers throttle in these words.
            may_lift = error.retry_after > 0 or self._has_answered
            cause = f"the account has no credit or quota left, for now or for good ({said})"
            return Failure(cause, "transient" if may_lift else "fatal", error.retry_after)
        if fatal := self._fatal_cause(error, request):
            return Failure(f"{fatal} ({said})", "fatal")
        if error.status not in (400, 413, 422):
            return Failure(said, retry_after=error.retry_after)
        if not self._has_answered:
            said += """ (--sampling '{"FIELD": null}' leaves out a field, such as the seed)"""
        return Failure(said, "request")

    def _fatal_cause(self, error: ServerError, request: Request) -> str | None:
        """Why no call at all can work, if the error shows that."""
        bad_key = self._credentials.refusal
        if error.status == 401:
            return bad_key
        if error.status in _REFUSING and _RESPONSES_ONLY.search(error.text):
            return (
                "the server offers this model, or its tools with reasoning, only at /v1/responses: "
                "play it through Inspect, or if only tools are refused, with --presentation chat"
            )
        if self._has_answered:
            return None  # a 403 or 404 is now more likely a proxy's moment than our error
        if error.status == 403 or _BAD_KEY.search(error.text):
            return bad_key
        if request.tools and error.status in (*_REFUSING, 500) and _NO_TOOLS.search(error.text):
            return "the server takes no tools; turn them on there, or use --presentation chat"
        if error.status not in _REFUSING:
            return None
        if self._guided and NAMES_A_SCHEMA.search(error.text):
            return "the server takes no schema; leave out --guided"
        if error.status == 404 or _NO_SUCH_MODEL.search(error.text):
            return f"the server has no model {quoted(self._model, 200)}, or the base URL is wrong"
        return None

    def _said(self, error: ServerError) -> str:
        through = f" through the proxy {self._credentials.proxy}" if self._credentials.proxy else ""
        return f"HTTP {error.status}{through}: {self._shown(error.text)}"

    def _shown(self, text: str, length: int = 300) -> str:
        return quoted(" ".join(self._credentials.hidden(text).split()), length)

    def _warn(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            log.warning(message)


def _limit_field(body: Mapping[str, Any]) -> str:
    return "max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"


def _checked_reasons(reasons: Iterable[str]) -> frozenset[str]:
    reasons = [reasons] if isinstance(reasons, str) else list(reasons)
    for reason in reasons:
        if ending_of(reason) in ("cut_off", "abandoned"):
            raise ZendoError(f"the finish reason {quoted(reason)} marks a reply that is not whole")
    return frozenset(reason.lower() for reason in reasons)


def _has_another_cause(error: ServerError) -> bool:
    """Whether no part of the request is to blame, whichever the error happens to name."""
    causes = _BAD_KEY, _NO_CREDIT, _NO_SUCH_MODEL, _RESPONSES_ONLY
    return concerns_one_game(error.text) or any(each.search(error.text) for each in causes)


def _going_without(part: str, refusal: str) -> str:
    if part == ROOT_CHOICE:
        return f'asking for {{"move": ACTION}}, as the plain schema got {refusal}'
    if part == "system role":
        return f"sending the system prompt in the first user message, as its role got {refusal}"
    return f'going on without "{part}", which got {refusal}'
