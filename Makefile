BIN := .venv/bin
MERMAID := mermaid@11.17.2
BENCHMARKS ?= $(basename $(notdir $(shell grep -l '^if __name__' bench/*.py)))
# The tests mostly wait for servers, so three keep two cores busy.
WORKERS ?= 3

.PHONY: demo up fill test lint bench chaos crosscheck check-deploy test-etcd-raft docs pins programs

demo: .venv/runtime.installed
	@$(BIN)/python examples/demo/demo.py

up: .venv/runtime.installed
	@scripts/install-programs servers
	@echo "To fill the dashboard, run this in another terminal: make fill"
	@$(BIN)/labproof up --demo-lab

fill: .venv/runtime.installed
	@$(BIN)/python examples/demo/demo.py --remote

test: programs lint .venv/mermaid.installed .venv/old-pysyncobj.installed
	$(BIN)/pytest --numprocesses $(WORKERS) --quiet

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: programs .venv/peers.installed .venv/old-pysyncobj.installed
	@for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m bench.$$name || exit; done

# Needs micromamba, for SeaweedFS.
chaos: programs .venv/dev.installed .venv/seaweedfs.installed
	$(BIN)/python -m tests.chaos.campaign $(CHAOS)

crosscheck: programs .venv/dev.installed
	$(BIN)/python -m tests.crosscheck.campaign $(CROSSCHECK)

# Compose checks compose.yaml, actionlint the GitHub Action, and SeaweedFS stands for S3.
# Needs micromamba.
check-deploy: programs .venv/dev.installed .venv/linters.installed .venv/seaweedfs.installed
	$(BIN)/pytest --quiet -m conda tests/deployment tests/gate tests/spine

# The fuzzer's etcd-raft target. Needs Go 1.26, and downloads go.etcd.io/raft/v3.
test-etcd-raft: .venv/dev.installed
	$(BIN)/pytest --quiet -m new_go tests/fuzzer

# Writes the generated pages again, after a change to the events or the rules.
docs: .venv/dev.installed
	$(BIN)/python -m labproof.events.asyncapi docs
	$(BIN)/python -m labproof_network.inventory.reference docs
	$(BIN)/labproof rules --markdown > docs/validation-rules.md

# Needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra draw --group dev --output-file requirements/dev.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --constraint requirements/dev.txt --output-file requirements/runtime.txt

programs:
	@scripts/install-programs tests

.venv/runtime.installed .venv/dev.installed: .venv/%.installed: requirements/%.txt pyproject.toml
	@scripts/make-venv .venv --requirement $< --editable .
	@$(BIN)/python -m compileall -q shared services
	@touch $@

.venv/peers.installed: requirements/peers.txt | .venv/dev.installed
	@scripts/make-venv .venv/peers --requirement $<
	@touch $@

# The release with a known double election, which the fuzzer must find.
.venv/old-pysyncobj.installed: Makefile | .venv/dev.installed
	@scripts/make-venv .venv --upgrade --target .venv/pysyncobj-0.3.15 pysyncobj==0.3.15
	@touch $@

.venv/mermaid.installed: Makefile | .venv/dev.installed programs
	npm install --silent --no-save --no-package-lock --prefix .venv/mermaid $(MERMAID)
	@touch $@

.venv/linters.installed: | .venv/dev.installed
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv/linters --channel conda-forge \
		actionlint docker-compose shellcheck
	@touch $@

.venv/seaweedfs.installed: | .venv/dev.installed
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv/seaweedfs --channel conda-forge seaweedfs
	@touch $@
