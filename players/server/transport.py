"""HTTP to one chat endpoint: connections and time limits."""

import asyncio
import contextlib
import json
import re
import socket
import ssl
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from zbench.players.extras import needs_extra
from zbench.players.server.completions import Completion, NoCompletion, ServerError
from zbench.players.server.credentials import Credentials

with needs_extra("openai"):
    import aiohttp
    import certifi

CONNECT_SECONDS = 10.0
_KEEPALIVE_SECONDS = 45
_IDLE_SECONDS = 4.0
"""Uvicorn, under vLLM, closes a connection after 5 idle seconds, and would race the next call."""
_CLOSING_SECONDS = 0.25
"""How long a body may stay open after its last event, so that its connection serves again."""


class Endpoint:
    """Posts request bodies. All but the constructor runs on one event loop."""

    def __init__(self, credentials: Credentials, timeout: float) -> None:
        self.chunks = 0
        """The pieces of replies that have come, over all calls."""
        self._credentials = credentials
        self._timeout = timeout
        self._session: aiohttp.ClientSession | None = None

    async def post(self, body: Mapping[str, Any]) -> Completion:
        """Raises `ServerError` for what the server refuses, and `NoCompletion` for the rest."""
        try:
            return await self._exchange(json.dumps(body).encode())
        except aiohttp.ConnectionTimeoutError:
            raise NoCompletion("the server did not accept a connection in time") from None
        except TimeoutError:
            raise NoCompletion(f"the server did not answer in {self._timeout:g} s") from None
        except (aiohttp.ClientError, OSError) as error:
            raise NoCompletion("the connection failed", str(error) or repr(error)) from None

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    async def _exchange(self, body: bytes) -> Completion:
        self._session = self._session or self._new_session()
        to = self._credentials
        # No header is the session's, since aiohttp also sends those to a proxy.
        async with self._session.post(
            to.url.geturl(),
            data=body,
            headers=to.headers,
            proxy=to.proxy,
            proxy_headers=to.proxy_headers,
            allow_redirects=False,
        ) as response:
            if 300 <= response.status < 400:
                location = response.headers.get("Location", "")
                raise ServerError(response.status, location.partition("?")[0])
            if response.status >= 400:
                text = await response.text("utf-8", errors="replace")
                raise ServerError(response.status, text, _retry_after(response.headers))
            completion = Completion()
            async for data in response.content.iter_any():
                known = completion.chunks
                completion.feed(data)
                self.chunks += completion.chunks - known
                if completion.is_done:
                    await _let_end(response)
                    break
            completion.finish()
            return completion

    def _new_session(self) -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(
            limit=0,  # the caller chooses how many calls are in flight
            keepalive_timeout=_IDLE_SECONDS,
            socket_factory=_kept_alive_socket,
            ssl=_tls_context() if self._credentials.url.scheme == "https" else True,
        )
        timeout = aiohttp.ClientTimeout(total=self._timeout, sock_connect=CONNECT_SECONDS)
        return aiohttp.ClientSession(connector=connector, timeout=timeout)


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


async def _let_end(response: aiohttp.ClientResponse) -> None:
    with contextlib.suppress(aiohttp.ClientError, OSError):  # a TimeoutError is one
        async with asyncio.timeout(_CLOSING_SECONDS):
            await response.content.wait_eof()


def _retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that the server asks us to wait, as a number or as a date; or else 0."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"[0-9]+(\.[0-9]*)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    with contextlib.suppress(ValueError, OverflowError):
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    return 0.0
