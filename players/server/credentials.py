"""Where calls go, the secrets that go with them, and the hiding of those in all that comes back."""

import base64
import ipaddress
import os
import re
import urllib.parse
import urllib.request
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import SplitResult

from zendo_core.errors import ZendoError

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
_SHORTEST_SECRET = 8
"""Placeholders such as "none" or "test" are no secret, and do occur in honest replies."""
_ACCOUNT_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_NO_KEY = (
    f"no API key was sent, since {DEFAULT_KEY_VARIABLE} goes only to OpenAI, to the host of "
    "OPENAI_BASE_URL and to this machine; name this server's variable with --api-key-env"
)
_SECRET_IN_A_QUERY = re.compile("key|token|secret|sig|code|pass", re.IGNORECASE)


class Credentials:
    """A server's URL, the proxy on the way to it, and the headers for each.

    Neither URL keeps a name or password, since errors print URLs.
    """

    def __init__(
        self, base_url: str, key_variable: str | None, header_variables: Mapping[str, str]
    ) -> None:
        url = _completions_url(base_url)
        own = _own_headers(header_variables)
        is_openais = _may_have_openais_key(url)
        source = key_variable or ", ".join(header_variables.values())
        key = _read_secret(key_variable, "--api-key-env") if key_variable else ""
        if is_openais and not source:
            source = DEFAULT_KEY_VARIABLE
            key = _read_secret(DEFAULT_KEY_VARIABLE, None)
        state = "was refused" if key or own else "is not set"
        self.refusal = f"the API key in {source} {state}" if source else _NO_KEY
        """What to say if the server does not let us in."""
        self.url = _without_login(url)
        self.headers = _headers(url, key) | (_account_headers() if is_openais else {}) | own
        words = " ".join(own.values()).split()  # a server echoes a key without its "Bearer"
        secrets = [s for s in (key, *own.values(), *words, *_in_query(url)) if _is_secret(s)]
        secrets += _login_secrets(url)
        self.proxy: str | None = None
        self.proxy_headers: dict[str, str] = {}
        if proxy := _proxy_for(self.url):
            self._go_through(proxy, has_secrets=bool(secrets))
            secrets += _login_secrets(proxy)
        self._secrets = _pattern_of(secrets)

    def hidden(self, value: Any) -> Any:
        """A text, or JSON values, without any of the secrets."""
        if isinstance(value, str):
            return self._secrets.sub("[key]", value) if self._secrets else value
        if isinstance(value, dict):
            return {self.hidden(name): self.hidden(each) for name, each in value.items()}
        return list(map(self.hidden, value)) if isinstance(value, list) else value

    def _go_through(self, proxy: SplitResult, has_secrets: bool) -> None:
        is_tunnel = self.url.scheme == "https"
        if has_secrets and not is_tunnel:
            raise ZendoError(
                f"over http://, the proxy {proxy.hostname} could read the server's key or "
                f"password: use https://, or add {self.url.hostname} to NO_PROXY"
            )
        self.proxy = _without_login(proxy).geturl()
        if proxy.username is not None:
            # Without a tunnel, the proxy reads the request itself and takes this header off.
            headers = self.proxy_headers if is_tunnel else self.headers
            headers["Proxy-Authorization"] = f"Basic {_login(proxy)}"


def _is_secret(text: str) -> bool:
    return len(text) >= _SHORTEST_SECRET


def _parsed(text: str) -> SplitResult | None:
    try:
        url = urllib.parse.urlsplit(text.strip())
        is_sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        return None
    return url if is_sound else None


def _completions_url(base_url: str) -> SplitResult:
    """The endpoint under a base URL, with the query that Azure needs."""
    if not (url := _parsed(base_url)):
        raise ZendoError("the base URL must look like http://localhost:8000/v1")
    folder = url.path.rstrip("/").removesuffix("/chat/completions")
    return url._replace(path=f"{folder}/chat/completions", fragment="")


def _is_this_machine(url: SplitResult) -> bool:
    try:
        address = ipaddress.ip_address(url.hostname or "")
    except ValueError:
        return url.hostname == "localhost"
    return address.is_loopback or address.is_unspecified


def _may_have_openais_key(url: SplitResult) -> bool:
    named = _parsed(os.environ.get("OPENAI_BASE_URL", ""))
    if named and named.hostname == url.hostname and url.scheme in ("https", named.scheme):
        return True
    is_openai = url.scheme == "https" and f".{url.hostname}".endswith(".api.openai.com")
    return is_openai or _is_this_machine(url)


def _proxy_for(url: SplitResult) -> SplitResult | None:
    """The environment's proxy. aiohttp's own look-up takes a thread for every call."""
    proxies = {} if _is_this_machine(url) else urllib.request.getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    if not (text := proxies.get(scheme)) or urllib.request.proxy_bypass(url.netloc):
        return None
    proxy = _parsed(text if "://" in text else f"http://{text}")
    if not proxy or proxy.path.strip("/") or proxy.query or proxy.fragment:
        raise ZendoError(f"{scheme.upper()}_PROXY must look like http://name:password@host:3128")
    return proxy


def _without_login(url: SplitResult) -> SplitResult:
    return url._replace(netloc=url.netloc.rpartition("@")[2])


def _login(url: SplitResult) -> str:
    pair = urllib.parse.unquote_to_bytes(f"{url.username}:{url.password or ''}")
    return base64.b64encode(pair).decode()


def _login_secrets(url: SplitResult) -> list[str]:
    if url.username is None:
        return []
    password = url.password or url.username  # a token is often given as the name
    return [_login(url), password, urllib.parse.unquote(password)]


def _in_query(url: SplitResult) -> list[str]:
    pairs = urllib.parse.parse_qsl(url.query)
    return [value for name, value in pairs if _SECRET_IN_A_QUERY.search(name)]


def _read_secret(variable: str, required_by: str | None) -> str:
    secret = os.environ.get(variable, "").strip()
    if required_by and not secret:
        # The name is not repeated, in case it is the key itself.
        raise ZendoError(f"{required_by} must name an environment variable that is set")
    if not (secret.isascii() and secret.isprintable()):
        raise ZendoError(f"the API key in {variable} holds a character that no key has")
    return secret


def _own_headers(variables: Mapping[str, str]) -> dict[str, str]:
    if not all(re.fullmatch(r"[A-Za-z0-9_-]+", header) for header in variables):
        raise ZendoError("--header-env must look like api-key=AZURE_KEY")
    return {name.title(): _read_secret(each, "--header-env") for name, each in variables.items()}


def _headers(url: SplitResult, key: str) -> dict[str, str]:
    bearer = f"Bearer {key or 'none'}"
    return {
        "Content-Type": "application/json",
        "User-Agent": "zbench",
        "Authorization": bearer if url.username is None else f"Basic {_login(url)}",
    }


def _account_headers() -> dict[str, str]:
    values = {header: os.environ.get(variable) for header, variable in _ACCOUNT_HEADERS.items()}
    return {header: value for header, value in values.items() if value}


def _pattern_of(secrets: Iterable[str]) -> re.Pattern[str] | None:
    """JSON or a URL may escape any character of a secret."""
    longest_first = sorted(set(secrets), key=len, reverse=True)
    spellings = [
        "".join(rf"(?:\\?{re.escape(c)}|(?i:\\u{ord(c):04x}|%{ord(c):02x}))" for c in secret)
        for secret in longest_first
        if _is_secret(secret)
    ]
    return re.compile("|".join(spellings)) if spellings else None
