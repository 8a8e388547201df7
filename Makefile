PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/.tools/bin:$(PATH)
export PYTHON

.PHONY: run test test-litellm lint protos bench bench-proxy

run: .venv/.installed
	$(BIN)/legato serve $(ARGS)

test: .venv/.installed-dev
	scripts/tools.sh redis-server chromium kubectl promtool
	$(BIN)/pytest -n 3 $(ARGS)

test-litellm: .venv/.installed-dev .venv-litellm/.installed
	LEGATO_LITELLM=.venv-litellm/bin/litellm $(BIN)/pytest tests/client/test_litellm.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	scripts/protos.sh --check

protos:
	scripts/protos.sh

bench: .venv/.installed-dev .venv-kserve/.installed
	scripts/tools.sh redis-server h2load
	$(BIN)/python -m benchmarks.serving .venv-kserve/bin/python $(ARGS)

bench-proxy: .venv/.installed-dev .venv-litellm/.installed
	scripts/tools.sh redis-server
	$(BIN)/python -m benchmarks.proxy $(ARGS)

# LiteLLM is large, and pins its own openai.
.venv-litellm/.installed:
	$(PYTHON) -m venv .venv-litellm
	.venv-litellm/bin/pip install --quiet 'litellm[proxy]==1.108.36' --editable clients/python
	@touch $@

# KServe needs an older protobuf.
.venv-kserve/.installed:
	$(PYTHON) -m venv .venv-kserve
	.venv-kserve/bin/pip install --quiet kserve==0.21.0 lightgbm==4.7.0 uvloop==0.24.0
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Legato needs Python 3.11 or later: make run PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.installed
