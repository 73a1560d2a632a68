PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Dependency groups need pip 25.1.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock

.PHONY: demo test lint lock mixin up down

demo: $(VENV)/.base
	@$(BIN)/esd demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n auto --dist loadfile $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

mixin: $(VENV)/.dev
	$(BIN)/python -m mixin $(ARGS)

up:
	@compose/up.sh $(REPLICAS)

down:
	docker compose --profile replicas down

lock:
	uv pip compile --quiet pyproject.toml --extra postgres --group test --group frameworks --group lint \
		--universal --python-version 3.11 --no-annotate --no-header --output-file requirements.lock

$(VENV)/.base: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --upgrade 'pip>=25.1'
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.base
	$(INSTALL) --editable '.[postgres]' --group test --group frameworks --group lint
	@touch $@
