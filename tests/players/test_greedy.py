"""Working the catalog's moves out in batches changes none of them."""

import pytest

import zbench
from support import plain_players
from zbench.players.function_backends import InlineBackend


@pytest.mark.parametrize(
    "settings",
    [{}, {"force": 9}, {"max_experiments": 2}, {"budget": 9, "batch": 3}, {"game": "eleusis"}],
    ids=str,
)
@pytest.mark.parametrize("name", ["greedy", "seed-only"])
def test_the_moves_are_those_of_a_plain_player(tmp_path, name, settings):
    def turns(player, file):
        zbench.run(player, tmp_path / file, first=2, **settings)
        (arm,) = zbench.load(tmp_path / file)
        return {key: game.turns for key, game in arm.games.items()}

    plain = getattr(plain_players, name.replace("-", "_"))
    backend = InlineBackend(lambda request: plain(request.observation, request.seed), {})
    assert turns(name, "batched.jsonl") == turns(backend, "plain.jsonl")
