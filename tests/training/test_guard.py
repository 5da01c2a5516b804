"""No dev, sealed or held-out rule reaches training, and what is left out is counted."""

import collections
import json
import random
import re
from pathlib import Path

import pytest

import zbench
from support import plain
from support.files import read_lines, write_lines
from support.rules import rewrite
from zbench import training
from zbench.players.protocol import Reply
from zbench.training.export import export
from zbench.training.guard.redaction import LeftOut
from zbench.training.traces import read_chats
from zendo_core import Experiment, GameDefinition, Submit, ZendoError, catalog, random_scenes
from zendo_core.catalogs.catalog import split_classes

HELD_OUT = ("count=1-2-or", "forall-3-and", "count=2-2-or", "left-of", "more")
DEV = "(exists x0 (= (orientation x0) UPRIGHT))"
ITEM = training.sample(1, tiers="T2").items[0]
TRY = Experiment(ITEM.seeds[0][0]).to_text(words=True)
WIN = Submit(ITEM.rule).to_text()


def reserved_classes(game="standard", held_out=HELD_OUT):
    """Each reserved class and why, read straight off the splits."""
    return {
        each: "held-out" if split == "train" else split
        for split, families in split_classes(GameDefinition.named(game)).items()
        for family, classes in families.items()
        for each in classes
        if split != "train" or family in held_out
    }


def exported(tmp_path, replies, presentation="chat", reasoning=True, **filters):
    conversation = zbench.Conversation(ITEM, presentation)
    for reply in replies:
        conversation.reply(reply)
    (path := tmp_path / "one.jsonl").unlink(missing_ok=True)
    zbench.save_run(path, [conversation])
    left_out = LeftOut()
    return [
        chat.messages for chat in export([path], left_out=left_out, reasoning=reasoning, **filters)
    ], left_out


def lessons(messages):
    return [m["content"] for m in messages if m["role"] == "assistant" and m.get("weight", 1)]


@pytest.mark.parametrize(
    ("game", "presentation"),
    [("standard", "stateless"), ("standard", "chat"), ("standard", "tools"), ("cards", "chat")],
)
def test_forgetfuls_reserved_submissions_are_all_left_out_and_counted(cli, game, presentation):
    held_out = HELD_OUT if game == "standard" else [zbench.load_game(game).families[0].name]
    items = training.sample(120, hold_out=held_out, game=game)
    zbench.run("forgetful", "a.jsonl", manifest=items, presentation=presentation)
    reserved = {each.text: why for each, why in reserved_classes(game, held_out).items()}
    for rule in list(reserved):
        if alike := re.fullmatch(r"\(forall x0 \(forall x1 \(= \((\w+) x0\) \(\1 x1\)+", rule):
            reserved.setdefault(f"(= (distinct {alike[1]}) 1)", reserved[rule])  # its other wording
    turns = [line["turn"] for line in read_lines(Path("a.jsonl")) if "turn" in line]
    counts = collections.Counter(reserved.get(turn.get("rule")) for turn in turns)
    assert min(counts["dev"], counts["sealed"]) > 15
    assert counts["held-out"]

    told = cli("sft-export", "a.jsonl", "--out", "t.jsonl").stderr
    for why in ("dev", "sealed", "held-out"):
        assert f" {counts[why]} actions that state a {why} rule" in told
    examples = [line["messages"] for line in read_lines(Path("t.jsonl"))]
    shown = json.dumps(examples).replace("\\", "")
    assert not [rule for rule in reserved if f'"{rule}"' in shown]
    later = int(re.search(r"(\d+) decisions whose prompt", told)[1])
    assert sum(len(lessons(messages)) for messages in examples) == counts[None] - later
    assert presentation == "stateless" or len(examples) == 120
    if presentation != "tools":  # no trainer reads those
        assert [messages for _, messages in read_chats("t.jsonl")] == examples


def test_entropys_thoughts_lose_only_the_lines_that_state_a_reserved_rule(cli):
    zbench.run("entropy", "a.jsonl", manifest=training.sample(12, hold_out=HELD_OUT))
    cli("sft-export", "a.jsonl", "--out", "t.jsonl")
    reserved = {each.rule.english for each in reserved_classes()}
    thoughts = [line["reasoning"] for line in read_lines(Path("a.jsonl")) if "turn" in line]
    kept = [line["messages"][-1]["content"] for line in read_lines(Path("t.jsonl"))]
    listed = re.compile(r"^  \d\. (.*) \(\d+%\)$", flags=re.MULTILINE)
    assert len(reserved.intersection(listed.findall("\n".join(thoughts)))) > 30
    for before, after in zip(thoughts, kept, strict=True):
        assert listed.findall(after) == [x for x in listed.findall(before) if x not in reserved]
        assert "Verify:" in after


