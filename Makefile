# Each target installs what it needs into a virtual environment in this checkout.
PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check -c constraints.txt
# The tests import a small part of what they install, so bytecode is made on first use. It must then be kept.
DEV_INSTALL := $(PIP_INSTALL) --no-compile
unexport PYTHONDONTWRITEBYTECODE
# Two test processes, with one thread each. They keep the tests' order, so a clean install finds the games compiled.
PYTEST_FLAGS := -q -n 2 --dist loadgroup --no-loadscope-reorder --durations=15
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest $(PYTEST_FLAGS)
EVAL := $(BIN)/fourfold eval --games 1000 --seed 1

.PHONY: setup demo docs test lint lint-browser test-quick test-slow test-browser test-integrations bench

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP_INSTALL) -e ".[train,render,web,onnx]"
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(DEV_INSTALL) -e ".[train,render,web,onnx,dev]"
	touch .venv/.installed $@

# A second environment that borrows .venv's packages, so that torch is installed only once.
define borrowing_venv
	$(PYTHON) -m venv --without-pip $(1)
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
		> "$$($(1)/bin/python -c 'import site; print(site.getsitepackages()[0])')/borrowed.pth"
endef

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

# Prettier and tsc, for the pages of play and replay. `npm run format` mends the format.
lint-browser: node_modules/.installed
	npm run --silent lint

node_modules/.installed: package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

# mypy keeps only one core busy, so the tests run beside it.
test: .venv/.installed-dev
	$(MAKE) --no-print-directory -j 2 lint test-quick

# Compiled code checks no index unless it is built to, as it is here. The other suites run the build that users get.
# Each process takes its own half of the tests, so that the two seldom compile the same code.
test-quick: .venv/.installed-dev
	NUMBA_BOUNDSCHECK=1 $(PYTEST) --dist worksteal

test-slow: .venv/.installed-dev
	$(PYTEST) -m "slow or both_builds"

test-browser: .venv/.installed-dev
	$(PYTEST) -m browser

test-integrations: .venv-integrations/.installed
	OMP_NUM_THREADS=1 .venv-integrations/bin/python -m pytest $(PYTEST_FLAGS) -m integration tests/integrations tests/released

.venv-integrations/.installed: .venv/.installed-dev tests/integrations/requirements.txt tests/integrations/oldest.txt
	$(call borrowing_venv,.venv-integrations)
	.venv-integrations/bin/python $(DEV_INSTALL) -r tests/integrations/requirements.txt
	rm -rf .venv-integrations/oldest
	$(BIN)/python $(DEV_INSTALL) --no-warn-conflicts --target .venv-integrations/oldest -r tests/integrations/oldest.txt
	touch $@

# A broken link is a warning, and any warning fails.
docs: .venv-docs/.installed
	.venv-docs/bin/python -m sphinx --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	cp build/site/README.html build/site/index.html
	@echo "Open build/site/index.html"

.venv-docs/.installed: .venv/.installed docs/requirements.txt
	$(call borrowing_venv,.venv-docs)
	.venv-docs/bin/python $(DEV_INSTALL) -r docs/requirements.txt
	touch $@

bench: .venv-bench/.installed
	.venv-bench/bin/python benchmarks/speed.py
	.venv-bench/bin/python benchmarks/waiting.py
	.venv-bench/bin/python benchmarks/training_time.py
	.venv-bench/bin/python benchmarks/solver.py

.venv-bench/.installed: .venv/.installed benchmarks/requirements.txt
	$(call borrowing_venv,.venv-bench)
	.venv-bench/bin/python $(PIP_INSTALL) -r benchmarks/requirements.txt
	touch $@
