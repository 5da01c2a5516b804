"""The table of games, which readers fill and from which every measure is computed."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zbench.files.errors import Place
from zbench.formats.played.arms import Outcome
from zbench.formats.played.games import GameSource, NewGame, PlayedGame
from zbench.formats.played.spending import spending_of
from zbench.formats.played.steps import (
    FAULTS,
    INVALID,
    NONE,
    SEED,
    STEP,
    TEXT_COLUMNS,
    Texts,
    pack_seeds,
    pack_turn,
    unpack,
)
from zbench.formats.records import Header
from zendo_core import Game, Item, Turn, ZendoError, catalog, label
from zendo_core.definitions import STANDARD, GameDefinition, Terms, World
from zendo_core.errors import quoted
from zendo_core.kernels.layout import NO_PIECE, SCENE_BYTES, Bytes, Flags, Floats, Ints
from zendo_core.labelling.histories import Histories, offsets_of, runs
from zendo_core.labelling.scene_arrays import scene_from

UNFINISHED, WIN, LOSS = range(3)
OUTCOMES = (None, "win", "loss")

GAME = np.dtype(
    [
        ("key", object),  # its name in its arm
        ("task_id", object),
        ("hidden", object),  # a RuleClass
        ("rule", object),  # the hidden rule, as its item words it
        ("spending", object),
        ("decisions", object),  # a run's records, for as long as someone needs them
        ("index", np.int32),  # of the hidden class, in its world's catalog
        ("tier", np.int32),  # its place in the definition's tiers
        ("outcome", np.int32),
        ("source", np.int32),
        ("line", np.uint32),
        ("seeds", np.int32),
        ("steps", np.int32),
        ("forced_closings", np.int32),
        ("ambiguous", np.int32),  # replies that held other actions than the one that was played
        ("hints", np.int32),
        ("past_limits", bool),  # a transcript that goes on after its terms have ended it
    ]
)

_GAMES_AT_ONCE = 4096
_STEPS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class GameTable:
    """Games as columns. Iterate over it for each `PlayedGame`.

    The games of an arm share a `definition`. If a table's do not, use only its parts `by_world`.

    Attributes:
        games: A row of `GAME` for each game.
        steps: A row of `STEP` for each seed and each turn, game after game.
        sources: What the column "source" numbers.
        texts: What the steps' `TEXT_COLUMNS` number.
    """

    games: NDArray[Any]
    steps: NDArray[Any]
    sources: Sequence[GameSource]
    texts: Texts

    @classmethod
    def of_new(cls, new: Sequence[NewGame], texts: Texts) -> GameTable:
        """The games as they are stated. `refereed` checks them."""
        sources = {source: n for n, source in enumerate(dict.fromkeys(g.source for g in new))}
        games = np.array([_game_row(game, sources[game.source]) for game in new], GAME)
        rows = bytearray().join(itertools.chain.from_iterable(game.steps for game in new))
        steps = np.frombuffer(rows, STEP)
        lines = ([g.line or 0] * (len(g.steps) - len(g.lines)) + g.lines for g in new)
        steps["line"] = list(itertools.chain.from_iterable(lines))
        return cls(games, steps, list(sources), texts)

    @classmethod
    def of(cls, games: Iterable[Game | PlayedGame]) -> GameTable:
        """Games that were played here, whose turns need no referee."""
        texts = Texts()
        source_of = cache(lambda definition, terms: GameSource("", definition, terms))
        new = []
        for game in games:
            item = game.item
            hidden = catalog(item.world).find(item.rule)
            if hidden is None:
                raise ZendoError(f"game {quoted(item.task_id)}: its rule is not in the catalog")
            steps = pack_seeds(item.seeds, item.world)
            steps += [pack_turn(turn, item.world, texts) for turn in game.turns]
            source = source_of(item.definition, game.terms)
            names = source, item.task_id, hidden, item.rule
            new.append(NewGame(*names, 0, len(item.seeds), steps, outcome=game.outcome))
        return cls.of_new(new, texts)

    @classmethod
    def joined(cls, tables: Sequence[GameTable]) -> GameTable:
        if len(tables) < 2:
            return tables[0] if tables else cls.of([])
        texts = Texts()
        sources: dict[GameSource, int] = {}
        games = np.concatenate([table.games for table in tables])
        steps = np.concatenate([table.steps for table in tables])
        new_sources = []
        start = 0
        for table in tables:
            numbers = [sources.setdefault(source, len(sources)) for source in table.sources]
            new_sources.append(np.array(numbers, np.int32)[table.games["source"]])
            for name in TEXT_COLUMNS:
                column = steps[name][start : start + len(table.steps)]
                used = np.flatnonzero(column != NONE)
                column[used] = [texts[table.texts.listed[n]] for n in column[used].tolist()]
            start += len(table.steps)
        games["source"] = np.concatenate(new_sources)
        return cls(games, steps, list(sources), texts)

    def take(self, games: ArrayLike) -> GameTable:
        """Some of the games, given by their places or by a flag for each."""
        rows = np.arange(len(self))[np.asarray(games)] if np.size(games) else np.arange(0)
        if len(rows) == len(self) and (np.diff(rows) == 1).all():
            return self
        steps = runs(self.offsets[rows], self.games["steps"][rows])
        return replace(self, games=self.games.take(rows), steps=self.steps.take(steps))

    def named(self, keys: Iterable[str]) -> GameTable:
        """The games with these keys, as far as there are any."""
        rows = {key: row for row, key in enumerate(self.keys)}
        return self.take([rows[key] for key in keys if key in rows])

    def renamed(self, keys: Sequence[str]) -> GameTable:
        games = self.games.copy()
        games["key"] = keys
        return replace(self, games=games)

    def finished(self) -> GameTable:
        return self.take(self.games["outcome"] != UNFINISHED)

    def by_world(self) -> Iterator[tuple[World, Ints, GameTable]]:
        """Batches that are each of one world and fit in the caches, with their games' places."""
        definitions = dict.fromkeys(source.definition for source in self.sources)
        for world in [world for definition in definitions for world in definition.worlds]:
            is_ours = np.array([source.definition is world.definition for source in self.sources])
            tiers = list(map(world.definition.tiers.index, world.tiers))
            own = np.flatnonzero(is_ours[self.games["source"]] & np.isin(self.games["tier"], tiers))
            for start in range(0, len(own), _GAMES_AT_ONCE):
                rows = own[start : start + _GAMES_AT_ONCE]
                yield world, rows, self.take(rows)

    @property
    def definition(self) -> GameDefinition:
        """That of the first game."""
        return self.sources[int(self.games["source"][0])].definition if len(self) else STANDARD

    @property
    def header(self) -> Header | None:
        """That of the first game's run; None for transcripts."""
        return self.sources[int(self.games["source"][0])].header

    @property
    def keys(self) -> list[str]:
        """Each game's name in its arm."""
        return list(self.games["key"].tolist())

    @property
    def won(self) -> Flags:
        return np.asarray(self.games["outcome"] == WIN)

    def in_tiers(self, tiers: Container[str | None]) -> Flags:
        return np.array([tier in tiers for tier in self.definition.tiers]).take(self.games["tier"])

    def of_terms(self, read: Callable[[Terms], int]) -> Ints:
        """For each game, a number that depends on the terms that it was played under."""
        numbers = np.array([read(source.terms) for source in self.sources], np.int64)
        return numbers.take(self.games["source"])

    def place(self, game: int) -> Place:
        """Where a game starts."""
        row = self.games[game]
        return Place(self.sources[row["source"]].path, int(row["line"]) or None)

    def differs_at_start(self, others: Sequence[int]) -> list[int]:
        """The games whose hidden class or seeds are not those of the game named for each."""
        scenes = self.steps["scene"][self.does(SEED)].view(np.int64)
        seeds = scenes.reshape(len(self), self.games["seeds"].max(initial=0))
        starts = np.column_stack([self.games["tier"], self.games["index"], seeds])
        return list(np.flatnonzero((starts != starts[list(others)]).any(axis=1)).tolist())

    @cached_property
    def offsets(self) -> Ints:
        """Game k has the steps from `offsets[k]` up to `offsets[k + 1]`."""
        return offsets_of(self.games["steps"])

    @property
    def owners(self) -> Ints:
        """Each step's game."""
        return np.repeat(np.arange(len(self)), self.games["steps"])

    @property
    def has_scene(self) -> Flags:
        """Whether each step shows a labelled scene."""
        return np.asarray(self.steps["scene"][:, 0] != NO_PIECE)

    @property
    def has_rule(self) -> Flags:
        """Whether each step uses a submission: valid, invalid or in prose."""
        return np.asarray(self.steps["rule"] != NONE)

    def does(self, action: int) -> Flags:
        """Whether each step is a `SEED`, an `EXPERIMENT`, a `SUBMIT`, `PROSE` or `INVALID`."""
        return np.asarray(self.steps["action"] == action)

    def count(self, flags: Flags) -> Ints:
        """For each game, how many of its steps are flagged."""
        return np.diff(offsets_of(flags)[self.offsets])

    def sums(self, values: Floats) -> tuple[Floats, Ints]:
        """For each game, the sum of its steps' values that are not NaN, and how many those are."""
        counts = ~np.isnan(values)
        sums = np.bincount(self.owners[counts], values[counts], len(self))
        return sums.astype(np.float64), self.count(counts)

    def count_before(self, flags: Flags) -> Ints:
        """For each step, how many earlier steps of its game are flagged."""
        totals = offsets_of(flags)
        return totals[:-1] - np.repeat(totals[self.offsets[:-1]], self.games["steps"])

    def faults(self, kind: str) -> Ints:
        """For each game, how many of its replies had this kind of fault."""
        return self.count(self.steps["fault"] == FAULTS.index(kind))

    def bad_replies(self) -> tuple[Ints, Ints]:
        """For each game, the replies that were malformed, and those that were cut off."""
        cut_off = self.faults("cut_off")
        return self.count(self.does(INVALID)) - cut_off, cut_off

    def evidence(self, among: Flags | None = None) -> Histories:
        """Each game's labelled scenes, or those of the flagged steps. The games share a world."""
        shown = self.has_scene if among is None else self.has_scene & among
        steps = self.steps.compress(shown)
        scenes = np.ascontiguousarray(steps["scene"])
        return Histories(scenes, steps["label"] == 1, offsets_of(shown)[self.offsets])

    def options(self, steps: Ints) -> Histories:
        """For each of these steps, the scenes that were on offer, each labelled true."""
        numbers = self.steps["options"][steps].tolist()
        offers = [b"" if n == NONE else bytes.fromhex(self.texts.listed[n]) for n in numbers]
        scenes = np.frombuffer(bytearray().join(offers), np.uint8).reshape(-1, SCENE_BYTES)
        lengths = np.array([len(each) // SCENE_BYTES for each in offers], np.int64)
        return Histories(scenes, np.ones(len(scenes), bool), offsets_of(lengths))

    def mislabelled(
        self, stating: Ints, world: World, column: str = "rule", until: Ints | None = None
    ) -> tuple[Ints, Ints]:
        """Where the valid rules of some steps do not fit the evidence before them, as pairs.

        A pair is the rule's place in `stating`, and the step that it mislabels. `until` gives each
        game a step, to use the evidence before that one instead.
        """
        games = self.owners[stating]
        starts = self.offsets[games]
        lengths = (stating if until is None else until[games]) - starts
        steps = runs(starts, lengths)
        rows = np.repeat(np.arange(len(stating)), lengths)
        is_shown = self.has_scene[steps]
        rows, steps = rows[is_shown], steps[is_shown]
        given = self.labels_by(self.steps[column][stating][rows], steps, world)
        is_wrong = given != self.steps["label"][steps]
        return rows[is_wrong], steps[is_wrong]

    def labels_by(self, rules: Ints, steps: Ints, world: World) -> Flags:
        """The label that each of some valid rules, by their numbers, gives the scene of a step."""
        indexes = self.of_texts(rules, lambda text: listed_rules(world).get(text, NONE))
        labels = self.labels_by_class(np.maximum(indexes, 0), self.steps["scene"][steps], world)
        unlisted = np.flatnonzero(indexes == NONE)
        unlisted = unlisted[np.argsort(rules[unlisted])]
        for own in np.split(unlisted, np.flatnonzero(np.diff(rules[unlisted], prepend=NONE)))[1:]:
            scenes = [scene_from(row, world) for row in self.steps["scene"][steps[own]]]
            labels[own] = label(self.texts.listed[rules[own[0]]], scenes, world)
        return labels

    def labels_by_class(self, indexes: Ints, scenes: Bytes, world: World) -> Flags:
        """The label that each of some classes of the catalog gives the scene at the same place."""
        labels = np.empty(len(scenes), bool)
        for start in range(0, len(scenes), _STEPS_AT_ONCE):
            part = slice(start, start + _STEPS_AT_ONCE)
            rows, row_of = catalog(world).locate(scenes[part])
            byte, bit = np.divmod(indexes[part], 8)
            labels[part] = rows.view(np.uint8)[row_of, byte] >> bit & 1
        return labels

    def of_texts(self, numbers: Ints, read: Callable[[str], Any]) -> Ints:
        """Whole numbers that depend on texts. Each distinct text is read once."""
        distinct, places = np.unique(numbers, return_inverse=True)
        return np.array([read(self.texts.listed[n]) for n in distinct.tolist()], np.int64)[places]

    def outcomes(self) -> list[Outcome]:
        """Each game's, with its key as the `task_id`."""
        wins = {UNFINISHED: None, WIN: True, LOSS: False}
        columns = (self.games[name].tolist() for name in ("key", "hidden", "outcome"))
        return [
            Outcome(key, hidden.tier, hidden.family, hidden.text, wins[outcome])
            for key, hidden, outcome in zip(*columns, strict=True)
        ]

    def items(self) -> list[Item]:
        """What each game started from."""
        seeds = iter(self._turns(self.does(SEED)))
        columns = self.games[["task_id", "hidden", "rule", "seeds", "source"]].tolist()
        return [
            Item(
                task_id,
                hidden.tier,
                hidden.family,
                rule,
                [(seed.scene, seed.label) for seed in itertools.islice(seeds, count)],  # type: ignore[arg-type]
                self.sources[source].definition,
            )
            for task_id, hidden, rule, count, source in columns
        ]

    def __iter__(self) -> Iterator[PlayedGame]:
        is_turn = ~self.does(SEED)
        turns = tuple(self._turns(is_turn))
        lines = tuple(self.steps["line"][is_turn].tolist())
        bounds = offsets_of(is_turn)[self.offsets].tolist()
        cut_off = self.bad_replies()[1].tolist()
        games = {name: self.games[name].tolist() for name in GAME.names or ()}
        for k, item in enumerate(self.items()):
            source = self.sources[games["source"][k]]
            own = slice(bounds[k], bounds[k + 1])
            yield PlayedGame(
                item,
                games["hidden"][k],
                turns[own],
                OUTCOMES[games["outcome"][k]],
                Place(source.path, games["line"][k] or None),
                source.header,
                games["hints"][k],
                tuple(games["decisions"][k] or ()),
                cut_off[k],
                lines[own],
                source.repeat,
            )

    def __len__(self) -> int:
        return len(self.games)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GameTable) and (self.keys, [*self]) == (other.keys, [*other])

    def _turns(self, chosen: Flags) -> list[Turn]:
        return unpack(self.steps.compress(chosen).tobytes(), self.definition.vocabulary, self.texts)


@cache
def listed_rules(world: World) -> dict[str, int]:
    """The catalog's classes by their own wordings, which need no parsing."""
    return {each.text: each.index for each in catalog(world)}


def _game_row(game: NewGame, source: int) -> tuple[Any, ...]:
    return (
        game.task_id,
        game.task_id,
        game.hidden,
        game.rule,
        spending_of(game.decisions),
        game.decisions,
        game.hidden.index,
        game.source.definition.tiers.index(str(game.hidden.tier)),
        OUTCOMES.index(game.outcome) if game.outcome in OUTCOMES else NONE,
        source,
        game.line or 0,
        game.seeds,
        len(game.steps),
        sum([decision.forced_close for decision in game.decisions]),
        sum([decision.ambiguous for decision in game.decisions]),
        game.hints,
        False,
    )
