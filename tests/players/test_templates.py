"""MLX under chat templates that think, end a turn and call tools as real models' do."""

import pytest

import zbench
from support.files import decisions_in
from support.models import answers, model_with
from zbench.players import MlxBackend
from zbench.players.mlx.backend import THINKING_TOKENS
from zbench.players.mlx.models import LanguageModel
from zendo_core import Interventions, ZendoError

SPECIAL = ["<eos>", "<end_of_turn>", "<call>", "</call>", "<think>", "</think>"]
TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}CALLS<end_of_turn>\n{% endfor %}"
ASKS = "{% if add_generation_prompt %}[assistant]OPENING{% endif %}"
SHOWS_TOOLS = "{% for tool in tools or [] %}{{ tool.function.description }}{% endfor %}"
JSON_CALL = '{"name": "{{ f.name }}", "arguments": {{ f.arguments | tojson }}}'
XML_CALL = (
    "<function={{ f.name }}>{% for name, value in f.arguments.items() %}<parameter={{ name }}>\n"
    "{{ value if value is string else value | tojson }}\n</parameter>{% endfor %}</function>"
)
CHANNELS = (
    "{% for m in messages %}<|start|>{{ m.role }}{% if m.role == 'assistant' %}"
    "<|channel|>final<|message|>{{ m.content }}{{ '<|return|>' if loop.last else '<|end|>' }}"
    "{% else %}<|message|>{{ m.content }}<|end|>{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant{% endif %}"
)


def template(opening="", call=""):
    calls = "{% for c in m.tool_calls or [] %}{% set f = c.function %}<call>CALL</call>{% endfor %}"
    turns = TURNS.replace("CALLS", calls.replace("CALL", call) if call else "")
    return SHOWS_TOOLS * bool(call) + turns + ASKS.replace("OPENING", opening)


def conversation(presentation="chat"):
    item = zbench.manifest().items[0]
    return zbench.Conversation(item, presentation, prompt="Play.", interventions=Interventions(2))


@pytest.mark.parametrize(
    ("opening", "thinks", "prompt_ends"),
    [
        ("", False, "[assistant]"),
        ("<think>\n", True, "[assistant]<think>\n"),
        ("{% if not enable_thinking %}<think></think>{% endif %}", True, "[assistant]<think>\n"),
    ],
    ids=["never", "always", "by a switch"],
)
def test_the_template_says_whether_a_model_thinks(tmp_path, opening, thinks, prompt_ends):
    backend = MlxBackend(model_with(tmp_path, template(opening), SPECIAL))
    assert backend.settings["thinking_tokens"] == THINKING_TOKENS * thinks
    assert backend.sent(conversation().request()).endswith(prompt_ends)


@pytest.mark.parametrize("thinking_tokens", [0, 3])
@pytest.mark.usefixtures("short_rules")
def test_the_final_channel_is_opened_before_the_answer(tmp_path, thinking_tokens):
    special = ["<|return|>", "<|start|>", "<|end|>", "<|channel|>", "<|message|>"]
    model = LanguageModel(model_with(tmp_path, CHANNELS, special))
    backend = MlxBackend(model, thinking_tokens=thinking_tokens)
    traces = backend.keep_traces()
    (reply,) = answers(backend, [conversation().request()])
    (trace,) = traces.values()
    whole = model.decode(trace.prompt + trace.tokens)
    assert whole.endswith(
        f"<|end|><|start|>assistant<|channel|>final<|message|>{reply.text}<|return|>"
    )
    assert ("<|channel|>analysis<|message|>" in whole) == bool(thinking_tokens)
    assert conversation().reply(reply).action == "experiment"


def test_a_turn_ends_with_the_templates_token(tmp_path):
    model = LanguageModel(model_with(tmp_path, template(), SPECIAL))
    assert model.decode([model.template.end_of_turn]) == "<end_of_turn>"
    assert model.decode(model.stop_tokens) == "<eos><end_of_turn>"


@pytest.mark.parametrize("call", [JSON_CALL, XML_CALL], ids=["JSON", "XML"])
def test_tools_are_called_in_the_models_own_form(request, tmp_path, call):
    if call == XML_CALL:  # the other has the whole grammar
        request.getfixturevalue("short_rules")
    backend = MlxBackend(model_with(tmp_path / "m", template(call=call), SPECIAL))
    short = {"tiers": "T1", "first": 1, "force": 1, "max_experiments": 1, "submissions": 1}
    zbench.run(backend, tmp_path / "a.jsonl", presentation="tools", prompt="Play.", **short)
    calls = [each["tool_calls"][0]["name"] for each in decisions_in(tmp_path / "a.jsonl")]
    (game,) = zbench.load(tmp_path / "a.jsonl", verify=True)[0].finished()
    assert calls == [turn.action for turn in game.turns] == ["experiment", "submit"]


@pytest.mark.parametrize(
    ("presentation", "call"),
    [
        ("stateless", ""),
        ("chat", ""),
        ("tools", JSON_CALL),
        ("tools", XML_CALL.replace(".items()", " | dictsort")),
    ],
    ids=["stateless", "chat", "JSON", "XML in its own order"],
)
@pytest.mark.usefixtures("short_rules")
def test_the_grammar_makes_a_model_state_its_hypothesis(tmp_path, presentation, call):
    backend = MlxBackend(model_with(tmp_path / "m", template(call=call), SPECIAL))
    short = {"tiers": "T1", "first": 1, "force": 1, "max_experiments": 1, "submissions": 1}
    short |= {"presentation": presentation, "prompt": "Play.", "hypotheses": True}
    zbench.run(backend, tmp_path / "a.jsonl", **short)
    (game,) = zbench.load(tmp_path / "a.jsonl", verify=True)[0].finished()
    assert [(turn.action, bool(turn.hypothesis)) for turn in game.turns] == [
        ("experiment", True),
        ("submit", False),
    ]
    assert all(0 <= turn.confidence <= 1 for turn in game.turns)


def test_a_template_without_tools_is_refused_before_a_file_is_made(tmp_path):
    backend = MlxBackend(model_with(tmp_path / "m", template(), SPECIAL))
    with pytest.raises(ZendoError, match="use --presentation chat"):
        zbench.run(backend, tmp_path / "a.jsonl", presentation="tools")
    assert not (tmp_path / "a.jsonl").exists()


@pytest.mark.usefixtures("short_rules")
def test_a_chat_goes_on_from_its_cache_with_the_same_reply(tmp_path):
    model = LanguageModel(model_with(tmp_path, template("<think>\n"), SPECIAL))
    warm, cold = (MlxBackend(model, thinking_tokens=2, sampling={"top_k": 1}) for _ in range(2))
    chat = conversation()
    chat.reply(*answers(warm, [chat.request()]))
    (kept,) = warm._batch._prefixes._chats
    assert model.decode(kept.tokens).endswith("<end_of_turn>\n")
    assert answers(warm, [chat.request()]) == answers(cold, [chat.request()])
    (longer,) = warm._batch._prefixes._chats
    assert longer.cache[0].offset == len(longer.tokens) > len(kept.tokens)


def test_a_dry_run_shows_the_text_that_the_model_would_read(cli, tmp_path):
    model_with(tmp_path / "m", template(), SPECIAL)
    shown = cli("run", "--player", "mlx", "--model", "m", "--dry-run", "--out", "a.jsonl").stdout
    assert (shown[:8], shown[-25:]) == ("[system]", "<end_of_turn>\n[assistant]")