def test_a_mindmap_that_spells_a_reserved_rule_is_one():
    def mindmap(family, orientation):
        roles = {"color": "not used", "shape": "not used", "size": "???"}
        leaves = {"family": family, **roles, "orientation": orientation}
        return "\n".join(f'n1["`*{name}: {value}*`"]' for name, value in leaves.items())

    guard = training.Guard(hold_out=["count=1-2-or"])
    assert guard.reserved(mindmap("exists-1-and", "upright")) == "dev"
    assert guard.reserved(mindmap("exists-1-and", "???")) is None
    assert guard.reserved(mindmap("count#61;1-2-or", "???"))


@pytest.mark.parametrize("game", ["standard", "cards", "novel"])
def test_every_wording_of_a_reserved_class_is_known_and_no_train_class_is_taken_for_one(game):
    guard, reserved = training.Guard(game), reserved_classes(game, ())
    twins = []
    for world in guard.definition.worlds:
        for each in list(catalog(world))[::7]:
            texts = [f"(not (not {each.text.lower()}))", f"So {each.rule.english.upper()}!"]
            if {guard.reserved(text, world) for text in texts} != {reserved.get(each)}:
                twins.append(each)
    # A few train classes say just what a reserved class of another world says.
    assert all(each not in reserved and "(distinct" in each.text for each in twins)


@pytest.mark.parametrize(
    "text",
    [
        plain.write(rewrite(random.Random(1), plain.read(DEV))),
        json.dumps(DEV.replace(" ", "\n")).replace("(", "\\u0028"),
        json.dumps(DEV.replace("x0", "\U0001d465").replace(" ", "\f")),
        DEV.replace("x0", "pie\u0300ce"),
        f"(my guess (for now) is {DEV}, or so)",
        DEV[:-1] + " is my guess",
        "Some piece\nis **upright**.",
        "some piece is small and green",
    ],
)
def test_disguises(text):
    assert training.Guard().reserved(text, ITEM.world) == "dev"


def test_a_rule_counts_in_every_world_where_it_means_the_same():
    world = zbench.load_game().world_of("counting")
    assert training.Guard().reserved(DEV, world) == "dev"
    assert training.Guard().reserved("(= (distinct orientation) 1)", world)
    novel = training.Guard("novel")
    even = "(and (even (count x0 true)) (exists x0 (= (size x0) LARGE)))"
    assert novel.reserved(even, novel.definition.world_of("basic"))  # among 3 pieces, even is 2
    assert not novel.reserved(even, novel.definition.world_of("counting"))
    assert novel.reserved(even, "basic")
    assert not novel.reserved(even, "counting")


def test_open_guards_the_rules_of_the_games_that_it_avoids(tmp_path):
    guard = training.Guard("open")
    for game in ("standard", "novel"):
        for each in list(reserved_classes(game, ()))[::20]:
            world = guard.definition.world_of(each.world.name)
            assert guard.reserved(f"(not (not {each.text}))", world) in ("dev", "sealed")
            assert guard.reserved(f"Perhaps {each.rule.english}.")
    item = training.sample(1, tiers="O2", game="open").items[0]
    conversation = zbench.Conversation(item, "chat")
    for reply in (TRY, Submit(DEV).to_text(), Submit(item.rule).to_text()):
        conversation.reply(reply)
    zbench.save_run(tmp_path / "a.jsonl", [conversation])
    assert [lessons(chat.messages) for chat in export([tmp_path / "a.jsonl"])] == [[TRY]]
    assert guard.reserved(item.rule, item.world) is None


def test_a_chat_is_one_example_with_no_loss_on_faults(tmp_path):
    replies = [TRY, "Hm.", Submit("false").to_text(), f"Got it. {WIN}"]
    conversation = zbench.Conversation(ITEM, "chat")
    for reply in replies:
        conversation.reply(reply)
    [messages], left_out = exported(tmp_path, replies)
    assert [{"role": m["role"], "content": m["content"]} for m in messages] == (
        conversation.messages[:-1]
    )
    assert (lessons(messages), left_out.total()) == ([TRY, *replies[2:]], 0)
    [messages], _ = exported(tmp_path, replies, consistent=True, reasoning=False)
    assert lessons(messages) == [TRY, WIN]
    kept = [len(exported(tmp_path, replies, outcome=each)[0]) for each in ("win", "loss")]
    assert kept == [1, 0]


