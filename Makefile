# Every target sets up .venv first. Another interpreter: make test PYTHON=python3.13
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: setup demo test lint corpus docs bench release constraints

setup: $(INSTALLED)

demo: setup
	@$(BIN)/python examples/demo.py

test: setup
	@.ci/programs
	$(BIN)/python -m pytest -n auto $(ARGS)

# nifra checks itself. That runs strict pyright on the source, as [tool.pyright] says.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/nifra check --strict
	$(BIN)/lint-imports

# Typechecks the manual's examples; the second run shows that the first one's bytes are repeatable.
corpus: setup
	$(BIN)/nifra corpus build
	$(BIN)/nifra corpus build --check

docs: setup
	$(BIN)/python docs/rules_page.py

release: corpus
	$(BIN)/python -m build

bench: setup
	$(BIN)/python benchmarks/run.py $(ARGS)
	$(BIN)/python benchmarks/chart.py

# Pins what is new in pyproject.toml, for every supported Python. ARGS=--upgrade moves all pins.
constraints: $(BIN)/pip
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make constraints" --quiet \
		--output-file constraints.txt $(ARGS)

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing nifra and its development tools into .venv; this takes about a minute."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check \
		--constraint constraints.txt --editable ".[agent,dev]"
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "nifra needs Python 3.11 or newer. Name one: make $(MAKECMDGOALS) PYTHON=python3.13" >&2; \
		exit 1; }
	$(PYTHON) -m venv --clear .venv
