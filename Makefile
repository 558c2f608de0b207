# Every target sets up what it needs in .venv. Only Python 3.11 or later is expected.
PYTHON ?= python3
VENV ?= .venv
# More workers than cores starve the tests that play into a microphone in real time.
PYTEST_ARGS ?= --numprocesses=auto --maxprocesses=8 --dist=worksteal

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
export PATH := $(if $(filter /%,$(VENV)),,$(CURDIR)/)$(BIN):$(PATH)

.PHONY: help demo test lint test-system bench model data clean

help:
	@echo "make demo         screen two synthetic voices; installs the edge alone"
	@echo "make test         run the tests; those that lack a program or recordings are skipped"
	@echo "make lint         ruff on all code, strict mypy on the source"
	@echo "make test-system  install on emulated machines; needs root, debootstrap and QEMU"
	@echo "make bench        measure speed"
	@echo "make model        retrain the bundled model from the recordings in VOXBOOTH_DATA"
	@echo "make clean        remove the virtual environment and the caches"

demo: $(VENV)/.edge
	$(BIN)/voxbooth demo

test: $(VENV)/.development
	$(BIN)/pytest $(PYTEST_ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

test-system: $(VENV)/.development
	$(BIN)/pytest tests/system

bench: $(VENV)/.benchmarks
	$(BIN)/python -m tests.benchmarks.speed

model: data $(VENV)/.development
	$(BIN)/voxbooth-train fit $(VOXBOOTH_DATA)/svd/manifest.csv $(VOXBOOTH_DATA)/pvqd/manifest.csv -o edge/voxbooth/models/default.onnx

data:
	@test -f "$(VOXBOOTH_DATA)/svd/manifest.csv" || { echo "Set VOXBOOTH_DATA to the folder that holds svd/manifest.csv. docs/corpora.md says how to make it." >&2; exit 1; }

clean:
	rm -rf .venv .hypothesis .mypy_cache .pytest_cache .ruff_cache build dist

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("voxbooth needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/.edge: pyproject.toml | $(VENV)/.created
	$(INSTALL) --editable .
	@touch $@

# pip reads dependency groups since 25.1.
$(VENV)/.development: pyproject.toml | $(VENV)/.created
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --editable ".[all]" --group test --group lint
	@touch $@

$(VENV)/.benchmarks: $(VENV)/.development
	$(INSTALL) --group reference
	@touch $@
