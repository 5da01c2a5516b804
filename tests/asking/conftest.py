import pytest

from support.asking import write_table
from zbench import asking


@pytest.fixture
def start(tmp_path):
    """Start a dialogue on rows, or on a table's text."""

    def dialogue(rows, toml=None, **options):
        path = tmp_path / "t.csv"
        if toml:
            path.with_suffix(".toml").write_text(toml)
        if isinstance(rows, str):
            path.write_text(rows, encoding="utf-8")
        else:
            write_table(path, rows)
        return asking.from_table(path, **options)

    return dialogue
