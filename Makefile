# Each target sets up the virtual environment that it needs. Only Python 3.11+ and make are assumed.
PYTHON ?= python3
VENV ?= .venv
# Arguments for pytest or for the benchmarks, as in: make test ARGS="tests/rough -x"
ARGS ?=

BIN = $(VENV)/bin
PYTEST = -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(ARGS)
# Python compiles the modules that it imports; most of those installed never are.
PIP_INSTALL = -m pip install --quiet --disable-pip-version-check --no-compile
# Many tests start a new process, and each would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE
# Tests already run on every core, where BLAS threads only spin.
test test-no-jit test-lowest: export OPENBLAS_NUM_THREADS = 1

.PHONY: help demo test lint bench warm test-no-jit test-3.14 test-lowest test-install clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z].*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/has-spanwatch ## Analyse a simulated bridge
	$(BIN)/spanwatch demo $(ARGS)

test: $(VENV)/has-test ## Run the tests, the examples and the code in the docs
	$(BIN)/python $(PYTEST)

lint: $(VENV)/has-lint ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-dev ## Time the kernels against their peers
	$(BIN)/python -m benchmarks.speed $(ARGS)

warm: $(VENV)/has-spanwatch ## Compile every kernel into the cache
	$(BIN)/python -c "import spanwatch; spanwatch.warm_up()"

test-no-jit: $(VENV)/has-test ## Run the tests with the kernels as plain Python
	NUMBA_DISABLE_JIT=1 $(BIN)/python $(PYTEST)

test-3.14: ## Run the tests on Python 3.14
	$(MAKE) test PYTHON=python3.14 VENV=.venv-3.14

test-lowest: $(BIN)/pip ## Run the tests on the lowest declared dependency versions
	$(BIN)/python $(PIP_INSTALL) uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable ".[test]"
	.venv-lowest/bin/python $(PYTEST)

test-install: $(BIN)/pip ## Install from a wheel and from git, elsewhere, and run the demo
	$(BIN)/python .ci/check_install.py

clean: ## Remove the environments and the caches
	rm -rf .venv .venv-* .*_cache .hypothesis .benchmarks build dist
	find . -name __pycache__ -prune -exec rm -rf {} +

$(BIN)/pip:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and \
	'spanwatch needs Python 3.11 or later; name one, as in: make test PYTHON=python3.12')"
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-spanwatch: pyproject.toml | $(BIN)/pip
	$(BIN)/python $(PIP_INSTALL) --editable .
	@touch $@

$(VENV)/has-test: pyproject.toml | $(BIN)/pip
	$(BIN)/python $(PIP_INSTALL) --editable ".[test]"
	@touch $(VENV)/has-spanwatch $@

$(VENV)/has-lint: pyproject.toml | $(BIN)/pip
	$(BIN)/python $(PIP_INSTALL) --editable ".[test,lint]"
	@touch $(VENV)/has-spanwatch $(VENV)/has-test $@

$(VENV)/has-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python $(PIP_INSTALL) --editable ".[dev]"
	@touch $(VENV)/has-spanwatch $(VENV)/has-test $(VENV)/has-lint $@
