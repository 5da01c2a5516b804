import pytest

import zbench
from support.files import read_lines
from support.server import greedy_move


def test_the_entropy_player_writes_its_five_steps_and_wins(tmp_path):
    assert zbench.run("entropy", tmp_path / "a.jsonl", first=2).wins == 12
    decisions = [
        record for record in read_lines(tmp_path / "a.jsonl") if record["type"] == "decision"
    ]
    for decision in decisions:
        heads = [
            line.partition(":")[0]
            for line in decision["reasoning"].splitlines()
            if line[0].isupper()
        ]
        assert heads == ["Eliminate", "Hypothesize", "Distinguish", "Design", "Verify"]
    assert "???" in decisions[0]["reasoning"]
    assert "mindmap" in decisions[-1]["reasoning"]
    assert "???" not in decisions[-1]["reasoning"]


def test_the_scaffold_is_shown_recorded_and_verified(tmp_path):
    def model(messages):
        assert "1. Eliminate" in messages[0]["content"]
        return greedy_move(messages)

    zbench.run(model, path := tmp_path / "a.jsonl", first=1, scaffold="entropy", retries=0)
    assert zbench.load(path, verify=True)[0].settings["scaffold"] == "entropy"
    path.write_text(path.read_text().replace('"scaffold":"entropy"', '"scaffold":null'))
    with pytest.raises(zbench.MismatchError, match="shown something else"):
        zbench.load(path, verify=True)
