"""What tests and benchmarks share."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"


def shared_file(name):
    """A file of the specification's folder. A checkout without that folder skips the test."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"no ../shared/{name}")
    return path


def assert_close(actual, expected, where="$"):
    """Everything in `expected` is in `actual`, numbers to 1e-9."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_close(actual[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), where
        for index, value in enumerate(expected):
            assert_close(actual[index], value, f"{where}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=1e-9), where
    else:
        assert actual == expected, where
