"""The public names, as the packages' own lists give them."""

import importlib

PACKAGES = (
    "zbench",
    "zbench.asking",
    "zbench.players",
    "zbench.stats",
    "zbench.training",
    "zendo_core",
)
PUBLIC = [
    f"{package}.{name}" for package in PACKAGES for name in importlib.import_module(package).__all__
]
