"""Inputs for the benchmarks."""

import itertools
import json
import random

import numpy as np

from support import numeric, plain
from support.rules import nodes, random_formula, rewrite
from zendo_core import GameDefinition, VersionSpace, catalog, mass, random_scenes
from zendo_core.labelling.circuits import label, unpack


def histories(count, length):
    """As in a game: a positive and a negative seed, then any scenes.

    It returns the scenes, by their pool numbers, their labels, and each history's hidden class.
    """
    classes, rng = catalog("basic"), np.random.default_rng(0)
    scenes = rng.integers(len(classes.pool), size=(count, length))
    hidden = rng.integers(len(classes), size=count)
    truth = unpack(classes.pool_table, len(classes.pool))
    for index in np.unique(hidden):
        games, labels = np.flatnonzero(hidden == index), truth[index]
        scenes[games, 0] = rng.choice(np.flatnonzero(labels), len(games))
        scenes[games, 1] = rng.choice(np.flatnonzero(~labels), len(games))
    return scenes, truth[hidden[:, None], scenes], hidden


def spaces_of_about(size, count):
    """Version spaces after two scenes, within five classes of this size."""
    classes, found = catalog("basic"), []
    for seed in itertools.count():
        scenes = random_scenes("basic", 2, seed)
        labels = label(classes[seed % len(classes)].text, scenes, "basic")
        space = VersionSpace(classes, zip(scenes, labels, strict=True))
        if labels[0] != labels[1] and abs(space.alive - size) <= 5:
            found.append(space)
        if len(found) == count:
            return found


def rule_pairs(world, count):
    """Catalog rules: every other one beside a rewrite of itself, the rest beside another class."""
    rng, classes, pairs = random.Random(0), list(catalog(world)), []
    while len(pairs) < count:
        first, second = (plain.read(each.text) for each in rng.sample(classes, 2))
        if len(pairs) % 2:
            second = rewrite(rng, first)
        if second != first and nodes(second) <= 96:
            pairs.append((first, second))
    return pairs


def deep_pairs(world, count):
    """Random rules of 30 to 60 nodes that are not constant, each beside a rewrite of itself.

    Every pair is equivalent, so no search can stop at a witness.
    """
    rng, pairs = random.Random(0), []
    while len(pairs) < count:
        first = random_formula(rng, world, depth=6)
        second = rewrite(rng, first)
        is_sized = 30 <= nodes(first) <= 60 and nodes(second) <= 96
        if is_sized and second != first and 0 < mass(plain.write(first), world) < 1:
            pairs.append((first, second))
    return pairs


def new_game():
    """The standard game under a name that no cache has seen, so that nothing of it is built."""
    table = GameDefinition.named("standard").to_json()
    return GameDefinition.from_json(table | {"name": "new"})


def hardest_pair():
    """Two equivalent rules of 96 nodes that tell all 72 pieces apart.

    Every part sits under three binders and uses all three, so that none can be hoisted or shared;
    the parts are counts, the costliest form; and the second rule counts their complements, so that
    the two circuits have little in common.
    """
    atoms = [f"(= ({a} {x}) ({a} z))" for a in plain.ATTRIBUTES for x in "xy"] + [
        "(= x z)",
        "(= y z)",
    ]
    mixed = [(a, b) for a, b in itertools.product(atoms, atoms) if " x" in a and " y" in b]
    bodies = [
        f"({op} {a} {b})"
        for (a, b), op in zip(mixed, itertools.cycle(["or", "implies", "or", "and"]), strict=False)
    ]
    pairs = list(zip(bodies[:10], bodies[10:20], strict=True))

    def rule(parts):
        return f"(odd (count x (odd (count y (and {parts[0]} (or {' '.join(parts[1:])}))))))"

    def complement(body):
        op, a, b = plain.read(body)
        a, b = plain.write(a), plain.write(b)
        flipped = {
            "or": f"(and {_not(a)} {_not(b)})",
            "and": f"(or {_not(a)} {_not(b)})",
            "implies": f"(and {a} {_not(b)})",
        }
        return flipped[op]

    first = rule([f"(= (count z {a}) (count z {b}))" for a, b in pairs])
    second = rule([f"(= (count z {complement(a)}) (count z {complement(b)}))" for a, b in pairs])
    return first, second


def _not(atom):
    return atom.replace("(=", "(!=", 1)


def copies_of_run(source, target, copies, reasoning=""):
    """A run with each game `copies` times under new ids, and this reasoning in every decision."""
    header, *records = map(json.loads, source.read_text().splitlines())
    planned = [
        plan | {"task_id": f"{plan['task_id']}-{k}"}
        for k in range(copies)
        for plan in header["planned"]
    ]
    with target.open("w") as file:
        print(json.dumps(header | {"planned": planned}), file=file)
        for k, record in itertools.product(range(copies), records):
            more = {"reasoning": reasoning} if reasoning and record["type"] == "decision" else {}
            print(
                json.dumps(
                    record | more | {"task_id": f"{record['task_id']}-{k}"},
                    separators=(",", ":"),
                    ensure_ascii=False,
                ),
                file=file,
            )
    return target


def with_sides_swapped(rule):
    """Another wording of a rule about numbers, with its operands in the opposite order."""
    mirrored = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}

    def swapped(form):
        if isinstance(form, str):
            return form
        head, *rest = form[0], *map(swapped, form[1:])
        if head in (*mirrored, "=", "!=", "+", "*", "and", "or", "iff"):
            head, rest = mirrored.get(head, head), rest[::-1]
        return f"({head} {' '.join(rest)})"

    return f"(not (not {swapped(numeric.read(rule))}))"
