import io
import json
import random
import re
import shutil
from dataclasses import replace

import mlx.core as mx
import numpy as np
import pytest
from mlx_lm.models.cache import ArraysCache, CacheList, make_prompt_cache

import zbench
from support.files import read_lines
from support.models import answers, make_hybrid
from support.rules import WORLDS
from zbench.players import MlxBackend, Reply
from zbench.players.faults import judged
from zbench.players.mlx import batching
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.sampling import Generation, Sampling, allowed
from zbench.players.zendo.grammar import action_grammar
from zbench.running.presentations import replies
from zendo_core import (
    Experiment,
    GameDefinition,
    Interventions,
    Rule,
    Scene,
    Submit,
    ZendoError,
    catalog,
    random_scenes,
)
from zendo_core.definitions import world_of

both = pytest.mark.parametrize("architecture", ["llama", "qwen3_5"])
NUMERIC = [GameDefinition.named(name).worlds[0] for name in ("triples", "eleusis")]
EITHER = ("experiment", "submit")
# On a CPU, the hybrid model takes seconds to read the standard prompt and a whole observation.
SHORT_PROMPT = "You play a game. Build scenes, see their labels, and then name the hidden rule."
BRIEF = {"thinking_tokens": 4, "answer_tokens": 14}


def requests(count):
    items, forced = zbench.manifest().items[::140][:count], Interventions(force=1)
    games = (zbench.Conversation(item, interventions=forced, prompt=SHORT_PROMPT) for item in items)
    asked = [game.request() for game in games]
    return [replace(each, user=each.user[: 100 + 30 * k]) for k, each in enumerate(asked)]


@pytest.fixture(scope="module")
def llama(tiny_models):
    return LanguageModel(tiny_models["llama"])


@both
def test_batch_equals_single_with_or_without_the_shared_prefix(tiny_models, architecture):
    backend, asked = MlxBackend(tiny_models[architecture], **BRIEF), requests(4)
    together = answers(backend, asked)
    assert len({reply.text for reply in together}) > 2
    assert all(len(tokens) > 10 for tokens, *_ in backend._batch._prefixes._systems.values())
    backend._batch._prefixes.take = lambda *_: (0, None)
    assert [answers(backend, [request])[0] for request in asked] == together


@both
def test_replies_that_wait_for_memory_come_out_the_same(tiny_models, architecture, monkeypatch):
    backend, asked = MlxBackend(tiny_models[architecture], **BRIEF), requests(4)
    traces, batch = backend.keep_traces(), backend._batch
    unhindered, sizes = answers(backend, asked), []
    assert batch.room > 100_000
    # All four prompts fit, but not their replies.
    longest = max((trace.prompt for trace in traces.values()), key=len)
    batch.room = batch.padded_bytes(*[[*longest, 0]] * 4)
    monkeypatch.setattr(batching, "_ROOM_TO_GROW", 1)
    step = batch._generator.next

    def measured_step():
        sizes.append(batch.padded_bytes(*batch._running.values()))
        return step()

    batch._generator.next = measured_step
    assert answers(backend, asked) == unhindered
    assert max(sizes) == batch.room
    assert batch._generator._uid_count > 2 * len(asked)
    batch.room = 0
    assert answers(backend, asked[:2]) == unhindered[:2]


@both
def test_the_memory_budget_is_the_caches_true_size(tiny_models, architecture):
    model = LanguageModel(tiny_models[architecture])
    cache, tokens = make_prompt_cache(model.network), [[0] * 256] * 3  # keys grow by 256 tokens
    model.network(mx.array(tokens), cache=cache)
    assert batching.Batch(model).padded_bytes(*tokens) == sum(layer.nbytes for layer in cache)


@pytest.mark.parametrize("wrap", [lambda state: state, CacheList], ids=["alone", "in a list"])
def test_a_kept_recurrent_state_does_not_pin_its_batch(wrap):
    row = 2**20
    before = mx.get_active_memory()
    state = ArraysCache(1)
    state[0] = mx.arange(16 * row, dtype=mx.int32).astype(mx.uint8).reshape(16, row)
    kept = batching.Prefix.of([0], [wrap(state).extract(3)])
    del state
    mx.synchronize()
    assert kept.nbytes == row
    assert mx.get_active_memory() - before < 2 * row


