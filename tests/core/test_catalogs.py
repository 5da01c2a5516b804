import csv
import hashlib
import random
from collections import Counter

import pytest

from support import plain, shared_file
from support.files import BLUE, RED
from support.rules import WORLDS, rewrite
from zendo_core import (
    Catalog,
    RuleError,
    ZendoError,
    catalog,
    progress,
)
from zendo_core.catalogs import deduplication

CLASSES = [each for world in WORLDS for each in catalog(world)]


def test_counts_and_digest():
    assert Counter(each.tier for each in CLASSES) == {
        "T1": 60,
        "T2": 371,
        "T3": 922,
        "T4": 412,
        "T5": 682,
        "T6": 431,
    }
    lines = "".join(f"{each.tier} {each.family} {each.mass:.9e} {each.text}\n" for each in CLASSES)
    assert hashlib.sha256(lines.encode()).hexdigest()[:16] == "b68b45b0b1faf8d7"


def test_catalogs_equal_the_reference():
    """`test_counts_and_digest` guards the same result where the reference is not at hand."""
    with shared_file("reference/catalogs.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert [(c.tier, c.family, c.text) for c in CLASSES] == [
        (r["tier"], r["family"], r["rule"]) for r in rows
    ]
    assert [c.mass for c in CLASSES] == pytest.approx([float(r["mass"]) for r in rows], rel=1e-12)


@pytest.mark.parametrize("world", WORLDS)
def test_the_pool_separates_every_two_classes(world):
    classes = catalog(world)
    assert len({row.tobytes() for row in classes.pool_table}) == len(classes)
    assert world != "basic" or len(classes.pool) == 67_524


def test_a_catalog_keeps_what_can_be_read_off_its_rules():
    classes = catalog("T5")
    assert classes.ors.tolist() == [each.rule.ors for each in classes]
    assert classes.compares_pieces.tolist() == [each.rule.compares_pieces for each in classes]


def test_witnesses_complete_a_pool_that_is_too_small(monkeypatch):
    monkeypatch.setattr(deduplication, "_DRAWS", 2)
    texts = [each.text for each in catalog("T6")][:80]
    rebuilt = Catalog.from_rules(texts * 2, "T6")
    assert [each.text for each in rebuilt] == texts
    assert len({row.tobytes() for row in rebuilt.pool_table}) == 80


@pytest.mark.parametrize("world", WORLDS)
def test_a_class_is_found_in_any_wording(world):
    rng = random.Random(0)
    for each in rng.sample(list(catalog(world)), 40):
        assert catalog(world).find(plain.write(rewrite(rng, plain.read(each.text)))) == each
    assert catalog(world).find(f"(or {RED} (= (count x true) 3))") is None


def test_own_rules_are_deduplicated():
    own = Catalog.from_rules(
        [RED, "true", "(>= (count y (= (color y) RED)) 1)", BLUE, f"(and {RED} false)"], "basic"
    )
    assert [(each.text, each.mass, each.tier) for each in own] == [
        (RED, 27 / 64, None),
        (BLUE, 27 / 64, None),
    ]
    with pytest.raises(RuleError, match="rule 2: column 1"):
        Catalog.from_rules([RED, "red"], "basic")
    with pytest.raises(ZendoError, match="neither always true"):
        Catalog.from_rules(["true"], "basic")


def test_a_long_build_says_how_far_it_is(monkeypatch, caplog):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    with caplog.at_level("INFO", "zendo_core"):
        Catalog.from_rules([RED, BLUE], "basic")
    assert "Compared 3 of 4 rules" in caplog.text
    assert "Weighed 1 of 2 rules" in caplog.text
