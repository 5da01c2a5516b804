import hashlib
import json

import pytest

import zbench
from zbench import training
from zbench.players.mlx.encoding import Encoder
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.tiny.creating import create_model
from zbench.players.zendo.methodical import methodical
from zbench.players.zendo.scripted import as_presented
from zbench.training.trainers.supervised import Lessons, Supervised
from zendo_core import Interventions

# As Gemma's, it ends a turn with a token that is not the tokenizer's EOS.
OWN_ENDING = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}<|user|>\n\n{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)
# As Qwen3's, it opens a reply with text that the history does not keep.
REWRITES_HISTORY = OWN_ENDING.replace("assistant: {% endif", "assistant: now {% endif")


@pytest.fixture(scope="module")
def game():
    item = training.sample(1, tiers="T3").items[0]
    conversation = zbench.Conversation(item, "chat")
    while not conversation.outcome:
        request = conversation.request()
        conversation.reply(as_presented(methodical(request.observation, 0), request, item.world))
    return list(conversation.messages[:-1])


def model_for(game, folder, template=None, roles=True):
    texts = [message["content"] for message in game[1:]] * 2
    create_model(folder, texts, width=32, layers=1, roles=roles, systems=[game[0]["content"]])
    if template:
        path = folder / "tokenizer_config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"chat_template": template}))
    return LanguageModel(folder)


@pytest.mark.parametrize(
    ("template", "roles", "ending", "is_whole"),
    [
        (None, True, "<|end|>", True),
        (None, False, "", True),
        (OWN_ENDING, True, "<|user|>", True),
        (REWRITES_HISTORY, True, "<|user|>", False),
    ],
)
def test_each_reply_follows_the_players_prompt_and_ends_as_the_template_does(
    game, tmp_path, template, roles, ending, is_whole
):
    model = model_for(game, tmp_path, template, roles)
    masked = [*game[:4], game[4] | {"weight": 0}, *game[5:]]
    examples = Encoder(model.template, last_weight=3, is_tiny=True).examples(masked)
    taught = [k for k in range(2, len(game), 2) if k != 4]
    assert len(examples) == (1 if is_whole else len(taught))
    found = [
        (example.tokens[: place + 1], weight)
        for example in examples
        for place, weight in zip(example.targets, example.weights, strict=True)
    ]
    expected = []
    for k in taught:
        prompt, reply = model.prompt(game[:k], False), model.encode(game[k]["content"] + ending)
        weight = 3 if k == taught[-1] else 1
        expected += [(prompt + reply[: n + 1], weight) for n in range(len(reply))]
    assert found == expected


def test_a_tokenizer_that_prepends_a_space_adds_none_to_a_prompt_and_resumes(game, tmp_path):
    model = model_for(game, tmp_path)
    chat, plain, space = game[:5], model.template.encode, model.encode(" ")
    first, second = (model.template.prompt(chat[:k], thinking=False) for k in (2, 4))
    reply, last = (chat[k]["content"] for k in (2, 4))
    between = second.removeprefix(f"{first}{reply}<|end|>")
    texts = first, reply, "<|end|>", between, last, "<|end|>"

    def encode(text):
        """As in Mistral's, a text gains a space unless it starts with the end of a turn."""
        return space * (text[:7] not in ("", "<|end|>")) + plain(text)

    model.template.encode = encode
    data = tmp_path / "chats.jsonl"
    data.write_text(json.dumps({"messages": chat}) + "\n")
    lessons = Supervised(model, Lessons([data], (), 1, 10**5, False, 1.0))
    in_place = [t for text in texts for t in (plain if text is between else encode)(text)]
    assert list(lessons.examples[0].tokens) == in_place
    released = [token for text in texts for token in encode(text)]
    assert lessons.settings["data"] == hashlib.sha256(repr(released).encode()).hexdigest()[:16]


def test_a_token_holds_at_most_one_piece_or_test(game, tmp_path):
    model = model_for(game, tmp_path, roles=False)
    tokens = [model.decode([token]) for token in model.prompt(game, False)]
    assert "".join(tokens) == "<|prompt 0|>" + "".join(each["content"] for each in game[1:])
    pieces = sum(each["content"].count(word) for each in game[1:] for word in ("flat", "upright"))
    assert sum("flat" in token or "upright" in token for token in tokens) == pieces
    assert max(token.count("(") for token in tokens) == 2  # as in (= (color x0) RED)
    assert model.decode(model.encode("Ünseen ☃ text")) == "Ünseen ☃ text"


def test_a_system_prompt_stays_one_token_under_an_intervention(game, tmp_path):
    model = model_for(game, tmp_path, roles=False)

    def start(tier):
        item = training.sample(1, tiers=tier).items[0]
        limited = zbench.Conversation(item, "chat", interventions=Interventions(max_experiments=3))
        return model.decode(model.prompt(limited.messages, False)[:1])

    assert start("T3") == "<|prompt 0|>" != start("T5")
