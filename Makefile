VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
VERSION := $(shell cat .python-version)
# The first interpreter of that version: on the PATH, under pyenv, or known to uv.
# `make PYTHON=...` overrides.
CANDIDATES = python$(VERSION) python3 python \
	$(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/$(VERSION)*/bin/python) \
	$(shell uv python find --system $(VERSION) 2>/dev/null)
IS_VERSION := import sys, ensurepip; sys.exit(not sys.version.startswith("$(VERSION)."))

.PHONY: demo test proofs lint reports site benchmark

demo: $(READY)
	$(BIN)/bayeslm demo

test: $(READY)
	$(BIN)/pytest -q -n auto --maxprocesses 4

proofs: $(READY)
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m proof

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reports: $(READY)
	$(BIN)/python -m tools.reports reports

site: $(READY)
	NO_MKDOCS_2_WARNING=1 $(BIN)/python -m mkdocs build

benchmark: $(READY)
	$(BIN)/python -m benchmarks.sampling

# An environment that another version of Python made is replaced.
$(VENV)/.python-$(VERSION):
	@for python in $(or $(PYTHON),$(CANDIDATES)); do \
		if "$$python" -c '$(IS_VERSION)' 2>/dev/null; then \
			$(BIN)/python -c '$(IS_VERSION)' 2>/dev/null && exec touch $@; \
			echo "Creating $(VENV) with $$python"; \
			"$$python" -m venv --clear $(VENV) && touch $@; exit; \
		fi; \
	done; \
	echo "bayeslm needs Python $(VERSION) with its venv module, and none was found." >&2; \
	echo "Install it with 'uv python install $(VERSION)' or 'pyenv install $(VERSION)'," >&2; \
	echo "or name it: make PYTHON=/path/to/python$(VERSION)" >&2; exit 1

$(READY): pyproject.toml constraints.txt $(VENV)/.python-$(VERSION)
	$(BIN)/python -m ensurepip >/dev/null
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
