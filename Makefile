PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: run notebooks test lint bench

run: .venv/has-app
	$(BIN)/aitools-viz $(ARGS)

notebooks: .venv/has-app
	$(BIN)/aitools-viz notebooks $(ARGS)

test: .venv/has-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(DATA) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[$*]"
	touch $@ .venv/has-app