@pytest.mark.parametrize(
    ("architecture", "presentation", "tier"),
    [("llama", "stateless", "T5"), ("qwen3_5", "chat", "T1")],
)
def test_a_run_has_no_malformed_reply_and_verifies(
    cli, request, tiny_models, tmp_path, architecture, presentation, tier
):
    if architecture == "qwen3_5":
        request.getfixturevalue("short_rules")
    player = "--player", "mlx", "--model", tiny_models[architecture], "--thinking-tokens", 4
    game = "--tiers", tier, "--first", 1, "--force", 1, "--max-experiments", 1, "--submissions", 1
    (tmp_path / "p.txt").write_text(SHORT_PROMPT)
    shown = "--presentation", presentation, "--prompt", "p.txt"
    cli("run", *player, *game, *shown, "--out", "a.jsonl")
    report = cli.json("score", "a.jsonl", "--verify")
    assert (report["complete"], report["malformed"]["count"]) == (True, 0)
    assert bool(report["malformed"]["forced_closings"]) == (architecture == "qwen3_5")
    player = read_lines(tmp_path / "a.jsonl")[0]["settings"]["player"]
    assert player["sampling"] == {
        "temperature": 1,
        "top_p": 0.95,
        "top_k": 20,
        "min_p": 0,
        "presence_penalty": 1.5,
    }
    assert (len(player["weights"]), "/" in player["model"]) == (64, False)


def test_budgets(tiny_models):
    backend = MlxBackend(tiny_models["qwen3_5"], thinking_tokens=9, answer_tokens=2)
    traces, (request,) = backend.keep_traces(), requests(1)
    (reply,) = answers(backend, [request])
    closing = backend._model.encode("\n</think>\n\n")
    assert (reply.forced_close, reply.finish, reply.tokens) == (
        True,
        "length",
        9 + len(closing) + 2,
    )
    assert traces[request].tokens[9:-2] == closing
    assert [mask is None for mask in traces[request].masks] == [False] * 9 + [True] * len(
        closing
    ) + [False] * 2


def test_budgets_are_cut_to_the_context(tiny_models, tmp_path):
    folder, (request,) = shutil.copytree(tiny_models["qwen3_5"], tmp_path / "m"), requests(1)
    config = json.loads((folder / "config.json").read_text())
    size = len(LanguageModel(folder).prompt(request.messages, True))
    results = []
    for context in (size + 40, size):
        (folder / "config.json").write_text(
            json.dumps(config | {"max_position_embeddings": context})
        )
        results += answers(MlxBackend(folder, answer_tokens=20), [request])
    assert results[0].forced_close
    assert results[0].tokens <= 40
    assert "fill the model's context" in results[1].cause
    assert judged(results[1], count_overflow=True).finish == "model_length"


def test_a_model_may_end_its_own_thought_but_not_its_reply(tiny_models):
    model = LanguageModel(tiny_models["qwen3_5"])
    matcher = model.matcher(action_grammar(world_of("basic"), ("experiment",)))
    generation = Generation(model, *requests(1), [], matcher, Sampling(temperature=0), 100, 100)
    (a,), (b,), (end,) = map(model.encode, ("a", "b", "</think>"))
    for wishes in ({0: 9, a: 5}, {a: 5, b: 4}, {end: 5}, {}):
        generation(
            mx.array([[wishes.get(token, 0.0) for token in range(model.vocabulary)]], mx.float32)
        )
    # The presence penalty of 1.5 makes "b" beat a second "a".
    assert (generation.thought, generation.thinking, generation.forced_close) == (
        [a, b],
        False,
        False,
    )


@pytest.mark.parametrize(
    ("settings", "possible"),
    [
        ({"top_k": 2}, 2),
        ({"top_p": 0.75}, 3),
        ({"min_p": 0.6}, 2),
        ({"top_k": 0, "top_p": 1}, 4),
        ({"temperature": 0}, 1),
    ],
)
def test_sampling_filters(settings, possible):
    scores = mx.log(mx.array([0.1, 0.4, 0.2, 0.3]))
    assert {int(Sampling.of(settings).choose(scores, seed)) for seed in range(150)} == set(
        [1, 3, 2, 0][:possible]
    )


