PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/pod-logic transfer taxi/city:passengers=2,seed=0..19 --to taxi/city-7 -m ptops -m ppb -m rules

test: lint
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# CORPUS may name a folder of PDDL domains for the parsers to race on.
bench: .venv/installed-peers
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/parsing.py $(if $(CORPUS),--corpus $(CORPUS))
	$(BIN)/python benchmarks/environments.py
	$(BIN)/python benchmarks/targets.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q pod_logic
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q pod_logic
	touch .venv/installed $@

.venv/installed-peers: .venv/installed-dev
	$(BIN)/python -m pip install --quiet --editable '.[dev,peers]'
	touch $@
