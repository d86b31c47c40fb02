# Each target installs what it needs into a virtual environment in this checkout.
PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check -c constraints.txt
# Two test processes, with one thread each.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2
EVAL := $(BIN)/fourfold eval --games 1000 --seed 1

.PHONY: setup demo test lint test-bounds test-slow test-browser bench

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP_INSTALL) -e ".[train,render,web]"
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python $(PIP_INSTALL) -e ".[train,render,web,dev]"
	touch $@

# Every demo trains into a new folder, since a run is never overwritten.
demo: setup
	@set -e; out=runs/demo-$$(date +%Y%m%d-%H%M%S); \
	$(BIN)/fourfold train quarto --minutes 0.75 --evaluations 5 --out $$out/quarto; \
	$(BIN)/fourfold train uno-quatro --minutes 1.25 --evaluations 5 --out $$out/uno-quatro; \
	echo; $(EVAL) $$out/quarto; echo; $(EVAL) $$out/uno-quatro

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
test: lint
	$(PYTEST)

# Compiled code checks no index unless it is built to.
test-bounds: .venv/.installed-dev
	NUMBA_BOUNDSCHECK=1 $(PYTEST)

test-slow: .venv/.installed-dev
	$(PYTEST) -m slow

test-browser: .venv/.installed-dev
	$(BIN)/pytest -q -m browser

bench: .venv-bench/.installed
	.venv-bench/bin/python benchmarks/speed.py
	.venv-bench/bin/python benchmarks/training_time.py
	.venv-bench/bin/python benchmarks/solver.py

.venv-bench/.installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python $(PIP_INSTALL) -e ".[train]" -r benchmarks/requirements.txt
	touch $@

include tests/integrations/integrations.mk
