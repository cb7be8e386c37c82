PYTHON ?= python3
BIN := .venv/bin

# Without bytecode, every process compiles the package and the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fresh lint benchmark fuzz generate requirements

demo: .venv/installed
	$(BIN)/vendor-crds demo

# CONTRIBUTING.md says which tests ALL=1 adds.
test test-fresh: export PATH := $(CURDIR)/.tools/bin:$(PATH)
test: .venv/installed
	$(BIN)/python -m tests.support.install_programs .tools
	$(BIN)/pytest --numprocesses auto --dist $(if $(ALL),loadfile,worksteal) $(if $(ALL),,-m "not slow")

# The fork server has imported everything, so it would hide a fault in a late import.
test-fresh: .venv/installed
	$(BIN)/python -m tests.support.install_programs .tools
	FRESH_PYTHON=1 $(BIN)/pytest --numprocesses auto --dist loadfile $$(cat tests/fresh.txt)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

benchmark: .venv/installed
	$(BIN)/python -m benchmarks $(ONLY)

fuzz: .venv/installed
	$(BIN)/pip install --quiet --editable ".[fuzz]"
	$(BIN)/python -m tests.fuzz $(or $(SECONDS),60)

generate: .venv/installed
	$(BIN)/python -m tests.support.generated

# Pins what the Action installs, with the hashes of every platform's wheels.
requirements: .venv/installed
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --upgrade --universal --python-version 3.11 \
		--generate-hashes --no-annotate --custom-compile-command "make requirements" \
		--output-file vendor_crds/action/requirements.txt

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