@pytest.mark.parametrize("presentation", ["stateless", "chat", "tools"])
def test_a_models_own_words_are_exported_only_when_asked_for(cli, presentation):
    conversation = zbench.Conversation(ITEM, presentation)
    conversation.reply("Could it be that one of them stands up?")
    conversation.reply('{"thought": "Perhaps one stands up.", "action": "experiment"}')
    conversation.reply(Reply(f"None stands up. {WIN}", "Unless one stands up."))
    zbench.save_run("a.jsonl", [conversation])
    for flags, is_there in (([], False), (["--reasoning"], True)):
        cli("sft-export", "a.jsonl", *flags, "--out", "t.jsonl")
        assert ("stands up" in Path("t.jsonl").read_text()) == is_there
        assert ITEM.rule in json.dumps(read_lines(Path("t.jsonl"))[-1]["messages"][-1])


def test_a_thought_ends_an_example_since_no_later_prompt_shows_it(tmp_path):
    (first, second), _ = exported(tmp_path, [TRY, Reply(TRY, "Again."), WIN])
    assert lessons(first) == [TRY, f"<think>\nAgain.\n</think>\n\n{TRY}"]
    assert lessons(second) == [WIN]
    assert "Again" not in json.dumps(second)


@pytest.mark.parametrize("presentation", ["stateless", "chat"])
def test_thoughts_prose_actions_and_later_prompts_are_each_guarded(tmp_path, presentation):
    move = Experiment(ITEM.seeds[0][0]).to_text(words=presentation == "chat")
    replies = [
        Reply(move, f"First.\nIs it {DEV.replace(' (=', chr(10) + '(=')}?\nLast."),
        f"Maybe some piece is upright. {move}",
        Submit(DEV[:-1]).to_text(),
        Submit(DEV).to_text(),
    ]
    examples, left_out = exported(tmp_path, replies, presentation)
    assert [lesson for messages in examples for lesson in lessons(messages)] == [
        f"<think>\nFirst.\nLast.\n</think>\n\n{move}",
        move,
    ]
    assert str(left_out) == (
        "the guard left out 1 actions that state a dev rule; 2 lines of thought that state a "
        "reserved rule; 1 passages of prose that state a reserved rule"
    )
    examples, left_out = exported(tmp_path, [Submit(DEV).to_text(), WIN], presentation)
    assert not examples
    assert "1 actions that state a dev rule; 1 decisions whose prompt" in str(left_out)


def test_stored_traces_of_version_1_are_guarded_as_they_are_read(tmp_path, caplog):
    origin = {"format": "zbench-trace", "version": 1, "task_id": "t", "tier": ITEM.tier}
    more = split_classes()["train"]["more"][0].text
    lines = []
    for rules in ([DEV, ITEM.rule], [more, ITEM.rule]):
        conversation = zbench.Conversation(ITEM)
        for text in (Submit(rule).to_text() for rule in rules):
            messages = [*conversation.messages, {"role": "assistant", "content": text}]
            lines.append({"messages": messages, "zbench": origin | {"rule": ITEM.rule}})
            conversation.reply(text)
    path = write_lines(tmp_path / "old.jsonl", lines)
    assert [place.line for place, _ in read_chats(path)] == [3, 4]
    assert "1 actions that state a dev rule; 1 decisions whose prompt" in caplog.text
    assert not list(read_chats(path, hold_out=["more"]))


def test_held_out_families_hold_for_all_the_runs_of_an_export(cli):
    zbench.run("greedy", "all.jsonl", manifest=training.sample(9, 1, tiers="T6"))
    zbench.run("greedy", "some.jsonl", manifest=training.sample(2, 1, hold_out=["more"]))
    command = ["sft-export", "all.jsonl", "some.jsonl", "--out", "t.jsonl"]
    assert "add --hold-out more" in cli.error(*command)
    assert "no family is named" in cli.error(*command, "--hold-out", "mor")
    assert "hidden rules of held-out" in cli(*command, "--hold-out", "more").stderr
    origins = [line["zbench"] for line in read_lines(Path("t.jsonl"))]
    assert {tuple(origin["held_out"]) for origin in origins} == {("more",)}
    assert "more" not in {catalog(each["tier"]).find(each["rule"]).family for each in origins}


