PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
# The folder with the real data sets that the benchmarks read. docs/performance.md lists them.
DATA ?= ../shared/data

.PHONY: demo test lint wheel bench

demo: .venv/installed
	$(BIN)/whyword demo

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the wheel in a new environment outside the checkout, and runs the demo there.
wheel: .venv/installed
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir "$$scratch" . && \
	$(PYTHON) -m venv "$$scratch/venv" && \
	"$$scratch/venv/bin/pip" install --quiet --no-compile --constraint constraints.txt "$$scratch"/*.whl && \
	cd "$$scratch" && venv/bin/whyword demo --out run && test -s run/report.html

bench: .venv/installed-dev
	$(BIN)/python benchmarks/peers.py $(DATA)
	$(BIN)/python benchmarks/model_path.py $(DATA)
	$(BIN)/python benchmarks/scale.py $(DATA)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(PIP) --editable ".[cluster,hub]" --requirement requirements-dev.txt
	touch $@
