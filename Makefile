PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEV_INSTALLED := .venv/.dev-installed
# The pinned versions were tested on Linux on x86-64. Some have no wheel for other machines.
PINS := $(if $(findstring Linux x86_64,$(shell uname -sm)),-c constraints.txt)
# pip does not compile an editable install, and Python may be told not to save bytecode.
COMPILE := $(BIN)/python -m compileall -q toolret_beir

.PHONY: demo test test-all lint api-docs constraints

demo: $(INSTALLED)
	$(BIN)/toolret-beir build demo

# One thread each, or the two processes fight over the cores and gain nothing.
test: $(DEV_INSTALLED)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m "not slow" --numprocesses 2 --dist worksteal

test-all: test
	$(BIN)/pytest -m slow

lint: $(DEV_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

api-docs: $(DEV_INSTALLED)
	$(BIN)/python docs/write_api.py > docs/api.md
	$(BIN)/python docs/write_stub.py > toolret_beir/__init__.pyi

# After upgrading packages in .venv, and testing them.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet $(PINS) -e .
	$(COMPILE)
	touch $@

$(DEV_INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet $(PINS) -e '.[dev]'
	$(COMPILE)
	touch $@ $(INSTALLED)
