"""A model behind an OpenAI-compatible chat API."""

import email.utils
import json
import logging
import os
import re
import time
import urllib.parse
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from zbench.players.answers import strict_object
from zbench.players.calling import ThreadedBackend
from zbench.players.extras import needs_extra
from zbench.players.protocol import Failure, Reply, Request
from zbench.players.zendo.grammar import action_schema
from zendo_core.errors import ZendoError, quoted

with needs_extra("openai"):
    import openai

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
log = logging.getLogger("zbench")
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such|valid) model|model\b.{0,120}(not found|not exist)",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    r"invalid.api.key|api.key.{0,20}(not valid|invalid)|incorrect api key", re.IGNORECASE
)
_ABANDONED = ("error", "abort", "cancelled", "network_error", "insufficient_system_resource")


class ServerBackend(ThreadedBackend):
    """`sampling` joins each request's body, and a null in it leaves a field out.

    The key is read from the variable `api_key_env`. `guided` sends a JSON Schema for the answer.
    """

    batch = 8

    def __init__(
        self,
        base_url: str,
        model: str,
        *,
        sampling: Mapping[str, Any] | None = None,
        guided: bool = False,
        api_key_env: str | None = None,
        timeout: float = 3600.0,
    ) -> None:
        self._model, self._sampling, self._guided = model, dict(sampling or {}), guided
        if taken := {"model", "messages", "stream", "n"} & self._sampling.keys():
            raise ZendoError(f'the sampling settings cannot set "{min(taken)}"')
        self._variable = api_key_env or DEFAULT_KEY_VARIABLE
        self._key = _read_key(self._variable, required=api_key_env is not None)
        # The runner retries, since it also knows the faults that arrive as a 200.
        self._client = openai.OpenAI(
            base_url=_checked_url(base_url),
            api_key=self._key or "none",
            timeout=timeout,
            max_retries=0,
        )
        self._has_answered = False
        self._wraps_choices: bool | None = None
        name = PurePath(model).name if os.path.isabs(model) else model
        super().__init__(
            self._ask,
            {"player": "openai", "model": name, "sampling": self._sampling, "guided": guided},
        )

    def _ask(self, request: Request) -> Reply | Failure:
        if not (self._guided and (seen := request.observation)):
            return self._send(request, request.schema)
        schema = action_schema(seen.world, seen.available_actions)
        if "anyOf" in schema:
            return self._send_choice(request, schema)
        return self._send(request, schema)

    def _send_choice(self, request: Request, choice: Mapping[str, Any]) -> Reply | Failure:
        """Some hosted APIs refuse a choice at a schema's root. The first reply settles the form."""
        refusal = ""
        if not self._wraps_choices:
            result = self._send(request, choice)
            if isinstance(result, Reply):
                self._wraps_choices = False
                return result
            if result.kind != "request" or self._wraps_choices is False:
                return result
            refusal = result.cause
        result = self._send(request, strict_object({"move": choice}))
        if isinstance(result, Reply) and self._wraps_choices is None:
            self._wraps_choices = True
            log.warning(f'asking for {{"move": ACTION}}, as the plain schema got {refusal}')
        return result

    def _send(self, request: Request, schema: Mapping[str, Any] | None) -> Reply | Failure:
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model, messages=[], extra_body=self._body(request, schema)
            )
        except openai.APIStatusError as error:
            wait = _seconds(error.response.headers.get("retry-after"))
            return self._failure(error.status_code, error.response.text, wait)
        except openai.APITimeoutError:
            return Failure("the server did not answer in time")
        except openai.APIError as error:
            return Failure(self._hidden(f"the connection failed: {error.__cause__ or error}"))
        return self._read(self._hidden(response.text))

    def _body(self, request: Request, schema: Mapping[str, Any] | None) -> dict[str, Any]:
        body: dict[str, Any] = {"messages": request.messages, "seed": request.seed % 2**31}
        if schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            }
        return {name: value for name, value in (body | self._sampling).items() if value is not None}

    def _read(self, text: str) -> Reply | Failure:
        try:
            body = json.loads(text)
            if error := body.get("error") or body["choices"][0].get("error"):
                code = error.get("code") if isinstance(error, dict) else None
                return self._failure(code if isinstance(code, int) else 200, json.dumps(error))
            message, finish = body["choices"][0]["message"], body["choices"][0].get("finish_reason")
            content = _text_of(message.get("content") or message.get("refusal"))
            reasoning = _text_of(message.get("reasoning_content") or message.get("reasoning"))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Failure(f"the server's answer is no chat completion: {quoted(text, 200)}")
        if finish in _ABANDONED or (
            message.get("content") is None
            and not (content or reasoning)
            and finish in (None, "stop")
        ):
            return Failure(f"the server gave up on the reply (finish reason {quoted(finish)})")
        self._has_answered = True
        usage, provider = body.get("usage"), body.get("provider") or body.get("system_fingerprint")
        return Reply(
            content,
            reasoning,
            str(finish or "stop"),
            usage=usage if isinstance(usage, dict) else None,
            provider=str(provider) if provider else None,
        )

    def _failure(self, status: int, text: str, retry_after: float = 0.0) -> Failure:
        said = f"HTTP {status}: {quoted(self._hidden(' '.join(text.split())), 300)}"
        # Once the server has answered, a 403 or 404 is more likely a proxy's moment than our error.
        if status == 401 or (not self._has_answered and (status == 403 or _BAD_KEY.search(text))):
            state = "was refused" if self._key else "is not set"
            return Failure(f"the API key in {self._variable} {state} ({said})", "fatal")
        if (
            status in (400, 404, 422)
            and not self._has_answered
            and (status == 404 or _NO_SUCH_MODEL.search(text))
        ):
            return Failure(
                f"the server has no model {quoted(self._model, 200)}, "
                f"or the base URL is wrong ({said})",
                "fatal",
            )
        return Failure(said, "request" if status in (400, 413, 422) else "passing", retry_after)

    def _hidden(self, text: str) -> str:
        # Placeholders such as "none" or "test" are no secret, and do occur in honest replies.
        if len(self._key) < 8:
            return text
        # A server's JSON may escape any character of it.
        spelled = (rf"(?:\\?{re.escape(c)}|(?i:\\u{ord(c):04x}))" for c in self._key)
        return re.sub("".join(spelled), "[key]", text)


def _read_key(variable: str, required: bool) -> str:
    key = os.environ.get(variable, "").strip()
    if required and not key:
        # The name is not repeated, in case it is the key itself.
        raise ZendoError("--api-key-env must name an environment variable that is set")
    if not (key.isascii() and key.isprintable()):
        raise ZendoError(f"the API key in {variable} holds a character that no key has")
    return key


def _checked_url(url: str) -> str:
    try:
        parts = urllib.parse.urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ZendoError("the base URL must look like http://localhost:8000/v1")
    return url.rstrip("/").removesuffix("/chat/completions")


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    if not isinstance(content, str | None):
        raise TypeError("a message's content is text")
    return content or ""


def _seconds(retry_after: str | None) -> float:
    """A Retry-After header, which is a number of seconds or a date."""
    if retry_after and re.fullmatch(r"\d+(\.\d*)?", retry_after.strip()):
        return float(retry_after)
    date = email.utils.parsedate_tz(retry_after or "")
    return email.utils.mktime_tz(date) - time.time() if date else 0.0
