"""A value of each public kind, made only with calls that version 0.1.0 already had."""

import zbench
import zendo_core as zendo
from support import DATA
from zbench import asking, players, stats, training

RED = "(exists x (= (color x) RED))"
BLUE = "(exists x (= (color x) BLUE))"
TABLE = "name,wings,legs,colour\nbat,yes,2,black\ncat,no,4,black\nhen,yes,2,red\nant,no,6,red\n"


def tour(folder):
    return core() | analysis(folder) | dialogues(folder) | learning() | errors(folder)


def core():
    scene = zendo.Scene.parse("red block small flat")
    basic = zendo.catalog("basic")
    space = zendo.VersionSpace(basic, [(scene, True)])
    game = zendo.Game(zbench.manifest().items[0], zendo.Interventions(force=1))
    turn = game.step(zendo.Experiment(scene))
    game.step(zendo.Submit(RED))
    return {
        "Catalog": basic,
        "Experiment": zendo.Experiment(scene),
        "Game": game,
        "Interventions": zendo.Interventions(force=1),
        "Item": game.item,
        "Observation": game.observation(),
        "Rule": zendo.Rule.parse(RED),
        "RuleClass": basic.find(RED),
        "Scene": scene,
        "Submit": zendo.Submit(RED),
        "Turn": turn,
        "VersionSpace": space,
        "VersionSpaces": zendo.VersionSpaces.of(basic, [[(scene, True)]]),
        "best_experiment": space.best_experiment(),
        "posterior": space.posterior(1),
    }


def analysis(folder):
    tally = zbench.run("forgetful", folder / "a.jsonl", first=3)
    zbench.run("seed-only", folder / "b.jsonl", first=3)
    a, b = zbench.load(folder / "a.jsonl", folder / "b.jsonl")
    return {
        "run": tally,
        "load": [a],
        "manifest": zbench.manifest(DATA / "manifest-v1.json"),
        "diagnose": zbench.diagnose(a),
        "score": zbench.score(a),
        "compare": zbench.compare(a, b),
        "Estimate": stats.mean([0, 1, 1]),
        "Interval": stats.paired_t([1, 3, 2], [0, 1, 1]),
        "Sample": stats.Sample("", "a", 1.0),
    }


def dialogues(folder):
    (folder / "animals.csv").write_text(TABLE)
    dialogue = asking.from_table(folder / "animals.csv")
    simulation = asking.simulate(dialogue)
    question = dialogue.ask()
    dialogue.answer(0)
    return {
        "ask": question,
        "result": dialogue.result(),
        "simulate": simulation,
        "from_table": dialogue,
        "from_zendo": asking.from_zendo("T1"),
    }


def learning():
    items = training.sample(2, tiers="T1")
    environment = training.Environment()
    environment.reset(items.items)
    request = environment.request(0)
    step = environment.step([zendo.Submit(item.rule) for item in items.items])
    episodes = []
    training.reward(lambda episode: episodes.append(episode) or 0)(environment.games)
    gym = training.ZendoEnv(items)
    gym.reset(seed=0)
    return {
        "Environment": environment,
        "Step": step,
        "Episode": episodes[0],
        "ZendoEnv": gym,
        "reward": training.reward("win+0.5*stop"),
        "Request": request,
        "Reply": players.Reply("text", usage={"completion_tokens": 1}),
        "Failure": players.Failure("busy", "passing", 1.0),
    }


def errors(folder):
    lines = (folder / "a.jsonl").read_text()
    (folder / "wrong.jsonl").write_text(lines.replace('"label":true', '"label":false', 1))
    return {
        "MismatchError": raised(zbench.load, folder / "wrong.jsonl"),
        "RuleError": raised(zendo.Rule.parse, "(exists x"),
        "SceneError": raised(zendo.Scene.parse, "teal"),
        "ZendoError": raised(zendo.catalog, "nowhere"),
        "RunStopped": zbench.RunStopped("stopped", "signal", 2),
    }


def raised(function, *args):
    try:
        function(*args)
    except zendo.ZendoError as error:
        return error
    raise AssertionError(f"{function.__name__} raised nothing")