def test_the_hybrid_caches_graph_stays_bounded(tiny_models, tmp_path, monkeypatch):
    # Each step reads the counters of the first recurrent layer, so it takes a second one.
    model = LanguageModel(make_hybrid(shutil.copytree(tiny_models["qwen3_5"], tmp_path / "m"), 3))

    def largest_graph():
        backend, sizes = MlxBackend(model, sampling={"top_k": 1, "presence_penalty": 0}), []
        # It is caches that start empty that keep counters.
        backend._batch._prefixes.take = lambda *_: (0, None)
        for request in requests(1) * 2:
            backend.start(request)
        for _ in range(24):
            backend.collect()
            mx.export_to_dot(graph := io.StringIO(), *backend._batch._cache_arrays())
            sizes.append(graph.getvalue().count("->"))
        return max(sizes[:8]), max(sizes[16:])

    monkeypatch.setattr(batching, "SETTLE_EVERY", 4)
    early, late = largest_graph()
    assert late <= early
    monkeypatch.setattr(batching, "SETTLE_EVERY", 10**9)
    early, late = largest_graph()
    assert late > 2 * early


def acceptor(model, world, offered=EITHER, words=False):
    """A function that says whether the grammar takes an action's whole text, and then the end."""
    matcher = model.matcher(action_grammar(world_of(world), offered, words))

    def accepts(action):
        text = action.to_text(words=True) if words else action.to_text()
        tokens = [*model.encode(text), model.stop_tokens[0]]
        return matcher.validate_tokens(tokens) == len(tokens)

    return accepts


@pytest.mark.parametrize("world", WORLDS)
def test_the_grammar_accepts_every_catalog_rule_and_valid_scenes(llama, world):
    accepts = acceptor(llama, world)
    assert [each.text for each in catalog(world) if not accepts(Submit(each.text))] == []
    most = world_of(world).max_pieces
    scenes = [Scene([piece] * size) for piece in range(72) for size in range(1, most + 1)]
    assert all(accepts(Experiment(scene)) for scene in scenes + random_scenes(world, 100))
    assert not accepts(Experiment(Scene([0] * (most + 1))))
    assert not acceptor(llama, world, ("experiment",))(Submit("true"))
    assert not accepts(Submit("(exists x0 (= x0 x1))"))
    assert accepts(Submit("(exists x0 (touching x0 x0))")) == (world == "relational")


@pytest.mark.parametrize("world", NUMERIC, ids=lambda world: world.name)
def test_the_grammar_knows_numbers_and_places(llama, world):
    accepts = acceptor(llama, world)
    rules = [re.sub(r"\bx\b", "x0", each.text) for each in catalog(world)]
    assert [rule for rule in rules if not accepts(Submit(rule))] == []
    assert not accepts(Submit("(exists x0 (touching x0 x0))"))
    for takes in (accepts, acceptor(llama, world, ("experiment",), words=True)):
        assert all(takes(Experiment(scene)) for scene in random_scenes(world, 40))
        assert not takes(Experiment(world.vocabulary.scene([0])))


@pytest.mark.parametrize("world", [*WORLDS, *NUMERIC], ids=lambda w: world_of(w).name)
def test_whatever_the_grammar_generates_is_valid(llama, world):
    rng, sizes = random.Random(0), []
    texts = [llama.decode([token]).strip() for token in range(llama.vocabulary)]
    shy = {token for token, text in enumerate(texts) if text[:1] in ("t", "f") or ")" in text}
    for walk in range(40):
        matcher, tokens = llama.matcher(action_grammar(world_of(world), EITHER)), []
        while not matcher.is_accepting():
            options = np.flatnonzero(
                allowed(np.frombuffer(matcher.compute_bitmask(), np.uint8), llama.vocabulary)
            ).tolist()
            # Half of the walks put off closing for as long as they can, to reach the limits.
            tokens.append(rng.choice([t for t in options if walk % 2 and t not in shy] or options))
            assert matcher.consume_token(tokens[-1]), matcher.get_error()
        action = replies.read(Reply(llama.decode(tokens)), world_of(world))
        if isinstance(action, Submit):
            sizes.append(Rule.parse(action.rule, world).nodes)
        else:
            world_of(world).check(action.scene)
    assert max(sizes) > 15


def test_a_token_too_long_for_the_grammar_is_refused(tiny_models):
    model = LanguageModel(tiny_models["llama"])
    model.tokenizer._tokenizer.add_tokens(["é" * 513])
    with pytest.raises(ZendoError, match="is over 1,024 bytes"):
        model.matcher('start: "a"')


def test_when_mlx_fails_the_calls_in_flight_are_tried_again(tiny_models):
    def out_of_memory():
        raise RuntimeError("no memory")

    backend, asked = MlxBackend(tiny_models["llama"], **BRIEF), requests(2)
    expected = answers(backend, asked)
    backend._batch._generator.next = out_of_memory
    assert [(f.kind, "lower --batch" in f.cause) for f in answers(backend, asked)] == [
        ("transient", True)
    ] * 2
    assert answers(backend, asked) == expected
