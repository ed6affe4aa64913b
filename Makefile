PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
BIOME := npx --yes @biomejs/biome@2.6.11

.PHONY: run test lint format bench docs

run: $(VENV)/.app
	$(BIN)/tree-explorer $(ARGS)

# Kernels are compiled once, the slowest side by side, for two workers whose idle threads would
# otherwise spin against each other.
test: $(VENV)/.dev
	$(BIN)/python -m engine.warmup boosting & \
		$(BIN)/python -m engine.warmup "routing and pruning" "other algorithms" ensembles; wait
	$(BIN)/python -m engine.warmup
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 \
		$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIOME) check --write

bench: $(VENV)/.dev
	$(PIP) --editable ".[bench]"
	$(BIN)/python -m benchmarks $(ARGS)

docs: $(VENV)/.app
	$(BIN)/python -m engine.export.reference > docs/settings.md

$(BIN)/python:
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or later is needed: make PYTHON=python3.11')"
	$(PYTHON) -m venv $(VENV)

$(VENV)/.app: requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing into $(VENV) ..."
	$(PIP) --editable .
	touch $@

$(VENV)/.dev: requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing into $(VENV), with the test tools ..."
	$(PIP) --no-compile --editable ".[dev]"
	touch $@ $(VENV)/.app
