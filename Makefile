PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo setup test lint docs

demo: setup
	$(BIN)/speechmarkers demo

setup: .venv/models

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -c constraints.txt -e '.[dev]'
	touch $@

.venv/models: .venv/installed
	$(BIN)/speechmarkers download
	touch $@

test: setup
	HF_HUB_OFFLINE=1 $(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m tools.write_scores_page
