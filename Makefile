PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: bench test test-fast test-servers lint benchmarks lock

bench: $(INSTALLED)
	$(BIN)/banc run

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile

# The calls, the grading, the question files and the runs, with no kernel, browser or real model.
test-fast: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile tests/calls tests/grading tests/questions tests/runs tests/test_stats.py

test-servers: $(INSTALLED) .servers/ollama/bin/ollama .servers/llamacpp/bin/llama-server
	$(BIN)/pytest -m servers

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmarks: $(INSTALLED)
	$(BIN)/python -m tests.benchmarks.speed
	$(BIN)/python -m tests.benchmarks.waiting

# After a change to the dependencies in pyproject.toml. Needs uv.
lock:
	echo '-e .[local,dev]' | uv pip compile - --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make lock' --output-file requirements.txt --quiet

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

# Apart, since each brings its own ggml, and Ollama crashes when it finds both.
.servers/ollama/bin/ollama:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.servers/ollama" --channel conda-forge 'ollama=*=cpu*'

.servers/llamacpp/bin/llama-server:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.servers/llamacpp" --channel conda-forge 'llama.cpp=*=cpu*'
