import json

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import zbench
from zbench.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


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


@pytest.fixture
def small_run(tmp_path):
    path = tmp_path / "small.jsonl"
    zbench.run("forgetful", path, first=2)
    return path
