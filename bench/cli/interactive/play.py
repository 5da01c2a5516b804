"""A person's seat at the game: what they type, what they see, and the run file that keeps it."""

import contextlib
import os
import tempfile
from pathlib import Path

from rich.console import Console

from zbench.analysis.diagnosis.ideal import greedy_needs
from zbench.files.errors import FileError, Place
from zbench.formats.manifests import Manifest
from zbench.formats.played.arms import stem
from zbench.formats.played.selection import Selection
from zbench.formats.records import Hint
from zbench.loading import load
from zbench.players.protocol import Reply
from zbench.players.zendo.scripted import possible
from zbench.reports.layouts.survey import scenes_of, values_of
from zbench.reports.layouts.turns import scene_line, show_game
from zbench.running.conversation import make_settings
from zbench.running.presentations.prompts import rule_language
from zbench.running.recording import Recording
from zbench.running.runner import new_run
from zbench.running.splits import manifest
from zbench.training import sample
from zendo_core import (
    Experiment,
    Item,
    Rule,
    RuleError,
    Scene,
    SceneError,
    Submit,
    ZendoError,
    random_scenes,
)
from zendo_core.catalogs.catalog import split_classes
from zendo_core.definitions import GameDefinition, World
from zendo_core.errors import printable


def _help(world: World) -> str:
    terms = world.definition.terms
    values = "\n".join(f"  {name}: {own}" for name, own in values_of(world.vocabulary).items())
    return f"""\
Type a scene to see its label (costs {terms.experiment_cost}):
  {random_scenes(world, 1)[0]}
{values}
Type a rule to submit it (costs {terms.submission_cost}; a mistyped one costs nothing):
  {world.definition.example.rule}
Also: rules, hint, evidence, help, quit"""


def play(item: Item, out: str | None) -> None:
    """Let a person play an item, in the run file `out` or else in one that is thrown away."""
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 - gives input() a history and editing keys

    settings = make_settings({"player": "human"})
    header, _ = new_run(stem(out or "human"), Manifest("train", (item,)), settings, Selection())
    with tempfile.TemporaryDirectory() as scratch:
        path = out or Path(scratch, "game.jsonl")
        with contextlib.closing(Recording(path, header, may_differ={"arm"})) as recording:
            seat = _Seat(recording, item)
            seat.introduce()
            while not seat.game.outcome and seat.take_turn():
                pass
        if out and not seat.game.outcome:
            seat.console.print(f"\nSaved. To go on: zbench play --out {out}")
        else:
            seat.debrief(path)


