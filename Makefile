PYTHON ?= python3
BIN := .venv/bin
# Strict mode links each file into place, so a new file needs a reinstall; its folder's time tells.
FOLDERS := $(shell find $(addsuffix /.,zendo_core bench players stats) -type d ! -name __pycache__)
INSTALL := PYTHONWARNINGS=ignore $(BIN)/python -m pip install --quiet \
	--config-settings editable_mode=strict --editable

# An installed zbench has its bytecode. Without it, each process of a test or benchmark compiles it.
unexport PYTHONDONTWRITEBYTECODE

# MLX's Linux wheel has a slow BLAS of its own.
OPENBLAS := $(firstword $(wildcard /usr/lib/*/openblas-pthread/libopenblas.so.0))
FAST_MLX := $(if $(OPENBLAS),LD_PRELOAD=$(OPENBLAS))

.PHONY: demo test test-demo test-models test-inspect test-trl check test-oldest test-long bench bench-docs bench-check intervals eleusis study

demo: .venv/base
	$(BIN)/zbench demo

test: .venv/dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal -p no:benchmark

test-demo: .venv/dev
	$(BIN)/pytest -m demo tests/test_docs.py

test-models: .venv/dev
	$(FAST_MLX) $(BIN)/pytest -m models

test-inspect: .venv/inspect
	$(BIN)/pytest -m inspect tests/test_inspect.py

test-trl: .venv/trl
	$(FAST_MLX) $(BIN)/pytest -m trl tests/training/test_trl.py

check: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The core's tests on the oldest Numba and NumPy that pyproject.toml allows.
test-oldest: .venv/oldest/ready
	.venv/oldest/bin/pytest tests/core --hypothesis-profile=brief -k 'not as_plain_python'

# The property tests of equivalence, 50 times as long: make test-long SEED=7
SEED ?= 0
test-long: .venv/dev
	$(BIN)/pytest tests/core/test_equivalence.py tests/core/test_numbers.py -m hypothesis \
		--hypothesis-profile=long --hypothesis-seed=$(SEED)

# The kernels beside their peers: make bench [K=filter] [SAVE=name] [COMPARE=name]
SAVED = $(or $(lastword $(sort $(wildcard .benchmarks/*/????_$(COMPARE).json))), \
	$(error nothing is saved as $(COMPARE); run make bench SAVE=$(COMPARE) first))
bench: .venv/dev
	$(BIN)/pytest benchmarks/test_kernels.py benchmarks/test_language.py -q -p no:cacheprovider -k '$(K)' \
		--benchmark-columns=min,median,rounds --benchmark-sort=name \
		$(if $(SAVE),--benchmark-save=$(SAVE)) \
		$(if $(COMPARE),--benchmark-compare='$(SAVED)' --benchmark-compare-fail=min:20%)

# Every benchmark, and the rewrite of the tables in docs/: make bench-docs [TABLES=folder]
bench-docs: .venv/dev
	$(BIN)/pytest benchmarks -q --benchmark-only --benchmark-quiet --durations=10 --write-docs --tables='$(TABLES)'

bench-check: .venv/dev
	$(BIN)/pytest benchmarks --benchmark-disable

intervals: .venv/dev
	$(BIN)/python benchmarks/intervals.py docs/evidence.md

# Diagnose the Eleusis benchmark's models: make eleusis LOGS=folder [DOCS=1]
eleusis: .venv/base
	$(BIN)/python benchmarks/eleusis.py '$(or $(LOGS),$(error give LOGS=FOLDER))' runs/eleusis \
		$(if $(DOCS),--write-docs)

# make study [STAGE=base|control|signals|table] [MODEL=name] [SCALE=0.005] [DOCS=1]. It resumes.
# Without the pad, glibc gives each training step's memory back, which takes half as long again.
study: .venv/dev
	$(FAST_MLX) OPENBLAS_NUM_THREADS=1 MALLOC_TOP_PAD_=67108864 $(BIN)/python benchmarks/study.py \
		'runs/study$(addprefix -,$(notdir $(MODEL:/=)))$(addprefix -,$(SCALE))' \
		$(if $(STAGE),--stage $(STAGE)) $(if $(MODEL),--model '$(MODEL)') \
		$(if $(SCALE),--scale $(SCALE)) $(if $(DOCS),--write-docs)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "zbench needs Python 3.11+")'
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml $(FOLDERS) | $(BIN)/python
	$(INSTALL) '.[report]'
	@touch $@

.venv/dev: pyproject.toml $(FOLDERS) | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/base

.venv/inspect: .venv/dev
	$(INSTALL) '.[dev,inspect]'
	@touch $@

# Name another build of PyTorch to test that one: make test-trl TORCH=torch
TORCH ?= torch==2.13.0
.venv/trl: .venv/dev
	$(BIN)/python -m pip install --quiet --no-compile '$(TORCH)'
	$(INSTALL) '.[dev,trl]' --no-compile
	@touch $@

.venv/oldest/ready: pyproject.toml $(FOLDERS) | $(BIN)/python
	$(PYTHON) -m venv .venv/oldest
	.venv/oldest/bin/python -m pip install --quiet --config-settings editable_mode=strict \
		--editable . numba==0.61.0 numpy==2.0.0 hypothesis pytest z3-solver
	@touch $@
