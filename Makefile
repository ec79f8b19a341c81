# Each target sets up what it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# cython-lint runs pycodestyle by name.
export PATH := $(BIN):$(PATH)
# Compiling only the modules that get imported, when they do, saves a minute.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
KERNELS := $(wildcard rir_plugin/kernels/*.pyx rir_plugin/kernels/*.pxd rir_plugin/kernels/simd/*.h)
KERNEL_TESTS := $(addprefix $(CURDIR)/tests/,solvers search models hybrid)
PYTHONS ?= 3.10 3.14
# By file, so that one worker starts each Spark session.
IN_PARALLEL := -q --numprocesses=logical --maxprocesses=4 --dist=loadfile --no-loadscope-reorder
READY := $(VENV)/tools $(VENV)/built

.PHONY: demo test lint docs assembled sanitize check-packages test-pandas-3 test-lowest test-pythons test-neon test-cluster
.NOTPARALLEL:

demo: $(VENV)/built
	$(BIN)/rir benchmark ml-100k --split random \
		--models rir,rir-logit,discrete-rir,als,als-tuned,bpr,popularity
	@mkdir -p build/demo
	cd build/demo && $(BIN)/rir recbole --model RIR,WRMF,BPR --dataset ml-100k \
		--eval_batch_size=4000000

test: $(READY)
	$(BIN)/pytest $(IN_PARALLEL)

lint: assembled
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint rir_plugin/kernels/*.pyx rir_plugin/kernels/*.pxd
	cd build/assembled && $(BIN)/mypy --config-file ../../pyproject.toml -p rir_plugin
	cd build/assembled && $(BIN)/lint-imports --config ../../pyproject.toml --no-cache

docs: assembled
	$(BIN)/mkdocs build

# The package as it installs, for the tools that don't follow setup.py's mapping of adapters/.
assembled: $(READY)
	rm -rf build/assembled/rir_plugin
	mkdir -p build/assembled
	cp -R rir_plugin build/assembled/
	cp -R adapters build/assembled/rir_plugin/

# With GCC's AddressSanitizer and UBSan. CPython itself leaks, so leaks are not reported.
sanitize: $(READY)
	RIR_SANITIZE=1 $(BIN)/python setup.py --quiet build --force \
		--build-lib build/sanitized --build-temp build/sanitized-objects
	cd build/sanitized && ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		$(BIN)/python -m pytest -q --capture=sys $(KERNEL_TESTS)

check-packages: $(READY)
	.ci/check-packages $(BIN)/python

# RecBole keeps $(VENV) on pandas 2, but a plain install gets pandas 3.
test-pandas-3: $(READY)
	$(PIP) --no-deps --upgrade --target build/pandas-3 "pandas>=3"
	PYTHONPATH=build/pandas-3 $(BIN)/pytest -q tests/persistence

# uv resolves each dependency in pyproject.toml to its lowest version, those of the extras too.
# torch has one version that is tested, and only pip finds its build without CUDA.
test-lowest: | $(BIN)/python
	$(PIP) uv
	uv venv --quiet --clear --seed --python $(BIN)/python build/lowest
	build/lowest/bin/pip install --quiet --no-compile --constraint constraints.txt torch
	uv pip install --quiet --python build/lowest --resolution lowest-direct --constraint constraints.txt \
		--requirement pyproject.toml --extra serve --extra postgres --extra spark --extra recbole
	uv pip install --quiet --python build/lowest --no-deps --editable .
	uv pip install --quiet --python build/lowest pytest pytest-xdist hypothesis
	env -u VENV -u CI PATH=$(CURDIR)/build/lowest/bin:$$PATH pytest $(IN_PARALLEL)

# The oldest Python that is declared, and the newest that the dependencies have wheels for.
test-pythons: | $(BIN)/python
	$(PIP) uv
	for version in $(PYTHONS); do .ci/test-python $$version $(IN_PARALLEL) || exit; done

test-neon: $(READY)
	.ci/test-neon $(BIN)/python $(CURDIR)/tests/solvers $(CURDIR)/tests/search $(CURDIR)/tests/hybrid

# It needs root, for the network namespaces.
test-cluster: $(READY)
	$(BIN)/python benchmarks/spark_hosts.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/compiled: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	@echo "Compiling and installing; the first time takes a few minutes."
	$(PIP) --no-deps --editable .
	touch $@

# pip finds the package installed, and adds what it needs.
$(VENV)/built: $(VENV)/compiled
	$(PIP) "rir-plugin[recbole,serve,postgres]"
	touch $@

$(VENV)/tools: requirements-dev.txt | $(BIN)/python
	$(PIP) --requirement requirements-dev.txt
	touch $@