class _Seat:
    def __init__(self, recording: Recording, item: Item) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)
        self._recording = recording
        self._text_game = recording.text_game(item)
        self.game = self._text_game.game
        recording.begin(item)

    def introduce(self) -> None:
        world = self.game.world
        if world.definition.goal:
            self.console.print(printable(world.definition.goal, keep_lines=True))
        self.console.print(
            f"A hidden rule labels scenes of {scenes_of(world)}. Find it.", style="bold"
        )
        self.console.print(f"{_help(world)}\n")
        self._show_evidence(0)

    def take_turn(self) -> bool:
        """Return False if the person leaves."""
        prompt = f"[budget {self.game.budget}, submissions {self.game.submissions_left}] > "
        try:
            line = input(prompt).strip()
        except (EOFError, KeyboardInterrupt):
            return False
        try:
            match line.lower():
                case "quit" | "q" | "exit":
                    return False
                case "help" | "?" | "":
                    self.console.print(_help(self.game.world))
                case "rules":
                    self.console.print(rule_language(self.game.world))
                case "evidence":
                    self._show_evidence(0)
                case "hint":
                    self._recording.writer.append(Hint(self.game.item.task_id))
                    self._hint()
                case _:
                    self._move(self._read_action(line))
        except ZendoError as error:
            self.console.print(str(error), style="red")
            if isinstance(error, RuleError) and error.text:
                self.console.print(error.pointer())
            if isinstance(error, SceneError):
                self.console.print("A rule starts with a bracket, and help lists the commands.")
        if (writer := self._recording.writer).failure:
            raise FileError(Place(writer.path), writer.failure)
        return True

    def _read_action(self, line: str) -> Experiment | Submit:
        word, _, rest = line.partition(" ")
        text = rest.strip() if word.lower() in ("submit", "experiment") else line
        if word.lower() == "submit" or text.startswith("(") or text.lower() in ("true", "false"):
            return Submit(Rule.parse(text, self.game.world).text)
        scene = self.game.world.check(Scene.parse(text, self.game.world))
        if not self._can_spare_an_experiment():
            raise ZendoError("that would leave no budget for a submission; type a rule")
        return Experiment(scene)

    def _can_spare_an_experiment(self) -> bool:
        terms = self.game.terms
        return self.game.budget - terms.experiment_cost >= terms.submission_cost

    def _move(self, action: Experiment | Submit) -> None:
        known = len(self.game.evidence)
        self._recording.write(self.game.item, self._text_game.decide(Reply(action.to_text())))
        turn = self.game.turns[-1]
        if isinstance(action, Submit):
            verdict = "Correct!" if turn.correct else "Wrong."
            verdict += " It mislabels this scene:" * bool(turn.scene)
            english = Rule.parse(action.rule, self.game.world).english
            self.console.print(f'You say "{english}". {verdict}')
        self._show_evidence(known)

    def _hint(self) -> None:
        space = possible(self.game.observation())
        if space.alive > 1 and self._can_spare_an_experiment():
            scene = space.best_experiment().scene
            self.console.print(f"{space.alive} rules still fit. The most telling scene: {scene}")
        else:
            leader = space.posterior(1)[0]
            english = leader.rule_class.rule.english
            self.console.print(f"With a chance of {leader.probability:.0%}, {english}:")
            self.console.print(leader.rule_class.text, soft_wrap=True)

    def _show_evidence(self, skipped: int) -> None:
        for number, (scene, label) in list(enumerate(self.game.evidence, 1))[skipped:]:
            self.console.print(scene_line(number, scene, label))
        for submitted in () if skipped else self.game.observation().submissions:
            self.console.print(f"Submitted, and {submitted.verdict}: {submitted.rule}")

    def debrief(self, path: str | Path) -> None:
        if not self.game.turns:
            rule = Rule.parse(self.game.item.rule, self.game.world)
            self.console.print(f"\nThe rule was: {rule.english}")
            return
        (arm,) = load(path)
        ((key, played),) = arm.games.items()
        self.console.print("\nDebrief\n", style="bold underline")
        show_game(arm, key, "catalog")
        ideal = greedy_needs(played.item)
        self.console.print(
            f"\nExperiments: you ran {self.game.num_experiments}; "
            f"greedy needs {ideal} to be certain."
        )


def new_item(definition: GameDefinition, tier: str | None, seed: int) -> Item:
    """A train item; or a dev item, where the game is too small to have train classes."""
    tiers = (tier,) if tier else definition.worlds[0].tiers
    train = split_classes(definition)["train"].values()
    if any(classes and classes[0].tier in tiers for classes in train):
        return sample(1, seed, tiers=tiers, game=definition, classes="all").items[0]
    items = [item for item in manifest("dev", definition).items if item.tier in tiers]
    return items[seed % len(items)]


def saved_item(out: str | None) -> Item | None:
    """The item of the unfinished game in this file, if there is a file."""
    if not (out and os.path.exists(out) and os.path.getsize(out)):
        return None
    arm = load(out)[0]
    if arm.settings.get("player") != "human" or arm.finished():
        raise FileError(Place(out), "this holds no unfinished game of yours; choose another --out")
    return next((game.item for game in arm.games.values()), None)
