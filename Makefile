PYTHON ?= python3
BIN := .venv/bin
# Strict mode links each file into place, so a new file needs a reinstall; its folder's time tells.
FOLDERS := $(shell find $(addsuffix /.,zendo_core bench players stats) -type d ! -name __pycache__)
INSTALL := PYTHONWARNINGS=ignore $(BIN)/python -m pip install --quiet \
	--config-settings editable_mode=strict --editable

# MLX's Linux wheel has a slow BLAS of its own.
OPENBLAS := $(firstword $(wildcard /usr/lib/*/openblas-pthread/libopenblas.so.0))
FAST_MLX := $(if $(OPENBLAS),LD_PRELOAD=$(OPENBLAS))

.PHONY: demo test test-models check bench bench-check intervals study

demo: .venv/base
	$(BIN)/zbench demo

test: .venv/dev
	$(BIN)/pytest

test-models: .venv/dev
	$(FAST_MLX) $(BIN)/pytest -m models

check: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/pytest benchmarks --table docs/performance.md

bench-check: .venv/dev
	$(BIN)/pytest benchmarks --benchmark-disable

intervals: .venv/dev
	$(BIN)/python benchmarks/interval_coverage.py docs/statistics.md

study: .venv/dev
	$(FAST_MLX) OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/study.py runs/study docs/training.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "zbench needs Python 3.11+")'
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml $(FOLDERS) | $(BIN)/python
	$(INSTALL) '.[report]'
	@touch $@

.venv/dev: pyproject.toml $(FOLDERS) | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/base
