# Each target sets up what it needs. `make help` lists them.
BIN := .venv/bin
JOBS ?= 4
TEST_TOOLS := zsh fish dash mutt less zsh-autosuggestions tmux-plugin-manager

.PHONY: help run install cleanup test test-slow test-agents test-matrix lint chaos stalls fuzz bench screenshot venv dev

help:
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1	\2/p' Makefile | expand -t 19

run: venv ## a demo of two scratch repos; with REPOS="a b", your own
	@$(if $(REPOS),$(BIN)/tamq $(REPOS),$(BIN)/python -P scripts/demo.py)

install: venv ## put tamq on the PATH (BINDIR=FOLDER says where)
	@scripts/link.sh "$(BINDIR)"

cleanup: venv ## end the managed session; every message stays
	@$(BIN)/tamq cleanup

test: dev ## the quick tests (ARGS go to pytest)
	@scripts/need.sh $(TEST_TOOLS)
	$(BIN)/python -m pytest -n $(JOBS) $(ARGS)

test-slow: dev ## the other shell set-ups, floods, kill sweeps and installs
	@scripts/need.sh $(TEST_TOOLS)
	$(BIN)/python -m pytest -n $(JOBS) -m 'slow and not agents' $(ARGS)

test-agents: dev ## the tests with the five real coding agents, offline
	@scripts/need.sh ip=iproute2 npm
	tests/agents/run $(ARGS)

test-matrix: ## test and test-slow on the oldest and the newest tmux and Python; needs micromamba
	tests/matrix.sh $(ARGS)

lint: dev ## ruff, import-linter, mypy and shellcheck
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	$(BIN)/mypy scripts/*.py
	$(BIN)/shellcheck tamq.tmux .ci/run scripts/*.sh tamq_hooks/shell/bashrc tamq_hooks/shell/*.*ash tests/*.sh tests/agents/run tests/agents/kit/install tests/agents/kit/offline

chaos: dev ## 10,000 messages under 200 random kills
	$(BIN)/python -m tests.chaos $(ARGS)

stalls: dev ## 1,000 typed lines in each shell, under stalls, resizes and noisy jobs
	@scripts/need.sh zsh fish dash zsh-autosuggestions
	$(BIN)/python -m tests.stalls $(ARGS)

fuzz: dev ## fuzz the stream parser for ten minutes
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python -m tests.fuzz_stream -max_total_time=600 $(ARGS)

bench: dev ## measure TAMQ beside its references (ARGS names rows)
	@scripts/need.sh ip=iproute2
	@tests/bench/run $(ARGS)

screenshot: dev ## draw docs/popup.svg again
	$(BIN)/python docs/screenshot.py

venv:
	@scripts/need.sh tmux git
	@scripts/setup.sh

dev:
	@scripts/need.sh tmux git
	@scripts/setup.sh dev
