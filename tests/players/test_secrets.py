"""No secret reaches any host but its own, or any message or file."""

import base64
import itertools
import os
from pathlib import Path

import pytest

from support.server import chat_server, completion, greedy_move, play
from zbench.players.server import credentials

KEY = "sk-a/secret+key"
ONE_GAME = "--tiers", "T1", "--retries", 0


def basic(login):
    return f"Basic {base64.b64encode(login.encode()).decode()}"


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("GATEWAY_KEY", "another-secret")


@pytest.fixture
def _elsewhere(monkeypatch):
    """The servers on loopback are taken for those of another machine."""
    monkeypatch.setattr(credentials, "_is_this_machine", lambda url: False)


elsewhere = pytest.mark.usefixtures("_elsewhere")
NAMED_KEY = "--api-key-env", "OPENAI_API_KEY"


@pytest.mark.parametrize(
    ("url", "is_sent"),
    [
        ("https://api.openai.com/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("https://named.example/v2", True),
        ("http://localhost:8000/v1", True),
        ("http://[::1]:8000/v1", True),
        ("http://api.openai.com/v1", False),
        ("http://named.example/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://localhost.example/v1", False),
    ],
)
def test_where_openais_key_and_account_would_go(monkeypatch, url, is_sent):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://named.example/v1")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-mine")
    headers = str(credentials.Credentials(url, None, {}).headers)  # nothing is connected to
    assert (KEY in headers, "org-mine" in headers) == (is_sent, is_sent)


@elsewhere
def test_another_host_gets_a_key_only_by_name_and_its_401_says_so(cli):
    with chat_server([(401, "")]) as server:
        assert "with --api-key-env" in play(cli, server, *ONE_GAME, status=2).stderr
        play(cli, server, *ONE_GAME, *NAMED_KEY)
    assert [call[2] for call in server.calls[:2]] == ["Bearer none", f"Bearer {KEY}"]


def test_a_server_on_this_machine_is_called_without_the_proxy(cli, monkeypatch):
    with chat_server() as proxy, chat_server() as server:
        monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{proxy.server_port}")
        play(cli, server, *ONE_GAME)
    assert (proxy.calls, server.calls[0][2]) == ([], f"Bearer {KEY}")


def all_written(result):
    return result.output + "".join(path.read_text() for path in Path().iterdir())


@elsewhere
@pytest.mark.parametrize("password", ["pw", "long%40password"])
@pytest.mark.parametrize("flags", [NAMED_KEY, ("--header-env", "api-key=GATEWAY_KEY")])
def test_a_proxy_gets_its_own_login_and_nothing_else(cli, monkeypatch, password, flags):
    with chat_server() as proxy, chat_server() as server:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:{password}@127.0.0.1:{proxy.server_port}")
        server.url = server.url.replace("http:", "https:")
        result = play(cli, server, *ONE_GAME, *flags, status=4)
    (headers,) = proxy.headers
    assert headers["Proxy-Authorization"] == basic("me:" + password.replace("%40", "@"))
    assert "secret" not in str(headers)
    assert "407" in result.stderr
    assert password not in all_written(result)


@elsewhere
def test_a_proxy_that_could_read_the_key_is_refused(cli, monkeypatch):
    with chat_server([(502, "")]) as proxy, chat_server() as server:
        monkeypatch.setenv("HTTP_PROXY", f"me:pw@127.0.0.1:{proxy.server_port}")
        assert "add 127.0.0.1 to NO_PROXY" in play(cli, server, *NAMED_KEY, status=2).stderr
        assert proxy.headers == []
        assert "502 through the proxy" in play(cli, server, *ONE_GAME, status=4).stderr
        assert proxy.headers[0]["Proxy-Authorization"] == basic("me:pw")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        play(cli, server, *ONE_GAME, out="b.jsonl")
        assert "Proxy-Authorization" not in server.headers[0]


@elsewhere
@pytest.mark.parametrize("proxy", ["socks5://me:hunter2@127.0.0.1", "http://me:hunter2/@127.0.0.1"])
def test_an_unusable_proxy_is_named_and_not_quoted(cli, monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    with chat_server() as server:
        message = play(cli, server, status=2).stderr
    assert ("ALL_PROXY must look like" in message, "hunter2" in message) == (True, False)


def test_a_redirect_is_named_and_not_followed(cli):
    flags = *ONE_GAME, "--header-env", "api-key=GATEWAY_KEY"
    with chat_server() as other:
        away = 307, "", {"Location": f"{other.url}?key=another-secret"}
        with chat_server([away]) as server:
            refusal = play(cli, server, *flags, status=2)
            assert f'redirects to "{other.url}"' in refusal.stderr
            play(cli, server, *flags)
    assert other.headers == []
    assert server.headers[1]["api-key"] == "another-secret"
    assert server.headers[1]["Authorization"] == "Bearer none"


def test_a_key_is_hidden_without_the_word_before_it_in_its_header(cli, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "Token another-secret")
    with chat_server([(401, "no such key: another-secret")]) as server:
        result = play(cli, server, *ONE_GAME, "--header-env", "Authorization=GATEWAY_KEY", status=2)
    assert "no such key: [key]" in result.stderr


def test_what_a_server_echoes_is_hidden_in_every_field(cli):
    def echo(body):
        text = f"{KEY} {greedy_move(body['messages'])}"
        about = dict.fromkeys(["model", "provider", "system_fingerprint"], KEY)
        return completion(text, choice={"stop_reason": KEY}, usage={KEY: [KEY]}, **about)

    with chat_server([(500, "sk-a%2Fsecret%2bkey")], respond=echo) as server:
        assert "secret" not in all_written(play(cli, server, "--tiers", "T1"))


def test_a_login_and_a_key_in_the_url_stay_out_of_errors(cli):
    circle = 307, "", {"Location": "/v1?api-key=query-secret"}
    with chat_server(itertools.repeat(circle)) as server:
        server.url = server.url.replace("//", "//me:pw1@") + "?api-key=query-secret"
        written = all_written(play(cli, server, *ONE_GAME, status=2))
    assert server.headers[0]["Authorization"] == basic("me:pw1")
    assert ("pw1" in written, "secret" in written) == (False, False)


@pytest.mark.parametrize("given", ["api-key=sk-secret", "api-key: sk-secret"])
def test_a_key_that_is_typed_in_a_variables_place_is_not_repeated(cli, given):
    with chat_server() as server:
        message = play(cli, server, "--header-env", given, status=2).stderr
    assert ("--header-env must" in message, "secret" in message) == (True, False)
