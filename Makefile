PYTHON ?= python3
BIN := .venv/bin
# Compiling every file of every package takes minutes. Python compiles those that it imports, and must keep them.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt
# One thread a process: torch slows down many times over when its threads share a core.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
# Lints the pages' scripts, as biome.json says. It needs Node.js.
BIOME := npx --yes @biomejs/biome@2.6.12
# The folder with the real data sets that the benchmarks read. docs/performance.md lists them.
DATA ?= ../shared/data
# For `make lowest`: its environment, what pytest gets, and the packages to leave at their versions in constraints.txt.
LOWEST ?= .venv/lowest
TESTS ?= --numprocesses auto --maxprocesses 4
KEEP ?=

.PHONY: demo test quick lowest lint docs wheel bench

demo: .venv/installed
	$(BIN)/whyword demo

test: .venv/installed-dev
	$(PYTEST) --cov

quick: .venv/installed-dev
	$(PYTEST) -m "not slow"

# Runs the tests with each dependency at its lower bound in pyproject.toml.
# The packages for other makers' models set bounds of their own, so they stay out and their tests skip.
lowest:
	$(PYTHON) -m venv $(LOWEST)
	sed -n '/^dependencies/,/^.project.scripts/p' pyproject.toml | grep -oE '"[^"]+>=[0-9.]+' \
		| sed -E 's/^"//; s/\[.*\]//; s/>=/==/' > $(LOWEST)/bounds.txt
	for name in $(KEEP); do sed -i.old "s/^$$name==.*/$$(grep -i "^$$name==" constraints.txt)/" $(LOWEST)/bounds.txt; done
	grep -vE '^(onnx|setfit|skops|spacy)' requirements-dev.txt > $(LOWEST)/requirements.txt
	$(LOWEST)/bin/pip install --quiet --no-compile --constraint $(LOWEST)/bounds.txt --editable ".[cluster,hub,server]" \
		--requirement $(LOWEST)/requirements.txt
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci

# Builds the manual into site/. A broken link fails it.
docs: .venv/installed-dev
	PYTHONPATH=site-tools $(BIN)/zensical build --clean --strict

# Installs the wheel in a new environment outside the checkout, and runs the demo there.
wheel:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(PYTHON) -m venv "$$scratch/venv" && \
	"$$scratch/venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$$scratch" . && \
	"$$scratch/venv/bin/pip" install --quiet --no-compile --constraint constraints.txt "$$scratch"/*.whl && \
	cd "$$scratch" && venv/bin/whyword demo --out run && test -s run/report.html

bench: .venv/installed-dev
	$(BIN)/python benchmarks/peers.py $(DATA) --precision auto
	$(BIN)/python benchmarks/speed.py $(DATA)
	$(BIN)/python benchmarks/commands.py $(DATA) --precision auto
	$(BIN)/python benchmarks/short_texts.py $(DATA)
	$(BIN)/python benchmarks/explore.py $(DATA)
	$(BIN)/python benchmarks/model_path.py $(DATA) --precision auto
	$(BIN)/python benchmarks/long_texts.py $(DATA)
	$(BIN)/python benchmarks/scale.py $(DATA)
	$(BIN)/python benchmarks/quality.py $(DATA)
	$(BIN)/python benchmarks/audit.py $(DATA)
	$(BIN)/python benchmarks/audit_checks.py $(DATA)
	$(BIN)/python benchmarks/check.py $(DATA)
	$(BIN)/python benchmarks/prompted.py $(DATA)
	$(BIN)/python benchmarks/counterfactuals.py $(DATA)
	$(BIN)/python benchmarks/planted.py $(DATA)
	$(BIN)/python benchmarks/thesis_future.py $(DATA)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable ".[cluster,hub,server]" --requirement requirements-dev.txt
	touch .venv/installed $@
