import json
import os

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import zbench
from zbench.cli import main

# Before NumPy loads. Small arrays and texts gain nothing from threads, which spin while they wait.
os.environ.update(OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("brief", settings.get_profile("seeded"), max_examples=15)
settings.register_profile(
    "long", settings.get_profile("seeded"), derandomize=False, max_examples=5000, print_blob=True
)
settings.load_profile("seeded")


def pytest_configure(config):
    os.environ["ZBENCH_NODES"] = "5"  # each depth takes ten times as long as the last
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # it is read once, when the hub is first imported
    if config.option.markexpr != "models":
        os.environ["HF_HUB_OFFLINE"] = "1"  # only `make test-models` may download


class Cli:
    def __call__(self, *args, status=0, input=None):
        result = CliRunner().invoke(
            main, list(map(str, args)), input=input, catch_exceptions=False, env={"COLUMNS": "80"}
        )
        assert result.exit_code == status, result.output
        return result

    def json(self, *args):
        """The one report that the command gives."""
        return json.loads(self(*args, "--json", "-").stdout)

    def error(self, *args, **options):
        return self(*args, status=2, **options).stderr


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cli()


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """Each scripted player's run on dev. Tests must not change these files."""
    folder = tmp_path_factory.mktemp("runs")
    paths = {
        name: folder / f"{name}.jsonl" for name in ("greedy", "random", "seed-only", "forgetful")
    }
    for name, path in paths.items():
        zbench.run(name, path)
    return paths


@pytest.fixture(scope="session")
def small_run_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "small.jsonl"
    zbench.run("forgetful", path, first=2)
    return path.read_bytes()


@pytest.fixture
def small_run(tmp_path, small_run_bytes):
    """A test's own copy of a run of 12 games."""
    path = tmp_path / "small.jsonl"
    path.write_bytes(small_run_bytes)
    return path


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Untrained models by architecture. The qwen3_5 one thinks, and has a hybrid cache."""
    from support.models import make_hybrid
    from zbench.players.mlx.tiny.creating import create_model
    from zbench.players.zendo.strategies import forgetful

    texts = []
    for item in zbench.manifest().items[::3]:
        request = zbench.Conversation(item).request()
        texts += [request.system, request.user, forgetful(request.observation, 0).text, item.rule]
    folders = {name: tmp_path_factory.mktemp(name) for name in ("llama", "qwen3_5")}
    for name, folder in folders.items():
        create_model(folder, texts, width=32, layers=3, thinking=name == "qwen3_5")
    make_hybrid(folders["qwen3_5"])
    return folders


@pytest.fixture
def short_rules(monkeypatch):
    """Hold a model's rules to a few nodes. The whole grammar takes a second to compile."""
    from zbench.players.zendo import grammar

    monkeypatch.setattr(grammar, "MAX_NODES", 4)
    monkeypatch.setattr(
        "zbench.players.mlx.backend.action_grammar", grammar.action_grammar.__wrapped__
    )