def test_a_game_of_ones_own_travels_with_its_traces(cli):
    table = zbench.load_game("novel").to_json()
    game = GameDefinition.from_json(table | {"name": "mine"})
    zbench.run("greedy", "a.jsonl", manifest=training.sample(1, game=game), presentation="chat")
    cli("sft-export", "a.jsonl", "--out", "t.jsonl")
    [line] = read_lines(Path("t.jsonl"))
    assert line["zbench"]["game"] == game.to_json()
    line["messages"][-1]["content"] = Submit(zbench.manifest("dev", game).items[0].rule).to_text()
    [(_, messages)] = read_chats(write_lines(Path("edited.jsonl"), [line]))
    assert messages == line["messages"][:-2]


def test_prompts_and_strangers_that_give_evaluation_away_are_refused(cli):
    items = training.sample(1)
    zbench.run("greedy", "a.jsonl", manifest=items, prompt=f"{{standard}} Try {DEV}.")
    assert "system prompt states a dev rule" in cli.error("sft-export", "a.jsonl", "--out", "t")
    shown = zbench.Conversation(zbench.manifest().items[0], "chat").messages
    write_lines(Path("dev.jsonl"), [{"messages": [*shown, {"role": "assistant", "content": TRY}]}])
    with pytest.raises(ZendoError, match="seeds of a dev item"):
        list(read_chats("dev.jsonl"))


@pytest.mark.parametrize(
    ("presentation", "expected"),
    [("stateless", [False, False, True, False, False]), ("chat", [False] * 5)],
)
def test_a_policys_own_reserved_rules_take_no_loss(presentation, expected):
    games = training.Environment(presentation=presentation)
    games.reset([ITEM, ITEM])
    thinking = Reply("Hm.", reasoning=DEV)
    for reply in [thinking, f"{DEV}?", "Hm.", Submit(DEV), "Hm."]:
        games.step([reply, thinking if reply is thinking else "Hm."])
    assert [training.Guard().trainable(each) for each in games.conversations] == [
        expected,
        [False, True, True, True, True],
    ]


def test_the_choice_to_submit_takes_loss_though_the_reserved_rule_does_not():
    def taught(*replies):
        game = zbench.Conversation(ITEM, "chat")
        for reply in replies:
            game.reply(reply)
        letters = [list(reply.encode()) for reply in replies]
        counts = training.Guard().trainable_tokens(game, letters, lambda own: bytes(own).decode())
        return [reply[:count] for reply, count in zip(replies, counts, strict=True)]

    guess = Submit(DEV).to_text()
    assert taught(TRY, guess, TRY) == [TRY, '{"action":"submit', ""]
    assert taught(f"It is {DEV}. {guess}") == [""]
    assert taught(json.dumps({"rule": DEV, "action": "submit"})) == [""]


@pytest.mark.parametrize("game", ["triples", "eleusis"])
def test_in_a_game_of_numbers_reserved_rules_are_known_and_train_games_pass(cli, game):
    guard = training.Guard(game)
    for each, why in list(reserved_classes(game, ()).items())[::5]:
        assert guard.reserved(Submit(f"(not (not {each.text}))").to_text()) == why
        assert guard.reserved(f"So {each.rule.english}.")
    items = training.sample(30, game=game)
    games = training.Environment(presentation="chat", prior="catalog")
    games.reset(items)
    games.step([Experiment(*random_scenes(item.world, 1, 0)) for item in items.items])
    assert games.step([Submit(item.rule) for item in items.items]).won.all()
    zbench.save_run("a.jsonl", games.conversations)
    told = cli("sft-export", "a.jsonl", "--out", "t.jsonl").stderr
    assert "30 examples; the guard left out nothing" in told


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"reasoning": DEV}, "unknown field `reasoning`"),
        ({"weight": 0.5}, "weight"),
        ({"role": "model"}, "role"),
        ({"content": [DEV]}, "content"),
        ({"tool_calls": []}, "knows no tools"),
        ({"weight": 0}, "and then the assistant's message"),
    ],
)
def test_a_message_that_the_guard_cannot_read_is_refused(tmp_path, change, cause):
    messages = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": TRY} | change]
    with pytest.raises(ZendoError, match=f"t.jsonl:1: .*{cause}"):
        list(read_chats(write_lines(tmp_path / "t.jsonl", [{"messages": messages}])))
