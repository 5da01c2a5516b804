"""HTTP to one chat endpoint: its URL and key, connections, time limits and secrets."""

import contextlib
import email.utils
import json
import os
import re
import socket
import ssl
import sys
import time
import urllib.parse
import urllib.request
from collections.abc import Mapping
from typing import Any

from zbench.players.extras import needs_extra
from zbench.players.server.completions import Completion, NoCompletion, ServerError
from zendo_core.errors import ZendoError

with needs_extra("openai"):
    import aiohttp
    import certifi

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
CONNECT_SECONDS = 10.0
_KEEPALIVE_SECONDS = 45
_IDLE_SECONDS = 4.0
"""Uvicorn, under vLLM, closes a connection after 5 idle seconds, and would race the next call."""
_ERROR_BYTES = 1 << 16
_SPARE_FILES = 256
_SHORTEST_SECRET = 8
"""Placeholders such as "none" or "test" are no secret, and do occur in honest replies."""
_ACCOUNT_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Endpoint:
    """Posts request bodies. All but the constructor and `hidden` run on one event loop."""

    def __init__(self, base_url: str, key_variable: str | None, timeout: float) -> None:
        self.key_variable = key_variable or DEFAULT_KEY_VARIABLE
        key = _read_key(self.key_variable, required=key_variable is not None)
        self.has_key = bool(key)
        self.chunks = 0
        """The pieces of replies that have come, over all calls."""
        self._url = _completions_url(base_url)
        self._timeout = timeout
        self._headers = _headers(self._url, key)
        self._secrets = _secrets_pattern(self._url, key)
        self._session: aiohttp.ClientSession | None = None
        self._open_calls = 0
        self._most_calls = 0

    async def post(self, body: Mapping[str, Any]) -> Completion:
        """Raises `ServerError` for what the server refuses, and `NoCompletion` for the rest."""
        self._open_calls += 1
        if self._open_calls > self._most_calls:
            self._most_calls = self._open_calls
            _allow_open_files(self._most_calls + _SPARE_FILES)
        try:
            return await self._exchange(json.dumps(body).encode())
        except aiohttp.ConnectionTimeoutError:
            raise NoCompletion("the server did not accept a connection in time") from None
        except TimeoutError:
            raise NoCompletion(f"the server did not answer in {self._timeout:g} s") from None
        except aiohttp.ClientPayloadError:
            raise NoCompletion("the connection broke off before the reply's end") from None
        except (aiohttp.ClientError, OSError) as error:
            raise NoCompletion("the connection failed", str(error) or repr(error)) from None
        finally:
            self._open_calls -= 1

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    def hidden(self, text: str) -> str:
        """The text without the key, or any that the URL holds."""
        return self._secrets.sub("[key]", text) if self._secrets else text

    async def _exchange(self, body: bytes) -> Completion:
        self._session = self._session or self._new_session()
        async with self._session.post(self._url.geturl(), data=body) as response:
            if response.status >= 300:
                text = await _start_of(response)
                raise ServerError(response.status, text, _retry_after(response.headers))
            completion = Completion()
            async for data in response.content.iter_any():
                known = completion.chunks
                completion.feed(data)
                self.chunks += completion.chunks - known
            completion.finish()
            return completion

    def _new_session(self) -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(
            limit=0,  # the caller chooses how many calls are in flight
            keepalive_timeout=_IDLE_SECONDS,
            socket_factory=_kept_alive_socket,
            ssl=_tls_context() if self._url.scheme == "https" else True,
        )
        timeout = aiohttp.ClientTimeout(total=self._timeout, sock_connect=CONNECT_SECONDS)
        return aiohttp.ClientSession(
            connector=connector, headers=self._headers, timeout=timeout, proxy=_proxy(self._url)
        )


def _completions_url(base_url: str) -> urllib.parse.SplitResult:
    """The endpoint under a base URL, with the query that Azure needs."""
    try:
        url = urllib.parse.urlsplit(base_url.strip())
        is_sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise ZendoError("the base URL must look like http://localhost:8000/v1")
    folder = url.path.rstrip("/").removesuffix("/chat/completions")
    return url._replace(path=f"{folder}/chat/completions", fragment="")


def _read_key(variable: str, required: bool) -> str:
    key = os.environ.get(variable, "").strip()
    if required and not key:
        # The name is not repeated, in case it is the key itself.
        raise ZendoError("--api-key-env must name an environment variable that is set")
    if not (key.isascii() and key.isprintable()):
        raise ZendoError(f"the API key in {variable} holds a character that no key has")
    return key


def _headers(url: urllib.parse.SplitResult, key: str) -> dict[str, str]:
    headers = {"Content-Type": "application/json", "User-Agent": "zbench"}
    if url.username is None:  # a name and password in the URL take the key's place
        headers["Authorization"] = f"Bearer {key or 'none'}"
    for header, variable in _ACCOUNT_HEADERS.items():
        if value := os.environ.get(variable):
            headers[header] = value
    return headers


def _secrets_pattern(url: urllib.parse.SplitResult, key: str) -> re.Pattern[str] | None:
    in_query = [
        value
        for name, value in urllib.parse.parse_qsl(url.query)
        if re.search("key|token|secret|sig|code", name, re.IGNORECASE)
    ]
    secrets = [key, url.password or "", *in_query]
    # A server's JSON may escape any character of one.
    spellings = [
        "".join(rf"(?:\\?{re.escape(c)}|(?i:\\u{ord(c):04x}))" for c in secret)
        for secret in secrets
        if len(secret) >= _SHORTEST_SECRET
    ]
    return re.compile("|".join(spellings)) if spellings else None


def _proxy(url: urllib.parse.SplitResult) -> str | None:
    """The environment's proxy. aiohttp's own look-up takes a thread for every call."""
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(url.netloc.rpartition("@")[2]):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _tls_context() -> ssl.SSLContext:
    """The system's certificates and certifi's, since Python on a Mac may know of none."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _kept_alive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A call that waits in the server's queue streams nothing, and a router would drop it."""
    family, kind, protocol, _, _ = address
    connection = socket.socket(family, kind, protocol)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    # Linux and macOS name the idle time differently.
    if idle := getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE", None):
        connection.setsockopt(socket.IPPROTO_TCP, idle, _KEEPALIVE_SECONDS)
    return connection


def _allow_open_files(count: int) -> None:
    """Each call holds a socket, and a shell starts with room for 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count if hard == resource.RLIM_INFINITY else min(count, hard)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def _start_of(response: aiohttp.ClientResponse) -> str:
    body = b""
    with contextlib.suppress(aiohttp.ClientPayloadError):  # its status still tells
        while len(body) < _ERROR_BYTES and (data := await response.content.readany()):
            body += data
    return body.decode(errors="replace")


def _retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that the server asks us to wait: as milliseconds, as seconds or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"[0-9]+(\.[0-9]*)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    try:
        date = email.utils.parsedate_to_datetime(headers.get("retry-after", ""))
    except (ValueError, OverflowError):
        return 0.0
    return date.timestamp() - time.time()
