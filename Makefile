PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: quickstart test lint format docs bench gpu-check reports check-reports publish

quickstart: $(VENV)/.installed
	$(BIN)/otdabench run quickstart

test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: $(VENV)/.installed-dev
	$(BIN)/otdabench list --reference > docs/options.md
	$(BIN)/otdabench schema > suites/suite.schema.json

bench: $(VENV)/.installed-bench
	$(BIN)/pytest tests/benchmarks $(BENCH)

gpu-check: $(VENV)/.installed-dev
	PATH="$(abspath $(BIN)):$$PATH" .ci/gpu-check

reports: $(VENV)/.installed
	$(BIN)/python .ci/reports.py rebuild

check-reports: $(VENV)/.installed
	$(BIN)/python .ci/reports.py check

publish: $(VENV)/.installed
	$(BIN)/python .ci/reports.py publish "$(NAME)" $(or $(FROM),results/$(NAME))

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed

$(VENV)/.installed-bench: pyproject.toml $(VENV)/.installed-dev
	$(BIN)/pip install --quiet --editable '.[bench]'
	touch $@
